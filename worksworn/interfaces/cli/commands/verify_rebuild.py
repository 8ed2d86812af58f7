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
    """Check the event log for consistency.

    This replays the whole log, checks every invariant, and compares the result with the current state and views.

    Exits with 1 if there is a problem.
    """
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
    """Rebuild the views from the event log.

    The views are the cached tables behind commands such as `worksworn board` and `worksworn inbox`. Rebuild them if
    `worksworn verify` reports that they differ from the log. The log itself is not changed.
    """
    with open_home() as engine:
        position = engine.rebuild()
    print_json({"position": position}) if as_json else echo(f"Rebuilt the views up to log position {position}.")
