"""The ``board``, ``inbox`` and ``stats`` commands.

Shell prompts and status bars poll these commands, so they read the views without loading the engine, unless an
approved task has yet to land. They import the text renderer only when they need it.
"""

from contextlib import ExitStack, nullcontext, suppress
from typing import Any, get_args

import attrs
from click import Choice, command, option

# `load_config` and `TaskStatus` are public, but importing them from `worksworn` would load the engine.
from worksworn.config import load_config
from worksworn.domain.errors import WorkswornError
from worksworn.domain.value_objects.contract import TaskStatus
from worksworn.home_folder import home
from worksworn.interfaces.cli.context import open_home, print_json
from worksworn.interfaces.cli.options import COUNT, folders, json_flag
from worksworn.interfaces.landings import notice_landings
from worksworn.read_only_wiring import ViewQueries, open_reader


def _reader() -> ViewQueries:
    return open_reader(home(), load_config(home() / "config.toml"))


def _with_landings() -> ViewQueries:
    """Return views that know of work that has landed by another way. Only asking git needs the engine."""
    with ExitStack() as undo:
        views = undo.enter_context(_reader())
        if any(item.kind == "unlanded" for item in views.inbox()):
            # Without git, for example, the log's word must do.
            with suppress(WorkswornError), open_home() as engine:
                notice_landings(engine)
        undo.pop_all()
    return views


@command
@option(
    "--limit", metavar="N", type=COUNT, default=50, help="Show only the latest N tasks in each column. Default: 50."
)
@option(
    "--search",
    metavar="TEXT",
    default="",
    help="Only tasks with all these words in their title, description or subtasks.",
)
@option(
    "--status", type=Choice(get_args(TaskStatus)), help="Only tasks with this status. Default: all except archived."
)
@option(
    "--repo",
    "workspace",
    metavar="DIR",
    shell_complete=folders,
    help="Only tasks in the repository that contains DIR. Default: all.",
)
@json_flag
def board(limit: int, as_json: bool, **filters: Any) -> None:
    """List tasks in four columns: todo, in-progress, review and done.

    Each row shows a task's id, its status, how many of its subtasks are delivered, and its title. For the same board in
    a browser, run `worksworn serve`.

    \b
    Example:
      worksworn board --repo . --status blocked
    """
    # --repo needs the full engine, which asks git for the root of the checkout.
    with _with_landings() as reader, open_home() if filters["workspace"] else nullcontext(reader) as views:
        view = views.board(limit=limit, **filters)
    if as_json:
        return print_json(view)
    from worksworn.interfaces.cli.render.tables import show_board

    return show_board(view, filtered=any(filters.values()))


@command
@json_flag
def inbox(as_json: bool) -> None:
    """List everything that is waiting for you.

    This includes confirmations, permission requests, blocked tasks, merge conflicts, reviews, and approved tasks that
    have not landed. Each item comes with the command to run next.
    """
    with _with_landings() as views:
        items = views.inbox()
    if as_json:
        return print_json({"items": items})
    from worksworn.interfaces.cli.render.tables import show_inbox

    return show_inbox(items)


@command
@json_flag
def stats(as_json: bool) -> None:
    """Show statistics over all tasks.

    The figures cover finished tasks, review rounds, agent sessions, tokens and cost, and include archived tasks. Tokens
    and cost are what the agents report, and many agents report none.
    """
    with _reader() as views:
        view = views.stats()
    if as_json:
        return print_json(attrs.asdict(view, filter=lambda _, value: value is not None))
    from worksworn.interfaces.cli.render.tables import show_stats

    return show_stats(view)
