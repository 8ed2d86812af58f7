"""The command line: a thin user of the public API.

Exit codes: 0 done, 1 refused or failed, 2 wrong usage, 3 stopped and needs a person.
"""

import gc
import json
import os
import sys

from worksworn.domain.errors import WorkswornError
from worksworn.interfaces.sanitize import plain
from worksworn.platform_check import require_posix

FAILED, USAGE, NEEDS_USER, INTERRUPTED = 1, 2, 3, 130


def main() -> None:
    arguments = sys.argv[1:]
    # A short command would spend a third of its time looking for garbage among classes, as they load and at its exit.
    gc.set_threshold(50_000)
    # Python has None for an input that was closed, as by `<&-`.
    sys.stdin = sys.stdin or open(os.devnull)  # noqa: SIM115
    try:
        code = _run(arguments)
        sys.stdout.flush()
    except WorkswornError as error:
        code = fail(arguments, error.code, error.message, NEEDS_USER if error.code == "unconfirmed" else FAILED)
    except KeyboardInterrupt:
        code = fail(arguments, "interrupted", "stopped; nothing is lost, and `worksworn work` goes on", INTERRUPTED)
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough. Python would complain again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        code = 0
    except OSError as error:
        cwd_deleted = isinstance(error, FileNotFoundError) and error.filename is None
        message = "the current folder no longer exists; change to one that does" if cwd_deleted else str(error)[:500]
        code = fail(arguments, "os_error", message, FAILED)
    gc.freeze()
    sys.exit(code)


def _run(arguments: list[str]) -> int:
    match [argument for argument in arguments if argument != "--json"]:
        # Agents call this often, so it loads neither the engine nor the parser.
        case ["tool", name] if not name.startswith("-"):
            return run_tool(name)
        # And this runs before each of Claude Code's tool calls.
        case ["gate", "--hook"]:
            from worksworn.interfaces.cli.gate_hook import run_hook

            return run_hook()
        # The gate only reads text, so it works on any system.
        case ["gate", *_] | ["--version"]:
            pass
        case _:
            require_posix()
    from worksworn.interfaces.cli.app import run

    return run(arguments)


def run_tool(name: str) -> int:
    from worksworn.domain.limits import TOOL_CALL_BYTES
    from worksworn.interfaces.cli.tool_client import call_tool

    print(json.dumps(call_tool(name, sys.stdin.buffer.read(TOOL_CALL_BYTES + 1))))
    return 0


def fail(arguments: list[str], code: str, message: str, exit_code: int) -> int:
    if "--json" in arguments:
        print(json.dumps({"error": {"code": code, "message": message}}))
    else:
        print(f"error ({code}): {plain(message)}", file=sys.stderr)
    return exit_code
