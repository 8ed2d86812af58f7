"""The middleware that every request passes first. It checks the host, the origin, the token and the body's size."""

import asyncio
import hmac
import ipaddress
import re
import socket
from contextlib import suppress
from urllib.parse import quote, urlencode

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

import worksworn as ww
from worksworn.interfaces.web.error_pages import ARRIVAL_SCRIPT_PATH, STYLESHEET_PATH, error_response

MAX_BODY_BYTES = 64 * 1024
DRAIN_TIMEOUT_S = 2
WEBHOOK_PATH = "/api/hook"
SECURITY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cache-Control": "no-store",
}

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9._-]+))(?::\d{1,5})?")
_SAFE_METHODS = ("GET", "HEAD")


class AuthMiddleware:
    """Refuses cross-site, unauthenticated and oversized requests, and adds the security headers to every response."""

    def __init__(self, app: ASGIApp, *, token: str, webhook_token: str | None, host: str) -> None:
        self._app = app
        self._token = token
        self._webhook_token = webhook_token
        # The cookie is a hash of the token, so it has only safe characters and cannot be used as a bearer token.
        self._cookie = hmac.new(_bytes(token), b"cookie", "sha256").hexdigest()
        self._all_interfaces = host in ("0.0.0.0", "::")
        self._hostnames = {
            "127.0.0.1",
            "::1",
            "localhost",
            (socket.gethostname() if self._all_interfaces else host).lower(),
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return None

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in SECURITY_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        request = Request(scope, receive)
        try:
            self._require_same_origin(request)
            app = self._authenticate(request)
            receive = _replay_body(await _read_body(request), receive)
        except ww.Refused as refusal:
            return await _send_refusal(request, refusal, send_with_headers)
        except ClientDisconnect:
            return None
        return await app(scope, receive, send_with_headers)

    def _require_same_origin(self, request: Request) -> None:
        host = request.headers.get("host", "").lower()
        found = _HOST.fullmatch(host)
        if not (found and self._is_own_host(found[1] or found[2])):
            raise ww.Refused(
                "foreign_host",
                "The Host header does not match this server. Use the link that `worksworn serve` printed.",
            )
        origins = request.headers.getlist("origin")
        if any(origin.lower() not in (f"http://{host}", f"https://{host}") for origin in origins):
            raise ww.Refused("foreign_origin", "This server does not accept requests from pages of other sites.")

    def _is_own_host(self, name: str) -> bool:
        # DNS rebinding needs a host name, so any IP address is safe to accept.
        return name in self._hostnames or (self._all_interfaces and _is_ip_address(name))

    def _authenticate(self, request: Request) -> ASGIApp:
        """Check the request's credentials and return its handler: the application, or the sign-in redirect."""
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        bearer = given.strip() if scheme.lower() == "bearer" else ""
        if request.scope["path"] == WEBHOOK_PATH:
            if self._webhook_token is None:
                raise ww.Refused(
                    "webhook_off",
                    "The webhook is off. To turn it on, set WORKSWORN_WEBHOOK_TOKEN, "
                    "or `webhook_token` in config.toml.",
                )
            if not _secrets_match(bearer, self._webhook_token):
                raise ww.Refused("unauthorized", "The webhook token is missing or wrong. Send it as a bearer token.")
        elif request.method == "GET" and _secrets_match(request.query_params.get("token", ""), self._token):
            return self._sign_in(request)
        # The "signed out" page needs two files, which are the same in every installation and hold no secret.
        elif not (
            _secrets_match(bearer, self._token) or request.scope["path"] in (STYLESHEET_PATH, ARRIVAL_SCRIPT_PATH)
        ):
            self._require_cookie(request)
        return self._app

    def _require_cookie(self, request: Request) -> None:
        if not _secrets_match(request.cookies.get(_cookie_name(request), ""), self._cookie):
            raise ww.Refused(
                "unauthorized",
                "The token is missing or wrong. Open the link that `worksworn serve` printed, "
                "or send its token as a bearer token.",
            )
        # SameSite ignores ports, so it is not enough against CSRF. Browsers send Origin with every write.
        if request.method not in _SAFE_METHODS and "origin" not in request.headers:
            raise ww.Refused(
                "foreign_origin",
                "A write that is authenticated by cookie needs an Origin header. From a script, use a bearer token.",
            )

    def _sign_in(self, request: Request) -> Response:
        """Set the cookie and redirect to the same URL without the token, which could be seen or shared there."""
        rest = urlencode([(key, value) for key, value in request.query_params.multi_items() if key != "token"])
        response = RedirectResponse(f"/{quote(request.scope['path'].lstrip('/'))}?{rest}".removesuffix("?"), 303)
        response.set_cookie(_cookie_name(request), self._cookie, httponly=True, samesite="strict")
        return response


def _cookie_name(request: Request) -> str:
    """Return a name that includes the port. A host's ports share cookies, so two servers would overwrite one name."""
    _, port = request.scope.get("server") or ("", 0)
    return f"worksworn_{port}"


async def _read_body(request: Request) -> bytes:
    declared, body = request.headers.get("content-length", ""), bytearray()
    if not (declared.isdecimal() and int(declared) > MAX_BODY_BYTES):
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_BODY_BYTES:
                break
        else:
            return bytes(body)
    raise ww.Refused("body_too_large", f"The request body is over {MAX_BODY_BYTES:,} bytes. Send a smaller one.")


async def _send_refusal(request: Request, refusal: ww.Refused, send: Send) -> None:
    response = error_response(request, refusal, {"Connection": "close"})
    await send({"type": "http.response.start", "status": response.status_code, "headers": response.raw_headers})
    await send({"type": "http.response.body", "body": response.body, "more_body": True})
    # Drain the body. Closing with unread bytes resets the connection before the client can read the response.
    with suppress(TimeoutError):
        async with asyncio.timeout(DRAIN_TIMEOUT_S):
            while (await request.receive()).get("more_body"):
                pass
    await send({"type": "http.response.body"})


def _replay_body(body: bytes, receive: Receive) -> Receive:
    """Return a ``receive`` function that first delivers the body that has already been read."""
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay


def _is_ip_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True


def _secrets_match(given: str, expected: str) -> bool:
    return hmac.compare_digest(_bytes(given), _bytes(expected))


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
