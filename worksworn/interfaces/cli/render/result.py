"""The output of commands that change a task, and the confirmation prompt that several of them share."""

import worksworn as ww
from worksworn.interfaces.cli.context import confirmed, print_json, send
from worksworn.interfaces.cli.render.console import echo, indented, show_next_commands, warn
from worksworn.interfaces.cli.render.task import (
    confirmation_text,
    next_commands_for,
    settings_text,
    show_headline,
    show_settings_question,
)

_WARNINGS = ("landing_failed",)


def show_result(engine: ww.Engine, task_id: str, as_json: bool) -> ww.TaskView:
    """Print the task's status and the commands to run next, and return the task."""
    task = engine.task(task_id)
    if as_json:
        print_json(task)
        return task
    show_headline(task)
    if task.blocked_reason:
        indented(task.blocked_reason)
    if task.confirmation:
        indented(f"The task is waiting for your confirmation. {confirmation_text(task)}")
    show_settings_question(task)
    for flag in (flag for flag in task.flags if flag.code in _WARNINGS):
        warn(flag.detail, as_json)
    commands = list(next_commands_for(task, engine.inbox(task_id=task.id), engine.landing(task.id)))
    if engine.needs_runner(task.id):
        echo("This task has work to do, but no runner is active.")
        commands.append(f"worksworn work {task.id} --until-idle")
    show_next_commands(*commands)
    return task


def show_start_warnings(engine: ww.Engine, task_id: str, as_json: bool) -> None:
    """Print what the user should know before they confirm the task, and before any agent starts."""
    for warning in engine.task(task_id).start_warnings:
        warn(warning.detail, as_json)


def ask_confirmation(engine: ww.Engine, task_id: str, yes: bool) -> bool:
    """Ask the user for the task's pending confirmation, if it has one. Return True if the user gave it."""
    task = engine.task(task_id)
    if question := task.confirmation:
        asked = f"{confirmation_text(task)}\nGo ahead?"
    elif question := task.settings_question:
        asked = f"{settings_text(question)}\nLoad them? If you decline, agents will work without them."
    if question is None or not confirmed(asked, yes):
        return False
    send(engine, ww.ConfirmPermission(task.id, question.id))
    return True
