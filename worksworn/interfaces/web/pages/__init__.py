"""The board's pages, rendered on the server from the views of the public ``Engine``.

Each page is a complete HTML document with its own URL, and requesting one changes nothing. The scripts in ``static``
submit forms to the API and keep a page current by fetching it again.

The templates choose which forms to offer from a task's or job's status, so they mirror some of the domain's rules. The
engine still validates every action.
"""

from collections.abc import Callable, Collection
from pathlib import Path

from starlette.routing import BaseRoute, Mount, Route

import worksworn as ww
from worksworn.interfaces.web.pages import forms, logs, overview, queue, task, transcripts
from worksworn.interfaces.web.pages.renderer import PageContext, RevalidatedStaticFiles, View

_VIEWS: dict[str, View] = {
    "/": overview.board,
    "/inbox": overview.inbox,
    "/queue": queue.queue,
    "/lineage": overview.lineage,
    "/stats": overview.stats,
    "/settings": forms.settings,
    "/new": forms.new_task,
    "/tasks/{task}": task.default_tab,
    "/tasks/{task}/{tab}": task.tab,
    "/sessions/{session}": transcripts.session,
    "/sessions/{session}/text": transcripts.new_text,
    "/logs/{subject}/{log}": logs.page,
    "/logs/{subject}/{log}/download": logs.download,
}


def routes(
    engine: ww.Engine, workspace: Path, *, sync_problems: Callable[[], Collection[str]] = tuple
) -> list[BaseRoute]:
    """Return the routes of the pages and their static files. ``workspace`` is the default folder for a new task.

    ``sync_problems`` returns why the last sync of the pull requests failed, which every page then says.
    """
    context = PageContext(engine, workspace, sync_problems)
    pages = [Route(path, context.endpoint(view), include_in_schema=False) for path, view in _VIEWS.items()]
    return [*pages, Mount("/static", RevalidatedStaticFiles(directory=Path(__file__).with_name("static")))]
