"""The ``update`` command."""

from click import command, option

import worksworn as ww
from worksworn.interfaces.cli.commands.work import run_in_foreground
from worksworn.interfaces.cli.context import open_home, require_user, send
from worksworn.interfaces.cli.id_argument import id_argument
from worksworn.interfaces.cli.options import flag, json_flag
from worksworn.interfaces.cli.render.console import echo
from worksworn.interfaces.cli.render.result import show_outcome, show_result
from worksworn.interfaces.cli.render.task import show_task, show_updated_task


@command
@id_argument("update")
@option(
    "--into",
    metavar="BRANCH",
    help="The branch to bring in, and to land on afterwards. Default: the one last tried, or else the task's target.",
)
@flag("--no-wait", help="Only start the update, and leave the work to a runner, such as `worksworn work`.")
@json_flag
def update(task: str, into: str | None, no_wait: bool, as_json: bool) -> None:
    """Bring your branch's new commits into a task, and return it to review.

    TASK is a task id, or a unique prefix of one. The task must be in review, or approved and not landed. An agent
    repairs any conflict, the checks run again, and you are shown only what the repair changed. An approval is
    withdrawn, since you have not read that yet. Your own branch does not change.

    Exits as `worksworn run` does: with 3 unless the task is back in review with no failing check or verdict. If there
    is nothing to bring in, it changes nothing and exits with 0. If an update was interrupted, this continues it.

    \b
    Example:
      worksworn update TASK
    """
    require_user("update a task")
    with open_home() as engine:
        before, position = engine.task(engine.find("task", task)), engine.position
        if not _is_under_way(before, into):
            send(engine, ww.UpdateTask(before.id, into=into))
        now = engine.task(before.id)
        is_current = now.status in ("review", "done") and (now.status, now.update) == (before.status, before.update)
        if is_current and not as_json:
            echo(f"There is nothing to bring in: the work already has all of {into or now.target_branch}.")
        if is_current or no_wait:
            show_result(engine, now.id, as_json)
        else:
            run_in_foreground(engine, now.id, until_idle=True, quiet=as_json, after=position)
            now = engine.task(now.id)
            show_outcome(engine, now, as_json, show_updated_task if now.status == "review" else show_task)


def _is_under_way(task: ww.TaskView, into: str | None) -> bool:
    return task.status == "in-progress" and task.update is not None and into in (None, task.update.branch)
