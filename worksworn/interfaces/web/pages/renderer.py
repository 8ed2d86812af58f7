"""Renders pages. Every value is escaped and stripped of controls, and a refusal becomes a page that says why."""

from collections.abc import Callable
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.staticfiles import StaticFiles
from starlette.types import Message, Receive, Scope, Send

import worksworn as ww
from worksworn.interfaces.sanitize import plain
from worksworn.interfaces.web.json_io import status_of
from worksworn.interfaces.web.pages import filters
from worksworn.interfaces.web.pages.diffs import Diffs

View = Callable[["Site", Request], Response]


class Site:
    def __init__(self, engine: ww.Engine, workspace: Path) -> None:
        self.engine = engine
        self.workspace = workspace
        self.diffs = Diffs(engine)
        self._templates = Environment(
            loader=PackageLoader(__package__),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
            finalize=_visible,
        )
        self._templates.filters.update(filters.FILTERS)

    def endpoint(self, view: View) -> Callable[[Request], Response]:
        def answer(request: Request) -> Response:
            try:
                # Read before the view, so that a page that listens from here on misses nothing.
                request.state.position = self.engine.position
                return view(self, request)
            except ww.WorkswornError as error:
                status = status_of(error)
                heading = "There is nothing here" if status == 404 else "This cannot be shown"
                return self._render(request, "error", status, waiting=0, position="", heading=heading, error=error)

        return answer

    def page(self, request: Request, name: str, **values: object) -> Response:
        waiting = self.engine.inbox(limit=0).total
        return self._render(request, name, 200, waiting=waiting, position=request.state.position, **values)

    def _render(self, request: Request, name: str, status: int, **values: object) -> Response:
        text = self._templates.get_template(f"{name}.html").render(path=request.url.path, **values)
        return HTMLResponse(text.encode(errors="backslashreplace"), status, {"Cache-Control": "no-store"})


class Assets(StaticFiles):
    """A browser asks whether its copy is current, so that an upgrade never pairs new pages with old scripts."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_header(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Cache-Control"] = "no-cache"
            await send(message)

        await super().__call__(scope, receive, send_with_header)


def _visible(value: object) -> object:
    """A control or a change of writing direction could make a command read as another."""
    return plain(value) if isinstance(value, str) and not isinstance(value, Markup) else value
