"""Applies the command gate to a session's permission requests. The rules are in ``domain/session_permissions.py``."""

import os
from functools import partial
from pathlib import Path

from attrs import evolve

from worksworn.config import Config
from worksworn.domain.aggregates.permission_request import PermissionRequest
from worksworn.domain.session_permissions import screen_request
from worksworn.domain.world import World
from worksworn.engine.dependencies import Dependencies
from worksworn.engine.sessions.prepare import PreparedSession


def screen(
    deps: Dependencies | Config, world: World, prepared: PreparedSession, request: PermissionRequest
) -> bool | PermissionRequest:
    """Return True to allow the call, False to deny it, or the request to put to the user."""
    config = deps if isinstance(deps, Config) else deps.config
    directory = request.directory or str(prepared.directory)
    request = evolve(request, directory=directory, folder=_folder(prepared.directory, directory))
    return screen_request(world, prepared.session, request, partial(_reason_to_ask, config, prepared.directory))


def _folder(workspace: Path, directory: str) -> str | None:
    """Return a name for the folder that is the same in every worktree, or None if it is outside the workspace."""
    try:
        return str(Path(os.path.realpath(workspace / directory)).relative_to(os.path.realpath(workspace)))
    except ValueError:
        return None


def _reason_to_ask(config: Config, workspace: Path, request: PermissionRequest) -> str | None:
    # Imported late, since its grammars would slow the start of every command.
    from worksworn.gate import Gate

    gate, cwd = Gate(config.extra_danger_patterns, config.safe_patterns, in_session=True), request.directory
    rulings = [gate.command(request.command, workspace=workspace, cwd=cwd)] if request.command is not None else []
    if request.edits:
        rulings.append(gate.edit([Path(workspace, cwd or "", path) for path in request.paths], workspace=workspace))
    return next((ruling.reason for ruling in rulings if ruling.decision == "ask"), None)
