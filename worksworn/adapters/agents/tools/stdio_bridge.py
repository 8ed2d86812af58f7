"""A script that forwards MCP messages from standard input to the session's server, for agents without MCP over HTTP.

The server is stateless and never initiates a message, so each input line has at most one response.
"""

import json
import os
import sys
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit


def _forward(line: bytes) -> bytes:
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
    # An HTTP error has no request id. Convert it to a JSON-RPC error, or the agent would wait forever for a response.
    request, error = json.loads(line), {"code": -32600, "message": body.decode(errors="replace")}
    return json.dumps({"jsonrpc": "2.0", "id": request["id"], "error": error}).encode() if "id" in request else b""


if __name__ == "__main__":
    for line in sys.stdin.buffer:
        if line.strip() and (answer := _forward(line)):
            sys.stdout.buffer.write(answer + b"\n")
            sys.stdout.buffer.flush()
