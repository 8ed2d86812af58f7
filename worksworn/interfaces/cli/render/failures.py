"""Cuts what failing checks printed down to what fits a terminal, and says where the rest is."""

from __future__ import annotations

from functools import partial
from shlex import quote

from attrs import evolve

import worksworn as ww
from worksworn.home_folder import home
from worksworn.interfaces.check_failures import Rest, shortened
from worksworn.interfaces.cli.context import open_home
from worksworn.projections.tasks import CheckView


def rest_in(json_command: str) -> Rest:
    """Point at the file that has a check's whole output or, if this machine has none, at a command that gives more."""

    def rest(check: CheckView | None) -> str:
        file = home() / check.output_ref if check and check.output_ref else None
        return f"All of its output: {quote(str(file))}" if file and file.is_file() else f"More: {json_command}"

    return rest


def rest_of_task(task_id: str) -> Rest:
    return rest_in(f"worksworn show {task_id} --json")


def with_short_failures(engine: ww.Engine | None, task: ww.TaskView) -> ww.TaskView:
    """Return the task as a terminal shows it, with each output that a block or a flag quotes cut short."""
    short = partial(shortened, engine, subject=task.id, rest=rest_of_task(task.id))
    return evolve(
        task,
        blocked_reason=task.blocked_reason and short(task.blocked_reason),
        flags=tuple(evolve(flag, detail=short(flag.detail)) for flag in task.flags),
        subtasks=tuple(evolve(s, blocked_reason=s.blocked_reason and short(s.blocked_reason)) for s in task.subtasks),
    )


def short_summary(item: ww.InboxItem, engine: ww.Engine | None = None) -> str:
    """Return an inbox item's summary. Without an ``engine``, the user's home is opened to look up the failing tests."""
    # The user must be able to read everything that they allow.
    if item.kind in ("approval", "confirmation"):
        return item.summary
    if engine is None:
        with open_home() as opened:
            return short_summary(item, opened)
    # The id of a manual worktree's item starts with that of its merge job.
    subject = item.task_id or item.id.partition("-")[0]
    return shortened(engine, item.summary, subject, rest_in("worksworn inbox --json"))
