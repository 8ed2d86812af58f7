"""The ``show`` and ``diff`` commands."""

import sys

import attrs
from click import UsageError, command, option

from worksworn.interfaces.cli.context import open_home, print_json
from worksworn.interfaces.cli.options import flag, json_flag, task_argument
from worksworn.interfaces.cli.render.changes import patch_lines, show_changes
from worksworn.interfaces.cli.render.console import console, echo
from worksworn.interfaces.cli.render.task import show_task
from worksworn.interfaces.landings import notice_landings
from worksworn.interfaces.sanitize import plain


@command
@task_argument
@option(
    "--at",
    metavar="POSITION",
    type=int,
    help="Show the task as it was at this position in `worksworn log`. Default: now.",
)
@json_flag
def show(task: str, at: int | None, as_json: bool) -> None:
    """Show a task's proof, flags, acceptance items, checks and subtasks.

    TASK is a task id, a unique prefix of one, or the commit as which a task landed. This is the screen to read before
    you approve or reject a task. It separates what worksworn measured from what the agents claim. It ends with the
    message that would land, whether the work still merges with your branch, and the commands that you can run next.
    """
    with open_home() as engine:
        task_id = engine.find("task", task, repo=".")
        notice_landings(engine, task_id)
        view = engine.task(task_id, at=at)
        if as_json:
            landing = engine.landing(view.id) if at is None else None
            return print_json({**attrs.asdict(view, recurse=False), "landing": landing})
        if at is not None:
            return show_task(view, ())
        show_task(view, engine.inbox(task_id=view.id), engine=engine)
        if engine.needs_runner(view.id):
            echo(f"\nThis task has work to do, but no runner is active. Run: worksworn work {view.id} --until-idle")
    return None


@command
@task_argument
@flag("--since-rejection", help="Show only what changed since you last rejected the task.")
@flag("--since-update", help="Show only what the last `update` changed beyond git's own merge, such as a repair.")
@flag("--stat", help="List the changed files and their numbers of inserted and deleted lines, instead of the diff.")
@json_flag
def diff(task: str, since_rejection: bool, since_update: bool, stat: bool, as_json: bool) -> None:
    """Show a task's changes as a git diff.

    TASK is a task id, a unique prefix of one, or the commit as which a task landed. The diff compares the commit that
    the task started from, or that `update` last brought in, with what the task has merged so far.

    \b
    Example:
      worksworn diff TASK --stat --since-rejection
    """
    if since_rejection and since_update:
        raise UsageError("Give --since-rejection or --since-update, not both.")
    with open_home() as engine:
        task_id = engine.find("task", task, repo=".")
        if stat:
            changes = engine.changes(task_id, since_rejection=since_rejection, since_update=since_update)
            if as_json:
                return print_json({"task_id": task_id, **attrs.asdict(changes)})
            return show_changes(changes)
        patch = engine.diff(task_id, since_rejection=since_rejection, since_update=since_update)
    return print_json({"task_id": task_id, "diff": patch}) if as_json else _show_patch(patch)


def _show_patch(patch: str) -> None:
    if console.is_terminal:
        for line in patch_lines(patch):
            echo(line)
    else:
        sys.stdout.write(plain(patch))
