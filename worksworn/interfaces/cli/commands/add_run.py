"""``add`` and ``run``, which take the same options."""

from collections.abc import Callable
from typing import Any

import click
from click import Choice, argument, command, option
from click.exceptions import Exit

import worksworn as ww
from worksworn.interfaces.cli import NEEDS_USER
from worksworn.interfaces.cli.commands.work import run_in_foreground
from worksworn.interfaces.cli.context import open_home, print_json, send
from worksworn.interfaces.cli.options import (
    budget_from,
    budget_option,
    description_from,
    file_option,
    flag,
    json_flag,
    repeatable,
    yes_flag,
)
from worksworn.interfaces.cli.render.console import echo, styled
from worksworn.interfaces.cli.render.result import ask_confirmation, show_result
from worksworn.interfaces.cli.render.task import show_task, show_wait

AfterCreation = Callable[[ww.Engine, str, bool], None]


def _creation_command(after_creation: AfterCreation) -> click.Command:
    @command(after_creation.__name__, help=after_creation.__doc__)
    @argument("title")
    @option("--description", metavar="TEXT", help="What to do. Default: the title.")
    @file_option
    @repeatable("--accept", "acceptance", metavar="TEXT", help="What must hold. Repeatable.")
    @repeatable("--check", "checks", metavar="CMD", help="A command that must pass. Repeatable.")
    @option("--repo", "workspace", metavar="DIR", help="Default: the current folder.")
    @option("--base", "base_ref", metavar="REF", help="Where to start. Default: the current branch.")
    @flag("--no-git", help="Work in the folder itself, with no merges.")
    @option("--agent", metavar="NAME", help="Default: `default_agent`.")
    @option("--model", metavar="NAME", help="Default: the agent's own.")
    @option("--capability", type=Choice(["bugfix", "feature", "research", "cleanup"]), help="Steers the planner.")
    @repeatable("--based-on", metavar="TASK", help="A done task to follow up.")
    @option("--jobs", "max_sessions", metavar="N", type=int, help="At most this many sessions at once.")
    @option("--max-rounds", metavar="N", type=int, help="Block when this round is rejected.")
    @budget_option
    @option("--request-id", metavar="ID", help="Repeating it creates nothing more.")
    @flag("--read-only", help="Agents may not write.")
    @flag("--no-plan", help="The task is its own single subtask.")
    @flag("--no-start", help="Stop when the plan is ready.")
    @yes_flag
    @json_flag
    def create(
        description: str | None,
        file: str | None,
        no_git: bool,
        based_on: tuple[str, ...],
        budget: tuple[str, ...],
        request_id: str | None,
        read_only: bool,
        no_plan: bool,
        no_start: bool,
        yes: bool,
        as_json: bool,
        **fields: Any,
    ) -> None:
        text, limits = description_from(description, file), budget_from(budget)
        with open_home() as engine:
            task = ww.CreateTask(
                description=text,
                git=not no_git,
                permission="read-only" if read_only else None,
                parents=tuple(engine.find("task", parent) for parent in based_on),
                planner=not no_plan,
                auto_start=False if no_start else None,
                budget=limits,
                confirm=yes,
                **fields,
            )
            task_id = send(engine, task, request_id)
            ask_confirmation(engine, task_id, yes=False)
            after_creation(engine, task_id, as_json)

    return create


@_creation_command
def add(engine: ww.Engine, task_id: str, as_json: bool) -> None:
    """Create a task, and run nothing."""
    show_result(engine, task_id, as_json, warn=("uncommitted_left_out",))


@_creation_command
def run(engine: ww.Engine, task_id: str, as_json: bool) -> None:
    """Create a task, and work on it until it needs you."""
    if not as_json:
        created = engine.task(task_id)
        for warning in created.flags:
            echo(styled("warning: ", "yellow"), warning.detail)
        show_wait(created)
    run_in_foreground(engine, task_id, until_idle=True, quiet=as_json)
    task = engine.task(task_id)
    if as_json:
        print_json(task)
    else:
        echo()
        show_task(task, engine.inbox(task_id=task_id))
    failing = any(not check.passed for check in task.checks) or (task.evidence and task.evidence.failures)
    if task.status not in ("review", "done") or failing:
        raise Exit(NEEDS_USER)
