"""Runs a ``code`` worker's program from standard input, with the session's tools as functions.

It starts inside the sandbox and imports nothing of ours. Its arguments are a socket, then the names of the tools.
"""

import json
import socket
import sys
from functools import partial
from threading import Lock
from typing import Any


class ToolError(Exception):
    """A tool refused the call, or the person denied it."""


def main() -> None:
    channel, turn = socket.socket(fileno=int(sys.argv[1])).makefile("rw"), Lock()

    def call(tool: str, /, **arguments: Any) -> Any:
        with turn:
            print(json.dumps([tool, arguments]), file=channel, flush=True)
            answer = json.loads(channel.readline())
        if "error" in answer:
            raise ToolError(f"{answer['error']['code']}: {answer['error']['message']}")
        return answer

    names = {
        **{tool: partial(call, tool) for tool in sys.argv[2:]},
        "run": lambda command: call("run", command=command),
        "write_file": lambda path, text: call("write_file", path=str(path), text=text),
        "ToolError": ToolError,
        "__name__": "__main__",
    }
    exec(compile(sys.stdin.read(), "<code>", "exec"), names)


if __name__ == "__main__":
    main()
