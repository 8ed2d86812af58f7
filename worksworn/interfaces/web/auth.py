"""What every request passes first. Nothing behind it sees a foreign site, a stranger or a large body."""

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
from worksworn.interfaces.web.error_pages import STYLES, notice

BODY_BYTES = 64 * 1024
LINGER_S = 2
HOOK = "/api/hook"
HEADERS = {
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
_READING = ("GET", "HEAD")


class Guard:
    def __init__(self, app: ASGIApp, *, token: str, webhook_token: str | None, host: str) -> None:
        self._app = app
        self._token = token
        self._webhook_token = webhook_token
        # Derived, so that any token fits in a cookie, and a cookie is no bearer token.
        self._cookie = hmac.new(_bytes(token), b"cookie", "sha256").hexdigest()
        self._everywhere = host in ("0.0.0.0", "::")
        self._names = {"127.0.0.1", "::1", "localhost", (socket.gethostname() if self._everywhere else host).lower()}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return None

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        request = Request(scope, receive)
        try:
            self._require_own_site(request)
            app = self._admit(request)
            receive = _replaying(await _body(request), receive)
        except ww.Refused as refusal:
            return await _turn_away(request, refusal, send_with_headers)
        except ClientDisconnect:
            return None
        return await app(scope, receive, send_with_headers)

    def _require_own_site(self, request: Request) -> None:
        host = request.headers.get("host", "").lower()
        found = _HOST.fullmatch(host)
        if not (found and self._is_own(found[1] or found[2])):
            raise ww.Refused("foreign_host", "the Host header does not name this server; use the link that it printed")
        origins = request.headers.getlist("origin")
        if any(origin.lower() not in (f"http://{host}", f"https://{host}") for origin in origins):
            raise ww.Refused("foreign_origin", "a page of another site may not use this server")

    def _is_own(self, name: str) -> bool:
        # Only a name can be rebound to this machine by somebody else. An address cannot.
        return name in self._names or (self._everywhere and _is_address(name))

    def _admit(self, request: Request) -> ASGIApp:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        bearer = given.strip() if scheme.lower() == "bearer" else ""
        if request.scope["path"] == HOOK:
            if self._webhook_token is None:
                raise ww.Refused("webhook_off", "the webhook is off; set WORKSWORN_WEBHOOK_TOKEN or `webhook_token`")
            if not _same(bearer, self._webhook_token):
                raise ww.Refused("unauthorized", "send the webhook's own token as a bearer token")
        elif request.method == "GET" and _same(request.query_params.get("token", ""), self._token):
            return self._sign_in(request)
        # The notice for a stranger needs its styles, which are the same in every installation.
        elif not (_same(bearer, self._token) or request.scope["path"] == STYLES):
            self._require_cookie(request)
        return self._app

    def _require_cookie(self, request: Request) -> None:
        if not _same(request.cookies.get(_cookie_name(request), ""), self._cookie):
            way_out = "open the link that `worksworn serve` printed, or send its token as a bearer token"
            raise ww.Refused("unauthorized", f"the token is missing or wrong; {way_out}")
        # SameSite does not tell one port from another, and a browser names the origin of every write.
        if request.method not in _READING and "origin" not in request.headers:
            raise ww.Refused("foreign_origin", "a write with the cookie needs an Origin; scripts send a bearer token")

    def _sign_in(self, request: Request) -> Response:
        """Moves the token from the address, where it would be seen and shared, into a cookie."""
        rest = urlencode([(key, value) for key, value in request.query_params.multi_items() if key != "token"])
        response = RedirectResponse(f"/{quote(request.scope['path'].lstrip('/'))}?{rest}".removesuffix("?"), 303)
        response.set_cookie(_cookie_name(request), self._cookie, httponly=True, samesite="strict")
        return response


def _cookie_name(request: Request) -> str:
    """Cookies are shared among a host's ports, and two servers must not sign each other out."""
    _, port = request.scope.get("server") or ("", 0)
    return f"worksworn_{port}"


async def _body(request: Request) -> bytes:
    declared, body = request.headers.get("content-length", ""), bytearray()
    if not (declared.isdecimal() and int(declared) > BODY_BYTES):
        async for chunk in request.stream():
            body += chunk
            if len(body) > BODY_BYTES:
                break
        else:
            return bytes(body)
    raise ww.Refused("body_too_large", f"the body has more than {BODY_BYTES:,} bytes; send less")


async def _turn_away(request: Request, refusal: ww.Refused, send: Send) -> None:
    response = notice(request, refusal, {"Connection": "close"})
    await send({"type": "http.response.start", "status": response.status_code, "headers": response.raw_headers})
    await send({"type": "http.response.body", "body": response.body, "more_body": True})
    # Closing on unread bytes resets the connection, and a client that is still sending would never see why.
    with suppress(TimeoutError):
        async with asyncio.timeout(LINGER_S):
            while (await request.receive()).get("more_body"):
                pass
    await send({"type": "http.response.body"})


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(_bytes(given), _bytes(expected))


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
