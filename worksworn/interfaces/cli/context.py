"""What most commands need: the engine, the current actor, JSON output and confirmation prompts."""

from __future__ import annotations

import json
import os
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import attrs
import click

import worksworn as ww
from worksworn.home_folder import home
from worksworn.projections.sanitize import plain


def open_home(folder: Path | None = None, **overrides: Any) -> ww.Engine:
    """Open the engine on a home (by default the user's), following its config.toml.

    Each override that is not None replaces a config key.
    """
    folder = folder or home()
    given = {key: value for key, value in overrides.items() if value is not None}
    engine = ww.open_engine(folder, ww.ConfigFile(folder / "config.toml", **given))
    with ExitStack() as undo:
        undo.callback(engine.close)
        engine.follow_repository()
        undo.pop_all()
    return engine


def current_actor() -> ww.Actor:
    """Return the agent if this process runs inside an agent session, and otherwise the user."""
    session = os.environ.get("WORKSWORN_SESSION")
    return ww.Actor("agent", session) if session else ww.Actor("human", os.environ.get("USER", ""))


def require_user(action: str) -> None:
    """Refuse inside an agent session. A runner, a conversation or the board would let the agent act as the user."""
    if current_actor().kind != "human":
        raise ww.Refused("forbidden", f"Cannot {action} inside an agent session. Run this in your own terminal.")


def send(engine: ww.Engine, command: ww.Command, request_id: str | None = None) -> str:
    """Send a command as the current actor, and return the id in its receipt."""
    return engine.send(command, actor=current_actor(), request_id=request_id).id


def print_json(document: Any) -> None:
    print(json.dumps(document, default=lambda value: attrs.asdict(value, recurse=False)), flush=True)


def has_terminal() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def confirmed(question: str, yes: bool) -> bool:
    """Return True if ``yes`` is set or the user confirms at a prompt. Without a terminal, there is no prompt."""
    return yes or (has_terminal() and click.confirm(plain(question), err=True))
