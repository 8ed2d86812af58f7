"""The subtask aggregate: its state, its events and its status transitions."""

from typing import ClassVar, Literal

from attrs import frozen

from worksworn.domain.events import Event
from worksworn.domain.fast_evolve import changed
from worksworn.domain.transitions import AGENT, ENGINE, HUMAN, NEW, StatusTexts, Transition, TransitionTable
from worksworn.domain.value_objects.contract import AcceptanceItem
from worksworn.domain.value_objects.delegation import Delegation
from worksworn.domain.value_objects.evidence import Evidence
from worksworn.domain.value_objects.feedback import Feedback, by_user
from worksworn.domain.value_objects.git_facts import DiffStat
from worksworn.domain.value_objects.ids import CommitId, JobId, SessionId, SubtaskId, TaskId, WorktreeId

SubtaskStatus = Literal["pending", "in-progress", "review", "done", "rejected", "blocked", "cancelled"]
Delivery = Literal["merged", "nothing_to_merge", "waived"]
SubtaskBlockCode = Literal[
    "no_attempts_left",
    "blocker",
    "start_failed",
    "approval_expired",
    "conflict",
    "job_ended",
    "work_failed",
    "question",
    "interrupted",
    "target_failing",
]

UNFINISHED: tuple[SubtaskStatus, ...] = ("pending", "in-progress", "review", "blocked")
REDOABLE: tuple[SubtaskStatus, ...] = ("in-progress", "review", "done", "blocked")
_LIFTED_BY_A_MESSAGE: tuple[SubtaskBlockCode, ...] = ("blocker", "question", "interrupted", "no_attempts_left")


@frozen
class Assignment:
    """What a subtask must do, and which subtasks must be delivered before it starts."""

    title: str
    detail: str
    acceptance: tuple[AcceptanceItem, ...]
    deps: tuple[SubtaskId, ...]
    merges: CommitId | None = None
    """A commit to merge into the subtask's worktree before it starts. Any conflicts are left for the worker."""
    updates: str | None = None
    """For an update: the branch whose tip ``merges`` is."""


@frozen
class SubtaskBlock:
    """The reason why a subtask is blocked: a stable code, and a message for the user."""

    code: SubtaskBlockCode
    detail: str


@frozen
class Subtask:
    """The current state of one subtask."""

    STREAM: ClassVar[str] = "subtask"

    id: SubtaskId
    task: TaskId
    assignment: Assignment
    status: SubtaskStatus = "pending"
    round: int = 1
    attempt: int = 1
    failures: int = 0
    """The number of failed attempts since this round began, or since the last retry."""
    feedback: tuple[Feedback, ...] = ()
    sessions: tuple[SessionId, ...] = ()
    worktree: WorktreeId | None = None
    evidence: Evidence | None = None
    evidence_session: SessionId | None = None
    commit: CommitId | None = None
    stat: DiffStat | None = None
    job: JobId | None = None
    """The subtask's current merge job. No earlier job can deliver the subtask."""
    delivery: Delivery | None = None
    ever_merged: bool = False
    waiver: str | None = None
    block: SubtaskBlock | None = None
    blocks: int = 0
    """How many times the subtask has been blocked. This gives each block its own inbox item id."""
    second_look: bool = False
    """True if a dependency was redone after this subtask was approved."""
    delegation: Delegation | None = None
    messages: tuple[Feedback, ...] = ()
    """The coordinator's and the user's messages that arrived after the latest session started."""
    messages_read: int = 0
    """How many of ``messages`` the worker has read."""
    changed_expectations: str = ""
    """The latest reason that a worker gave for changing what tests expect. It outlasts a round, as the change does."""

    @property
    def unread(self) -> tuple[str, ...]:
        return tuple(message.text for message in self.messages[self.messages_read :])

    @property
    def needs_worker(self) -> bool:
        """Whether a worker is running, or has yet to run."""
        return self.status in ("pending", "in-progress", "blocked")

    @property
    def awaits_message(self) -> bool:
        """Whether its worker has stopped, and a message can make it continue."""
        # A blocked subtask that has a job was stopped in its merge, and the user may already be fixing the conflict.
        return self.block is not None and self.job is None and self.block.code in _LIFTED_BY_A_MESSAGE

    @property
    def had_worker(self) -> bool:
        """Whether a worker has attempted it. An update's first merge is no attempt, so its failure costs none."""
        return not self.assignment.updates or self.status == "in-progress" or self.evidence is not None


@frozen
class SubtaskEvent(Event):
    """The base class of a subtask's events."""

    STREAM = Subtask.STREAM


@frozen
class SubtaskPlanned(SubtaskEvent):
    """A subtask was added to a task's plan."""

    NAME = "subtask.planned"
    task: TaskId
    assignment: Assignment


@frozen
class SubtaskDelegated(SubtaskEvent):
    """A coordinator created a subtask by delegating work."""

    NAME = "subtask.delegated"
    task: TaskId
    assignment: Assignment
    delegation: Delegation


@frozen
class UpdateAdded(SubtaskEvent):
    """An update's subtask was added, or started over. It needs no worker at first: ``job`` merges the target branch."""

    NAME = "subtask.update_added"
    task: TaskId
    assignment: Assignment
    job: JobId


@frozen
class MessageSent(SubtaskEvent):
    """The coordinator sent a message to the subtask's worker."""

    NAME = "subtask.message_sent"
    text: str


@frozen
class WorkerTold(SubtaskEvent):
    """The user gave an instruction to this subtask's worker, and not to the task's other workers."""

    NAME = "subtask.told"
    message: Feedback


@frozen
class MessageQueued(SubtaskEvent):
    """The user's message was left for the running worker, which cannot submit a result before it has read it."""

    NAME = "subtask.message_queued"
    message: Feedback


@frozen
class MessagesTaken(SubtaskEvent):
    """The worker read its oldest ``count`` unread messages."""

    NAME = "subtask.messages_taken"
    count: int


@frozen
class SubtaskResumed(SubtaskEvent):
    """The coordinator unblocked the subtask by sending it a message."""

    NAME = "subtask.resumed"


@frozen
class SubtaskChanged(SubtaskEvent):
    """The subtask's title, detail, acceptance items or dependencies were changed."""

    NAME = "subtask.changed"
    assignment: Assignment


@frozen
class SubtaskRemoved(SubtaskEvent):
    """The user removed the subtask from the plan."""

    NAME = "subtask.removed"


@frozen
class SubtaskStarted(SubtaskEvent):
    """A worker started an attempt at the subtask."""

    NAME = "subtask.started"
    session: SessionId
    worktree: WorktreeId | None


@frozen
class EvidenceSubmitted(SubtaskEvent):
    """The worker submitted its evidence, which put the subtask in review."""

    NAME = "subtask.evidence_submitted"
    session: SessionId
    evidence: Evidence


@frozen
class WorkCollected(SubtaskEvent):
    """The worker's files were committed, and queued as ``job`` if there was anything to merge."""

    NAME = "subtask.collected"
    commit: CommitId
    stat: DiffStat
    job: JobId | None


@frozen
class SubtaskDelivered(SubtaskEvent):
    """The subtask's work was merged into the task's branch, or it had nothing to merge."""

    NAME = "subtask.delivered"
    delivery: Delivery


@frozen
class SubtaskApproved(SubtaskEvent):
    """The user approved the subtask, alone or with its task."""

    NAME = "subtask.approved"


@frozen
class SubtaskRejected(SubtaskEvent):
    """The subtask was sent back to be redone, with ``feedback`` for its next worker."""

    NAME = "subtask.rejected"
    feedback: tuple[Feedback, ...]


@frozen
class ReworkBegan(SubtaskEvent):
    """The rejected subtask entered its next round, and is pending again."""

    NAME = "subtask.rework_began"
    worktree: WorktreeId | None = None
    """The worktree that it keeps, because the work in it has not been merged."""


@frozen
class SecondLookFlagged(SubtaskEvent):
    """The approved subtask was flagged for review, because a subtask that it depends on is being redone."""

    NAME = "subtask.second_look_flagged"


@frozen
class AttemptFailed(SubtaskEvent):
    """An attempt at the subtask failed, and counts towards its limit of attempts."""

    NAME = "subtask.attempt_failed"
    reason: Feedback


@frozen
class AttemptInterrupted(SubtaskEvent):
    """An attempt was stopped for a reason outside the agent's control, and does not count as failed."""

    NAME = "subtask.attempt_interrupted"
    reason: str


@frozen
class SubtaskBlocked(SubtaskEvent):
    """The subtask was blocked, and waits for the user or its coordinator."""

    NAME = "subtask.blocked"
    block: SubtaskBlock


@frozen
class SubtaskRetried(SubtaskEvent):
    """The user retried the blocked subtask, which reset its count of failed attempts."""

    NAME = "subtask.retried"
    note: str
    note_number: int = 0
    same_attempt: bool = False
    """True if a message answered its worker, which then continues its attempt."""


@frozen
class SubtaskUnblocked(SubtaskEvent):
    """The blocked subtask went back to review, because a job that the user resolved or retried has landed."""

    NAME = "subtask.unblocked"


@frozen
class SubtaskWaived(SubtaskEvent):
    """The user chose to continue without the blocked subtask."""

    NAME = "subtask.waived"
    reason: str


@frozen
class SubtaskCancelled(SubtaskEvent):
    """The subtask was cancelled together with its task."""

    NAME = "subtask.cancelled"


_ACTIONS = {
    SubtaskStarted: "start",
    EvidenceSubmitted: "submit evidence for",
    SubtaskApproved: "approve",
    SubtaskRejected: "reject",
    SubtaskBlocked: "block",
    SubtaskRetried: "retry",
    SubtaskWaived: "waive",
    SubtaskRemoved: "remove",
    SubtaskResumed: "resume",
}
_SEE_TASK = "Run `worksworn show {task}` to see"
_REDO = "`worksworn reject {task} --subtask {id} -m TEXT`"
_STATUSES: StatusTexts = {
    "pending": "it is waiting to start. Run `worksworn watch {task}` to see what it is waiting for.",
    "in-progress": "it is still in progress. Run `worksworn watch {task}` to follow it.",
    "review": f"its worker has finished. {_SEE_TASK} the result, or {_REDO} to have it redone.",
    "done": f"it is already done. {_SEE_TASK} the result.",
    "rejected": f"it is being sent back. {_SEE_TASK} its next round.",
    "blocked": (
        "it is blocked. Run `worksworn retry {task} --subtask {id}` to try it again, or"
        " `worksworn waive {id} -m REASON` to continue without it."
    ),
    "cancelled": f"it was cancelled or removed from the plan. {_SEE_TASK} the other subtasks.",
}

# fmt: off
TRANSITIONS = TransitionTable(
    "subtask", "illegal_move", _ACTIONS, _STATUSES,
    Transition("S1",  SubtaskPlanned,     (NEW,),                               "pending",     HUMAN + ENGINE),
    Transition("S2",  SubtaskStarted,     ("pending",),                         "in-progress", ENGINE),
    Transition("S3",  EvidenceSubmitted,  ("in-progress",),                     "review",      AGENT),
    Transition("S4",  SubtaskApproved,    ("review",),                          "done",        HUMAN),
    Transition("S5",  SubtaskRejected,    REDOABLE,                             "rejected",    HUMAN + ENGINE),
    Transition("S5",  ReworkBegan,        ("rejected",),                        "pending",     ENGINE),
    Transition("S6",  AttemptFailed,      ("in-progress", "review"),            "pending",     ENGINE),
    Transition("S6",  AttemptInterrupted, ("in-progress",),                     "pending",     ENGINE),
    Transition("S7",  SubtaskBlocked,     ("pending", "in-progress", "review"), "blocked",     ENGINE + AGENT),
    Transition("S8",  SubtaskRetried,     ("blocked",),                         "pending",     HUMAN),
    Transition("S8",  SubtaskUnblocked,   ("blocked",),                         "review",      ENGINE),
    Transition("S8",  SubtaskWaived,      ("blocked",),                         "done",        HUMAN),
    Transition("S9",  SubtaskCancelled,   UNFINISHED,                           "cancelled",   ENGINE),
    Transition("S10", SubtaskRemoved,     ("pending",),                         "cancelled",   HUMAN),
    Transition("S11", SubtaskDelegated,   (NEW,),                               "pending",     AGENT),
    Transition("S12", SubtaskResumed,     ("blocked",),                         "pending",     AGENT),
    Transition("S13", UpdateAdded,        (NEW, *UNFINISHED, "done"),           "review",      HUMAN),
)
# fmt: on


def evolve(subtask: Subtask | None, event: Event) -> Subtask:
    if isinstance(event, SubtaskPlanned):
        return Subtask(SubtaskId(event.id), event.task, event.assignment)
    if isinstance(event, SubtaskDelegated):
        return Subtask(SubtaskId(event.id), event.task, event.assignment, delegation=event.delegation)
    if isinstance(event, UpdateAdded):
        fresh = _started_over(subtask) if subtask else Subtask(SubtaskId(event.id), event.task, event.assignment)
        return changed(fresh, assignment=event.assignment, status="review", job=event.job)
    assert subtask is not None
    match event:
        case SubtaskChanged(assignment=assignment):
            return changed(subtask, assignment=assignment)
        case SubtaskStarted(session=session, worktree=worktree):
            sessions = (*subtask.sessions, session)
            subtask = changed(subtask, messages=(), messages_read=0)
            return changed(subtask, status="in-progress", sessions=sessions, worktree=worktree)
        case MessageSent(text=text):
            message = Feedback("coordinator", text)
            return changed(subtask, feedback=(*subtask.feedback, message), messages=(*subtask.messages, message))
        case WorkerTold(message=message):
            return changed(subtask, feedback=(*subtask.feedback, message))
        case MessageQueued(message=message):
            return changed(subtask, messages=(*subtask.messages, message))
        case MessagesTaken(count=count):
            return changed(subtask, messages_read=min(subtask.messages_read + count, len(subtask.messages)))
        case SubtaskResumed():
            return _retried(subtask)
        case EvidenceSubmitted(session=session, evidence=evidence):
            subtask = changed(
                subtask, changed_expectations=evidence.changed_expectations.strip() or subtask.changed_expectations
            )
            return changed(
                subtask, status="review", evidence=evidence, evidence_session=session, commit=None, stat=None
            )
        case WorkCollected():
            return changed(subtask, commit=event.commit, stat=event.stat, job=event.job)
        case SubtaskDelivered(delivery=delivery):
            return changed(subtask, delivery=delivery, ever_merged=subtask.ever_merged or delivery == "merged")
        case SubtaskApproved():
            return changed(subtask, status="done")
        case SubtaskRejected(feedback=feedback):
            return changed(subtask, status="rejected", feedback=feedback)
        case ReworkBegan(worktree=kept):
            return changed(_started_over(subtask), round=subtask.round + 1, feedback=subtask.feedback, worktree=kept)
        case SecondLookFlagged():
            return changed(subtask, second_look=True)
        case AttemptFailed(reason=reason):
            return changed(
                subtask,
                status="pending",
                attempt=subtask.attempt + subtask.had_worker,
                failures=subtask.failures + subtask.had_worker,
                feedback=(*subtask.feedback, reason),
                job=None,
            )
        case AttemptInterrupted():
            return changed(subtask, status="pending")
        case SubtaskBlocked(block=block):
            return changed(subtask, status="blocked", block=block, blocks=subtask.blocks + 1)
        case SubtaskRetried(note=note, note_number=number):
            retried = _retried(subtask, note, number)
            return changed(retried, attempt=subtask.attempt) if event.same_attempt else retried
        case SubtaskUnblocked():
            return changed(subtask, status="review", block=None)
        case SubtaskWaived(reason=reason):
            return changed(subtask, status="done", delivery="waived", waiver=reason, block=None, job=None)
        case SubtaskCancelled() | SubtaskRemoved():
            return changed(subtask, status="cancelled", block=None, job=None)
    raise TypeError(f"{event!r} is not an event of a subtask")


def _started_over(subtask: Subtask) -> Subtask:
    return Subtask(
        subtask.id,
        subtask.task,
        subtask.assignment,
        feedback=tuple(by_user(subtask.feedback)),
        sessions=subtask.sessions,
        blocks=subtask.blocks,
        ever_merged=subtask.ever_merged,
        delegation=subtask.delegation,
        changed_expectations=subtask.changed_expectations,
    )


def _retried(subtask: Subtask, note: str = "", number: int = 0) -> Subtask:
    feedback, attempt = subtask.feedback, subtask.attempt
    # A failed attempt is already counted and in the feedback. A session that never started was not an attempt.
    if subtask.block and subtask.block.code not in ("no_attempts_left", "start_failed"):
        feedback, attempt = (*feedback, Feedback("earlier-attempt", subtask.block.detail)), attempt + 1
    if note:
        feedback = (*feedback, Feedback("person", note, number=number))
    return changed(subtask, status="pending", attempt=attempt, failures=0, feedback=feedback, block=None, job=None)
