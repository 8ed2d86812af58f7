"""Builds a session's brief: its task, its subtask, its acceptance items, and the feedback and comments so far."""

from collections.abc import Sequence

from attrs import evolve, frozen

from worksworn.domain import limits, outside_text
from worksworn.domain.aggregates.session import Session
from worksworn.domain.aggregates.subtask import Subtask
from worksworn.domain.aggregates.task import FinalCheck, Task
from worksworn.domain.aggregates.work_claim import AnyRole
from worksworn.domain.commit_message import proposes_message
from worksworn.domain.tags import wrapped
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
    from_issue: bool = False
    """True if a stranger wrote it, in the issue that the task was made from."""


@frozen
class BriefTask:
    """The task that a session works for."""

    id: str
    title: str
    description: str
    """If the task was made from an issue, this starts with a rule on a stranger's text, and has that text in tags."""
    objective: str
    acceptance: tuple[BriefItem, ...] = ()
    """The acceptance items of the whole task. An item that the user wrote keeps the user's wording."""
    issue: str | None = None
    """The address of the issue that the task was made from. ``description`` says which fields have its text."""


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
    by_reviewers: bool = False
    """True if these are not the user's edits, but commits that others pushed to the task's pull request."""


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
    """The user's comments, and the reasons why earlier attempts failed or were sent back.

    In a round that addresses a pull request, one item has ``requests`` in tags, after a rule on how to treat them.
    """
    handoffs: tuple[str, ...] = ()
    """A summary of each parent task, if this task is a follow-up. One that may quote a stranger is in tags."""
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
    requests: str = ""
    """The comments and CI failures on the pull request that this round addresses. The user did not write them."""
    earlier_requests: tuple[str, ...] = ()
    """Those of earlier rounds, oldest first, where the session needs them as background."""


def brief_for(world: World, session: Session) -> Brief:
    spec, task = session.spec, world.task(session.task)
    subtask = world.subtask(spec.subtask) if spec.subtask else None
    whole = _items(task, task.contract.acceptance)
    description, issue = outside_text.description_for_brief(task, spec.role), task.options.issue
    parents = [world.task(parent) for parent in task.options.parents]
    requests = _requests_for(world, session)
    final = task.final if spec.role == "final-check" else FinalCheck()
    return Brief(
        role=spec.role,
        round=(subtask or task).round,
        attempt=_attempt(world, session, task),
        task=BriefTask(task.id, task.title, description, task.contract.objective, whole, issue.url if issue else None),
        subtask=_own_subtask(task, subtask, description) if subtask else None,
        acceptance=_items(task, subtask.assignment.acceptance) if subtask else whole,
        subtasks=tuple(
            BriefSibling(
                s.id, s.assignment.title, s.status, s.evidence.changes_summary[: limits.HANDOFF] if s.evidence else None
            )
            for s in world.subtasks(task)
            if s.id in task.planned or s.id == spec.subtask or s.evidence
        ),
        feedback=feedback_texts(spec.role, feedback_for(world, session)),
        handoffs=tuple(map(marked_handoff, parents)),
        conversation=subtask.delegation.conversation if subtask and subtask.delegation else "",
        started_in=task.base.started_in,
        folder=task.base.folder,
        proof=final.proof,
        flags=final.flags,
        commit_style=CommitStyle() if proposes_message(world, session) else None,
        adopted=tuple(map(_edits, task.adopted)),
        requests=requests.text if requests else "",
        earlier_requests=outside_text.earlier_requests(task, spec.role) if _hears_reviewers(world, session) else (),
    )


def feedback_texts(role: AnyRole, feedback: Sequence[Feedback]) -> tuple[str, ...]:
    """Return the items of ``Brief.feedback``. They have no source there, so reviewers' text is marked in place."""
    return tuple(
        outside_text.requests_text(role, item.text) if item.source == outside_text.PULL_REQUEST else item.text
        for item in feedback
    )


def marked_handoff(parent: Task) -> str:
    """Return a parent's item of ``Brief.handoffs``."""
    text = handoff(parent)
    return f"{outside_text.HANDOFF_RULE}\n{wrapped('earlier task', text)}" if parent.untrusted else text


def _own_subtask(task: Task, subtask: Subtask, description: str) -> BriefSubtask:
    assignment = subtask.assignment
    repeats_task = task.options.issue and task.solo and subtask.id in task.planned
    detail = description if repeats_task else assignment.detail
    return BriefSubtask(subtask.id, assignment.title, detail, assignment.updates)


def _edits(adoption: Adoption) -> BriefEdits:
    paths = tuple(change.path for change in adoption.files)
    more = max(adoption.stat.files - len(paths), 0)
    return BriefEdits(adoption.base, adoption.commit, paths, more, adoption.by_reviewers)


def _items(task: Task, acceptance: Sequence[AcceptanceItem]) -> tuple[BriefItem, ...]:
    texts = {item.id: binding_text(item) for item in acceptance}
    return tuple(BriefItem(id, text, task.options.imported.has(text)) for id, text in texts.items())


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
    own = (item for item in _feedback_for_role(world, session) if item.source != outside_text.PULL_REQUEST)
    direct = (*filter(None, [_requests_for(world, session)]), *own, *task.notes)
    feedback = (*(comment for comment in comments if comment not in direct), *direct)
    # Of two comments the later one holds, whichever subtasks each was meant for.
    oldest_first = iter(in_order(by_user(feedback)))
    return tuple(next(oldest_first) if item.source == "person" else item for item in feedback)


def _requests_for(world: World, session: Session) -> Feedback | None:
    """The task's copy is used, since a subtask loses its own in a rework, and keeps it into rounds that skip it."""
    return outside_text.current_requests(world.task(session.task)) if _hears_reviewers(world, session) else None


def _hears_reviewers(world: World, session: Session) -> bool:
    """A repair and an update only combine finished work, and must change nothing else."""
    is_update = session.spec.subtask in world.task(session.task).updates
    return session.spec.role in ("worker", "triage", "final-check") and not is_update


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
