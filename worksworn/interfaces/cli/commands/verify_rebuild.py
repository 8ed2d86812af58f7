"""The ``verify`` and ``rebuild`` commands."""

from click import command
from click.exceptions import Exit

from worksworn.interfaces.cli import FAILED
from worksworn.interfaces.cli.context import open_home, print_json
from worksworn.interfaces.cli.options import json_flag
from worksworn.interfaces.cli.render.console import echo, pluralize, status_text


@command
@json_flag
def verify(as_json: bool) -> None:
    """Replay the log, and check every invariant and view."""
    with open_home() as engine:
        audit = engine.verify()
    if as_json:
        print_json(audit)
    else:
        for problem in audit.problems:
            echo(status_text("problem"), f"  {problem}")
        echo(f"Replayed {pluralize(audit.events, 'event')}: {pluralize(len(audit.problems), 'problem')}.")
    if not audit.ok:
        raise Exit(FAILED)


@command
@json_flag
def rebuild(as_json: bool) -> None:
    """Make the views again from the log."""
    with open_home() as engine:
        position = engine.rebuild()
    print_json({"position": position}) if as_json else echo(f"Rebuilt the views, up to position {position}.")
