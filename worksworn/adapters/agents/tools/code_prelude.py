"""Runs a ``code`` worker's program from standard input, with the session's tools defined as functions.

This script runs inside the sandbox and imports nothing from worksworn. Its arguments are a socket's file descriptor,
then the tool names.
"""

import json
import socket
import sys
from functools import partial
from threading import Lock
from typing import Any


class ToolError(Exception):
    """A tool refused the call, or the user denied it."""


def main() -> None:
    channel, lock = socket.socket(fileno=int(sys.argv[1])).makefile("rw"), Lock()

    def call(tool: str, /, **arguments: Any) -> Any:
        with lock:
            print(json.dumps([tool, arguments]), file=channel, flush=True)
            response = json.loads(channel.readline())
        if "error" in response:
            raise ToolError(f"{response['error']['code']}: {response['error']['message']}")
        return response

    namespace = {
        **{tool: partial(call, tool) for tool in sys.argv[2:]},
        "run": lambda command: call("run", command=command),
        "write_file": lambda path, text: call("write_file", path=str(path), text=text),
        "ToolError": ToolError,
        "__name__": "__main__",
    }
    exec(compile(sys.stdin.read(), "<code>", "exec"), namespace)


if __name__ == "__main__":
    main()
