"""The ``export`` and ``import`` commands."""

import sys

from click import UsageError, command

from worksworn.interfaces.cli.context import open_home, print_json
from worksworn.interfaces.cli.options import flag, json_flag
from worksworn.interfaces.cli.render.console import echo, pluralize, show_next_commands


@command
@flag("--json", "as_json", help="Print a refusal as JSON. The export itself is always JSON Lines.")
def export(as_json: bool) -> None:
    """Write the whole event log to standard output as JSON Lines.

    Use this to back up the log, or to move it to another home or database with `worksworn import`. Worktrees and
    transcripts are not included.

    \b
    Example:
      worksworn export > log.jsonl
    """
    with open_home() as engine:
        engine.export_log(sys.stdout.buffer)


@command("import")
@json_flag
def import_(as_json: bool) -> None:
    """Load an exported event log from standard input.

    The log of this home must be empty. If any line is invalid, nothing is imported.

    \b
    Example:
      worksworn import < log.jsonl
    """
    if sys.stdin.isatty():
        raise UsageError("Provide the export on standard input, as in `worksworn import < log.jsonl`.")
    with open_home() as engine:
        rows, position = engine.import_log(sys.stdin.buffer), engine.position
    if as_json:
        return print_json({"rows": rows, "position": position})
    echo(f"Imported {pluralize(rows, 'row')} of events and receipts.")
    return show_next_commands("worksworn verify")
