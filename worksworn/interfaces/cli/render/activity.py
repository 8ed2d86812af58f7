"""Turns what a task is doing now into lines: for the screen of ``watch``, for its piped output, and for ``show``."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from attrs import frozen
from rich.text import Text

import worksworn as ww
from worksworn.domain.value_objects.budget import Usage
from worksworn.interfaces.cli.render.console import echo, heading, inbox_kind, pluralize, status_text, styled
from worksworn.interfaces.usage_text import clock_text, usage_text
from worksworn.interfaces.wording import opening
from worksworn.projections.activity import Activity, RunningWork, SubtaskActivity
from worksworn.projections.sanitize import exact_line, one_line

_TITLE = 60
_STATE = len("committing")
_AT_REST = ("merged", "nothing_to_merge", "waived", "cancelled", "waiting")

# When the screen is too short, the lines with the highest of these go first.
_NEEDED, _ACTIVE, _DETAIL, _RESTING = range(4)


@frozen
class Watched:
    """All that ``watch`` knows of one task at one moment. Its fields are the keys of ``--json``."""

    activity: Activity
    inbox: tuple[ww.InboxItem, ...]
    needs_runner: bool


@frozen
class Line:
    key: str
    """What the line is about. Piped output has a new line whenever the ``news`` for a key changes."""
    shown: Text
    news: str
    rank: int


def lines_of(watched: Watched) -> Iterator[Line]:
    task = watched.activity
    title, used = one_line(task.title, _TITLE), usage_text(task.spent)
    head = Text.assemble(styled(f"{task.task_id}  ", "dim"), status_text(task.status), styled(f"  {title}", "bold"))
    yield Line(task.task_id, head, f"{task.task_id}  {title}: {task.status}", _NEEDED)
    totals = styled(f"  {clock_text(task.spent.agent_time_s)} of agent time, {used}", "dim")
    yield Line(f"{task.task_id}/usage", totals, f"{task.task_id}  {title}: {used}", _ACTIVE)
    for key, text in _notices(watched):
        yield Line(f"{task.task_id}/{key}", styled(f"  {text}", "yellow"), f"{task.task_id}  {text}", _NEEDED)
    for item in watched.inbox:
        # The item itself is printed in full, above the lines that are redrawn.
        shown = Text.assemble("  ", inbox_kind(item.kind), " waits for you: ", styled(item.next, "cyan"))
        yield Line(item.id, shown, "", _NEEDED)
    for work in (work for work in task.running if work.subtask_id is None):
        key, news = f"{task.task_id}/{work.kind}", f"{task.task_id}  {title}"
        state = "asking" if work.asking else "running"
        shown = _row("".ljust(len(task.task_id)), state, work.elapsed_s, work.doing, _reported(work.usage))
        yield Line(key, shown, f"{news}: {work.doing}", _ACTIVE)
        yield from _details(key, news, work)
    for subtask in task.subtasks:
        yield from _subtask_lines(subtask)


def _notices(watched: Watched) -> Iterator[tuple[str, str]]:
    task = watched.activity
    if task.hold_reason:
        yield "held", f"It does not start yet: {task.hold_reason}."
    if watched.needs_runner:
        yield "runner", f"No runner is active. Run: worksworn work {task.task_id} --until-idle"


def _subtask_lines(subtask: SubtaskActivity) -> Iterator[Line]:
    title, spent, work = one_line(subtask.title, _TITLE), subtask.spent, subtask.running
    notes = [f"round {subtask.round}"] * (subtask.round > 1)
    # A stopped subtask's attempt can be the next one, which never ran.
    notes += [f"attempt {subtask.attempt}"] * (
        subtask.attempt > 1 and subtask.state not in ("blocked", "waived", "cancelled")
    )
    notes += [f"continues session {work.resumed}"] if work and work.resumed else []
    notes += [one_line(opening(subtask.reason, ""))] if subtask.reason else []
    seconds = work.elapsed_s if work else spent.agent_time_s if spent.sessions else None
    shown = _row(subtask.id, subtask.state, seconds, title, [*notes, *_reported(spent)])
    state = [] if subtask.state == "waiting" else [subtask.state.replace("_", " ")]
    time = [f"{clock_text(spent.agent_time_s)} of agent time"] if spent.sessions and subtask.state in _AT_REST else []
    news = f"{subtask.id}  {title}"
    rank = _RESTING if subtask.state in _AT_REST else _ACTIVE
    yield Line(subtask.id, shown, f"{news}: {', '.join((*state, *notes, *time))}", rank)
    if work:
        yield from _details(subtask.id, news, work)


def _row(id: str, state: str, seconds: float | None, title: str, notes: Sequence[str]) -> Text:
    word = status_text(state)
    word.pad_right(_STATE - len(word))
    clock = "" if seconds is None else clock_text(seconds)
    return Text.assemble(styled(f"  {id}  ", "dim"), word, f" {clock:>5}  {title}", (f"  {', '.join(notes)}", "dim"))


def _reported(usage: Usage) -> list[str]:
    """The task's own line says what is not reported, so its rows need not repeat that."""
    return [usage_text(usage)] if usage.tokens or usage.cost else []


def _details(key: str, news: str, work: RunningWork) -> Iterator[Line]:
    # A bar keeps the agent's words apart from the engine's.
    for part, text in ("progress", work.progress), ("latest", work.latest != work.progress and work.latest):
        if text:
            said = f"| {'progress: ' * (part == 'progress')}{one_line(text)}"
            yield Line(f"{key}/{part}", styled(f"      {said}", "dim"), f"{news} {said}", _DETAIL)


def fitted(lines: Sequence[Line], width: int, height: int) -> Text:
    """Return the lines cut to a screen. If they are too many, the least urgent make way for a line that counts them."""
    room = len(lines) if len(lines) <= height else max(height - 1, 1)
    kept = sorted(sorted(range(len(lines)), key=lambda at: lines[at].rank)[:room])
    shown = [lines[at].shown.copy() for at in kept]
    if room < min(len(lines), height):
        shown.append(styled(f"  and {pluralize(len(lines) - room, 'more line')}, for which there is no room", "dim"))
    for text in shown:
        text.rstrip()
        text.truncate(width, overflow="ellipsis")
    return Text("\n", no_wrap=True).join(shown)


def show_running(activity: Activity) -> None:
    """Print each running session and chore, with the ids and folders that the user needs to look closer."""
    titles = {subtask.id: subtask.title for subtask in activity.subtasks}
    if activity.running:
        heading("Running now")
    for work in activity.running:
        on = f"{one_line(titles[work.subtask_id])}: " if work.subtask_id in titles else ""
        doing = "waiting for your answer" if work.asking else work.doing
        echo(f"  {on}{doing}", styled(f"  for {clock_text(work.elapsed_s)}", "dim"))
        agent = f", agent {one_line(work.agent)}" if work.agent else ""
        facts = {
            "session": work.session_id and f"{work.session_id}{agent}, {usage_text(work.usage)}",
            "continues": work.resumed and f"the conversation of session {work.resumed}",
            "folder": work.folder and exact_line(work.folder),
            "progress": work.progress and one_line(work.progress, 500),
            "latest": work.latest and one_line(work.latest),
        }
        for name in filter(facts.get, facts):
            echo(styled(f"    {name:<11}", "dim"), str(facts[name]))
