"""The Jinja filters that format the engine's values. They give each state one label and one colour on every page."""

import hashlib
import json
import re
import shlex
import time
from collections.abc import Callable, Collection, Sequence
from datetime import datetime
from pathlib import PurePath

import attrs

from worksworn.domain import limits
from worksworn.domain.proof.summary import counts_text
from worksworn.domain.value_objects.code_host import Comment
from worksworn.domain.value_objects.contract import as_line
from worksworn.domain.value_objects.left_out import describe_left_out
from worksworn.interfaces.landing_review import ORIGINS, mergeability, update_outcome
from worksworn.interfaces.pull_request_text import comment_place, route_text
from worksworn.interfaces.usage_text import clock_text, cost_text, tokens_text, usage_text
from worksworn.interfaces.web.code_spans import code_spans
from worksworn.interfaces.web.pages.markdown import is_web_address
from worksworn.interfaces.web.pages.marks import marked
from worksworn.interfaces.web.pages.receipts import receipt, takes_messages, titles
from worksworn.interfaces.wording import opening
from worksworn.projections.proof_review import cited_lines, findings, gist, other_flags
from worksworn.projections.queue import JobView
from worksworn.projections.sanitize import without_colours
from worksworn.projections.tasks import CheckView, SubtaskView, TaskView, readable_wait

_TONES = {
    "busy": "decomposing in-progress active applying merging running working committing repairing landing",
    "attention": (
        "review needs-person approval question confirmation unlanded partial flaky rejected usage_limit outage"
        " asking held unread pull_request partly_met"
    ),
    "bad": (
        "blocked conflict conflicted fail failed timed_out cannot_start lost refusal push_failed checks_failed"
        " verdict_failed no_verdict landing_failed"
    ),
    "good": "done pass passed merged nothing_to_merge succeeded resolved landed",
}
_TONE_OF = {state: tone for tone, states in _TONES.items() for state in states.split()}
_LABELS = {
    "todo": "To do",
    "decomposing": "Planning",
    "active": "Running",
    "needs-person": "Needs you",
    "pending": "Waiting",
    "succeeded": "Merged",
    "bugfix": "Bug fix",
    "released": "Stopped",
    "applying": "Merging",
    "asking": "Needs permission",
    # Review flags
    "checks_at_top": "Checks run at the top of the repository",
    "config_not_used": "Configuration not used",
    "config_edited": "Configuration edited",
    "expectations_changed": "Test expectations changed",
    "issue_cut": "Part of the issue is missing",
    "issue_elsewhere": "Issue of another repository",
    "issue_hidden_text": "Hidden text left out",
    "merged_without": "Merged without the latest work",
    "protected_path": "Protected file changed",
    "suspicious_test": "Suspicious test or code",
    "tests_missing": "Tests missing or skipped",
    "unproven": "Unproven change",
    "repository_changed": "Your repository was changed",
    "left_out": "Not committed",
    "read_only_wrote": "A read-only agent wrote files",
    "reworded": "Criteria reworded",
    "second_look": "Needs another look",
    "secret_added": "Credential added",
    "secrets_not_scanned": "Not scanned for credentials",
    "uncommitted_left_out": "Uncommitted changes not included",
    "untrusted_unconfined": "A stranger's text, and no sandbox",
    # What a node of a flow is doing
    "verdict_failed": "Failing verdict",
}


def tone(state: str) -> str:
    """Return the CSS class that gives a state its colour."""
    return _TONE_OF.get(state, "idle")


def label(state: str) -> str:
    """Return the text to display for a state, a code or an event type."""
    return _LABELS.get(state) or sentence(state.replace("_", " ").replace("-", " ").replace(".", " "))


def shown_code(code: str, raised: Collection[str]) -> str:
    """Return the code by which a flag is labelled. While the task's own checks fail too, no test need have changed."""
    return "old_tests_fail" if code == "expectations_changed" and "checks_failing" in raised else code


def round_of(subtask: SubtaskView, task: TaskView) -> str:
    """A subtask counts its own rounds, and a failing check sends it back within one round of its task."""
    return f"{'subtask ' * (subtask.round != task.round)}round {subtask.round}"


def tries(subtask: SubtaskView, task: TaskView) -> list[str]:
    """Name a subtask's round and attempt, unless they are its first. Never name an attempt that will not run."""
    attempt = subtask.attempt - (subtask.blocked_code in ("no_attempts_left", "start_failed"))
    is_given_up = subtask.delivery == "waived" or subtask.status == "cancelled"
    return [round_of(subtask, task)] * (subtask.round > 1) + [f"attempt {attempt}"] * (attempt > 1 and not is_given_up)


def sentence(text: str) -> str:
    """Capitalize the first letter, unless the text starts with a file name or an identifier."""
    return text if re.match(r"[\w-]*[./_]\w", text) else text[:1].upper() + text[1:]


def number(value: float) -> str:
    return f"{value:,.2f}".removesuffix(".00")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float) -> str:
    for unit, length in ("d", 86_400), ("h", 3600), ("min", 60):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"


def ago(at: float) -> str:
    seconds = time.time() - at
    return "just now" if seconds < 120 else f"{duration(seconds)} ago"


def _local(at: float) -> datetime:
    return datetime.fromtimestamp(at).astimezone()


def is_cut(comment: Comment) -> bool:
    return len(comment.text) == limits.ITEM and comment.text.endswith("…")


def before_failures(message: str, checks: Sequence[CheckView]) -> str:
    """Return a message without its closing report on ``checks``, for a page that lists those itself."""
    failed = next((check for check in checks if not check.passed), None)
    return message.partition(f"The check {failed.name!r} ")[0] if failed else message


def to_json(value: object, indent: int | None = None) -> str:
    """Encode ``value`` as JSON: ASCII only, so that it survives in an attribute, or readable if ``indent`` is given."""
    return json.dumps(value, indent=indent, ensure_ascii=indent is None, default=attrs.asdict)


def slug(value: object) -> str:
    """Return a short hash of any value, for use in an element's id."""
    return hashlib.blake2s(ascii(value).encode(), digest_size=8).hexdigest()


def target(subject: TaskView | SubtaskView | JobView) -> dict[str, str]:
    """Return the fields with which an action names its subject, as it is on screen."""
    if isinstance(subject, JobView):
        return {"job_id": subject.job_id, "seen": subject.fingerprint}
    return {"task_id" if isinstance(subject, TaskView) else "subtask_id": subject.id, "seen": subject.fingerprint}


FILTERS: dict[str, Callable[..., object]] = {
    **{f.__name__: f for f in (cited_lines, counts_text, findings, gist, other_flags, without_colours)},
    **{f.__name__: f for f in (tone, label, sentence, number, counted, duration, ago, slug)},
    **{f.__name__: f for f in (opening, shown_code, tries)},
    **{f.__name__: f for f in (clock_text, cost_text, tokens_text, usage_text, receipt, takes_messages, titles)},
    **{f.__name__: f for f in (comment_place, is_cut, is_web_address, route_text)},
    "target": target,
    "as_line": as_line,
    "before_failures": before_failures,
    "describe_left_out": describe_left_out,
    "marked": marked,
    "mergeability": mergeability,
    "message_origin": ORIGINS.get,
    "update_outcome": update_outcome,
    "code_spans": code_spans,
    "readable_wait": readable_wait,
    "json": to_json,
    "shell_word": shlex.quote,
    "moment": lambda at: _local(at).isoformat(timespec="seconds"),
    "clock": lambda at: f"{_local(at):%H:%M:%S}",
    "short": lambda commit: commit[:8],
    "percent": lambda rate: None if rate is None else f"{rate:.0%}",
    "basename": lambda path: PurePath(path).name or path,
}
