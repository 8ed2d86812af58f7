"""The ASGI application: the guard, then the API and the pages. No handler runs on the event loop."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route
from starlette.types import ASGIApp

import worksworn as ww
from worksworn import validation
from worksworn.interfaces.web import openapi
from worksworn.interfaces.web.allowed_roots import Roots
from worksworn.interfaces.web.auth import Guard
from worksworn.interfaces.web.endpoints import ENDPOINTS, HEADERS, Site
from worksworn.interfaces.web.error_pages import notice
from worksworn.interfaces.web.json_io import answer, decode, fields_of
from worksworn.interfaces.web.query_params import parse_query
from worksworn.interfaces.web.sse import Feed


def create_app(
    engine: ww.Engine,
    workspace: Path,
    *,
    token: str,
    webhook_token: str | None = None,
    host: str = "127.0.0.1",
    pages: Sequence[BaseRoute] = (),
) -> ASGIApp:
    """``host`` is what the server listens on. The application starts no runner, and fires no schedule."""
    _require_tokens(token, webhook_token)
    site = Site(engine, Roots(workspace, engine.config.allowed_roots), Feed(engine))
    routes = [_route(site, path, handlers) for path, handlers in ENDPOINTS.items()]
    routes.append(Route(openapi.PATH, lambda _: answer(openapi.document())))
    failures = dict.fromkeys((ww.WorkswornError, HTTPException, Exception), _failed)
    app = Starlette(routes=[*routes, *pages], exception_handlers=failures)
    return Guard(app, token=token, webhook_token=webhook_token, host=host)


def _require_tokens(token: str, webhook_token: str | None) -> None:
    for name, given in ("token", token), ("webhook's token", webhook_token):
        if given is not None and not re.fullmatch("[!-~]+", given):
            raise ww.Refused("invalid_token", f"the {name} must be printable ASCII with no space, to fit in a header")
    if token == webhook_token:
        raise ww.Refused("invalid_token", "the webhook needs a token of its own, or its senders could approve work")


def _route(site: Site, path: str, handlers: Mapping[str, Callable[..., Any]]) -> Route:
    async def respond(request: Request) -> Response:
        handler = handlers["GET" if request.method == "HEAD" else request.method]
        return await run_in_threadpool(_handle, site, handler, request, await request.body())

    return Route(path, respond, methods=list(handlers), name=path)


def _handle(site: Site, handler: Callable[..., Any], request: Request, body: bytes) -> Response:
    kinds = inspect.get_annotations(handler)
    arguments: dict[str, Any] = {name: request.headers.get(header) for name, header in HEADERS.items() if name in kinds}
    if "query" in kinds:
        arguments["query"] = parse_query(kinds["query"], request.query_params)
    if "body" in kinds:
        kind, document = kinds["body"], decode(body)
        if request.method == "PUT" and isinstance(document, dict):
            read_only = openapi.read_only(kinds)
            document = {key: value for key, value in document.items() if key not in read_only}
        parses_itself = hasattr(kind, "__metadata__")
        arguments["body"] = document if parses_itself else validation.parse(kind, document, "invalid_body", "the body")
    # Read before a view, so that listening from this revision on misses nothing that the view lacks.
    revision = site.engine.position
    result = handler(site, **request.path_params, **arguments)
    if isinstance(result, Response):
        return result
    return answer({"revision": site.engine.position if "body" in kinds else revision, **fields_of(result)})


async def _failed(request: Request, error: Exception) -> Response:
    """Starlette raises an unforeseen error again after this, so that the server logs it."""
    match error:
        case ww.WorkswornError():
            return notice(request, error)
        case HTTPException(status_code=405):
            return notice(
                request, ww.Refused("method_not_allowed", f"this route takes no {request.method}"), error.headers
            )
        case HTTPException(status_code=404):
            return notice(
                request, ww.Refused("route_not_found", f"there is no such address; the API's are in {openapi.PATH}")
            )
        case HTTPException(status_code=status) if status < 500:
            return notice(request, ww.Refused("invalid_request", error.detail))
    return notice(request, ww.Fault("internal_error", "the server failed; its standard error says why"))
