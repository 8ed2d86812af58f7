"""A task's status transitions, and how each event changes its state."""

import attrs

from worksworn.domain.aggregates.pull_request_events import (
    PullRequestAddressed,
    PullRequestEvent,
    evolve_pull_request,
)
from worksworn.domain.aggregates.task import ACTIVE, UNFINISHED, FinalCheck, Task, Update
from worksworn.domain.aggregates.task_events import (
    BaseChecked,
    BaseMoved,
    ChecksChanged,
    CommandAllowed,
    ConfirmationAsked,
    ConfirmationDropped,
    ContractUpdated,
    DecompositionStarted,
    EditsAdopted,
    EditsPickedUp,
    GoalsSet,
    LandingQueued,
    LandingUndone,
    LimitsChanged,
    PermissionConfirmed,
    PlanClosed,
    PlanMissed,
    PlanSet,
    ProofMeasured,
    RecheckStarted,
    RejectionHeld,
    RepositoryChanged,
    ReviewReached,
    ReworkOrdered,
    SessionCounted,
    TargetMerged,
    TaskApproved,
    TaskArchived,
    TaskBlocked,
    TaskCancelled,
    TaskCreated,
    TaskEvidenceMissed,
    TaskEvidenceSubmitted,
    TaskLanded,
    TaskReady,
    TaskRejected,
    TaskResumed,
    TaskStarted,
    TipChecked,
    TriageOpened,
    UpdateStarted,
    UsageCharged,
    VerdictsDiscarded,
    WorkersTold,
    WorkspaceMoved,
)
from worksworn.domain.events import Event
from worksworn.domain.fast_evolve import changed
from worksworn.domain.transitions import ENGINE, HUMAN, NEW, StatusTexts, Transition, TransitionTable
from worksworn.domain.value_objects.adoption import Adoption
from worksworn.domain.value_objects.budget import countable
from worksworn.domain.value_objects.contract import Contract, TaskStatus
from worksworn.domain.value_objects.feedback import Feedback
from worksworn.domain.value_objects.ids import CommitId
from worksworn.domain.value_objects.pull_request import Response

_ACTIONS = {
    DecompositionStarted: "plan",
    TaskStarted: "start",
    TaskApproved: "approve",
    TaskRejected: "reject",
    TaskCancelled: "cancel",
    TaskArchived: "archive",
    TaskResumed: "retry",
    EditsAdopted: "adopt edits into",
    RecheckStarted: "recheck",
    UpdateStarted: "update",
    PullRequestAddressed: "address the pull request of",
}
_STATUSES: StatusTexts = {
    "draft": "it is still a draft. Run `worksworn start {id}` to have it planned.",
    "decomposing": "it is still being planned. Run `worksworn watch {id}` to follow it.",
    "ready": "it is planned, but has not started. Run `worksworn start {id}` to start it.",
    "in-progress": "it is still in progress. Run `worksworn watch {id}` to follow it.",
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
    Transition("T14", EditsAdopted,         ("review", "done"),     "in-progress",       HUMAN),
    Transition("T15", PullRequestAddressed, ("done",),              "in-progress",       HUMAN),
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
        case ContractUpdated(contract=contract, own_items=own):
            if own is None:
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
            return changed(task, final=final, unplaced=False)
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
        case VerdictsDiscarded():
            return changed(task, final=changed(task.final, evidence=None, session=None, judged=None, misses=0))
        case ReviewReached():
            return changed(task, status="review", waits=task.waits + 1, sessions_at_review=len(task.sessions))
        case RecheckStarted():
            return changed(task, status="in-progress", final=FinalCheck(repeated=True))
        case EditsAdopted(adoption=adoption):
            return _reopened(task, adoption)
        case PullRequestEvent():
            task = changed(task, pull_request=evolve_pull_request(task.pull_request, event))
            return _addressing(task, event.response) if isinstance(event, PullRequestAddressed) else task
        case EditsPickedUp(adoption=adoption):
            return changed(task, adopted=(*task.adopted, adoption))
        case WorkersTold():
            return changed(task, notes=(*task.notes, event.message))
        case CommandAllowed(allowed=allowed):
            return changed(task, allowed_commands=(*task.allowed_commands, allowed))
        case UpdateStarted(update=update):
            return _updating(task, update)
        case TargetMerged(branch=branch, tip=tip):
            assert task.source is not None
            return changed(task, base=changed(task.base, source=task.source.updated(branch, tip)))
        case TaskApproved(approved_at=approved_at):
            outdated = task.pull_request and changed(task.pull_request, is_current=False)
            return changed(task, status="done", approved_at=approved_at, held=None, pull_request=outdated)
        case TaskRejected(rejection=rejection):
            return changed(_in_next_round(task, rejection.feedback, task.final.commit), ever_rejected=True)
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
            task = changed(task, landing=job, landed=None, undone=False, merged_on_host=False)
            return changed(task, chosen_style=style, chosen_message=message)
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


def _in_next_round(task: Task, feedback: Feedback, reviewed: CommitId | None) -> Task:
    return changed(
        task,
        status="in-progress",
        round=task.round + 1,
        feedback=(*task.feedback, feedback),
        rejected_commit=reviewed,
        final=FinalCheck(),
        held=None,
        update=None,
        auto_reworked=False,
    )


def _reopened(task: Task, adoption: Adoption | None) -> Task:
    """Withdraw any approval, and have the work checked again, with the adopted commits."""
    task = changed(task, approved_at=None, landing=None, landings=(), undone=False, held=None)
    if adoption:
        # A merge of the target branch among those commits takes the place of an update's.
        update = None if adoption.merged else task.update
        task = changed(task, adopted=(*task.adopted, adoption), update=update, unplaced=True)
    return changed(task, status="in-progress", final=FinalCheck(repeated=True))


def _addressing(task: Task, response: Response) -> Task:
    reopened = _reopened(task, response.adoption)
    if not response.text:
        return reopened
    reopened = changed(reopened, heard_strangers=task.heard_strangers or response.has_strangers)
    return _in_next_round(reopened, Feedback("pull-request", response.text), task.final.commit)


def _landed(task: Task, event: TaskLanded) -> Task:
    task = changed(task, landed=event.commit, landed_on=event.branch, undone=False, merged_on_host=event.on_host)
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
