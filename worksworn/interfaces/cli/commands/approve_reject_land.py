"""The ``approve``, ``reject`` and ``land`` commands."""

import sys
from typing import Any

from attrs import evolve
from click import UsageError, command, option
from click.exceptions import Exit

import worksworn as ww
from worksworn.domain.review import landing_branch, require_approvable, require_commit_under_review, require_landable
from worksworn.interfaces.cli import NEEDS_USER
from worksworn.interfaces.cli.context import confirmed, current_actor, has_terminal, open_home, require_user, send
from worksworn.interfaces.cli.edits_notice import warn_of_edits
from worksworn.interfaces.cli.id_argument import id_argument, ids_for
from worksworn.interfaces.cli.landing_choice import LandingChoice, landing_options
from worksworn.interfaces.cli.options import flag, json_flag, override_option, repeatable
from worksworn.interfaces.cli.render.console import echo, show_next_commands, warn
from worksworn.interfaces.cli.render.landing import show_landed
from worksworn.interfaces.cli.render.proof import warn_of_flags
from worksworn.interfaces.cli.render.result import show_result
from worksworn.interfaces.edits_text import left_behind_text, pending_text
from worksworn.interfaces.landing_review import carried_text, mergeability


@command
@id_argument("approve")
@option(
    "--commit",
    metavar="OID",
    help="Refuse unless this is the commit under review. A prefix needs at least 7 characters.",
)
@flag("--land", help="After approving, put the work on your branch, as `worksworn land` does.")
@landing_options
@option(
    "--subtask",
    metavar="ID",
    shell_complete=ids_for("approve", "subtask"),
    help="Approve only this subtask, not the task.",
)
@flag("--yes", "-y", help="Approve without a prompt, even if the task is flagged or you have edits to adopt.")
@json_flag
def approve(
    task: str, commit: str | None, land: bool, subtask: str | None, yes: bool, as_json: bool, **options: Any
) -> None:
    """Approve a task that is in review.

    TASK is a task id, or a unique prefix of one. The task becomes done, and its work stays on its integration branch
    until you land it. --into, --squash, --merge, -m and --edit each imply --land.

    The task's flags, and any edits of yours that it has not adopted, are printed first, to standard error. At a
    terminal, and without --json, you are then asked whether to go on. You are also told if the work conflicts with
    your branch.

    Exits with 3 if you decline, or if the task was approved but the requested landing did not happen.

    \b
    Example:
      worksworn approve TASK --land --squash
    """
    choice = LandingChoice.from_options(**options)
    lands = land or choice != LandingChoice()
    if subtask is not None and (commit or lands):
        raise UsageError(
            "--subtask cannot be combined with --commit, --land or the options of a landing, which apply to a whole"
            " task."
        )
    with open_home() as engine:
        view = engine.task(engine.find("task", task))
        ask = not (yes or as_json) and has_terminal() and sys.stdout.isatty()
        if subtask is not None:
            send(engine, ww.ApproveSubtask(_subtask_of(engine, view.id, subtask)))
        elif lands and (view.commit or choice.shapes_commit):
            job_id = _approve_and_queue(engine, view, commit, choice, ask=ask)
            return _finish_landing(engine, view.id, job_id, choice, as_json)
        else:
            _require_under_review(view, commit)
            _warn(engine, engine.landing(view.id), view, ask=ask)
            _approve_as_shown(engine, view)
        show_result(engine, view.id, as_json)
    return None


def _approve_and_queue(
    engine: ww.Engine, view: ww.TaskView, named: str | None, choice: LandingChoice, *, ask: bool
) -> str:
    """Approve the task and return its landing's job. Refuse first, so that bad input does not leave it approved."""
    _require_under_review(view, named)
    preview = engine.landing(view.id, into=choice.into, style=choice.style)
    if preview is None:
        raise ww.Refused(
            "nothing_to_land",
            f"Cannot land task {view.id}: it ran without git, so it has no commit. Run `worksworn approve {view.id}`.",
        )
    landing_branch("approve", view.id, choice.into, view.target_branch)
    if preview.state == "missing":
        raise ww.Refused("no_target_branch", f"Cannot land task {view.id}: {preview.detail}. Name another with --into.")
    _warn(engine, preview, view, ask=ask, lands=True)
    with choice.edited(engine, view) as choice:
        _approve_as_shown(engine, view)
        return send(engine, choice.command(engine, view))


def _require_under_review(view: ww.TaskView, named: str | None) -> None:
    """Do not prompt for a command that the engine will refuse anyway."""
    require_approvable(view.id, view.status, view.blocked_code, current_actor())
    require_commit_under_review(view.id, named, view.commit)


def _warn(
    engine: ww.Engine, preview: ww.LandingPreview | None, view: ww.TaskView, *, ask: bool, lands: bool = False
) -> None:
    """Show a conflict, the flags and the edits to adopt. Ask whether to approve a task that has flags or edits."""
    if preview and preview.state == "conflicts":
        warn(f"{mergeability(preview).text}, so it cannot land until you run `worksworn update {view.id}`.", True)
    if lands:
        _warn_of_parents(engine, preview)
    if view.flags:
        warn_of_flags(view)
    if edits := engine.edits(view.id):
        # Without a question, advice to adopt would come too late.
        warn(left_behind_text(edits) if lands and not ask else pending_text(view.id, edits), True)
    question = "Approve it without your edits?" if edits else "Approve it anyway?"
    if ask and (view.flags or edits) and not confirmed(question, yes=False):
        step = "take your edits in, run: worksworn adopt" if edits else "read its review, run: worksworn show"
        echo(f"The task was not approved. To {step} {view.id}")
        raise Exit(NEEDS_USER)


def _warn_of_parents(engine: ww.Engine, preview: ww.LandingPreview | None) -> None:
    if text := carried_text(engine, preview):
        warn(text, True)


def _approve_as_shown(engine: ww.Engine, view: ww.TaskView) -> None:
    """Approve the task, unless its review has changed while the user was at a prompt or in their editor."""
    send(engine, ww.ApproveTask(view.id, view.commit, seen=view.fingerprint))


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
@id_argument("reject")
@option(
    "--message", "-m", metavar="TEXT", required=True, help="What to change. The workers receive this text verbatim."
)
@repeatable(
    "--subtask",
    metavar="ID",
    shell_complete=ids_for("reject", "subtask"),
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
        before = engine.task(engine.find("task", task))
        view = show_result(engine, send(engine, ww.RejectTask(before.id, message, named)), as_json)
        for each in () if as_json else before.subtasks:
            if each.id in named and each.delivery is None:
                echo(f"{each.id} keeps its files. To steer a worker and let it go on: worksworn tell {each.id} -m TEXT")
        warn_of_edits(engine, view.id, as_json)
        if view.blocked_code == "round_limit":
            raise Exit(NEEDS_USER)


@command
@id_argument("land")
@landing_options
@override_option
@json_flag
def land(task: str, override_checks: str | None, as_json: bool, **options: Any) -> None:
    """Put an approved task's work on your branch, as one commit or as a merge.

    TASK is a task id, or a unique prefix of one. It lands with the style and the message that `worksworn show` gives,
    unless you name others. If the landing fails, the task remembers those for the next. The checks run on the merged
    files before the branch is updated. Nothing is pushed.

    Exits with 3 if the task did not land, for example because of a conflict or a failing check.

    \b
    Examples:
      worksworn land TASK --squash -m "feat: export orders as CSV"
      worksworn land TASK --into release --edit
    """
    choice = LandingChoice.from_options(**options)
    with open_home() as engine:
        view = engine.task(engine.find("task", task))
        if choice.edit:
            require_user("edit a commit message")
            require_landable(view.id, view.status)
        if view.parents:
            _warn_of_parents(engine, engine.landing(view.id, into=choice.into))
        with choice.edited(engine, view) as choice:
            job_id = send(engine, evolve(choice.command(engine, view), override_checks=override_checks))
        _finish_landing(engine, view.id, job_id, choice, as_json)


def _finish_landing(engine: ww.Engine, task_id: str, job_id: str, choice: LandingChoice, as_json: bool) -> None:
    """Run the landing's merge job in this process, and show the task. Exit with 3 if it did not land."""
    job = engine.queue.finish(job_id)
    opened = show_result(engine, task_id, as_json).pull_request
    warn_of_edits(engine, task_id, as_json)
    if job.integrated_commit is None:
        if job.state == "queued" and not as_json:
            echo(
                f"The merge into {job.integration_branch} is still queued: it is behind a conflict, or it is waiting "
                "for the repository's primary machine. See `worksworn queue list`."
            )
        raise Exit(NEEDS_USER)
    if not as_json:
        show_landed(job)
    if opened and opened.status == "open":
        warn(f"This did not merge its pull request, which stays open: {opened.url}", as_json)
    if job.added_nothing and choice.message:
        warn("Your message was not used, because there was nothing to commit.", as_json)
    if not as_json:
        show_next_commands(f"worksworn archive {task_id}")
