"""``gate`` and ``tool`` as the parser sees them. Their frequent forms are run without it."""

import json

from attrs import asdict
from click import Choice, UsageError, argument, command, option

from worksworn.interfaces.cli import run_tool
from worksworn.interfaces.cli.gate_hook import Shell, configured_gate, run_batch, run_hook
from worksworn.interfaces.cli.options import flag, json_flag


@command
@argument("text", metavar="[COMMAND]", required=False)
@option("--workspace", metavar="DIR", help="By default, this folder. It need not exist.")
@option("--shell", type=Choice(["bash", "pwsh"]), default="bash")
@flag("--batch", help="Answer each {command, shell} line of standard input.")
@flag("--hook", help="Act as Claude Code's PreToolUse hook.")
@json_flag
def gate(text: str | None, workspace: str | None, shell: Shell, batch: bool, hook: bool, as_json: bool) -> None:
    """Say whether a person should be asked before a command runs.

    Give COMMAND in quotes. It is read, never run.
    """
    if (text is not None) + batch + hook != 1:
        raise UsageError("give one of COMMAND, --batch and --hook.")
    if hook:
        run_hook(workspace)
    elif text is None:
        run_batch(workspace or ".", shell)
    else:
        ruling = configured_gate().command(text, workspace=workspace or ".", shell=shell)
        message = f"ask ({ruling.rule}): {ruling.reason}" if ruling.rule else ruling.decision
        print(json.dumps(asdict(ruling)) if as_json else message)


@command
@argument("name")
@json_flag
def tool(name: str, as_json: bool) -> None:
    """Inside a session: call a tool, with JSON from standard input."""
    run_tool(name)
