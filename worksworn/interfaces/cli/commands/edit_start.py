"""``edit`` and ``start``: a person's hand on a task before it runs."""

from typing import Any

from click import Choice, UsageError, command, option
from click.exceptions import Exit

import worksworn as ww
from worksworn.interfaces.cli import NEEDS_USER
from worksworn.interfaces.cli.context import open_home, send
from worksworn.interfaces.cli.options import (
    description_from,
    file_option,
    flag,
    json_flag,
    repeatable,
    task_argument,
    yes_flag,
)
from worksworn.interfaces.cli.render.result import ask_confirmation, show_result


@command
@task_argument
@yes_flag
@json_flag
def start(task: str, yes: bool, as_json: bool) -> None:
    """Confirm a task's permission, and start it."""
    with open_home() as engine:
        task_id = engine.find("task", task)
        just_confirmed = ask_confirmation(engine, task_id, yes)
        view = engine.task(task_id)
        if view.confirmation:
            show_result(engine, task_id, as_json)
            raise Exit(NEEDS_USER)
        if view.status == "draft":
            send(engine, ww.StartDecompose(task_id))
        elif view.status == "ready" or not just_confirmed:
            send(engine, ww.StartImplementation(task_id))
        show_result(engine, task_id, as_json)


@command
@task_argument
@option("--title", metavar="TEXT", help="A new title.")
@option("--description", metavar="TEXT", help="A new description.")
@file_option
@repeatable("--accept", metavar="TEXT", help="Replaces all items. Repeatable.")
@repeatable("--check", metavar="CMD", help='Replaces those given; "" for none.')
@option("--objective", metavar="TEXT", help="What the task is for.")
@option("--repo", "workspace", metavar="DIR", help="Move it to this workspace.")
@option("--agent", metavar="NAME", help="Another agent, with its own model unless you name one.")
@option("--model", metavar="NAME", help='Another model; "" for the agent\'s own.')
@option("--permission", type=Choice(["read-only", "workspace-write"]), help="Whether agents may write.")
@option("--approval-policy", type=Choice(["deny", "ask", "allow"]), help="What becomes of an agent's requests.")
@option("--subtask", metavar="ID", help="Apply the title, description, items and deps to this.")
@repeatable("--add-subtask", metavar="TITLE", help="Add one, with the description, items and deps given.")
@repeatable("--dep", metavar="TITLE", help='A subtask to wait for; "" for none.')
@repeatable("--remove-subtask", metavar="ID", help="Take one out of the plan. Repeatable.")
@flag("--close-plan", help="No more subtasks will come.")
@yes_flag
@json_flag
def edit(
    task: str,
    title: str | None,
    description: str | None,
    file: str | None,
    accept: tuple[str, ...],
    check: tuple[str, ...],
    subtask: str | None,
    add_subtask: tuple[str, ...],
    dep: tuple[str, ...],
    remove_subtask: tuple[str, ...],
    close_plan: bool,
    yes: bool,
    as_json: bool,
    **terms: Any,
) -> None:
    """Change a task's contract, or its plan while that is ready or open."""
    text = description_from(description, file)
    items = tuple(map(ww.Criterion, accept)) or None
    deps = tuple(filter(None, dep)) if dep else None
    terms["checks"] = tuple(filter(None, check)) if check else None
    edits_plan, edits_step = bool(subtask or add_subtask or remove_subtask), bool(subtask or add_subtask)
    edits_contract = any(
        value is not None for value in (*terms.values(), *(() if edits_step else (title, text, items)))
    )
    if edits_plan + edits_contract + close_plan != 1 or (subtask and add_subtask) or (dep and not edits_step):
        raise UsageError("change one thing: the contract, a subtask, the list of subtasks, or --close-plan.")
    with open_home() as engine:
        task_id = engine.find("task", task)
        change: ww.Command = ww.ClosePlan(task_id)
        if edits_plan:
            change = ww.EditSubtasks(
                task_id,
                add=tuple(ww.Step(t, text or "", items or (ww.Criterion(t),), deps or ()) for t in add_subtask),
                change=(ww.StepEdit(engine.find("subtask", subtask), title, text, items, deps),) if subtask else (),
                remove=tuple(engine.find("subtask", prefix) for prefix in remove_subtask),
            )
        elif edits_contract:
            change = ww.UpdateContract(task_id, title=title, description=text, acceptance=items, **terms)
        ask_confirmation(engine, send(engine, change), yes)
        show_result(engine, task_id, as_json)
