"""The ``cancel`` and ``archive`` commands."""

from click import command
from click.exceptions import Exit

import worksworn as ww
from worksworn.domain.review import require_cancellable
from worksworn.interfaces.cli import NEEDS_USER
from worksworn.interfaces.cli.context import confirmed, current_actor, open_home, print_json, send
from worksworn.interfaces.cli.edits_notice import warn_of_edits
from worksworn.interfaces.cli.id_argument import id_argument, should_confirm
from worksworn.interfaces.cli.options import flag, json_flag
from worksworn.interfaces.cli.render.console import echo
from worksworn.interfaces.cli.render.result import show_result
from worksworn.projections.sanitize import one_line


@command
@id_argument("cancel")
@flag("--yes", "-y", help="Cancel without a prompt.")
@json_flag
def cancel(task: str, yes: bool, as_json: bool) -> None:
    """Cancel a task permanently.

    TASK is a task id, or a unique prefix of one. Its agent sessions are stopped, and it cannot be resumed. Its work is
    kept, and the output says where.

    Exits with 3, and cancels nothing, if you do not confirm.
    """
    with open_home() as engine:
        view = engine.task(engine.find("task", task))
        # Do not prompt for a command that the engine will refuse anyway.
        require_cancellable(view.id, view.status, current_actor())
        if confirmed(f"Cancel {view.title!r}? Its agent sessions will stop, and it cannot be resumed.", yes):
            _mention_pull_request(show_result(engine, send(engine, ww.CancelTask(view.id)), as_json), as_json)
            if not as_json:
                _show_kept(engine.kept_work(view.id))
            warn_of_edits(engine, view.id, as_json)
            return
        if as_json:
            print_json(view)
        else:
            echo(f"The task was not cancelled. To cancel it without a prompt, run: worksworn cancel {view.id} --yes")
        raise Exit(NEEDS_USER)


@command
@id_argument("archive")
@json_flag
def archive(task: str, as_json: bool) -> None:
    """Take a finished task off the board permanently, and clean up after it.

    TASK is a task id, or a unique prefix of one. This removes the task's worktrees, and its integration branch if git
    shows that its work has landed. Its history stays in the log, and `worksworn board --status archived` lists it. An
    archived task cannot be landed. Your edits that it has not adopted stay where they are.

    Without TASK, at a terminal, you are asked if its approved work has not landed. Exits with 3 if you decline.
    """
    with open_home() as engine:
        if should_confirm("task"):
            _confirm_if_unlanded(engine.task(task))
        task_id = send(engine, ww.ArchiveTask(engine.find("task", task)))
        engine.tidy(task_id)
        archived = show_result(engine, task_id, as_json)
        undone = any(flag.code == "landing_undone" for flag in archived.flags)
        if archived.stat and archived.stat.files and (undone or not archived.landed_commit) and not as_json:
            state = (
                f"is no longer on {archived.target_branch or 'its target'} as it landed" if undone else "has not landed"
            )
            echo(
                f"Its work {state}, and stays on the branch {archived.integration_branch}. To land it, "
                f"carry it into a new task: worksworn run TITLE --based-on {task_id}"
            )
        _mention_pull_request(archived, as_json)
        if not as_json:
            _show_saved(engine, task_id)
        warn_of_edits(engine, task_id, as_json)


def _mention_pull_request(view: ww.TaskView, as_json: bool) -> None:
    if view.pull_request and view.pull_request.status == "open" and not as_json:
        echo(f"Its pull request stays open. Close it on the host if it is not wanted: {view.pull_request.url}")


def _confirm_if_unlanded(view: ww.TaskView) -> None:
    is_unlanded = view.status == "done" and view.stat and view.stat.files and not view.landed_commit
    if is_unlanded and not confirmed("Its work has not landed, and cannot once it is archived. Archive it?", yes=False):
        echo(f"The task was not archived. To land it, run: worksworn land {view.id}")
        raise Exit(NEEDS_USER)


def _show_kept(kept: ww.KeptWork) -> None:
    for place in kept.places:
        echo(f"{one_line(place.holds, 400)}. It is kept in this {place.kind}:")
        echo("  ", place.name)
    if kept.repo and any(place.kind == "folder" for place in kept.places):
        echo("`worksworn archive` saves the work in its worktrees, and removes them.")
    if kept.problem:
        echo(f"Its work may be in other places too. {kept.problem}")


def _show_saved(engine: ww.Engine, task_id: str) -> None:
    if places := engine.worktrees.saved(task_id):
        echo("What was made in its checkouts and not delivered is saved here:")
        for place in places:
            echo("  ", place)
        echo("Delete these when you no longer need them. For a ref, run `git update-ref -d REF`.")
