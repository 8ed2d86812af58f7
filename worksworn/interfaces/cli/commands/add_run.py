"""The ``add`` and ``run`` commands, which share their options."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click
from click import Choice, argument, command, option
from click.exceptions import Exit

import worksworn as ww
from worksworn.domain.review import passed_review
from worksworn.home_folder import home
from worksworn.interfaces.cli import NEEDS_USER
from worksworn.interfaces.cli.agent_prompt import offer_default, offer_instead_of, problem_with
from worksworn.interfaces.cli.commands.work import run_in_foreground
from worksworn.interfaces.cli.context import current_actor, open_home, print_json
from worksworn.interfaces.cli.id_argument import ids_for
from worksworn.interfaces.cli.options import (
    budget_from,
    budget_option,
    description_from,
    file_option,
    flag,
    folder_from,
    folders,
    json_flag,
    repeatable,
    yes_flag,
)
from worksworn.interfaces.cli.render.console import echo, show_next_commands, styled, warn
from worksworn.interfaces.cli.render.issue_import import show_import
from worksworn.interfaces.cli.render.result import ask_confirmation, show_result, show_start_warnings
from worksworn.interfaces.cli.render.task import show_task, show_wait

AfterCreation = Callable[[ww.Engine, ww.Receipt, bool], None]

_LIMITS = frozenset({"workspace", "permission", "auto_start", "budget", "max_sessions"})
"""If an issue's open task ignores one of these fields, to run it would do what the user has just ruled out."""
_WAITING = ("draft", "ready", "review", "blocked")


def _creation_command(after_creation: AfterCreation) -> click.Command:
    """Build a command that creates a task and then calls ``after_creation``, whose name and docstring it takes."""

    @command(after_creation.__name__, help=after_creation.__doc__)
    @argument("title", required=False)
    @option(
        "--issue",
        metavar="REF",
        help="Make the task from an issue on a code host: its address, OWNER/NAME#12, or its number. If the issue has "
        "an open task, use that one. Default: no issue.",
    )
    @option("--description", metavar="TEXT", help="Describe the work in full. Default: the title.")
    @file_option
    @repeatable(
        "--accept",
        "acceptance",
        metavar="TEXT",
        help="An acceptance item: something that must be true when the task is done. Repeatable. Default: the planner "
        "drafts them.",
    )
    @repeatable(
        "--check",
        "checks",
        metavar="CMD",
        help="A shell command that must pass, in addition to the checks in worksworn.toml. It runs at the top of the "
        "repository, unless you give --folder. Repeatable.",
    )
    @option(
        "--repo",
        "workspace",
        metavar="DIR",
        shell_complete=folders,
        help="The repository to work on. Default: the current folder, or that of the --based-on task.",
    )
    @option(
        "--folder",
        metavar="DIR",
        shell_complete=folders,
        help="The folder of the repository that the task is about, such as `.` or packages/api. Each --check runs "
        "there, and agents are told of it. Default: the top, or the folder of the --based-on task.",
    )
    @option(
        "--base", "base_ref", metavar="REF", help="The branch or commit to start from. Default: the current branch."
    )
    @flag("--no-git", help="Work directly in the folder, without worktrees, commits or merges.")
    @option(
        "--agent",
        metavar="NAME",
        help="The agent to use, such as claude or codex. Default: the one that config.toml chooses. If it "
        "chooses none, you are offered the installed ones at a terminal.",
    )
    @option(
        "--model",
        metavar="NAME",
        help="The model to use. Default: the one that config.toml chooses, or else the agent's own.",
    )
    @option(
        "--capability",
        type=Choice(["bugfix", "feature", "research", "cleanup"]),
        help="Tell the planner what kind of task this is. Default: no hint.",
    )
    @repeatable(
        "--based-on",
        metavar="TASK",
        shell_complete=ids_for("show", "task"),
        help="Follow up on a done task. The new task inherits its repository, agent, model and permission unless you "
        "override them. Repeatable.",
    )
    @option(
        "--jobs",
        "max_sessions",
        metavar="N",
        type=int,
        help="Run at most N sessions at a time for this task. Default: only the global limit, or 1 with --no-git.",
    )
    @option(
        "--max-rounds",
        metavar="N",
        type=int,
        help="Block the task if you reject round N, instead of starting another round. Default: no limit.",
    )
    @budget_option
    @option(
        "--request-id",
        metavar="ID",
        help="An idempotency key: repeating the command with the same ID does not create a second task.",
    )
    @flag("--read-only", help="Do not let agents write files. Default: they may write, once you confirm.")
    @flag("--no-plan", help="Skip planning, and run the whole task as one subtask.")
    @flag("--no-start", help="Stop when the plan is ready, so that you can edit it. Continue with `worksworn start`.")
    @yes_flag
    @json_flag
    def create(
        title: str | None,
        description: str | None,
        file: str | None,
        folder: str | None,
        agent: str | None,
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
        if title is None and fields["issue"] is None:
            raise click.UsageError("Missing argument 'TITLE'. Give a title, or name an issue with --issue REF.")
        text, limits = description_from(description, file), budget_from(budget)
        # A script must not meet a prompt, and the answer would make a repeated request differ from the first.
        asks = not (as_json or request_id)
        with _open_with_agent(agent, asks=asks, inherits=bool(based_on), plans=not no_plan) as (engine, agent):
            parents = tuple(engine.find("task", parent, repo=fields["workspace"] or ".") for parent in based_on)
            inherits = parents and fields["workspace"] is None
            task = ww.CreateTask(
                title or "",
                description=text,
                folder=folder_from(folder, engine.task(parents[0]).contract.pins.workspace) if inherits else folder,
                agent=agent,
                git=not no_git,
                permission="read-only" if read_only else None,
                parents=parents,
                planner=not no_plan,
                auto_start=False if no_start else None,
                budget=limits,
                confirm=yes,
                **fields,
            )
            receipt = engine.send(task, actor=current_actor(), request_id=request_id)
            show_import(engine.task(receipt.id), receipt, as_json)
            show_start_warnings(engine, receipt.id, as_json)
            if _LIMITS.isdisjoint(receipt.ignored):
                ask_confirmation(engine, receipt.id, yes=False)
            after_creation(engine, receipt, as_json)

    return create


@contextmanager
def _open_with_agent(
    named: str | None, *, asks: bool, inherits: bool, plans: bool
) -> Iterator[tuple[ww.Engine, str | None]]:
    """Open the engine, after offering an agent if the task would have none. Also yield the task's own agent."""
    with open_home() as engine:
        usual, chosen = _usual_agents(engine, plans=plans), None
        if asks and named and problem_with(engine.config, named):
            named = offer_instead_of(engine.config, named) or named
        elif asks and not (named or inherits) and None in usual:
            chosen = offer_default(engine.config)
        if chosen is None:
            yield engine, named
            return
    # The choice may not have been saved for other runners, so the task names it, unless a role has its own.
    with open_home(default_agent=chosen) as engine:
        yield engine, None if any(usual) else chosen


def _usual_agents(engine: ww.Engine, *, plans: bool) -> list[str | None]:
    """Return the agent of each role that every task needs, or None for a role that has none."""
    roles = engine.settings().roles
    return [roles[role].agent for role in roles if role in ("worker", "final-check") or (plans and role == "planner")]


def _agent_problem(engine: ww.Engine, task: ww.TaskView) -> str | None:
    """Return why one of the task's agents cannot start on this machine, with the fix."""
    own = task.contract.pins.agent
    names = [own] if own else _usual_agents(engine, plans=not task.subtasks)
    return next(filter(None, (problem_with(engine.config, name) for name in names)), None)


@_creation_command
def add(engine: ww.Engine, receipt: ww.Receipt, as_json: bool) -> None:
    """Create a task without running it.

    TITLE is a one-line summary of the work, which --issue can supply. The task is picked up by a runner, such as
    `worksworn work` or `worksworn serve`. It starts from a commit, so it does not see your uncommitted changes.

    \b
    Examples:
      worksworn add "Add CSV export" --accept "orders export as CSV" --check "pytest -q" --yes
      worksworn add --issue NUMBER
    """
    if problem := _agent_problem(engine, show_result(engine, receipt.id, as_json)):
        warn(problem, as_json)


@_creation_command
def run(engine: ww.Engine, receipt: ww.Receipt, as_json: bool) -> None:
    """Create a task and run it until it needs you.

    TITLE is a one-line summary of the work, which --issue can supply. An agent plans the task, its subtasks run in
    parallel git worktrees, and the result is checked. Your own branch does not change until you approve and land it.

    Exits with 0 if the task reaches review with no failing check or verdict, and with 3 if it stops in any other way,
    such as blocked, unconfirmed or held by `max_waiting_reviews`.

    \b
    Examples:
      worksworn run "Add CSV export" --accept "orders export as CSV" --check "pytest -q" --agent claude
      worksworn run "Fix the login bug" --file bug.md --no-plan --yes
      worksworn run --issue NUMBER
    """
    task_id = receipt.id
    task = engine.task(task_id)
    if receipt.existed and task.status == "done":
        show_result(engine, task_id, as_json)
        return
    if not _LIMITS.isdisjoint(receipt.ignored):
        warn(f"task {task_id} was not run, since it would not keep to what you asked for", as_json)
        show_result(engine, task_id, as_json)
        raise Exit(NEEDS_USER)
    if not as_json:
        show_wait(task)
        starts = not (task.confirmation or task.hold_reason or (receipt.existed and task.status in _WAITING))
        if starts and (problem := _agent_problem(engine, task)):
            # The task is blocked only after its base has been checked, which can take minutes.
            warn(problem, as_json)
        elif starts:
            watch, tell = f"worksworn watch {task_id}", f"worksworn tell {task_id} -m TEXT"
            echo(styled(f"In another terminal, `{watch}` shows the agents at work, and `{tell}` steers them.", "dim"))
    run_in_foreground(engine, task_id, until_idle=True, quiet=as_json)
    task = engine.task(task_id)
    if as_json:
        print_json(task)
    else:
        echo()
        show_task(task, engine.inbox(task_id=task_id), engine=engine)
        if task.hold_reason:
            _show_way_out_of_hold(task)
    # A task that is blocked by this has it as its reason, but one that waits for the user has not come that far.
    if not (task.sessions or task.blocked_reason) and (problem := _agent_problem(engine, task)):
        warn(problem, as_json)
    if not passed_review(task.status, (check.passed for check in task.checks), task.evidence):
        raise Exit(NEEDS_USER)


def _show_way_out_of_hold(task: ww.TaskView) -> None:
    echo(f"To make room, approve or cancel another task, or raise that limit in {home() / 'config.toml'}.")
    echo("The task is saved, and a runner starts it as soon as there is room.")
    show_next_commands("worksworn inbox", f"worksworn work {task.id} --until-idle")
