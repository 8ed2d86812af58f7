"""The rules for planning a task, editing its plan and starting it."""

from collections.abc import Iterable, Iterator, Sequence

from attrs import evolve

from worksworn.domain.aggregates.subtask import Assignment, Subtask, SubtaskChanged, SubtaskPlanned, SubtaskRemoved
from worksworn.domain.aggregates.task import UNFINISHED, Task
from worksworn.domain.aggregates.task_events import (
    ContractUpdated,
    DecompositionStarted,
    PlanClosed,
    PlanSet,
    TaskStarted,
)
from worksworn.domain.aggregates.task_transitions import TRANSITIONS
from worksworn.domain.commands import ClosePlan, EditSubtasks, StartDecompose, StartImplementation, StepEdit
from worksworn.domain.errors import Refused, refuse_all
from worksworn.domain.events import Actor
from worksworn.domain.transaction import Transaction
from worksworn.domain.value_objects.contract import AcceptanceItem, Criterion, binding_text, rewritten, unchanged_items
from worksworn.domain.value_objects.ids import SubtaskId, derive_id
from worksworn.domain.value_objects.plan import Step, step_problems

Entry = tuple[SubtaskId | None, Step]
"""A step of a plan, with the id of its subtask if that already exists."""


def start_decompose(tx: Transaction, command: StartDecompose) -> str:
    """Start planning a draft (T2)."""
    task = tx.task(command.task_id)
    tx.emit(DecompositionStarted(task.id))
    if not task.description.strip():
        raise Refused(
            "empty_description",
            f"Cannot plan task {task.id}: it has no description. Run `worksworn edit {task.id} --description TEXT` to"
            " add one.",
        )
    return task.id


def start_implementation(tx: Transaction, command: StartImplementation) -> str:
    """Start the work on a ready task (T4)."""
    task = tx.task(command.task_id)
    tx.emit(TaskStarted(task.id))
    if task.unconfirmed:
        raise Refused(
            "unconfirmed",
            f"Cannot start task {task.id}: its permissions have not been confirmed. Run `worksworn start {task.id}` to"
            " read and confirm them.",
        )
    return task.id


def close_plan(tx: Transaction, command: ClosePlan) -> str:
    task = tx.task(command.task_id)
    if task.status not in UNFINISHED:
        raise TRANSITIONS.wrong_status("close the plan of", task.id, task.status)
    if task.plan_open:
        tx.emit(PlanClosed(task.id))
        require_acceptance(tx, task)
    return task.id


def require_acceptance(tx: Transaction, task: Task) -> None:
    """Make the objective the task's only acceptance item, if it has none."""
    if not task.contract.acceptance:
        contract = rewritten(task.contract, [Criterion(task.contract.objective)])
        tx.follow(ContractUpdated(task.id, task.title, task.description, contract))


def plan_solo(tx: Transaction, task: Task) -> None:
    """Make the task its own single subtask, or update that subtask from the task's contract."""
    require_acceptance(tx, task)
    merges = task.source.merges if task.source else None
    assignment = Assignment(task.title, task.description, tx.task(task.id).contract.acceptance, (), merges)
    if task.solo:
        tx.follow(SubtaskChanged(task.subtasks[0], assignment))
    else:
        subtask = numbered_subtask(task, task.subtasks_issued + 1)
        tx.follow(SubtaskPlanned(subtask, task.id, assignment))
        tx.follow(PlanSet(task.id, (subtask,), task.subtasks_issued + 1, solo=True))


def update_copies(tx: Transaction, old: Task, new: Task) -> None:
    """Where an unfinished subtask only repeats the task's title, description or items, give it the new ones (CO8)."""
    subtasks = [tx.subtask(id) for id in new.planned]
    title_is_free = all(subtask.assignment.title != new.title for subtask in subtasks)
    old_items, new_items = ([binding_text(item) for item in task.contract.acceptance] for task in (old, new))
    for subtask in subtasks:
        assignment = subtask.assignment
        if assignment.title == old.title and title_is_free:
            assignment = evolve(assignment, title=new.title)
        if assignment.detail and assignment.detail == old.description:
            assignment = evolve(assignment, detail=new.description)
        if [item.text for item in assignment.acceptance] == old_items != new_items:
            assignment = evolve(assignment, acceptance=_numbered(new_items))
        if assignment != subtask.assignment and subtask.evidence is None:
            tx.follow(SubtaskChanged(subtask.id, assignment))


def _numbered(texts: Iterable[str]) -> tuple[AcceptanceItem, ...]:
    return tuple(AcceptanceItem(f"c{number}", text) for number, text in enumerate(texts, 1))


def set_plan(tx: Transaction, task: Task, entries: Sequence[Entry], by: Actor) -> None:
    """Create or update the subtasks of a plan that has already been validated (S1)."""
    require_acceptance(tx, task)
    issued, ids = task.subtasks_issued, {}
    for subtask, step in entries:
        issued += subtask is None
        ids[step.title] = subtask or numbered_subtask(task, issued)
    merges = task.source.merges if task.source else None
    # Only the first subtask without dependencies merges the target branch. The others then depend on that one.
    first = next((step.title for _, step in entries if not step.deps), None) if merges else None
    for subtask, step in entries:
        deps = step.deps or ((first,) if first and first != step.title else ())
        assignment = Assignment(
            step.title,
            step.detail,
            _numbered(item.text for item in step.acceptance),
            tuple(ids[dep] for dep in dict.fromkeys(deps)),
            merges if step.title == first else None,
        )
        if subtask is None:
            tx.emit(SubtaskPlanned(ids[step.title], task.id, assignment), by)
        elif task.status == "ready" and assignment != tx.subtask(subtask).assignment:
            tx.emit(SubtaskChanged(subtask, assignment), by)
    tx.emit(PlanSet(task.id, tuple(ids.values()), issued), by)


def numbered_subtask(task: Task, number: int) -> SubtaskId:
    return SubtaskId(derive_id("s", task.id, number))


def edit_subtasks(tx: Transaction, command: EditSubtasks) -> str:
    task = tx.task(command.task_id)
    _require_editable(task, command)
    edits = {edit.subtask_id: edit for edit in command.change}
    for subtask_id in (*edits, *command.remove):
        require_subtask(task, subtask_id)
    current = tx.subtasks(task)
    titles = {s.id: s.assignment.title if s.id not in edits else _new_title(s, edits[s.id]) for s in current}
    kept = [(s.id, _edited(s, edits.get(s.id), titles)) for s in current if s.id not in command.remove]
    entries: list[Entry] = [*kept, *((None, step) for step in command.add)]
    steps = [step for _, step in entries]
    removed = [titles[SubtaskId(subtask_id)] for subtask_id in command.remove]
    problems = list(_removed_dependency_problems(removed, steps)) or step_problems(
        steps, least=0 if task.plan_open else 1
    )
    refuse_all("invalid_plan", f"Cannot edit the plan of task {task.id}", problems)
    for subtask_id in dict.fromkeys(command.remove):
        tx.emit(SubtaskRemoved(subtask_id))
    set_plan(tx, task, entries, tx.actor)
    return task.id


def require_subtask(task: Task, subtask_id: str) -> None:
    """Refuse with ``subtask_not_found`` unless the subtask is in the task's plan."""
    if subtask_id not in task.subtasks:
        raise Refused(
            "subtask_not_found",
            f"Task {task.id} has no subtask {subtask_id!r}. Run `worksworn show {task.id}` to list its subtasks.",
        )


def _require_editable(task: Task, command: EditSubtasks) -> None:
    is_open = task.plan_open and task.status in ("in-progress", "blocked")
    if task.status == "ready" or (is_open and not (command.change or command.remove)):
        return
    if is_open:
        advice = f"Run `worksworn edit {task.id} --add-subtask TITLE` to add a subtask instead."
    elif task.status == "in-progress":
        advice = f"Run `worksworn reject {task.id} --subtask ID -m TEXT` to have a subtask redone differently."
    else:
        raise TRANSITIONS.wrong_status("edit the plan of", task.id, task.status)
    raise Refused("illegal_move", f"Cannot edit the plan of task {task.id}: its work has started. {advice}")


def _new_title(subtask: Subtask, edit: StepEdit) -> str:
    return subtask.assignment.title if edit.title is None else edit.title


def _edited(subtask: Subtask, edit: StepEdit | None, titles: dict[SubtaskId, str]) -> Step:
    old = subtask.assignment
    acceptance = tuple(Criterion(item.text) for item in old.acceptance)
    step = Step(titles[subtask.id], old.detail, acceptance, tuple(titles[dep] for dep in old.deps))
    if edit is None:
        return step
    return evolve(
        step,
        detail=step.detail if edit.detail is None else edit.detail,
        acceptance=step.acceptance if edit.acceptance is None else _as_written(old, edit.acceptance),
        deps=step.deps if edit.deps is None else edit.deps,
    )


def _as_written(old: Assignment, criteria: Sequence[Criterion]) -> tuple[Criterion, ...]:
    """Keep the exact text of each item that the list repeats, such as one whose lines a form has joined."""
    kept = unchanged_items(old.acceptance, criteria)
    return tuple(Criterion((item or criterion).text) for item, criterion in zip(kept, criteria, strict=True))


def _removed_dependency_problems(removed: Sequence[str], steps: Sequence[Step]) -> Iterator[str]:
    """Yield a sentence for each removed subtask that a remaining step still depends on."""
    for title in removed:
        dependants = [repr(step.title) for step in steps if title in step.deps]
        if dependants and all(step.title != title for step in steps):
            yield f"{title!r} cannot be removed, because other subtasks depend on it: {', '.join(dependants)}."
