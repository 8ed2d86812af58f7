"""Live progress: one line for each notable event and, on a terminal, a spinner for each running work item."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

from rich.live import Live
from rich.spinner import Spinner
from rich.table import Table

import worksworn as ww
from worksworn.domain.failure_search import failure_or_end
from worksworn.interfaces.cli.render.console import console, echo, format_time, pluralize, styled
from worksworn.interfaces.wording import opening
from worksworn.projections.activity import DOING
from worksworn.projections.proof_review import proof_outcome
from worksworn.projections.sanitize import one_line

REFRESH_S = 0.1
IDLE_REFRESH_S, IDLE_AFTER_S = 0.5, 3.0

# The style and the message for each event type whose message does not depend on its data.
_FIXED_MESSAGES = {
    "task.review_reached": ("green", "ready for review"),
    "task.evidence_submitted": ("", "the final check submitted its verdicts"),
    "task.cancelled": ("yellow", "cancelled"),
    "task.landed": ("green", "landed"),
    "subtask.started": ("", "started"),
    "subtask.evidence_submitted": ("", "submitted evidence"),
    "task.told": ("", "you sent a message to its workers"),
    "subtask.told": ("", "you sent a message to its worker"),
    "subtask.rework_began": ("yellow", "sent back for rework"),
    "job.conflicted": ("yellow", "merge conflict"),
    "approval.allowed": ("", "permission request allowed"),
    "approval.denied": ("", "permission request denied"),
}
_RESUMES_LATER = "The work will resume later, without using up an attempt."


class Progress:
    """Polls the log and prints the new events of one task, or of all tasks. With ``quiet``, it prints nothing."""

    def __init__(self, engine: ww.Engine, task_id: str | None, quiet: bool, after: int | None = None) -> None:
        self._engine = engine
        self._task_id = task_id
        self._quiet = quiet
        self._position = engine.position if after is None else after
        self._running: dict[str, tuple[str, float, str]] = {}
        self._paused = False
        self._last_event_at = time.monotonic()
        self._spinner = Spinner("dots")
        self.live = Live(console=console, get_renderable=self._running_table, transient=True, auto_refresh=False)

    @property
    def poll_interval_s(self) -> float:
        """How long to wait before the next ``catch_up``. The wait is longer while nothing is happening."""
        idle = not self._running and time.monotonic() - self._last_event_at >= IDLE_AFTER_S
        return IDLE_REFRESH_S if idle else REFRESH_S

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Suspend the output while a prompt uses the terminal. Events from that time are printed afterwards."""
        was_live, self._paused = self.live.is_started, True
        self.live.stop()
        try:
            yield
        finally:
            self._paused = False
            if was_live:
                self.live.start()

    def catch_up(self) -> None:
        """Print the events written since the last call, and refresh the spinners."""
        if self._quiet or self._paused:
            return
        if advanced := (head := self._engine.position) != self._position:
            self._read_new_events(head)
        if advanced or self._running:
            self.live.refresh()

    def _read_new_events(self, head: int) -> None:
        self._last_event_at, task = time.monotonic(), cache(self._engine.task)
        for event in self._engine.events(after=self._position):
            self._position = event.position
            if event.task_id and self._task_id in (None, event.task_id):
                self._print_event(event, partial(task, event.task_id))
        self._position = max(self._position, head)

    def _print_event(self, event: ww.EventView, load_task: Callable[[], ww.TaskView]) -> None:
        self._track(event, load_task)
        if message := _FIXED_MESSAGES.get(event.type) or _describe(event.type, event.data):
            task = load_task()
            title = _subject_title(event, task)
            subject = one_line(title, 60)
            if self._task_id is None and title != task.title:
                subject = f"{one_line(task.title, 30)} / {subject}"
            echo(
                styled(format_time(event.at), "dim"),
                "  ",
                styled(subject, "bold"),
                ": ",
                styled(one_line(message[1]), message[0]),
            )
            if event.type == "session.ended" and task.wait and not task.blocked_reason:
                hint = f"Waiting until {format_time(task.wait.until)}. To try now, run `worksworn retry {task.id}`."
                echo(styled(f"{'':10}{hint}", "dim"))

    def _track(self, event: ww.EventView, load_task: Callable[[], ww.TaskView]) -> None:
        """Update ``_running``, which maps each running work item to its label, start time and latest note."""
        if event.type == "session.started":
            name = f"{event.data['spec']['role']}: {_subject_title(event, load_task())}"
            self._running[event.subject] = name, event.at, ""
        elif event.type == "session.progress" and event.subject in self._running:
            self._running[event.subject] = *self._running[event.subject][:2], event.data["note"]
        elif event.type == "work.claimed" and event.data["ticket"]["work"]["kind"] in _CHORE_LABELS:
            self._running[event.subject] = _CHORE_LABELS[event.data["ticket"]["work"]["kind"]], event.at, ""
        elif event.type in ("session.ended", "work.ended"):
            self._running.pop(event.subject, None)

    def _running_table(self) -> Table:
        table = Table.grid(padding=(0, 1))
        for name, since, note in list(self._running.values()):
            detail = styled(f"{time.time() - since:.0f} s  {one_line(note, 80)}", "dim")
            table.add_row(self._spinner, styled(one_line(name, 70)), detail)
        return table


_CHORE_LABELS = {kind: DOING[kind] for kind in ("check-base", "merge", "check-tip")}


def _subject_title(event: ww.EventView, task: ww.TaskView) -> str:
    """Return the title of the subtask that the event concerns, or else the task's title."""
    subject = next((session.subtask_id for session in task.sessions if session.id == event.subject), event.subject)
    for subtask in task.subtasks:
        if subject and subject in (subtask.id, subtask.job_id):
            return subtask.title
    return task.title


def _describe(kind: str, data: Mapping[str, Any]) -> tuple[str, str] | None:
    """Return the style and the message for an event, or None if the event is not worth showing."""
    match kind:
        case "session.started" if data["spec"]["role"] != "worker":
            return "", f"{data['spec']['role'].replace('-', ' ')} started"
        case "session.progress":
            return "dim", data["note"]
        case "session.ended" if data["ending"] == "usage_limit":
            return "yellow", f"the agent hit its usage limit. {_RESUMES_LATER}"
        case "session.ended" if data["ending"] == "outage":
            return "yellow", f"the provider failed. {_RESUMES_LATER} {data['detail']}"
        case "session.ended" if data["ending"] == "refusal":
            return "red", "the model refused to do the work"
        case "work.ended" if data["ending"] == "lost":
            return "yellow", f"taking over interrupted work: {data['detail']}"
        case "task.plan_set":
            return "", f"planned as {pluralize(len(data['subtasks']), 'subtask')}"
        case "task.base_checked" | "task.checked" if data["results"]:
            what = "the base commit" if kind == "task.base_checked" else "the combined work"
            failing = [result["name"] for result in data["results"] if result["outcome"] != "passed"]
            if failing:
                return "yellow", f"checks failed on {what}: {', '.join(failing)}"
            return "", f"checks passed on {what}"
        case "task.proof_measured":
            return "", proof_outcome(data["proof"])
        case "task.goals_set" if data["goals"]:
            return "", f"failing checks that the task must fix: {', '.join(data['goals'])}"
        case "task.plan_missed" | "task.evidence_missed":
            return "yellow", data["reason"]
        case "task.blocked" | "subtask.blocked" if data["block"]["code"] != "subtask_blocked":
            # The lines after the first quote a program, and the task's own screen shows what matters of them.
            return "red", "blocked: " + opening(data["block"]["detail"], "")
        case "subtask.attempt_failed":
            # The first line says what failed, and the others quote a program.
            first, _, rest = data["reason"]["text"].strip().partition("\n")
            why = failure_or_end(rest, 1)
            return "red", " ".join(["the attempt failed.", first if why else opening(first), *why])
        case "task.update_started":
            return "", f"bringing in {data['update']['branch']} at {data['update']['tip'][:12]}"
        case "task.pull_request_addressed":
            return "", _addressed_text(data["response"])
        case "task.pull_request_seen" if data["hosted"]["status"] != "open":
            return "", f"pull request #{data['hosted']['number']} was {data['hosted']['status']}"
        case "task.target_merged":
            return "", f"up to date with {data['branch']}"
        case "subtask.delivered":
            return "green", data["delivery"].replace("_", " ")
    return None


def _addressed_text(response: Mapping[str, Any]) -> str:
    taken = [pluralize(len(response["comment_ids"]), "comment")] * bool(response["comment_ids"])
    taken += [pluralize(response["failures"], "failed check")] * bool(response["failures"])
    taken += ["the commits that others pushed"] * bool(response["adoption"])
    return f"taking {' and '.join(taken)} from the pull request"
