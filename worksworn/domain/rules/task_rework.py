"""The rules for rework: which subtasks are redone after a rejection, and what feedback each gets."""

from collections.abc import Sequence

from attrs import evolve

from worksworn.domain import limits
from worksworn.domain.aggregates.subtask import ReworkBegan, SecondLookFlagged, Subtask, SubtaskRejected
from worksworn.domain.aggregates.task import Rejection, Task
from worksworn.domain.aggregates.task_events import ReworkOrdered, TriageOpened
from worksworn.domain.rules.merge_lanes import retire, stop_subtask
from worksworn.domain.rules.work_fencing import revoke
from worksworn.domain.transaction import Transaction
from worksworn.domain.value_objects.feedback import Feedback, by_user
from worksworn.domain.value_objects.ids import SubtaskId


def send_back(tx: Transaction, task: Task, rejection: Rejection) -> None:
    """Redo the named subtasks, or let triage pick them. Triage is skipped if it is off or there is one subtask."""
    if rejection.subtasks or not task.options.triage or len(task.planned) < 2:
        redo(tx, task, rejection.subtasks, (rejection.feedback,))
    else:
        tx.follow(TriageOpened(task.id, rejection))


def redo(tx: Transaction, task: Task, named: Sequence[SubtaskId], feedback: tuple[Feedback, ...]) -> None:
    """Redo the ``named`` subtasks, or all if none are named, and those that were built on them (S5)."""
    named = named or task.planned
    revoke(tx, task.id, "check-tip", "final-check")
    subtasks = tx.subtasks(task)
    reached = {id: _with_dependants(subtasks, id) for id in named}
    affected = [subtask for subtask in subtasks if any(subtask.id in ids for ids in reached.values())]
    redone = [s for s in affected if s.id in named or s.status not in ("pending", "done")]
    tx.follow(ReworkOrdered(task.id, tuple(s.id for s in redone), automatic=feedback[0].source == "checks"))
    for subtask in affected:
        if subtask in redone:
            stop_subtask(tx, subtask)
            # Even a merge that is prepared may not land, so the files are safe only once the subtask is delivered.
            kept = None if subtask.delivery else subtask.worktree
            retire(tx, None if kept else subtask.worktree)
            causes = [] if subtask.id in named else [tx.subtask(id) for id in named if subtask.id in reached[id]]
            reasons = (evolve(item, about=tuple(cause.id for cause in causes)) for item in feedback)
            all_feedback = (*by_user(subtask.feedback), *reasons, *_rework_notes(subtask, causes))
            tx.follow(SubtaskRejected(subtask.id, all_feedback))
            tx.follow(ReworkBegan(subtask.id, kept))
        elif subtask.status == "done" and not subtask.second_look:
            tx.follow(SecondLookFlagged(subtask.id))


def _with_dependants(subtasks: list[Subtask], first: SubtaskId) -> set[SubtaskId]:
    reached = {first}
    while more := {s.id for s in subtasks if s.id not in reached and reached.intersection(s.assignment.deps)}:
        reached |= more
    return reached


def _rework_notes(subtask: Subtask, causes: Sequence[Subtask]) -> list[Feedback]:
    """Return the notes for a redone subtask: which dependencies caused the rework, and its last evidence."""
    notes = []
    if causes:
        names = ", ".join(f"{cause.id} ({cause.assignment.title})" for cause in causes)
        why = (
            f"Your subtask runs again because it builds on {names}, which was sent back and has changed since."
            " Adapt your subtask's work to that change, and keep what is still right."
        )
        notes.append(Feedback("engine", why))
    if evidence := subtask.evidence:
        verdicts = ", ".join(f"{item.acceptance_id}: {item.verdict}" for item in evidence.self_check)
        summary = evidence.changes_summary[: limits.ITEM]
        notes.append(Feedback("earlier-attempt", f"The last evidence ({verdicts}) said: {summary}"))
    return notes
