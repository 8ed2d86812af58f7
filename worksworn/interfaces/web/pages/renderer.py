"""Renders templates, escaping markup and control characters in every value, and turns errors into error pages."""

from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.staticfiles import StaticFiles
from starlette.types import Message, Receive, Scope, Send

import worksworn as ww
from worksworn.interfaces.landings import notice_landings
from worksworn.interfaces.web.json_io import status_of
from worksworn.interfaces.web.pages import filters
from worksworn.interfaces.web.pages.concerns import concerns
from worksworn.interfaces.web.pages.diffs import Diffs
from worksworn.interfaces.web.pages.first_steps import FirstSteps, Notices
from worksworn.interfaces.web.pages.form_state import NoRestoredForms
from worksworn.interfaces.web.pages.git_cache import GitCache
from worksworn.interfaces.web.pages.landing_panel import LandingPanels
from worksworn.interfaces.web.pages.outputs import Outputs, one_page
from worksworn.interfaces.web.pages.push_offers import PushOffers
from worksworn.projections.kept_work import KeptWork
from worksworn.projections.sanitize import plain

View = Callable[["PageContext", Request], Response]
Values = dict[str, object]

EDITS_FRESH_S = 10


class PageContext:
    """The engine, the default workspace, the caches and the templates, which every page's view receives."""

    def __init__(
        self, engine: ww.Engine, workspace: Path, sync_problems: Callable[[], Collection[str]] = tuple
    ) -> None:
        self.engine = engine
        self.workspace = workspace
        self.first_steps = FirstSteps(engine, workspace, sync_problems)
        self.diffs = Diffs(engine)
        self.landings = LandingPanels(engine)
        self.outputs = Outputs(engine)
        self.offers = PushOffers(engine)
        self.drafts = GitCache[tuple[ww.WorkInProgress, ...]](kept=4)
        self._edits = GitCache[ww.PendingEdits | None](kept=256)
        self._kept = GitCache[KeptWork]()
        self._urgent_edits = GitCache[ww.PendingEdits | None]()
        self._templates = Environment(
            loader=PackageLoader(__package__),
            extensions=[NoRestoredForms],
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
            finalize=_escape_controls,
        )
        self._templates.globals["notices"] = Notices()
        self._templates.filters.update(filters.FILTERS, concerns=concerns)
        self._templates.globals["outputs"] = self.outputs

    def endpoint(self, view: View) -> Callable[[Request], Response]:
        """Return a Starlette endpoint that calls ``view``, and renders the error page if it is refused or fails."""

        def respond(request: Request) -> Response:
            try:
                notice_landings(self.engine)
                # Read the position first. A page that listens from it then gets every event that the view lacks.
                request.state.position = self.engine.position
                return view(self, request)
            except ww.WorkswornError as error:
                status = status_of(error)
                heading = "Page not found" if status == 404 else "Cannot show this page"
                return self._render(request, "error", status, waiting=0, position="", heading=heading, error=error)

        return respond

    def edits(
        self, request: Request, task_id: str, version: object, *, is_urgent: bool = False
    ) -> ww.PendingEdits | None:
        """Return a task's edits to adopt. A live update reuses a recent answer for the same ``version`` of the task."""
        cache, fresh_s = (self._urgent_edits, 0) if is_urgent else (self._edits, EDITS_FRESH_S)
        key, load = (request.url.path, task_id), partial(self.engine.edits, task_id)
        return cache.get(key, version, load, fresh_s, is_live_update=is_live_update(request))

    def kept_work(self, request: Request, task: ww.TaskView) -> KeptWork | None:
        """Return where the work of a task is, if that has ended without landing."""
        if task.status not in ("cancelled", "archived") or task.landed_commit:
            return None
        version, load = request.state.position, partial(self.engine.kept_work, task.id)
        return self._kept.get(task.id, version, load, EDITS_FRESH_S, is_live_update=is_live_update(request))

    def page(self, request: Request, name: str, **values: object) -> Response:
        """Render the template ``name`` with ``values``."""
        waiting = self.engine.inbox(limit=0).total
        values["notices"] = self.first_steps.notices(request.url.path)
        return self._render(request, name, 200, waiting=waiting, position=request.state.position, **values)

    def _render(self, request: Request, name: str, status: int, **values: object) -> Response:
        with one_page():
            text = self._templates.get_template(f"{name}.html").render(path=request.url.path, **values)
        return HTMLResponse(text.encode(errors="backslashreplace"), status, {"Cache-Control": "no-store"})


class RevalidatedStaticFiles(StaticFiles):
    """Static files that a browser must revalidate, so that it never runs old scripts on new pages after an upgrade."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_header(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Cache-Control"] = "no-cache"
            await send(message)

        await super().__call__(scope, receive, send_with_header)


def is_live_update(request: Request) -> bool:
    """Return whether an open page is refreshing itself, as opposed to the user opening or reloading it."""
    return "X-Live-Update" in request.headers


def _escape_controls(value: object) -> object:
    """Make control and text-direction characters visible, since they could make one command look like another."""
    return plain(value) if isinstance(value, str) and not isinstance(value, Markup) else value
