"""The ``watch`` command, which follows tasks that a runner in another process works on."""

from __future__ import annotations

import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from click import argument, command
from click.exceptions import Exit
from rich.live import Live

import worksworn as ww
from worksworn.domain.review import passed_review
from worksworn.home_folder import home
from worksworn.interfaces.cli import INTERRUPTED, NEEDS_USER, fail
from worksworn.interfaces.cli.context import open_home, print_json
from worksworn.interfaces.cli.id_argument import ids_for
from worksworn.interfaces.cli.options import flag
from worksworn.interfaces.cli.render.activity import Watched, fitted, lines_of
from worksworn.interfaces.cli.render.console import console, echo, format_time, inbox_kind, show_message, styled
from worksworn.interfaces.cli.render.failures import short_summary
from worksworn.interfaces.cli.render.result import show_stop
from worksworn.interfaces.cli.stopping import has_stopped, patiently
from worksworn.read_only_wiring import open_reader

POLL_S = 0.5

Draw = Callable[[Sequence[Watched]], None]


@command
@argument("task", required=False, shell_complete=ids_for("watch", "task"))
@flag("--json", "as_json", help="Print one JSON object for each change, instead of the screen.")
def watch(task: str | None, as_json: bool) -> None:
    """Follow a task live, with what its agents are doing.

    TASK is a task id, or a unique prefix of one. By default, this follows all that is running in this repository.

    It shows each subtask's state, its agent's latest activity, the time and the cost. At a terminal it redraws in
    place, and otherwise it prints a line for each change. It ends when nothing more can happen without you, and says
    what to run next. It does no work itself, so Ctrl-C stops only the watching.

    Exits with 3 if a task needs you for anything but a review with no failing check or verdict, and otherwise with 0.

    \b
    Example:
      worksworn watch TASK
    """
    with open_home() as engine:
        first = [engine.find("task", task, repo=".")] if task is not None else _default_tasks(engine)
        if not (first or as_json):
            return echo("Nothing is running in this repository. To see what needs you, run: worksworn status")
        try:
            with _output(engine, as_json) as draw:
                is_stuck = _follow(engine, first, draw, takes_new=task is None, quiet=as_json)
        except KeyboardInterrupt:
            message = "Stopped watching. That does not stop any work."
            raise Exit(fail(["--json"] * as_json, "interrupted", message, INTERRUPTED)) from None
    raise Exit(NEEDS_USER if is_stuck else 0)


def _default_tasks(engine: ww.Engine) -> list[str]:
    """Return the tasks that are running here or, if none is, the only one that fits."""
    tiers = _tasks_here(engine)
    best = min(tiers, default=0)
    return tiers[best] if best == 0 or len(tiers[best]) == 1 else []


def _tasks_here(engine: ww.Engine) -> dict[int, list[str]]:
    """Return this repository's tasks by how well they fit, oldest first. Those of tier 0 are running."""
    tiers: dict[int, list[str]] = defaultdict(list)
    with open_reader(home(), engine.config) as reader:
        for each in reversed(reader.candidates(Path.cwd(), "watch")):
            tiers[each.fits["watch"]].append(each.id)
    return tiers


def _follow(engine: ww.Engine, first: Sequence[str], draw: Draw, *, takes_new: bool, quiet: bool) -> bool:
    """Draw the tasks until all have stopped. Return whether any stopped at something other than a clean review."""
    ids, position = list(first), None
    stuck: dict[str, bool] = {}

    def look() -> list[Watched]:
        nonlocal position
        if takes_new and position != (position := engine.position):
            ids.extend(id for id in _tasks_here(engine)[0] if id not in ids)
        # Read the inbox first, so that the lines are never older than the item that ends them.
        inboxes = {id: tuple(engine.inbox(task_id=id)) for id in ids}
        return [Watched(engine.activity(id), inboxes[id], engine.needs_runner(id)) for id in ids]

    while True:
        tasks = patiently(look)
        going = [each for each in tasks if not has_stopped(engine, each.activity, each.inbox)]
        stuck = {id: is_stuck for id, is_stuck in stuck.items() if all(id != e.activity.task_id for e in going)}
        stopped = [each for each in tasks if each not in going and each.activity.task_id not in stuck]
        draw([*going, *stopped])
        for each in stopped:
            stuck[each.activity.task_id] = _is_stuck(engine, each)
            if not quiet:
                echo()
                show_stop(engine, each.activity.task_id)
        if not going:
            return any(stuck.values())
        time.sleep(POLL_S)


def _is_stuck(engine: ww.Engine, watched: Watched) -> bool:
    task = engine.task(watched.activity.task_id)
    if task.status == "review":
        return not passed_review(task.status, (check.passed for check in task.checks), task.evidence)
    return bool(watched.inbox)


@contextmanager
def _output(engine: ww.Engine, as_json: bool) -> Iterator[Draw]:
    changes = _Changes(engine)
    if as_json:
        yield changes.print_documents
    elif not sys.stdout.isatty() or console.is_dumb_terminal:
        yield changes.print_lines
    else:
        with Live(console=console, transient=True, auto_refresh=False, vertical_overflow="crop") as live:

            def redraw(tasks: Sequence[Watched]) -> None:
                changes.print_questions(tasks)
                lines = [line for each in tasks for line in lines_of(each)]
                # The last row stays free for the cursor, or the screen would scroll when the display ends.
                if (screen := fitted(lines, console.width, console.height - 1)) != live.renderable:
                    live.update(screen, refresh=True)

            yield redraw


class _Changes:
    """Prints only what differs from the last call. The time alone is no change."""

    def __init__(self, engine: ww.Engine) -> None:
        self._engine = engine
        self._news: dict[str, dict[str, str]] = {}
        self._asked: set[str] = set()

    def _take_news(self, watched: Watched) -> list[str]:
        id = watched.activity.task_id
        old, self._news[id] = self._news.get(id, {}), {line.key: line.news for line in lines_of(watched)}
        return [news for key, news in self._news[id].items() if old.get(key) != news]

    def print_documents(self, tasks: Sequence[Watched]) -> None:
        for each in tasks:
            known = self._news.get(each.activity.task_id, {})
            if self._take_news(each) or known.keys() != self._news[each.activity.task_id].keys():
                print_json(each)

    def print_lines(self, tasks: Sequence[Watched]) -> None:
        for news in (news for each in tasks for news in self._take_news(each) if news):
            echo(f"{format_time(time.time())}  {news}")
        self.print_questions(tasks)

    def print_questions(self, tasks: Sequence[Watched]) -> None:
        """Print in full what waits for the user while other work goes on. A task that has stopped prints its own."""
        for each in tasks:
            # A task reaches review a moment before its last session ends.
            new = [item for item in each.inbox if item.id not in self._asked and item.kind != "review"]
            for item in new if new and not has_stopped(self._engine, each.activity, each.inbox) else ():
                self._asked.add(item.id)
                echo(inbox_kind(item.kind), styled(f"  {item.task_id}", "dim"))
                show_message(short_summary(item, self._engine))
                for answer in item.next, *[f"worksworn deny {item.id}"] * (item.kind == "approval"):
                    echo("  ", styled(answer, "cyan"))
