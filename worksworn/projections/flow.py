"""A task as a graph: the plan, the subtasks in layers by their dependencies, the final check and the review."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from graphlib import TopologicalSorter
from typing import Literal

from attrs import evolve, frozen

from worksworn.domain import due_work
from worksworn.domain.aggregates.merge_job import IN_LANE
from worksworn.domain.aggregates.subtask import Subtask
from worksworn.domain.aggregates.task import Task
from worksworn.domain.aggregates.work_claim import Role
from worksworn.domain.brief import marked_handoff
from worksworn.domain.value_objects.contract import TaskStatus
from worksworn.domain.world import World
from worksworn.projections.activity import Activity
from worksworn.projections.task_history import FailedAttempt, node_of

NodeState = Literal["pending", "active", "needs-person", "blocked", "done", "skipped", "cancelled"]
Condition = Literal[
    "held",
    "waiting",
    "asking",
    "committing",
    "queued",
    "merging",
    "conflicted",
    "repairing",
    "checks_failed",
    "verdict_failed",
    "no_verdict",
    "partly_met",
    "landing",
    "landing_failed",
]
_STEPS: tuple[Condition, ...] = ("asking", "committing", "queued", "merging", "conflicted", "repairing")


@frozen
class FlowNode:
    """One stage of a task: its plan, a subtask, its final check or its review."""

    id: str
    kind: Literal["plan", "subtask", "final-check", "review"]
    title: str
    state: NodeState
    """How far the stage has got. ``done`` means that it is over, and ``condition`` says if it went badly."""
    subject: str
    """The value to pass to ``Engine.events`` for this node's timeline."""
    session_ids: tuple[str, ...]
    after: tuple[str, ...]
    """The ids of the nodes that come directly before this one."""
    condition: Condition | None = None
    """What ``state`` leaves out: why nothing runs yet, which step of its merge a subtask is at, or what failed."""
    failed_attempts: int = 0
    """How often the stage has failed, in all rounds: in a session, its checks, a merge, a repair or a landing."""
    failed_session_ids: tuple[str, ...] = ()
    """The sessions of those attempts."""
    repair_session_ids: tuple[str, ...] = ()
    """The sessions that worked on a conflict in the subtask's merge."""


@frozen
class Handoff:
    """A summary of a parent task, word for word as the brief of each of these sessions had it."""

    text: str
    session_ids: tuple[str, ...]
    """It is empty while the follow-up has had no session. The text is then what one would be given now."""


@frozen
class FlowParent:
    """A task that the flow's task follows up on."""

    task_id: str
    title: str
    status: TaskStatus
    carried: bool
    """True if the follow-up started from this parent's commit, which had not landed."""
    handoffs: tuple[Handoff, ...]
    """Oldest first. There are several if the parent changed between the follow-up's sessions."""


@frozen
class Flow:
    """A task's stages in layers. The first layer is the plan, and the last two are the final check and the review."""

    task_id: str
    layers: tuple[tuple[FlowNode, ...], ...]
    parents: tuple[FlowParent, ...] = ()


def flow_of(
    world: World,
    task: Task,
    activity: Activity,
    failures: Sequence[FailedAttempt],
    handoffs_of: Callable[[str], Sequence[str]],
) -> Flow:
    def sessions(role: Role) -> tuple[str, ...]:
        return tuple(session for session in task.sessions if world.session(session).spec.role == role)

    def annotated(node: FlowNode) -> FlowNode:
        failed = [failure for failure in failures if failure.node == node.id]
        return evolve(
            node,
            condition=_condition(world, task, node, activity),
            failed_attempts=len(failed),
            failed_session_ids=tuple(dict.fromkeys(failure.session for failure in failed if failure.session)),
            repair_session_ids=tuple(id for id in repairs if node_of(world, id) == node.id),
        )

    subtasks, repairs = world.subtasks(task), sessions("repair")
    deps = _dependencies(task, subtasks)
    needed = {dep for each in deps.values() for dep in each}
    last = tuple(subtask.id for subtask in subtasks if subtask.id not in needed) or ("plan",)
    state, subject = _plan_state(task), f"{task.id}/planner"
    plan = FlowNode("plan", "plan", "Plan", state, subject, sessions("planner"), ())
    state, subject = _final_state(world, task), f"{task.id}/final-check"
    final = FlowNode("final-check", "final-check", "Final check", state, subject, sessions("final-check"), last)
    review = FlowNode("review", "review", "Review", _review_state(task), task.id, sessions("triage"), (final.id,))
    middle = (tuple(_subtask_node(world, task, s, deps[s.id]) for s in layer) for layer in _layers(subtasks, deps))
    layers = tuple(tuple(map(annotated, layer)) for layer in ((plan,), *middle, (final,), (review,)))
    return Flow(task.id, layers, tuple(_parents(world, task, handoffs_of)))


def _parents(world: World, task: Task, handoffs_of: Callable[[str], Sequence[str]]) -> Iterator[FlowParent]:
    for number, parent in enumerate(map(world.task, task.options.parents)):
        given: dict[str, list[str]] = {} if task.sessions else {marked_handoff(parent): []}
        for session in task.sessions:
            given.setdefault(handoffs_of(session)[number], []).append(session)
        handoffs = tuple(Handoff(text, tuple(sessions)) for text, sessions in given.items())
        carried = task.source is not None and task.source.carries == parent.id
        yield FlowParent(parent.id, parent.title, parent.status, carried, handoffs)


def _condition(world: World, task: Task, node: FlowNode, activity: Activity) -> Condition | None:
    if node.kind == "subtask":
        step = next(each.state for each in activity.subtasks if each.id == node.id)
        return next((each for each in _STEPS if each == step), None)
    if node.kind == "plan" and node.state == "active" and activity.hold_reason:
        return "held"
    if node.state == "active":
        # Between them, these stages have all the work that belongs to no subtask, and only one is active at a time.
        running = [work for work in activity.running if work.subtask_id is None]
        return "asking" if any(work.asking for work in running) else None if running else "waiting"
    if node.kind == "final-check":
        return _final_outcome(task, is_over=node.state == "done")
    if node.kind == "review" and task.landing and not (task.landed or task.undone):
        landing = world.job(task.landing)
        return "landing" if landing.status in IN_LANE else "landing_failed" if landing.error else None
    return None


def _final_outcome(task: Task, *, is_over: bool) -> Condition | None:
    final = task.final
    if not all(result.passed for result in final.results):
        return "checks_failed"
    if not (is_over and task.options.final_check):
        return None
    if final.evidence is None:
        return "no_verdict"
    if final.evidence.failures or not all(record.passed for record in final.evidence.verification):
        return "verdict_failed"
    return "partly_met" if any(item.verdict == "partial" for item in final.evidence.self_check) else None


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
