"""``board``, ``inbox`` and ``stats``. Prompts and status bars poll them, so they load no more than the views need."""

from typing import Any, get_args

import attrs
from click import Choice, command, option

from worksworn.config import load_config
from worksworn.domain.value_objects.contract import TaskStatus
from worksworn.interfaces.cli.context import open_home, print_json
from worksworn.interfaces.cli.home import home
from worksworn.interfaces.cli.options import COUNT, json_flag
from worksworn.read_only_wiring import ViewQueries, open_reader


def _reader() -> ViewQueries:
    return open_reader(home(), load_config(home() / "config.toml"))


@command
@option("--limit", metavar="N", type=COUNT, default=50, help="Cards in each column. Default: 50.")
@option("--search", metavar="TEXT", default="", help="In titles, descriptions and subtasks.")
@option("--status", type=Choice(get_args(TaskStatus)), help="Only tasks with this status.")
@option("--repo", "workspace", metavar="DIR", help="Only this repository.")
@json_flag
def board(limit: int, as_json: bool, **filters: Any) -> None:
    """Show all tasks, by column."""
    # Only git knows which checkout a folder belongs to.
    with open_home() if filters["workspace"] else _reader() as views:
        view = views.board(limit=limit, **filters)
    if as_json:
        return print_json(view)
    from worksworn.interfaces.cli.render.tables import show_board

    return show_board(view, filtered=any(filters.values()))


@command
@json_flag
def inbox(as_json: bool) -> None:
    """Show all that waits for you."""
    with _reader() as views:
        items = views.inbox()
    if as_json:
        return print_json({"items": items})
    from worksworn.interfaces.cli.render.tables import show_inbox

    return show_inbox(items)


@command
@json_flag
def stats(as_json: bool) -> None:
    """Show how tasks have gone."""
    with _reader() as views:
        view = views.stats()
    if as_json:
        return print_json(attrs.asdict(view, filter=lambda _, value: value is not None))
    from worksworn.interfaces.cli.render.tables import show_stats

    return show_stats(view)
