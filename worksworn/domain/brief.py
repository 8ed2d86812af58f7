"""Builds a session's brief: its task, its subtask, its acceptance items, and the feedback and comments so far."""

from collections.abc import Sequence

from attrs import evolve, frozen

from worksworn.domain import limits
from worksworn.domain.aggregates.session import Session
from worksworn.domain.aggregates.subtask import Subtask
from worksworn.domain.aggregates.task import FinalCheck, Task
from worksworn.domain.aggregates.work_claim import AnyRole
from worksworn.domain.commit_message import proposes_message
from worksworn.domain.value_objects.adoption import Adoption
from worksworn.domain.value_objects.contract import AcceptanceItem, binding_text
from worksworn.domain.value_objects.feedback import Feedback, by_user, in_order
from worksworn.domain.value_objects.flag import Flag
from worksworn.domain.value_objects.git_facts import CommitStyle
from worksworn.domain.value_objects.ids import SubtaskId
from worksworn.domain.value_objects.proof import Proof
from worksworn.domain.world import World


@frozen
class BriefItem:
    """An acceptance item as a session sees it. A verdict names the item by its ``id``."""

    id: str
    text: str


@frozen
class BriefTask:
    """The task that a session works for."""

    id: str
    title: str
    description: str
    objective: str
    acceptance: tuple[BriefItem, ...] = ()
    """The acceptance items of the whole task. An item that the user wrote keeps the user's wording."""


@frozen
class BriefSubtask:
    """The subtask that a worker or a repair session works on."""

    id: str
    title: str
    detail: str
    updates: str | None = None
    """If the subtask is an update: the branch that is being merged into the task's finished work."""


@frozen
class BriefSibling:
    """One subtask of the task, in the overview that every session gets."""

    id: str
    title: str
    status: str
    summary: str | None
    """The start of the summary in its evidence, or None if it has no evidence yet."""


@frozen
class BriefEdits:
    """Edits that the user made to the task's work: the change from the commit ``base`` to ``commit``."""

    base: str
    commit: str
    paths: tuple[str, ...]
    """The first 50 of the files that the user changed."""
    more: int
    """How many further files the user changed."""


@frozen
class Brief:
    """Everything that a session is told about its job, as structured data."""

    role: AnyRole
    round: int
    """The subtask's round if the session has a subtask, otherwise the task's round."""
    attempt: int
    """Which attempt at this job the session is, counted from 1."""
    task: BriefTask
    subtask: BriefSubtask | None
    acceptance: tuple[BriefItem, ...]
    """The items that this session is responsible for: its subtask's, otherwise the task's."""
    subtasks: tuple[BriefSibling, ...]
    """All subtasks of the task, including the session's own. Other updates are listed only if they had a worker."""
    feedback: tuple[str, ...]
    """The user's comments, and the reasons why earlier attempts failed or were sent back."""
    handoffs: tuple[str, ...] = ()
    """A summary of each parent task, if this task is a follow-up."""
    conversation: str = ""
    """For a ``fork`` worker: the conversation between the coordinator and the user so far."""
    started_in: str = ""
    """The folder that the user was in, as a path from the session's own. It is empty if the user was at the top."""
    folder: str | None = None
    """The folder that the user named for the task, as a path from the session's own."""
    proof: Proof | None = None
    """For a final check: what the engine measured about the tests of the finished work."""
    flags: tuple[Flag, ...] = ()
    """For a final check: the warnings that checking the finished work raised."""
    commit_style: CommitStyle | None = None
    """How the repository writes its commit messages, if this session is asked to propose the task's."""
    adopted: tuple[BriefEdits, ...] = ()
    """The user's own edits that the task has adopted, oldest first."""


def brief_for(world: World, session: Session) -> Brief:
    spec, task = session.spec, world.task(session.task)
    subtask = world.subtask(spec.subtask) if spec.subtask else None
    whole = _items(task.contract.acceptance)
    final = task.final if spec.role == "final-check" else FinalCheck()
    return Brief(
        role=spec.role,
        round=(subtask or task).round,
        attempt=_attempt(world, session, task),
        task=BriefTask(task.id, task.title, task.description, task.contract.objective, whole),
        subtask=_own_subtask(subtask) if subtask else None,
        acceptance=_items(subtask.assignment.acceptance) if subtask else whole,
        subtasks=tuple(
            BriefSibling(
                s.id, s.assignment.title, s.status, s.evidence.changes_summary[: limits.HANDOFF] if s.evidence else None
            )
            for s in world.subtasks(task)
            if s.id in task.planned or s.id == spec.subtask or s.evidence
        ),
        feedback=tuple(item.text for item in feedback_for(world, session)),
        handoffs=tuple(handoff(world.task(parent)) for parent in task.options.parents),
        conversation=subtask.delegation.conversation if subtask and subtask.delegation else "",
        started_in=task.base.started_in,
        folder=task.base.folder,
        proof=final.proof,
        flags=final.flags,
        commit_style=CommitStyle() if proposes_message(world, session) else None,
        adopted=tuple(map(_edits, task.adopted)),
    )


def _own_subtask(subtask: Subtask) -> BriefSubtask:
    assignment = subtask.assignment
    return BriefSubtask(subtask.id, assignment.title, assignment.detail, assignment.updates)


def _edits(adoption: Adoption) -> BriefEdits:
    paths = tuple(change.path for change in adoption.files)
    return BriefEdits(adoption.base, adoption.commit, paths, max(adoption.stat.files - len(paths), 0))


def _items(acceptance: Sequence[AcceptanceItem]) -> tuple[BriefItem, ...]:
    return tuple(BriefItem(item.id, binding_text(item)) for item in acceptance)


def _attempt(world: World, session: Session, task: Task) -> int:
    subject = session.spec.ticket.work.subject
    match session.spec.role:
        case "worker":
            return world.subtask(subject).attempt
        case "repair":
            return world.job(subject).repairs + 1
        case "planner":
            return task.plan_misses + 1
        case "final-check":
            return task.final.misses + 1
    return 1


def feedback_for(world: World, session: Session) -> tuple[Feedback, ...]:
    """Return the user's comments on the task and the feedback for this session, newest last."""
    task, subtask = world.task(session.task), session.spec.subtask
    comments = comments_for(world, world.subtask(subtask)) if subtask else comments_on_task(world, task)
    direct = (*_feedback_for_role(world, session), *task.notes)
    feedback = (*(comment for comment in comments if comment not in direct), *direct)
    # Of two comments the later one holds, whichever subtasks each was meant for.
    oldest_first = iter(in_order(by_user(feedback)))
    return tuple(next(oldest_first) if item.source == "person" else item for item in feedback)


def _feedback_for_role(world: World, session: Session) -> tuple[Feedback, ...]:
    task, subject = world.task(session.task), session.spec.ticket.work.subject
    match session.spec.role:
        case "worker":
            return world.subtask(subject).feedback
        case "repair":
            job = world.job(subject)
            files = "\n".join(job.conflict.files if job.conflict else ())
            conflict = Feedback("engine", limits.excerpt(f"These files conflict:\n{files}"))
            return (conflict, Feedback("earlier-attempt", job.error.message)) if job.error else (conflict,)
        case "triage" if task.triage:
            return (task.triage.feedback,)
    return task.feedback


def handoff(parent: Task) -> str:
    """Summarise a parent task for its follow-up. Each part has its own size limit, so none displaces another."""
    part = (limits.HANDOFF - 200) // 3
    lines = [f"Task {parent.id}", f"Objective: {parent.contract.objective[:part]}"]
    if evidence := parent.final.evidence:
        texts = {item.id: binding_text(item) for item in parent.contract.acceptance}
        gaps = [f"{texts[v.acceptance_id]} ({v.verdict}: {v.note})" for v in evidence.self_check if v.verdict != "pass"]
        lines += [
            f"Passed: {len(texts) - len(gaps)} of {len(texts)} acceptance items",
            f"Artifacts: {', '.join(a.path for a in evidence.artifacts)[:part] or 'none'}",
            f"Open gaps: {'; '.join(gaps)[:part] or 'none'}",
        ]
    return "\n".join(lines)


def next_number(world: World, task: Task) -> int:
    """Return the sequence number for the user's next comment on this task."""
    comments = (*comments_on_task(world, task), *([task.held.feedback] if task.held else ()))
    return 1 + max((comment.number for comment in comments), default=0)


def comments_on_task(world: World, task: Task) -> list[Feedback]:
    """Return all the user's comments (rejections, messages and answers to blocks), oldest first.

    A comment that was made on some subtasks only lists them in ``about``.
    """
    whole = by_user((*task.feedback, *task.notes))
    parts: dict[Feedback, list[SubtaskId]] = {}
    for subtask in world.subtasks(task):
        for comment in by_user(subtask.feedback):
            if not comment.about and comment not in whole:
                parts.setdefault(comment, []).append(subtask.id)
    return in_order([*whole, *(evolve(comment, about=tuple(ids)) for comment, ids in parts.items())])


def comments_for(world: World, subtask: Subtask) -> list[Feedback]:
    """Return the user's comments for a subtask, oldest first.

    Rejections of other subtasks are included, so that this subtask's worker does not undo what they asked for.
    """
    task, own = world.task(subtask.task), by_user(subtask.feedback)
    known = {evolve(comment, about=()) for comment in own}
    others = tuple(id for id in task.subtasks if id != subtask.id)
    rest = [evolve(comment, about=others) for comment in by_user(task.feedback) if comment not in known]
    return in_order([*rest, *own, *task.notes])
