"""The ``retry``, ``recheck`` and ``waive`` commands."""

from __future__ import annotations

from click import command, option

import worksworn as ww
from worksworn.interfaces.cli.context import open_home, send
from worksworn.interfaces.cli.id_argument import id_argument, ids_for
from worksworn.interfaces.cli.options import budget_from, budget_option, json_flag, repeatable, yes_flag
from worksworn.interfaces.cli.render.result import ask_confirmation, show_result
from worksworn.projections.candidate import Candidate


def _can_retry(engine: ww.Engine, task: Candidate) -> bool:
    """A short wait for a provider does not block the task, but a retry ends it."""
    return "retry" in task.fits or engine.task(task.id).wait is not None


@command
@id_argument("retry", when=_can_retry)
@option(
    "--message",
    "-m",
    metavar="NOTE",
    default="",
    help="A note for the agent's next session, such as the answer to its question.",
)
@option("--max-rounds", metavar="N", type=int, help="Set the round limit to N. Default: unchanged.")
@budget_option
@repeatable(
    "--goal",
    metavar="CHECK",
    help="The name of a check that fails on the base commit. Making it pass becomes part of the task. Repeatable.",
)
@repeatable(
    "--subtask",
    metavar="ID",
    shell_complete=ids_for("retry", "subtask"),
    help="Retry only this subtask. Repeatable. Default: all blocked subtasks.",
)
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
    """Resume a blocked task.

    TASK is a task id, or a unique prefix of one. `worksworn show TASK` explains why it is blocked. Fix the cause, or
    answer it with the options below. This also ends a wait for a provider's usage limit or outage. A runner, such as
    `worksworn work`, then does the work.

    \b
    Examples:
      worksworn retry TASK -m "Send receipts from shop@example.com."
      worksworn retry TASK --budget sessions=200
    """
    limits = budget_from(budget)
    with open_home() as engine:
        task_id = engine.find("task", task)
        named = tuple(engine.find("subtask", prefix) for prefix in subtask)
        send(
            engine,
            ww.RetryBlocked(task_id, note=message, subtask_ids=named, max_rounds=max_rounds, budget=limits, goals=goal),
        )
        ask_confirmation(engine, task_id, yes)
        show_result(engine, task_id, as_json)


@command
@id_argument("recheck")
@json_flag
def recheck(task: str, as_json: bool) -> None:
    """Run the checks and the final check again on a task in review.

    TASK is a task id, or a unique prefix of one. The final check is the agent session that judges the result against
    the acceptance items. Its earlier verdicts are discarded. A runner, such as `worksworn work`, then does the work.
    """
    with open_home() as engine:
        show_result(engine, send(engine, ww.GenerateTaskEvidence(engine.find("task", task))), as_json)


@command
@id_argument("waive", "subtask", kind="subtask")
@option(
    "--message",
    "-m",
    metavar="TEXT",
    required=True,
    help="Why the subtask is being skipped. The reason is shown at review.",
)
@json_flag
def waive(subtask: str, message: str, as_json: bool) -> None:
    """Skip a blocked subtask and let the task continue.

    SUBTASK is a subtask's id, which `worksworn show TASK` lists. Its unmerged work is left out of the task, and saved
    as a git ref under refs/worksworn/rescue/.

    \b
    Example:
      worksworn waive SUBTASK -m "Not needed for this release."
    """
    with open_home() as engine:
        show_result(
            engine, engine.task_of(send(engine, ww.WaiveSubtask(engine.find("subtask", subtask), message))), as_json
        )
