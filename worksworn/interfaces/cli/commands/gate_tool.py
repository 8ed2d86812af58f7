"""The ``gate`` and ``tool`` commands.

``gate --hook`` and ``tool NAME`` run very often, so ``cli.main`` handles those two forms without loading click. The
definitions here provide their help, and handle every other form.
"""

import json

from attrs import asdict
from click import Choice, UsageError, argument, command, option

from worksworn.interfaces.cli import run_tool
from worksworn.interfaces.cli.gate_hook import Shell, configured_gate, run_batch, run_hook
from worksworn.interfaces.cli.options import flag, json_flag


@command
@argument("text", metavar="[COMMAND]", required=False)
@option(
    "--workspace",
    metavar="DIR",
    help="The folder that the command is allowed to change. It need not exist. Default: the current folder.",
)
@option("--shell", type=Choice(["bash", "pwsh"]), default="bash", help="The shell syntax to parse. Default: bash.")
@flag(
    "--batch",
    help='Read one JSON object per line from standard input, with the keys "command" and, optionally, "shell". '
    "Print one JSON ruling per line.",
)
@flag(
    "--hook",
    help="Act as a PreToolUse hook for Claude Code: read a tool call from standard input, and ask the user if it "
    "is risky.",
)
@json_flag
def gate(text: str | None, workspace: str | None, shell: Shell, batch: bool, hook: bool, as_json: bool) -> None:
    """Check whether a shell command is safe to run without asking you.

    COMMAND is a shell command line, in quotes. The gate parses it and never runs it. It prints "allow", or "ask" with
    the rule that matched, and exits with 0 either way. The gate is not a sandbox.

    \b
    Examples:
      worksworn gate "git push --force"
      worksworn gate --batch < commands.jsonl
    """
    if (text is not None) + batch + hook != 1:
        raise UsageError("Give exactly one of COMMAND, --batch or --hook.")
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
@flag("--json", "as_json", help="Print a refusal as JSON. The tool's result is always JSON.")
def tool(name: str, as_json: bool) -> None:
    """Call a worksworn tool from inside an agent session.

    NAME is the tool, such as submit_plan, submit_evidence or update_progress. Its arguments are read from standard
    input as a JSON object. This command is for agents, and works only in a session that worksworn started.

    \b
    Example:
      echo '{"note": "Running the tests"}' | worksworn tool update_progress
    """
    run_tool(name)
