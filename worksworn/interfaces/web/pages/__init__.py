"""The board's pages. They are rendered from the public API alone, hold no rules and change nothing.

Each is a whole page at an address of its own. The scripts in ``static`` send forms to the API, and keep a page
current by fetching it again.
"""

from pathlib import Path

from starlette.routing import BaseRoute, Mount, Route

import worksworn as ww
from worksworn.interfaces.web.pages import forms, overview, task
from worksworn.interfaces.web.pages.renderer import Assets, Site, View

_VIEWS: dict[str, View] = {
    "/": overview.board,
    "/inbox": overview.inbox,
    "/queue": overview.queue,
    "/lineage": overview.lineage,
    "/stats": overview.stats,
    "/settings": forms.settings,
    "/new": forms.new_task,
    "/tasks/{task}": task.first_tab,
    "/tasks/{task}/{tab}": task.tab,
    "/sessions/{session}": task.session,
}


def routes(engine: ww.Engine, workspace: Path) -> list[BaseRoute]:
    """``workspace`` is the folder that a new task gets unless the person picks another."""
    site = Site(engine, workspace)
    pages = [Route(path, site.endpoint(view), include_in_schema=False) for path, view in _VIEWS.items()]
    return [*pages, Mount("/static", Assets(directory=Path(__file__).with_name("static")))]
