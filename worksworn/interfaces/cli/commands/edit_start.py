"""The ``edit`` and ``start`` commands."""

from typing import Any

from click import Choice, UsageError, command, option
from click.exceptions import Exit

import worksworn as ww
from worksworn.interfaces.cli import NEEDS_USER
from worksworn.interfaces.cli.context import open_home, send
from worksworn.interfaces.cli.id_argument import id_argument, ids_for
from worksworn.interfaces.cli.options import (
    description_from,
    file_option,
    flag,
    folder_from,
    folders,
    json_flag,
    repeatable,
    yes_flag,
)
from worksworn.interfaces.cli.render.result import ask_confirmation, show_result, show_start_warnings


@command
@id_argument("start")
@yes_flag
@json_flag
def start(task: str, yes: bool, as_json: bool) -> None:
    """Confirm what a task may do, and start it.

    TASK is a task id, or a unique prefix of one. Use this for a task that is waiting for your confirmation, is a draft,
    or was created with --no-start. A runner, such as `worksworn work`, then does the work.

    Exits with 3 if the task is still unconfirmed.

    \b
    Example:
      worksworn start TASK --yes
    """
    with open_home() as engine:
        task_id = engine.find("task", task)
        show_start_warnings(engine, task_id, as_json)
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
@id_argument("edit")
@option("--title", metavar="TEXT", help="Set the title.")
@option("--description", metavar="TEXT", help="Set the description.")
@file_option
@repeatable("--accept", metavar="TEXT", help="Replace all acceptance items with these. Repeatable.")
@repeatable(
    "--check",
    metavar="CMD",
    help='Replace the checks that were given with the task; "" removes them. Those in worksworn.toml stay. Repeatable.',
)
@option(
    "--objective", metavar="TEXT", help='Set the objective: what the task should achieve; "" resets it to the title.'
)
@option(
    "--repo",
    "--workspace",
    "workspace",
    metavar="DIR",
    shell_complete=folders,
    help="Move the task to this repository. If its own repository was moved there, this works in any status.",
)
@option(
    "--folder",
    metavar="DIR",
    shell_complete=folders,
    help='Set the folder in which the task\'s own checks run; "" clears it.',
)
@option(
    "--agent",
    metavar="NAME",
    help='Switch to this agent; "" returns to the default. The task\'s model is cleared unless you also give --model.',
)
@option("--model", metavar="NAME", help='Switch to this model; "" clears the task\'s choice.')
@option("--permission", type=Choice(["read-only", "workspace-write"]), help="Set whether agents may write files.")
@option(
    "--approval-policy",
    type=Choice(["deny", "ask", "allow"]),
    help="Set how agents' permission requests are answered: deny all, ask you, or allow all.",
)
@option(
    "--subtask",
    metavar="ID",
    shell_complete=ids_for("edit", "subtask"),
    help="Edit this subtask instead of the task: --title, --description, --file, --accept and --dep apply to it.",
)
@repeatable(
    "--add-subtask",
    metavar="TITLE",
    help="Add a subtask with this title; --description, --file, --accept and --dep apply to it. Repeatable.",
)
@repeatable(
    "--dep",
    metavar="TITLE",
    help='The title of a subtask that must be merged first. Replaces the existing dependencies; "" removes them. '
    "Repeatable.",
)
@repeatable(
    "--remove-subtask",
    metavar="ID",
    shell_complete=ids_for("edit", "subtask"),
    help="Remove this subtask from the plan. Repeatable.",
)
@flag(
    "--close-plan", help="Close an open plan, such as one left by `chat` or `mcp`, so that the task can go to review."
)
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
    """Change a task's contract or its plan.

    TASK is a task id, or a unique prefix of one. Each call makes one kind of change: to the contract, to one subtask,
    to the list of subtasks, or --close-plan. Anything that you leave out stays as it is.

    The description, acceptance items, checks, folder, agent and permission can change before the task starts or while
    it is blocked. The agent and model can also change while the task waits for its provider. The plan can change
    while the task is ready, and an open plan accepts new subtasks.

    \b
    Examples:
      worksworn edit TASK --accept "orders export as CSV" --accept "totals have two decimals"
      worksworn edit TASK --subtask ID --title "Write rows as CSV"
      worksworn edit TASK --add-subtask "Document the export" --dep "Write rows as CSV"
    """
    text = description_from(description, file)
    items = tuple(map(ww.Criterion, accept)) or None
    deps = tuple(filter(None, dep)) if dep else None
    terms["checks"] = tuple(filter(None, check)) if check else None
    # An empty --subtask, as from an unset shell variable, must not stand for the whole task.
    names_step = subtask is not None
    edits_step = names_step or bool(add_subtask)
    edits_plan = edits_step or bool(remove_subtask)
    edits_contract = any(
        value is not None for value in (*terms.values(), *(() if edits_step else (title, text, items)))
    )
    if edits_plan + edits_contract + close_plan != 1 or (names_step and add_subtask) or (dep and not edits_step):
        raise UsageError(
            "Make exactly one kind of change: to the contract, to one subtask (--subtask), to the list of subtasks "
            "(--add-subtask, --remove-subtask), or --close-plan. --dep needs --subtask or --add-subtask."
        )
    with open_home() as engine:
        task_id = engine.find("task", task)
        change: ww.Command = ww.ClosePlan(task_id)
        if edits_plan:
            step = None if subtask is None else engine.find("subtask", subtask)
            change = ww.EditSubtasks(
                task_id,
                add=tuple(ww.Step(t, text or "", items or (ww.Criterion(t),), deps or ()) for t in add_subtask),
                change=(ww.StepEdit(step, title, text, items, deps),) if step else (),
                remove=tuple(engine.find("subtask", prefix) for prefix in remove_subtask),
            )
        elif edits_contract:
            if terms["workspace"] is None:
                terms["folder"] = folder_from(terms["folder"], engine.task(task_id).contract.pins.workspace)
            change = ww.UpdateContract(task_id, title=title, description=text, acceptance=items, **terms)
        send(engine, change)
        if terms["workspace"]:
            engine.follow_repository(terms["workspace"])
        if edits_contract:
            show_start_warnings(engine, task_id, as_json)
        ask_confirmation(engine, task_id, yes)
        show_result(engine, task_id, as_json)
