"""A script that passes MCP from standard input to the session's server, for agents that lack MCP over HTTP.

The server keeps no state and sends nothing unasked, so each line has one answer at most.
"""

import json
import os
import sys
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit


def _answer(line: bytes) -> bytes:
    address = urlsplit(os.environ["WORKSWORN_MCP_URL"])
    headers = {
        "Authorization": f"Bearer {os.environ['WORKSWORN_TOOLS_TOKEN']}",
        "Content-Type": "application/json",
        "Accept": "application/json, text/event-stream",
    }
    with closing(HTTPConnection(address.netloc)) as connection:
        connection.request("POST", address.path, line, headers)
        response = connection.getresponse()
        body = response.read()
    if response.status < 300:
        return body
    # An error of HTTP's names no request, and the agent would wait for this one for ever.
    request, error = json.loads(line), {"code": -32600, "message": body.decode(errors="replace")}
    return json.dumps({"jsonrpc": "2.0", "id": request["id"], "error": error}).encode() if "id" in request else b""


if __name__ == "__main__":
    for line in sys.stdin.buffer:
        if line.strip() and (answer := _answer(line)):
            sys.stdout.buffer.write(answer + b"\n")
            sys.stdout.buffer.flush()
