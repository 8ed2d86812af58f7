"""The ``approve``, ``reject`` and ``land`` commands."""

from click import UsageError, command, option
from click.exceptions import Exit

import worksworn as ww
from worksworn.interfaces.cli import NEEDS_USER
from worksworn.interfaces.cli.context import open_home, send
from worksworn.interfaces.cli.options import flag, json_flag, override_option, repeatable, task_argument
from worksworn.interfaces.cli.render.console import echo
from worksworn.interfaces.cli.render.result import show_result

into_option = option("--into", metavar="BRANCH", help="Default: the branch that the task started from.")


@command
@task_argument
@option("--commit", metavar="OID", help="Refuse unless this is what is under review.")
@flag("--land", help="Then merge it into your branch.")
@into_option
@option("--subtask", metavar="ID", help="Approve only this subtask.")
@json_flag
def approve(task: str, commit: str | None, land: bool, into: str | None, subtask: str | None, as_json: bool) -> None:
    """Accept a task that is in review."""
    if subtask and (commit or land or into):
        raise UsageError("--commit, --land and --into are for a whole task.")
    with open_home() as engine:
        task_id = engine.find("task", task)
        view = engine.task(task_id)
        if (land or into) and view.commit and not (into or view.target_branch):
            raise ww.Refused(
                "no_target_branch", f"task {task_id} did not start from a local branch; name one with --into"
            )
        if subtask:
            send(engine, ww.ApproveSubtask(_subtask_of(engine, task_id, subtask)))
        else:
            send(engine, ww.ApproveTask(task_id, commit))
        if (land or into) and view.commit:
            _land(engine, ww.LandTask(task_id, into=into), as_json)
        else:
            show_result(engine, task_id, as_json)


def _subtask_of(engine: ww.Engine, task_id: str, prefix: str) -> str:
    subtask_id = engine.find("subtask", prefix)
    if engine.task_of(subtask_id) != task_id:
        raise ww.Refused("subtask_not_found", f"task {task_id} has no subtask {prefix!r}")
    return subtask_id


@command
@task_argument
@option("--message", "-m", metavar="TEXT", required=True, help="What to change. Workers get it whole.")
@repeatable("--subtask", metavar="ID", help="Redo these. Default: triage picks.")
@json_flag
def reject(task: str, message: str, subtask: tuple[str, ...], as_json: bool) -> None:
    """Send a task back for another round."""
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
    """Merge an approved task into your branch, checks included."""
    with open_home() as engine:
        _land(engine, ww.LandTask(engine.find("task", task), into=into, override_checks=override_checks), as_json)


def _land(engine: ww.Engine, landing: ww.LandTask, as_json: bool) -> None:
    job = engine.queue.finish(send(engine, landing))
    show_result(engine, landing.task_id, as_json)
    if job.integrated_commit is None:
        if job.state == "queued" and not as_json:
            why = "behind a conflict, or for its repository's home worker"
            echo(f"It waits in the queue of {job.integration_branch}, {why}. See `worksworn queue list`.")
        raise Exit(NEEDS_USER)
