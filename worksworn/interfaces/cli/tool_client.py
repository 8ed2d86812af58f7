"""Calls a tool of the session that this process is in, over loopback and through no proxy."""

import json
import os
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from typing import Any
from urllib.parse import quote, urlsplit

from worksworn.domain.errors import Refused

TIMEOUT_S = 300


def call_tool(name: str, arguments: bytes) -> dict[str, Any]:
    """The tool's answer. Refuses as the tool does, or with ``not_in_session`` or ``session_over``."""
    url, token = os.environ.get("WORKSWORN_TOOLS_URL"), os.environ.get("WORKSWORN_TOOLS_TOKEN")
    if not url or not token:
        raise Refused(
            "not_in_session",
            "`worksworn tool` is for agents, inside a session that worksworn started: "
            "WORKSWORN_TOOLS_URL and WORKSWORN_TOOLS_TOKEN are not both set here",
        )
    # Sent as it is: input that was cut just past the limit must not be trimmed to fit.
    body = arguments if arguments.strip() else arguments + b"{}"
    try:
        status, answer = _post(f"{url}/{quote(os.fsencode(name), safe='')}", token, body)
    except (OSError, HTTPException, ValueError) as error:
        raise Refused("session_over", f"no tools answer at {url} ({error}); the session has probably ended") from error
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
