"""A task's events, its status transitions, and how each event changes its state."""

import attrs
from attrs import frozen

from worksworn.domain.aggregates.task import ACTIVE, UNFINISHED, Block, FinalCheck, Options, Rejection, Task, Update
from worksworn.domain.events import Event
from worksworn.domain.fast_evolve import changed
from worksworn.domain.transitions import ENGINE, HUMAN, NEW, StatusTexts, Transition, TransitionTable
from worksworn.domain.value_objects.budget import Budget, Usage, countable
from worksworn.domain.value_objects.checks import Check, CheckResult, LandingStyle
from worksworn.domain.value_objects.contract import Contract, TaskStatus
from worksworn.domain.value_objects.evidence import Evidence
from worksworn.domain.value_objects.feedback import Feedback
from worksworn.domain.value_objects.flag import Flag
from worksworn.domain.value_objects.git_facts import Base, DiffStat
from worksworn.domain.value_objects.ids import CommitId, JobId, SessionId, SubtaskId, TaskId
from worksworn.domain.value_objects.proof import ItemTests, Proof


@frozen
class TaskEvent(Event):
    """The base class of a task's events."""

    STREAM = Task.STREAM


@frozen
class TaskCreated(TaskEvent):
    """A task was created as a draft."""

    NAME = "task.created"
    title: str
    description: str
    contract: Contract
    options: Options
    base: Base
    integration_branch: str | None
    budget: Budget
    max_rounds: int | None
    created_at: float
    plan_open: bool


@frozen
class ContractUpdated(TaskEvent):
    """The task's title, description or contract was changed."""

    NAME = "task.contract_updated"
    title: str
    description: str
    contract: Contract


@frozen
class BaseMoved(TaskEvent):
    """The task was given a new base commit or repository configuration, which must be checked again."""

    NAME = "task.base_moved"
    base: Base


@frozen
class WorkspaceMoved(TaskEvent):
    """The folder of the task's repository was renamed or moved. It is still the same repository."""

    NAME = "task.workspace_moved"
    workspace: str


@frozen
class ChecksChanged(TaskEvent):
    """The checks that were given with the task were replaced."""

    NAME = "task.checks_changed"
    checks: tuple[Check, ...]


@frozen
class ConfirmationAsked(TaskEvent):
    """The task started to wait for the user to confirm its pins or its repository's commands."""

    NAME = "task.confirmation_asked"


@frozen
class PermissionConfirmed(TaskEvent):
    """The user confirmed the task's pins and its repository's commands."""

    NAME = "task.confirmed"


@frozen
class ConfirmationDropped(TaskEvent):
    """The task stopped waiting for confirmation, because a change left nothing to confirm."""

    NAME = "task.confirmation_dropped"


@frozen
class DecompositionStarted(TaskEvent):
    """Planning of the task started."""

    NAME = "task.decomposition_started"


@frozen
class PlanMissed(TaskEvent):
    """A planner session ended without submitting a plan."""

    NAME = "task.plan_missed"
    reason: str


@frozen
class PlanSet(TaskEvent):
    """The task's ordered list of subtasks was set or changed."""

    NAME = "task.plan_set"
    subtasks: tuple[SubtaskId, ...]
    issued: int
    """How many subtask ids the task has issued so far."""
    solo: bool = False
    """True if the task is its own single subtask."""


@frozen
class TaskReady(TaskEvent):
    """Planning finished, and the task became ready to start."""

    NAME = "task.ready"


@frozen
class PlanClosed(TaskEvent):
    """The task's open plan was closed, so no more subtasks can be added."""

    NAME = "task.plan_closed"


@frozen
class TaskStarted(TaskEvent):
    """Work on the task's subtasks started."""

    NAME = "task.started"


@frozen
class BaseChecked(TaskEvent):
    """The checks ran on the task's base commit."""

    NAME = "task.base_checked"
    results: tuple[CheckResult, ...]
    sound: bool
    """True if every check passed or is a goal."""


@frozen
class GoalsSet(TaskEvent):
    """The task's goals changed: the checks that fail on its base and that it must fix."""

    NAME = "task.goals_set"
    goals: tuple[str, ...]


@frozen
class TipChecked(TaskEvent):
    """The checks ran on the task's finished work."""

    NAME = "task.checked"
    commit: CommitId | None
    results: tuple[CheckResult, ...]
    flags: tuple[Flag, ...]
    stat: DiffStat | None


@frozen
class ProofMeasured(TaskEvent):
    """The engine measured the tests of the task's finished work. The proof names the commit that it is about."""

    NAME = "task.proof_measured"
    proof: Proof


@frozen
class TaskEvidenceSubmitted(TaskEvent):
    """The final-check session submitted its verdicts on the task's acceptance items."""

    NAME = "task.evidence_submitted"
    session: SessionId
    evidence: Evidence
    on_original_wording: bool = False
    """False in older logs, where the final check was given the planner's wording of the user's items."""
    items: tuple[ItemTests, ...] = ()
    """What the engine confirmed about the tests that the verdicts name."""


@frozen
class TaskEvidenceMissed(TaskEvent):
    """A final-check session ended without submitting evidence."""

    NAME = "task.evidence_missed"
    reason: str


@frozen
class ReviewReached(TaskEvent):
    """The task became ready for the user's review."""

    NAME = "task.review_reached"
    commit: CommitId | None


@frozen
class RecheckStarted(TaskEvent):
    """The user asked for the checks and the final check to run again."""

    NAME = "task.recheck_started"


@frozen
class UpdateStarted(TaskEvent):
    """The user asked for the target branch to be merged into the task's work, which withdrew any approval."""

    NAME = "task.update_started"
    update: Update


@frozen
class TargetMerged(TaskEvent):
    """An update merged ``tip`` into the task's work, which is now compared with it and lands on ``branch``."""

    NAME = "task.target_merged"
    branch: str
    tip: CommitId


@frozen
class TaskApproved(TaskEvent):
    """The user approved the task at ``commit``."""

    NAME = "task.approved"
    commit: CommitId | None
    approved_at: float


@frozen
class TaskRejected(TaskEvent):
    """The user rejected the task, which started its next round."""

    NAME = "task.rejected"
    rejection: Rejection


@frozen
class RejectionHeld(TaskEvent):
    """The user rejected the task at its round limit, so the rejection waits until the limit is raised."""

    NAME = "task.rejection_held"
    rejection: Rejection


@frozen
class TriageOpened(TaskEvent):
    """Work was sent back without naming subtasks, so a triage session will pick those to redo."""

    NAME = "task.triage_opened"
    rejection: Rejection


@frozen
class ReworkOrdered(TaskEvent):
    """Subtasks were chosen to be redone, which discarded the final check and ended any triage."""

    NAME = "task.rework_ordered"
    subtasks: tuple[SubtaskId, ...]
    automatic: bool
    """True if failing checks caused the rework, and false if the user did."""


@frozen
class TaskBlocked(TaskEvent):
    """The task was blocked, so no new work starts for it."""

    NAME = "task.blocked"
    block: Block


@frozen
class TaskResumed(TaskEvent):
    """The task's block was lifted, and the task went back to ``status``."""

    NAME = "task.resumed"
    status: TaskStatus
    note: str = ""
    note_number: int = 0


@frozen
class LimitsChanged(TaskEvent):
    """The user changed the task's budget or round limit."""

    NAME = "task.limits_changed"
    budget: Budget
    max_rounds: int | None


@frozen
class SessionCounted(TaskEvent):
    """A session of the task started, and counts as live."""

    NAME = "task.session_counted"
    session: SessionId


@frozen
class UsageCharged(TaskEvent):
    """A session of the task ended, and its usage was added to what the task has spent."""

    NAME = "task.usage_charged"
    session: SessionId
    usage: Usage


@frozen
class LandingQueued(TaskEvent):
    """A merge job was queued to land the task's approved commit."""

    NAME = "task.landing_queued"
    job: JobId
    style: LandingStyle | None = None
    """The style that the user named, if any."""
    message: str | None = None
    """The commit message that the user gave, if any."""


@frozen
class TaskLanded(TaskEvent):
    """The task's approved work reached ``branch`` as ``commit``. Older events do not name the branch."""

    NAME = "task.landed"
    commit: CommitId
    branch: str | None = None
    since: CommitId | None = None
    """If the work arrived without a merge job, perhaps in several commits: the commit before the first of them."""
    carrier: TaskId | None = None
    """The follow-up as a part of which it landed, if any."""


@frozen
class LandingUndone(TaskEvent):
    """The branch that the task had landed on lost the task's work, so the task can land again."""

    NAME = "task.landing_undone"


@frozen
class RepositoryChanged(TaskEvent):
    """A session, setup or check of the task changed the user's git settings, hooks or refs."""

    NAME = "task.repository_changed"
    details: tuple[str, ...]


@frozen
class TaskCancelled(TaskEvent):
    """The user cancelled the task."""

    NAME = "task.cancelled"


@frozen
class TaskArchived(TaskEvent):
    """The user archived the task, which took it off the board."""

    NAME = "task.archived"
    undone: bool = False
    """True if the task had landed, but the branch had since lost its work."""


_ACTIONS = {
    DecompositionStarted: "plan",
    TaskStarted: "start",
    TaskApproved: "approve",
    TaskRejected: "reject",
    TaskCancelled: "cancel",
    TaskArchived: "archive",
    TaskResumed: "retry",
    RecheckStarted: "recheck",
    UpdateStarted: "update",
}
_STATUSES: StatusTexts = {
    "draft": "it is still a draft. Run `worksworn start {id}` to have it planned.",
    "decomposing": "it is still being planned. Run `worksworn show {id}` to see its progress.",
    "ready": "it is planned, but has not started. Run `worksworn start {id}` to start it.",
    "in-progress": "it is still in progress. Run `worksworn show {id}` to see its progress.",
    "review": (
        "it is waiting for review. Run `worksworn approve {id}` to accept it, or `worksworn reject {id} -m TEXT` to"
        " send it back."
    ),
    "blocked": "it is blocked. Run `worksworn show {id}` to see why, and how to continue.",
    "done": (
        "it has already been approved. Run `worksworn show {id}` to see whether it has landed, or"
        " `worksworn run TITLE --based-on {id}` to change more."
    ),
    "cancelled": "it was cancelled. Run `worksworn run TITLE` to create a new task.",
    "archived": "it has been archived. Run `worksworn show {id}` to read it, or `worksworn run TITLE` for a new task.",
    ("land", "archived"): (
        "it has been archived. If its work has not landed, run `worksworn run TITLE --based-on {id}` to carry it into a"
        " new task."
    ),
    **{("archive", status): "it has not finished. Run `worksworn cancel {id}` first." for status in UNFINISHED},
    ("archive", "review"): "it is waiting for review. Run `worksworn approve {id}` or `worksworn cancel {id}` first.",
}

UPDATABLE: tuple[TaskStatus, ...] = ("review", "done", "blocked")

# fmt: off
TRANSITIONS = TransitionTable(
    "task", "illegal_move", _ACTIONS, _STATUSES,
    Transition("T1",  TaskCreated,          (NEW,),                 "draft",             HUMAN + ENGINE),
    Transition("T2",  DecompositionStarted, ("draft",),             "decomposing",       HUMAN + ENGINE),
    Transition("T3",  TaskReady,            ("decomposing",),       "ready",             ENGINE),
    Transition("T4",  TaskStarted,          ("ready",),             "in-progress",       HUMAN + ENGINE),
    Transition("T5",  ReviewReached,        ("in-progress",),       "review",            ENGINE),
    Transition("T6",  TaskApproved,         ("review",),            "done",              HUMAN),
    Transition("T7",  TaskRejected,         ("review",),            "in-progress",       HUMAN),
    Transition("T8",  TaskBlocked,          ACTIVE,                 "blocked",           ENGINE),
    Transition("T9",  TaskCancelled,        UNFINISHED,             "cancelled",         HUMAN),
    Transition("T10", TaskArchived,         ("done", "cancelled"),  "archived",          HUMAN),
    Transition("T11", TaskResumed,          ("blocked",),           "where it left off", HUMAN + ENGINE),
    Transition("T12", RecheckStarted,       ("review",),            "in-progress",       HUMAN),
    Transition("T13", UpdateStarted,        UPDATABLE,              "in-progress",       HUMAN),
)
# fmt: on


def evolve(task: Task | None, event: Event) -> Task:
    if isinstance(event, TaskCreated):
        return Task(**attrs.asdict(event, recurse=False), own_items=_item_ids(event.contract))
    assert task is not None
    match event:
        case SessionCounted(session=session):
            return changed(task, sessions=(*task.sessions, session), live=(*task.live, session))
        case UsageCharged(session=session, usage=usage):
            live = tuple(s for s in task.live if s != session)
            return changed(task, live=live, spent=task.spent + countable(usage))
        case ContractUpdated(contract=contract):
            own = _item_ids(contract) if contract.acceptance_origin == "human" else task.own_items
            if task.final.judged and contract.acceptance != task.contract.acceptance:
                task = changed(task, final=changed(task.final, evidence=None, session=None, judged=None))
            return changed(task, title=event.title, description=event.description, contract=contract, own_items=own)
        case BaseMoved(base=base):
            return changed(task, base=base, base_results=(), base_checked=False)
        case WorkspaceMoved(workspace=workspace):
            contract = changed(task.contract, pins=changed(task.contract.pins, workspace=workspace))
            return changed(task, contract=contract, base=task.base.moved_to(workspace))
        case ChecksChanged(checks=checks):
            return changed(
                task, options=changed(task.options, checks=checks), base_results=(), base_checked=False, goals=()
            )
        case ConfirmationAsked():
            return changed(task, unconfirmed=True)
        case PermissionConfirmed() | ConfirmationDropped():
            return changed(task, unconfirmed=False)
        case DecompositionStarted():
            return changed(task, status="decomposing")
        case PlanMissed(reason=reason):
            feedback = (*task.feedback, Feedback("engine", reason))
            return changed(task, plan_misses=task.plan_misses + 1, feedback=feedback)
        case PlanSet():
            edited = task.plan_edited or task.status == "ready"
            return changed(
                task, subtasks=event.subtasks, subtasks_issued=event.issued, solo=event.solo, plan_edited=edited
            )
        case TaskReady():
            return changed(task, status="ready", feedback=())
        case PlanClosed():
            return changed(task, plan_open=False)
        case TaskStarted():
            return changed(task, status="in-progress")
        case BaseChecked():
            return changed(task, base_results=event.results, base_checked=event.sound)
        case GoalsSet(goals=goals):
            return changed(task, goals=goals)
        case TipChecked(commit=commit, results=results, flags=flags, stat=stat):
            final = changed(task.final, checked=True, commit=commit, results=results, flags=flags, stat=stat)
            return changed(task, final=final)
        case ProofMeasured(proof=proof):
            return changed(task, final=changed(task.final, proof=proof))
        case TaskEvidenceSubmitted():
            reworded = not event.on_original_wording and any(item.original for item in task.contract.acceptance)
            final = changed(task.final, evidence=event.evidence, session=event.session, reworded=reworded)
            if final.proof:
                final = changed(final, proof=changed(final.proof, items=final.proof.items + event.items))
            return changed(task, final=final)
        case TaskEvidenceMissed():
            return changed(task, final=changed(task.final, misses=task.final.misses + 1))
        case ReviewReached():
            return changed(task, status="review", waits=task.waits + 1)
        case RecheckStarted():
            return changed(task, status="in-progress", final=FinalCheck(repeated=True))
        case UpdateStarted(update=update):
            return _updating(task, update)
        case TargetMerged(branch=branch, tip=tip):
            assert task.source is not None
            return changed(task, base=changed(task.base, source=task.source.updated(branch, tip)))
        case TaskApproved(approved_at=approved_at):
            return changed(task, status="done", approved_at=approved_at, held=None)
        case TaskRejected(rejection=rejection):
            return changed(
                task,
                status="in-progress",
                round=task.round + 1,
                feedback=(*task.feedback, rejection.feedback),
                rejected_commit=task.final.commit,
                final=FinalCheck(),
                held=None,
                update=None,
                auto_reworked=False,
                ever_rejected=True,
            )
        case RejectionHeld(rejection=rejection):
            return changed(task, held=rejection, ever_rejected=True)
        case TriageOpened(rejection=rejection):
            return changed(task, triage=rejection)
        case ReworkOrdered(automatic=automatic):
            return changed(task, triage=None, final=FinalCheck(), auto_reworked=task.auto_reworked or automatic)
        case TaskBlocked(block=block):
            return changed(task, status="blocked", block=block, waits=task.waits + 1)
        case TaskResumed(status=status, note=note, note_number=number):
            notes = (*task.notes, Feedback("person", note, number=number)) if note else task.notes
            return changed(task, status=status, block=None, plan_misses=0, notes=notes)
        case LimitsChanged():
            return changed(task, budget=event.budget, max_rounds=event.max_rounds)
        case LandingQueued(job=job):
            style, message = event.style or task.chosen_style, event.message or task.chosen_message
            return changed(task, landing=job, landed=None, undone=False, chosen_style=style, chosen_message=message)
        case TaskLanded():
            return _landed(task, event)
        case LandingUndone():
            kept = tuple(commit for commit in task.landings if commit != task.landed)
            return changed(task, landed=None, landings=kept, undone=True)
        case RepositoryChanged(details=details):
            return changed(task, repository_changes=task.repository_changes + details)
        case TaskCancelled():
            return changed(task, status="cancelled", block=None, held=None, triage=None)
        case TaskArchived(undone=undone):
            return changed(task, status="archived", undone=undone or task.undone)
    raise TypeError(f"{event!r} is not an event of a task")


def _landed(task: Task, event: TaskLanded) -> Task:
    task = changed(task, landed=event.commit, landed_on=event.branch, undone=False)
    if task.landings[-1:] == (event.commit,):
        return task
    return changed(task, landings=(*task.landings, event.commit), landed_since=event.since, carrier=event.carrier)


def _updating(task: Task, update: Update) -> Task:
    """The checks run again after an update, but the final check's verdicts are kept."""
    last = task.final
    judged = (last.judged or last.commit) if last.evidence else None
    final = FinalCheck(evidence=last.evidence, session=last.session, misses=last.misses, reworded=last.reworded)
    added = () if update.subtask in task.updates else (update.subtask,)
    return changed(
        task,
        status="in-progress",
        block=None,
        approved_at=None,
        landing=None,
        landings=(),
        undone=False,
        final=changed(final, after_update=True, judged=judged),
        update=update,
        updates=task.updates + added,
        subtasks=task.subtasks + added,
        subtasks_issued=task.subtasks_issued + len(added),
    )


def _item_ids(contract: Contract) -> tuple[str, ...]:
    return tuple(item.id for item in contract.acceptance)
