"""An error that no page could draw. A person who opened an address gets words, and all else the error document."""

from collections.abc import Mapping

from markupsafe import Markup
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

import worksworn as ww
from worksworn.interfaces.web.json_io import failure

STYLES = "/static/base.css"

_HEADINGS = {401: "You are signed out", 404: "There is nothing here"}
_PAGE = Markup("""\
<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{heading} · worksworn</title>
<link rel="stylesheet" href="{styles}">
<main class="slim"><div class="empty">
  <h1>{heading}</h1><p>{message}.</p><code class="soft">{code}</code><a class="button" href="/">Go to the board</a>
</div></main>
</html>
""")


def notice(request: Request, error: ww.WorkswornError, headers: Mapping[str, str] | None = None) -> Response:
    document = failure(error, headers)
    if request.scope["path"].startswith("/api/") or "text/html" not in request.headers.get("accept", ""):
        return document
    heading = _HEADINGS.get(document.status_code, "This cannot be shown")
    message = error.message[:1].upper() + error.message[1:].replace("`", "")
    page = _PAGE.format(heading=heading, styles=STYLES, message=message, code=error.code)
    kept = {name: value for name, value in document.headers.items() if not name.startswith("content-")}
    return HTMLResponse(page, document.status_code, kept)
