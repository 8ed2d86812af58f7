"""The ``cancel`` and ``archive`` commands."""

from click import command
from click.exceptions import Exit

import worksworn as ww
from worksworn.interfaces.cli import NEEDS_USER
from worksworn.interfaces.cli.context import confirmed, current_actor, open_home, print_json, send
from worksworn.interfaces.cli.options import json_flag, task_argument, yes_flag
from worksworn.interfaces.cli.render.console import echo
from worksworn.interfaces.cli.render.result import show_result


@command
@task_argument
@yes_flag
@json_flag
def cancel(task: str, yes: bool, as_json: bool) -> None:
    """Stop a task for good. Its work is kept."""
    with open_home() as engine:
        view = engine.task(engine.find("task", task))
        # Whatever would be refused anyway is refused without a question.
        will_be_refused = view.status in ("done", "cancelled", "archived") or current_actor().kind != "human"
        if will_be_refused or confirmed(f"Cancel {view.title!r}? Its sessions stop, and it cannot be resumed.", yes):
            show_result(engine, send(engine, ww.CancelTask(view.id)), as_json)
            return
        if as_json:
            print_json(view)
        else:
            echo(f"Nothing was cancelled. To confirm: worksworn cancel {view.id} --yes")
        raise Exit(NEEDS_USER)


@command
@task_argument
@json_flag
def archive(task: str, as_json: bool) -> None:
    """Take a finished task off the board, and remove what it no longer needs."""
    with open_home() as engine:
        task_id = send(engine, ww.ArchiveTask(engine.find("task", task)))
        engine.tidy(task_id)
        show_result(engine, task_id, as_json)
