"""Responses for errors that occur outside a page's handler, such as a missing token or an unknown address."""

from collections.abc import Mapping

from markupsafe import Markup
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

import worksworn as ww
from worksworn.interfaces.web.code_spans import code_spans
from worksworn.interfaces.web.json_io import json_error

STYLESHEET_PATH, ARRIVAL_SCRIPT_PATH = "/static/base.css", "/static/arrive.js"

_HEADINGS = {401: "You are signed out", 404: "Page not found"}
_ARRIVAL_SCRIPT = Markup('<script src="{}"></script>').format(ARRIVAL_SCRIPT_PATH)
_PAGE = Markup("""\
<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{heading} · worksworn</title>
<link rel="stylesheet" href="{styles}">
{script}
<main class="slim"><div class="empty">
  <h1>{heading}</h1><p>{message}</p><code class="muted">{code}</code><a class="button" href="/">Go to the board</a>
</div></main>
</html>
""")


def error_response(request: Request, error: ww.WorkswornError, headers: Mapping[str, str] | None = None) -> Response:
    """Return an HTML page if a browser asked for an address outside the API. Otherwise return the JSON error."""
    document = json_error(error, headers)
    if request.scope["path"].startswith("/api/") or "text/html" not in request.headers.get("accept", ""):
        return document
    heading = _HEADINGS.get(document.status_code, "Cannot show this page")
    script = _ARRIVAL_SCRIPT if document.status_code == 401 and _may_come_from_another_site(request) else ""
    page = _PAGE.format(
        heading=heading, styles=STYLESHEET_PATH, script=script, message=code_spans(error.message), code=error.code
    )
    kept = {name: value for name, value in document.headers.items() if not name.startswith("content-")}
    return HTMLResponse(page, document.status_code, kept)


def _may_come_from_another_site(request: Request) -> bool:
    # Browsers send this header only over TLS and to loopback addresses.
    return request.method == "GET" and request.headers.get("sec-fetch-site", "cross-site") == "cross-site"
