"""The ``approve``, ``reject`` and ``land`` commands."""

import sys

from click import UsageError, command, option
from click.exceptions import Exit

import worksworn as ww
from worksworn.domain.review import landing_branch, require_approvable, require_commit_under_review
from worksworn.interfaces.cli import NEEDS_USER
from worksworn.interfaces.cli.context import confirmed, current_actor, has_terminal, open_home, send
from worksworn.interfaces.cli.options import flag, json_flag, override_option, repeatable, task_argument
from worksworn.interfaces.cli.render.console import echo
from worksworn.interfaces.cli.render.proof import warn_of_flags
from worksworn.interfaces.cli.render.result import show_result

into_option = option(
    "--into", metavar="BRANCH", help="The branch to land on. Default: the one that the task started from."
)


@command
@task_argument
@option(
    "--commit",
    metavar="OID",
    help="Refuse unless this is the commit under review. A prefix needs at least 7 characters.",
)
@flag("--land", help="After approving, merge the task into your branch, as `worksworn land` does.")
@into_option
@option("--subtask", metavar="ID", help="Approve only this subtask, not the task.")
@flag("--yes", "-y", help="Approve a flagged task without a prompt.")
@json_flag
def approve(
    task: str, commit: str | None, land: bool, into: str | None, subtask: str | None, yes: bool, as_json: bool
) -> None:
    """Approve a task that is in review.

    TASK is a task id, or a unique prefix of one. The task becomes done, and its work stays on its integration branch
    until you land it. --into implies --land.

    A flagged task's flags are printed first, to standard error. At a terminal, and without --json, you are then asked
    whether to go on.

    Exits with 3 if you decline, or if the task was approved but the requested landing did not happen.

    \b
    Example:
      worksworn approve TASK --land
    """
    if subtask and (commit or land or into):
        raise UsageError("--subtask cannot be combined with --commit, --land or --into, which apply to a whole task.")
    with open_home() as engine:
        task_id = engine.find("task", task)
        view = engine.task(task_id)
        lands = (land or into) and view.commit
        if lands:
            # Refuse before approving, so that the task is not left approved with nowhere to land.
            landing_branch("approve", task_id, into, view.target_branch)
        if subtask:
            send(engine, ww.ApproveSubtask(_subtask_of(engine, task_id, subtask)))
        else:
            _approve_task(engine, view, commit, ask=not (yes or as_json) and has_terminal() and sys.stdout.isatty())
        if lands:
            _land(engine, ww.LandTask(task_id, into=into), as_json)
        else:
            show_result(engine, task_id, as_json)


def _approve_task(engine: ww.Engine, view: ww.TaskView, named: str | None, *, ask: bool) -> None:
    """Show the flags, and approve the commit that they belong to."""
    # Do not prompt for a command that the engine will refuse anyway.
    require_approvable(view.id, view.status, view.blocked_code, current_actor())
    require_commit_under_review(view.id, named, view.commit)
    if view.flags:
        warn_of_flags(view)
        if ask:
            _confirm_flags(engine, view)
    send(engine, ww.ApproveTask(view.id, view.commit))


def _confirm_flags(engine: ww.Engine, view: ww.TaskView) -> None:
    if not confirmed("Approve it anyway?", yes=False):
        echo(f"The task was not approved. To read its review, run: worksworn show {view.id}")
        raise Exit(NEEDS_USER)
    # Naming the commit is not enough: a recheck can flag the same commit, and a task without git has none.
    now = engine.task(view.id)
    if (now.round, now.flags) != (view.round, view.flags):
        raise ww.Refused(
            "stale_approval",
            f"Cannot approve task {view.id}: its review changed while you were asked. Run `worksworn show {view.id}`"
            " to read it.",
        )


def _subtask_of(engine: ww.Engine, task_id: str, prefix: str) -> str:
    subtask_id = engine.find("subtask", prefix)
    if engine.task_of(subtask_id) != task_id:
        raise ww.Refused(
            "subtask_not_found",
            f"Cannot approve subtask {prefix!r}: it does not belong to task {task_id}. "
            f"Run `worksworn show {task_id}` to list the task's subtasks.",
        )
    return subtask_id


@command
@task_argument
@option(
    "--message", "-m", metavar="TEXT", required=True, help="What to change. The workers receive this text verbatim."
)
@repeatable(
    "--subtask",
    metavar="ID",
    help="Redo this subtask and those that depend on it. Repeatable. Default: a triage agent chooses.",
)
@json_flag
def reject(task: str, message: str, subtask: tuple[str, ...], as_json: bool) -> None:
    """Send a task back for another round of work.

    TASK is a task id, or a unique prefix of one. The task must be in review, unless you name subtasks: those can also
    be sent back while the task runs. A runner, such as `worksworn work`, then does the work.

    Exits with 3 if the task has reached its round limit.

    \b
    Example:
      worksworn reject TASK -m "Show totals as 12.50, not 1250."
    """
    with open_home() as engine:
        named = tuple(engine.find("subtask", prefix) for prefix in subtask)
        task_id = send(engine, ww.RejectTask(engine.find("task", task), message, named))
        if show_result(engine, task_id, as_json).blocked_code == "round_limit":
            raise Exit(NEEDS_USER)


@command
@task_argument
@into_option
@override_option
@json_flag
def land(task: str, into: str | None, override_checks: str | None, as_json: bool) -> None:
    """Merge an approved task into your branch.

    TASK is a task id, or a unique prefix of one. The checks run on the merged files before the branch is updated.
    Nothing is pushed.

    Exits with 3 if the task did not land, for example because of a conflict or a failing check.

    \b
    Example:
      worksworn land TASK --into release
    """
    with open_home() as engine:
        _land(engine, ww.LandTask(engine.find("task", task), into=into, override_checks=override_checks), as_json)


def _land(engine: ww.Engine, landing: ww.LandTask, as_json: bool) -> None:
    """Queue the landing, run its merge job in this process, and show the task. Exit with 3 if it did not land."""
    job = engine.queue.finish(send(engine, landing))
    show_result(engine, landing.task_id, as_json)
    if job.integrated_commit is None:
        if job.state == "queued" and not as_json:
            echo(
                f"The merge into {job.integration_branch} is still queued: it is behind a conflict, or it is waiting "
                "for the repository's primary machine. See `worksworn queue list`."
            )
        raise Exit(NEEDS_USER)
