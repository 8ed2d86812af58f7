"""``export`` and ``import``."""

import sys

from click import UsageError, command

from worksworn.interfaces.cli.context import open_home, print_json
from worksworn.interfaces.cli.options import json_flag
from worksworn.interfaces.cli.render.console import echo, pluralize, show_next_commands


@command
@json_flag
def export(as_json: bool) -> None:
    """Write the whole log to standard output, as JSON Lines."""
    with open_home() as engine:
        engine.export_log(sys.stdout.buffer)


@command
@json_flag
def import_(as_json: bool) -> None:
    """Read an export from standard input, into an empty log."""
    if sys.stdin.isatty():
        raise UsageError("give the export on standard input, as in `worksworn import < log.jsonl`.")
    with open_home() as engine:
        rows, position = engine.import_log(sys.stdin.buffer), engine.position
    if as_json:
        return print_json({"rows": rows, "position": position})
    echo(f"Imported {pluralize(rows, 'row')} of events and receipts.")
    return show_next_commands("worksworn verify")
