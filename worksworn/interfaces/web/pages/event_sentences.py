"""Says in plain words what an event records."""

from collections.abc import Mapping
from typing import Any

from attrs import frozen

from worksworn.interfaces.web.pages import pull_request_events
from worksworn.interfaces.web.pages.filters import counted, label, tone
from worksworn.projections.proof_review import proof_outcome
from worksworn.projections.timeline import EventView

Data = Mapping[str, Any]

_ROLES = {
    "planner": "planner",
    "worker": "worker",
    "repair": "repair agent",
    "final-check": "final check",
    "triage": "triage agent",
}
_ENDINGS = {
    "finished": "ended its session",
    "failed": "failed",
    "released": "was stopped",
    "lost": "was lost",
    "usage_limit": "hit a usage limit",
    "outage": "could not reach its provider",
    "refusal": "refused the work",
}
_TEXT_KEYS = "command", "text", "note", "reason", "detail", "message", "changes_summary", "title"
_NESTED_KEYS = (
    *("rejection", "feedback", "block", "reason", "error", "evidence"),
    *("request", "message", "allowed"),
)
_TONES = {
    "bad": "attempt_failed plan_missed evidence_missed",
    "attention": "rejected rejection_held requested",
    "good": "approved delivered",
}
_TONE_OF = {verb: name for name, verbs in _TONES.items() for verb in verbs.split()}
# An event that is neither here nor in `_by_data` is bookkeeping, and is shown by the name of its type.
_SENTENCES = {
    "approval.requested": "An agent asked for permission",
    "approval.allowed": "You allowed the call",
    "approval.denied": "You denied the call",
    "approval.extended": "The request's deadline moved, because its session was paused",
    "approval.expired": "The request expired unanswered",
    "session.confined": "The session was put in a sandbox",
    "session.fell_back": "A `code` worker ran as a `full` worker, because there was no sandbox for its programs",
    "session.strays_discarded": "A read-only session changed files, and the changes were discarded",
    "session.paused": "The session was paused, because its runner slept or stopped, or the clock changed",
    "subtask.planned": "A subtask was added to the plan",
    "subtask.delegated": "The coordinator delegated a subtask",
    "subtask.update_added": "A subtask was added for the update",
    "subtask.message_sent": "The coordinator sent the worker a message",
    "subtask.told": "You gave this subtask's worker an instruction",
    "subtask.message_queued": "Your message was left for the running worker",
    "subtask.resumed": "The coordinator's message unblocked the subtask",
    "subtask.changed": "The subtask was edited",
    "subtask.removed": "You removed the subtask from the plan",
    "subtask.approved": "You approved the subtask",
    "subtask.rejected": "The subtask was sent back",
    "subtask.rework_began": "The subtask entered its next round",
    "subtask.second_look_flagged": "The subtask needs another look, because one that it depends on is being redone",
    "subtask.attempt_failed": "An attempt at the subtask failed",
    "subtask.attempt_interrupted": "An attempt was stopped, through no fault of the agent's",
    "subtask.blocked": "The subtask was blocked",
    "subtask.retried": "You retried the subtask",
    "subtask.unblocked": "The subtask was unblocked, because its merge succeeded",
    "subtask.waived": "You chose to continue without the subtask",
    "subtask.cancelled": "The subtask was cancelled with its task",
    "job.succeeded": "The work was merged as `{commit:.8}`",
    "job.resolved": "The conflict was fixed, and the work was merged as `{commit:.8}`",
    "job.returned": "The merge did not pass together with others, and went back to its place in the queue",
    "job.retried": "The merge was queued again",
    "job.resolution_offered": "A fix for the conflict was handed in to be checked and merged",
    "job.cancelled": "The merge was removed from the queue",
    "job.withdrawn": "The merge was stopped, because its subtask no longer needed it",
    "job.abandoned": "The merge with the conflict was given up",
    "task.created": "The task was created",
    "task.contract_updated": "The task's title, description or contract was changed",
    "task.base_moved": "The task got a new base commit or repository configuration",
    "task.workspace_moved": "The repository's folder was moved",
    "task.checks_changed": "The task's checks were replaced",
    "task.confirmation_asked": "The task asked you to confirm its permissions or its repository's commands",
    "task.confirmed": "You confirmed the task's permissions and its repository's commands",
    "task.confirmation_dropped": "A change left nothing for you to confirm",
    "task.decomposition_started": "Planning started",
    "task.plan_missed": "The planner ended without a plan",
    "task.ready": "The task became ready to start",
    "task.plan_closed": "The plan was closed",
    "task.started": "Work on the subtasks started",
    "task.goals_set": "The failing checks that the task must fix were set",
    "task.evidence_missed": "The final check ended without a verdict",
    "task.verdicts_discarded": "The earlier verdicts were discarded, because you gave a new instruction",
    "task.review_reached": "The task became ready for your review",
    "task.recheck_started": "You asked for the checks and the final check to run again",
    "task.edits_adopted": "Your own edits became a part of the task's work",
    "task.edits_picked_up": "You had committed on the task's branch, and the task went on from those commits",
    "task.told": "You gave all of the task's workers an instruction",
    "task.command_allowed": "You allowed a command for the rest of the task",
    "task.update_started": "You asked for the target branch to be merged into the task's work",
    "task.target_merged": "The update merged `{tip:.8}` into the task's work",
    "task.approved": "You approved the task",
    "task.rejected": "You rejected the task",
    "task.rejection_held": "You rejected the task at its round limit",
    "task.triage_opened": "An agent was asked to choose the subtasks to redo",
    "task.blocked": "The task was blocked",
    "task.resumed": "The task was unblocked",
    "task.limits_changed": "The task's budget or round limit was changed",
    "task.landing_queued": "The landing was queued",
    "task.landing_undone": "The branch that the task had landed on lost the task's work",
    "task.repository_changed": "A session, setup or check of the task changed your git settings, hooks or refs",
    "task.cancelled": "You cancelled the task",
    "task.archived": "You archived the task",
    "worktree.kept": "A worktree could not be removed safely",
}


@frozen
class Words:
    """A sentence without its full stop, and any text of a user, an agent or a program that goes with it."""

    sentence: str
    text: str = ""
    tone: str = "idle"


def words_for(event: EventView, role: str | None) -> Words:
    """``role`` is that of the session that the event is about, if it is about one."""
    verb = event.type.partition(".")[2]
    usual = _TONE_OF.get(verb) or tone(verb)
    if hosted := pull_request_events.describe(event.type, event.data):
        return Words(*hosted, usual)
    agent = f"The {_ROLES.get(role or '', 'agent')}"
    if words := _by_data(event.type, event.data, agent):
        return words
    return Words(_SENTENCES.get(event.type, label(event.type)).format_map(event.data), _text(event.data), usual)


def _by_data(kind: str, data: Data, agent: str) -> Words | None:
    match kind:
        case "session.started":
            return Words(f"{agent} started", " ".join(filter(None, (data["spec"]["agent"], data["spec"]["model"]))))
        case "session.progress":
            return Words(f"{agent} reported", data["note"])
        case "session.ended":
            return Words(f"{agent} {_ENDINGS[data['ending']]}", data["detail"], tone(data["ending"]))
        case "task.base_checked":
            return _checks(data["results"], "the base commit")
        case "task.checked":
            return _checks(data["results"], "the finished work")
        case "job.prepared":
            return _checks(data["results"], "the merged files")
        case "task.evidence_submitted":
            return _verdicts("The final check", data["evidence"])
        case "subtask.evidence_submitted":
            return _verdicts("The worker", data["evidence"])
        case "task.proof_measured":
            measured = "measured" if data["proof"]["checks"] else "not measured"
            return Words(f"The tests were {measured}", proof_outcome(data["proof"]).partition(": ")[2])
        case "task.plan_set":
            size = counted(len(data["subtasks"]), "subtask")
            return Words("The task is its own single subtask" if data["solo"] else f"The plan has {size}")
        case "task.rework_ordered":
            why = "Failing checks" if data["automatic"] else "Your rejection"
            return Words(f"{why} sent {counted(len(data['subtasks']), 'subtask')} back", tone="attention")
        case "task.landed":
            where = f"on `{data['branch']}` " if data["branch"] else ""
            return Words(f"The task landed {where}as `{data['commit'][:8]}`", tone="good")
        case "task.approved" if data["commit"]:
            return Words(f"You approved the task at `{data['commit'][:8]}`", tone="good")
        case "worktree.removed" if data["rescue_ref"]:
            return Words(f"A worktree was removed, and its unmerged work was saved under `{data['rescue_ref']}`")
        case "worktree.files_left_out":
            return Words("Files were saved, but not committed", ", ".join(item["path"] for item in data["items"]))
        case "subtask.collected":
            return Words(f"The worker's files were committed as `{data['commit'][:8]}`")
        case "subtask.delivered":
            merged = data["delivery"] == "merged"
            return Words("The subtask was delivered" if merged else "The subtask had nothing to merge", tone="good")
        case "subtask.messages_taken":
            return Words(f"The worker read {counted(data['count'], 'message')}")
        case "job.queued":
            return Words(f"A merge into `{data['order']['branch']}` was queued")
        case "job.conflicted":
            what = "The fix for the conflict did not merge" if data["error"] else "The merge has a conflict"
            return Words(what, _text(data) or ", ".join(data["conflict"]["files"]), "bad")
        case "job.failed":
            return Words("The merge failed", _text(data), "bad")
        case "job.repair_ended":
            failed = data["error"] is not None
            return Words(
                f"The repair {'failed' if failed else 'was handed in'}", _text(data), "bad" if failed else "idle"
            )
        case "approval.policy_applied":
            return Words(f"A standing answer of yours {'allowed' if data['allowed'] else 'denied'} the call")
    return None


def _checks(results: list[Data], what: str) -> Words:
    if failed := [result["name"] for result in results if result["outcome"] != "passed"]:
        return Words(f"{counted(len(failed), 'check')} failed on {what}", ", ".join(failed), "bad")
    if not results:
        return Words(f"There were no checks to run on {what}")
    return Words(f"{counted(len(results), 'check')} passed on {what}", tone="good")


def _verdicts(who: str, evidence: Data) -> Words:
    verdicts = evidence["self_check"]
    unmet = [each for each in verdicts if each["verdict"] != "pass"]
    failed = [each["label"] for each in evidence["verification"] if not each["passed"]]
    said = f"{who} found {len(verdicts) - len(unmet)} of {counted(len(verdicts), 'acceptance item')} met"
    problems = [*(each["note"] for each in unmet), *(f"{name} failed" for name in failed)]
    is_bad = failed or any(each["verdict"] == "fail" for each in unmet)
    text = "; ".join(filter(None, problems)) or evidence["changes_summary"]
    return Words(said, text, "bad" if is_bad else "attention" if unmet else "idle")


def _text(data: Data) -> str:
    """Return the most informative text in an event's data, or an empty string if it has none."""
    if isinstance(merged := data.get("update"), Mapping):
        return f"{merged['branch']} at {merged['tip'][:8]}"
    if isinstance(assignment := data.get("assignment"), Mapping):
        return str(assignment["title"])
    direct = (value for key in _TEXT_KEYS if isinstance(value := data.get(key), str))
    nested = (_text(value) for key in _NESTED_KEYS if isinstance(value := data.get(key), Mapping))
    listed = (", ".join(data[key]) for key in ("paths", "goals", "details") if key in data)
    return next(filter(None, (*direct, *nested, *listed)), "")
