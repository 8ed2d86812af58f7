"""The ``status`` command."""

from pathlib import Path

from click import command

from worksworn.home_folder import home
from worksworn.interfaces.cli.context import open_home, print_json
from worksworn.interfaces.cli.options import json_flag
from worksworn.interfaces.cli.render.status import show_status
from worksworn.interfaces.landings import notice_landings
from worksworn.interfaces.repository_status import status_of
from worksworn.read_only_wiring import open_reader


@command
@json_flag
def status(as_json: bool) -> None:
    """Show what is running and what needs you in this repository.

    Each entry comes with the command to run next. This also shows whether a runner is active, which tasks are held
    back and why, your edits that a task does not have yet, and how much waits for you in other repositories.
    """
    with open_home() as engine:
        notice_landings(engine)
        with open_reader(home(), engine.config) as reader:
            found = status_of(engine, reader.candidates(Path.cwd()))
        print_json(found) if as_json else show_status(found, engine)
