"""The HTTP client behind ``worksworn tool``. It calls the current session's tool server, ignoring any proxy."""

import json
import os
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from typing import Any
from urllib.parse import quote, urlsplit

# Importing this name from `worksworn` would load the engine on every tool call.
from worksworn.domain.errors import Refused

TIMEOUT_S = 300


def call_tool(name: str, arguments: bytes) -> dict[str, Any]:
    """Return the tool's result. Refuses with the tool's own code, ``not_in_session`` or ``session_over``."""
    url, token = os.environ.get("WORKSWORN_TOOLS_URL"), os.environ.get("WORKSWORN_TOOLS_TOKEN")
    if not url or not token:
        raise Refused(
            "not_in_session",
            "Cannot call the tool: WORKSWORN_TOOLS_URL or WORKSWORN_TOOLS_TOKEN is not set. "
            "`worksworn tool` works only inside an agent session that worksworn started.",
        )
    # Do not strip the body. The caller truncates long input one byte past the limit, so that the server refuses it.
    body = arguments if arguments.strip() else arguments + b"{}"
    try:
        status, answer = _post(f"{url}/{quote(os.fsencode(name), safe='')}", token, body)
    except (OSError, HTTPException, ValueError) as error:
        raise Refused(
            "session_over", f"Cannot reach the tool server at {url} ({error}). The session has probably ended."
        ) from error
    if status != 200:
        raise Refused(answer["error"]["code"], answer["error"]["message"])
    return answer


def _post(url: str, token: str, body: bytes) -> tuple[int, dict[str, Any]]:
    address = urlsplit(url)
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    with closing(HTTPConnection(address.netloc, timeout=TIMEOUT_S)) as connection:
        connection.request("POST", address.path, body, headers)
        response = connection.getresponse()
        return response.status, json.load(response)
