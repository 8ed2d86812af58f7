"""The commands by which a person judges work and answers questions."""

from click import UsageError, argument, command, option
from click.exceptions import Exit

import worksworn as ww
from worksworn.interfaces.cli import NEEDS_A_PERSON
from worksworn.interfaces.cli.context import actor, confirmed, open_home, print_json, send
from worksworn.interfaces.cli.options import (
    budget_from,
    budget_option,
    flag,
    json_flag,
    override_option,
    repeatable,
    task_argument,
    yes_flag,
)
from worksworn.interfaces.cli.render.console import say
from worksworn.interfaces.cli.render.result import answer, ask_confirmation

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
            answer(engine, task_id, as_json)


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
        if answer(engine, task_id, as_json).blocked_code == "round_limit":
            raise Exit(NEEDS_A_PERSON)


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
    answer(engine, landing.task_id, as_json)
    if job.integrated_commit is None:
        if job.state == "queued" and not as_json:
            why = "behind a conflict, or for its repository's home worker"
            say(f"It waits in the queue of {job.integration_branch}, {why}. See `worksworn queue list`.")
        raise Exit(NEEDS_A_PERSON)


@command
@task_argument
@option("--message", "-m", metavar="NOTE", default="", help="For the next session.")
@option("--max-rounds", metavar="N", type=int, help="Raise the round limit.")
@budget_option
@repeatable("--goal", metavar="CHECK", help="A failing check that the task must mend.")
@repeatable("--subtask", metavar="ID", help="Retry only this subtask. Repeatable.")
@yes_flag
@json_flag
def retry(
    task: str,
    message: str,
    max_rounds: int | None,
    budget: tuple[str, ...],
    goal: tuple[str, ...],
    subtask: tuple[str, ...],
    yes: bool,
    as_json: bool,
) -> None:
    """Answer whatever blocks a task, and go on."""
    limits = budget_from(budget)
    with open_home() as engine:
        task_id = engine.find("task", task)
        named = tuple(engine.find("subtask", prefix) for prefix in subtask)
        send(
            engine,
            ww.RetryBlocked(task_id, note=message, subtask_ids=named, max_rounds=max_rounds, budget=limits, goals=goal),
        )
        ask_confirmation(engine, task_id, yes)
        answer(engine, task_id, as_json)


@command
@task_argument
@json_flag
def recheck(task: str, as_json: bool) -> None:
    """Run the checks and the final check again."""
    with open_home() as engine:
        answer(engine, send(engine, ww.GenerateTaskEvidence(engine.find("task", task))), as_json)


@command
@argument("subtask")
@option("--message", "-m", metavar="TEXT", required=True, help="Why. It is shown at review.")
@json_flag
def waive(subtask: str, message: str, as_json: bool) -> None:
    """Go on without a blocked subtask. Its work is saved under a rescue ref."""
    with open_home() as engine:
        answer(engine, engine.task_of(send(engine, ww.WaiveSubtask(engine.find("subtask", subtask), message))), as_json)


@command
@task_argument
@yes_flag
@json_flag
def cancel(task: str, yes: bool, as_json: bool) -> None:
    """Stop a task for good. Its work is kept."""
    with open_home() as engine:
        view = engine.task(engine.find("task", task))
        # Whatever would be refused anyway is refused without a question.
        futile = view.status in ("done", "cancelled", "archived") or actor().kind != "human"
        if futile or confirmed(f"Cancel {view.title!r}? Its sessions stop, and it cannot be resumed.", yes):
            answer(engine, send(engine, ww.CancelTask(view.id)), as_json)
            return
        if as_json:
            print_json(view)
        else:
            say(f"Nothing was cancelled. To confirm: worksworn cancel {view.id} --yes")
        raise Exit(NEEDS_A_PERSON)


@command
@task_argument
@json_flag
def archive(task: str, as_json: bool) -> None:
    """Take a finished task off the board, and remove what it no longer needs."""
    with open_home() as engine:
        task_id = send(engine, ww.ArchiveTask(engine.find("task", task)))
        engine.tidy(task_id)
        answer(engine, task_id, as_json)


@command
@argument("approval", metavar="ID")
@json_flag
def allow(approval: str, as_json: bool) -> None:
    """Let an agent make the one call that it asked about."""
    _decide(approval, True, as_json)


@command
@argument("approval", metavar="ID")
@json_flag
def deny(approval: str, as_json: bool) -> None:
    """Refuse the call that an agent asked about."""
    _decide(approval, False, as_json)


def _decide(prefix: str, allow: bool, as_json: bool) -> None:
    with open_home() as engine:
        approval_id = send(engine, ww.DecideApproval(engine.find("approval", prefix), allow))
    status = "allowed" if allow else "denied"
    if as_json:
        print_json({"id": approval_id, "status": status})
    else:
        say(f"{approval_id} is {status}.")
