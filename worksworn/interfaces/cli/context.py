"""What every command needs: the engine of this home, who is acting, and how to answer."""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path
from typing import Any

import attrs
import click

import worksworn as ww
from worksworn.interfaces.cli.home import home
from worksworn.interfaces.sanitize import plain


def open_home(folder: Path | None = None, **overrides: Any) -> ww.Engine:
    folder = folder or home()
    given = {key: value for key, value in overrides.items() if value is not None}
    return ww.open_engine(folder, attrs.evolve(ww.load_config(folder / "config.toml"), **given))


def current_actor() -> ww.Actor:
    """Inside a session, whoever types is that agent."""
    session = os.environ.get("WORKSWORN_SESSION")
    return ww.Actor("agent", session) if session else ww.Actor("human", os.environ.get("USER", ""))


def send(engine: ww.Engine, command: ww.Command, request_id: str | None = None) -> str:
    return engine.send(command, actor=current_actor(), request_id=request_id).id


def print_json(document: Any) -> None:
    print(json.dumps(document, default=lambda value: attrs.asdict(value, recurse=False)), flush=True)


def has_terminal() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def confirmed(question: str, yes: bool) -> bool:
    """With no terminal, nobody has said yes."""
    return yes or (has_terminal() and click.confirm(plain(question), err=True))
