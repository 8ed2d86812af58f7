"""Lets the user edit a commit message in their editor."""

import shlex
from pathlib import Path

import click

import worksworn as ww
from worksworn.git_editor import git_editor
from worksworn.home_folder import home
from worksworn.interfaces.cli.context import has_terminal


def edited_message(engine: ww.Engine, task: ww.TaskView, text: str) -> str:
    """Return ``text`` as the user's editor leaves it. Refuses with ``editor_failed``.

    The file holds only the message. It has no comments to remove, so a line may start with ``#``.
    """
    cannot = f"Cannot edit the message of task {task.id}"
    editor = git_editor(home(), engine.config, Path(task.contract.pins.workspace))
    if editor is None and not has_terminal():
        raise ww.Refused("editor_failed", f"{cannot}: there is no terminal, and no editor is set. Use -m TEXT.")
    # Git gives the editor's name to a shell, so it may have arguments and variables.
    command = editor and shlex.join(["sh", "-c", f'{editor} "$@"', editor])
    try:
        saved = click.edit(f"{text}\n".encode(), editor=command, require_save=False)
    except (click.ClickException, FileNotFoundError) as error:
        raise ww.Refused(
            "editor_failed",
            f"{cannot}: {f'the editor {editor!r}' if editor else 'the editor'} failed, so nothing was changed. Set"
            " another with `git config core.editor`, or use -m TEXT.",
        ) from error
    # A byte that is not UTF-8 is refused with the message's other faults, which gives the user their text back.
    return (saved or b"").decode("utf-8-sig", "surrogateescape")
