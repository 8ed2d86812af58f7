"""Builds the ASGI application: authentication in front of the API and the pages. Handlers run in threads."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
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
from worksworn.interfaces.web.actions import asks_a_host
from worksworn.interfaces.web.allowed_roots import AllowedRoots
from worksworn.interfaces.web.auth import AuthMiddleware
from worksworn.interfaces.web.endpoints import ENDPOINTS, HEADERS, ApiContext, action
from worksworn.interfaces.web.error_pages import error_response
from worksworn.interfaces.web.host_threads import HostThreads
from worksworn.interfaces.web.json_io import decode, fields_of, json_response
from worksworn.interfaces.web.query_params import parse_query
from worksworn.interfaces.web.sse import EventBroadcaster


def create_app(
    engine: ww.Engine,
    workspace: Path,
    *,
    token: str,
    webhook_token: str | None = None,
    host: str = "127.0.0.1",
    pages: Sequence[BaseRoute] = (),
) -> ASGIApp:
    """Return the ASGI application. Refuses with ``invalid_token``.

    ``host`` is the address that the server listens on. The application does not start a runner or run schedules.
    """
    _require_tokens(token, webhook_token)
    context = ApiContext(engine, AllowedRoots(workspace, engine.config.allowed_roots), EventBroadcaster(engine))
    host_threads = HostThreads()
    routes = [_route(context, path, handlers, host_threads) for path, handlers in ENDPOINTS.items()]
    routes.append(Route(openapi.PATH, lambda _: json_response(openapi.document())))
    error_handlers = dict.fromkeys((ww.WorkswornError, HTTPException, Exception), _handle_error)
    app = Starlette(routes=[*routes, *pages], exception_handlers=error_handlers)
    return AuthMiddleware(app, token=token, webhook_token=webhook_token, host=host)


def _require_tokens(token: str, webhook_token: str | None) -> None:
    for name, given in ("token", token), ("webhook token", webhook_token):
        if given is not None and not re.fullmatch("[!-~]+", given):
            raise ww.Refused(
                "invalid_token",
                f"Cannot use the {name}: it is sent in an HTTP header, so it must be printable ASCII without spaces.",
            )
    if token == webhook_token:
        raise ww.Refused(
            "invalid_token",
            "Cannot use the board's token for the webhook: anyone who calls the webhook could then approve tasks. "
            "Give the webhook a different token.",
        )


def _route(
    context: ApiContext, path: str, handlers: Mapping[str, Callable[..., Any]], host_threads: HostThreads
) -> Route:
    async def respond(request: Request) -> Response:
        handler = handlers["GET" if request.method == "HEAD" else request.method]
        body = await request.body()
        if inspect.iscoroutinefunction(handler):
            result = await handler(context, **_arguments(handler, request, body))
            revision = await run_in_threadpool(lambda: context.engine.position)
            return json_response({"revision": revision, **fields_of(result)})
        handle = partial(_handle, context, handler, request, body)
        if handler is action and asks_a_host(decode(body)):
            return await host_threads.run(handle)
        return await run_in_threadpool(handle)

    return Route(path, respond, methods=list(handlers), name=path)


def _handle(context: ApiContext, handler: Callable[..., Any], request: Request, body: bytes) -> Response:
    """Call the handler, and return its result as JSON."""
    arguments = _arguments(handler, request, body)
    # Read the position first. A client that listens from this revision then gets every event that the view lacks.
    revision = context.engine.position
    result = handler(context, **arguments)
    if isinstance(result, Response):
        return result
    return json_response(
        {"revision": context.engine.position if "body" in arguments else revision, **fields_of(result)}
    )


def _arguments(handler: Callable[..., Any], request: Request, body: bytes) -> dict[str, Any]:
    """Parse the arguments that the handler's annotations ask for."""
    annotations = inspect.get_annotations(handler)
    arguments: dict[str, Any] = {
        name: request.headers.get(header) for name, header in HEADERS.items() if name in annotations
    }
    if "query" in annotations:
        arguments["query"] = parse_query(annotations["query"], request.query_params)
    if "body" in annotations:
        kind, document = annotations["body"], decode(body)
        if request.method == "PUT" and isinstance(document, dict):
            read_only_keys = openapi.read_only_keys(annotations)
            document = {key: value for key, value in document.items() if key not in read_only_keys}
        handler_parses = hasattr(kind, "__metadata__")
        arguments["body"] = document if handler_parses else validation.parse(kind, document, "invalid_body", "the body")
    return request.path_params | arguments


async def _handle_error(request: Request, error: Exception) -> Response:
    """Return the response for an error. Starlette re-raises an unexpected exception afterwards, so it is logged."""
    match error:
        case ww.WorkswornError():
            return error_response(request, error)
        case HTTPException(status_code=405):
            return error_response(
                request,
                ww.Refused("method_not_allowed", f"This route does not accept {request.method}."),
                error.headers,
            )
        case HTTPException(status_code=404):
            return error_response(
                request,
                ww.Refused(
                    "route_not_found", f"There is nothing at this address. {openapi.PATH} lists the API's routes."
                ),
            )
        case HTTPException(status_code=status) if status < 500:
            return error_response(request, ww.Refused("invalid_request", error.detail))
    return error_response(
        request, ww.Fault("internal_error", "The server hit an unexpected error. See its standard error output.")
    )
