"""The ``retry``, ``recheck`` and ``waive`` commands."""

from click import argument, command, option

import worksworn as ww
from worksworn.interfaces.cli.context import open_home, send
from worksworn.interfaces.cli.options import budget_from, budget_option, json_flag, repeatable, task_argument, yes_flag
from worksworn.interfaces.cli.render.result import ask_confirmation, show_result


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
        show_result(engine, task_id, as_json)


@command
@task_argument
@json_flag
def recheck(task: str, as_json: bool) -> None:
    """Run the checks and the final check again."""
    with open_home() as engine:
        show_result(engine, send(engine, ww.GenerateTaskEvidence(engine.find("task", task))), as_json)


@command
@argument("subtask")
@option("--message", "-m", metavar="TEXT", required=True, help="Why. It is shown at review.")
@json_flag
def waive(subtask: str, message: str, as_json: bool) -> None:
    """Go on without a blocked subtask. Its work is saved under a rescue ref."""
    with open_home() as engine:
        show_result(
            engine, engine.task_of(send(engine, ww.WaiveSubtask(engine.find("subtask", subtask), message))), as_json
        )
