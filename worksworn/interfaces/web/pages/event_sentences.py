"""Says in plain words what an event records.

An event's docstring is such a sentence already, so most events need nothing here. Those that have words of their own
are the ones whose data decides what happened, such as whether the checks passed.
"""

import re
from collections.abc import Mapping
from typing import Any

from attrs import frozen

from worksworn.interfaces.web.pages import pull_request_events
from worksworn.interfaces.web.pages.filters import counted, label, sentence, tone
from worksworn.projections.proof_review import proof_outcome
from worksworn.projections.timeline import EventView, description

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
    *("request", "message", "allowed", "assignment"),
)
_TONES = {
    "bad": "attempt_failed plan_missed evidence_missed",
    "attention": "rejected rejection_held requested",
    "good": "approved delivered",
}
_TONE_OF = {verb: name for name, verbs in _TONES.items() for verb in verbs.split()}
# What follows in a docstring is the mechanism, which is for those who program against the event.
_MECHANISM = re.compile(r"\.(\s|$)|: |, (?:which|so|with|before|alone|and (?:counts|does|waits|will))\b")
_COMMITS = "commit", "tip", "landed"
_YOU = ("the user's", "your"), ("the user has", "you have"), ("the user", "you")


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
    return _by_data(event.type, event.data, agent) or Words(_documented(event), _text(event.data), usual)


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


def _documented(event: EventView) -> str:
    """Return the start of the event's docstring, with values for the fields that it names, addressed to the user."""
    text = _MECHANISM.split(description(event) or label(event.type), maxsplit=1)[0]
    for field, value in event.data.items():
        if value is None:
            text = re.sub(rf"(, .*| \w+) ``{field}``.*", "", text)
        elif f"``{field}``" in text:
            text = text.replace(f"``{field}``", f"`{value[:8] if field in _COMMITS else value}`")
    for third_person, second_person in _YOU:
        text = re.sub(rf"\b{third_person}\b", second_person, text, flags=re.IGNORECASE)
    return sentence(text.replace("``", "`"))


def _text(data: Data) -> str:
    """Return the most informative text in an event's data, or an empty string if it has none."""
    if isinstance(merged := data.get("update"), Mapping):
        return f"{merged['branch']} at {merged['tip'][:8]}"
    direct = (value for key in _TEXT_KEYS if isinstance(value := data.get(key), str))
    nested = (_text(value) for key in _NESTED_KEYS if isinstance(value := data.get(key), Mapping))
    listed = (", ".join(data[key]) for key in ("paths", "goals", "details") if key in data)
    return next(filter(None, (*direct, *nested, *listed)), "")
