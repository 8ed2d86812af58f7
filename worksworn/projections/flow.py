"""A task as a graph: the plan, the subtasks in layers by their dependencies, the final check and the review."""

from collections.abc import Mapping, Sequence
from graphlib import TopologicalSorter
from typing import Literal

from attrs import frozen

from worksworn.domain import due_work
from worksworn.domain.aggregates.subtask import Subtask
from worksworn.domain.aggregates.task import Task
from worksworn.domain.aggregates.work_claim import Role
from worksworn.domain.world import World

NodeState = Literal["pending", "active", "needs-person", "blocked", "done", "skipped", "cancelled"]


@frozen
class FlowNode:
    """One stage of a task: its plan, a subtask, its final check or its review."""

    id: str
    kind: Literal["plan", "subtask", "final-check", "review"]
    title: str
    state: NodeState
    subject: str
    """The value to pass to ``Engine.events`` for this node's timeline."""
    session_ids: tuple[str, ...]
    after: tuple[str, ...]
    """The ids of the nodes that come directly before this one."""


@frozen
class Flow:
    """A task's stages in layers. The first layer is the plan, and the last two are the final check and the review."""

    task_id: str
    layers: tuple[tuple[FlowNode, ...], ...]


def flow_of(world: World, task: Task) -> Flow:
    def sessions(role: Role) -> tuple[str, ...]:
        return tuple(session for session in task.sessions if world.session(session).spec.role == role)

    subtasks = world.subtasks(task)
    deps = _dependencies(task, subtasks)
    needed = {dep for each in deps.values() for dep in each}
    last = tuple(subtask.id for subtask in subtasks if subtask.id not in needed) or ("plan",)
    plan = FlowNode("plan", "plan", "Plan", _plan_state(task), f"{task.id}/planner", sessions("planner"), ())
    state, subject = _final_state(world, task), f"{task.id}/final-check"
    final = FlowNode("final-check", "final-check", "Final check", state, subject, sessions("final-check"), last)
    review = FlowNode("review", "review", "Review", _review_state(task), task.id, sessions("triage"), (final.id,))
    middle = (tuple(_subtask_node(world, task, s, deps[s.id]) for s in layer) for layer in _layers(subtasks, deps))
    return Flow(task.id, ((plan,), *middle, (final,), (review,)))


def _dependencies(task: Task, subtasks: Sequence[Subtask]) -> dict[str, tuple[str, ...]]:
    """Return what each subtask is drawn after. An update has no dependencies, but follows all the work before it."""
    deps: dict[str, tuple[str, ...]] = {s.id: s.assignment.deps for s in subtasks if s.id not in task.updates}
    for update in (s.id for s in subtasks if s.id in task.updates):
        needed = {dep for each in deps.values() for dep in each}
        deps[update] = tuple(id for id in deps if id not in needed)
    return deps


def _layers(subtasks: Sequence[Subtask], deps: Mapping[str, tuple[str, ...]]) -> list[list[Subtask]]:
    """Put each subtask one layer after its deepest dependency. Within a layer, keep the order of the plan."""
    sorter = TopologicalSorter(deps)
    sorter.prepare()
    layers = []
    while ready := sorter.get_ready():
        layers.append([subtask for subtask in subtasks if subtask.id in ready])
        sorter.done(*ready)
    return layers


def _subtask_node(world: World, task: Task, subtask: Subtask, deps: tuple[str, ...]) -> FlowNode:
    title, after = subtask.assignment.title, deps or ("plan",)
    state, sessions = _subtask_state(world, task, subtask), subtask.sessions
    if subtask.id in task.updates:
        # An update's work is mostly its repair, which is not among a subtask's own sessions.
        sessions = tuple(id for id in task.sessions if world.session(id).spec.subtask == subtask.id)
    return FlowNode(subtask.id, "subtask", title, state, subtask.id, sessions, after)


def _subtask_state(world: World, task: Task, subtask: Subtask) -> NodeState:
    if subtask.delivery:
        return "skipped" if subtask.waiver else "done"
    if subtask.status in ("blocked", "cancelled"):
        return "blocked" if subtask.status == "blocked" else "cancelled"
    if any(session.asking and session.spec.subtask == subtask.id for session in map(world.session, task.live)):
        return "needs-person"
    return "active" if subtask.status in ("in-progress", "review") else "pending"


def _plan_state(task: Task) -> NodeState:
    stage = task.block.resume if task.block else task.status
    if stage in ("draft", "decomposing", "ready"):
        return "blocked" if task.block else "active" if stage == "decomposing" else "needs-person"
    return "cancelled" if not task.subtasks and _is_cancelled(task) else "skipped" if task.solo else "done"


def _final_state(world: World, task: Task) -> NodeState:
    if task.status == "review" or task.approved or task.held:
        return "done" if task.options.final_check or task.checks else "skipped"
    if _is_cancelled(task):
        return "cancelled"
    if task.triage or not task.subtasks or not due_work.is_delivered(world, task):
        return "pending"
    return "blocked" if task.block else "active"


def _review_state(task: Task) -> NodeState:
    if task.approved or _is_cancelled(task):
        return "done" if task.approved else "cancelled"
    if task.held or task.triage:
        return "blocked" if task.block else "active"
    return "needs-person" if task.status == "review" else "pending"


def _is_cancelled(task: Task) -> bool:
    return task.status in ("cancelled", "archived") and not task.approved
