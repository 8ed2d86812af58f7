"""Applies the command gate to a session's permission requests. The rules are in ``domain/session_permissions.py``."""

import os
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from attrs import evolve

from worksworn.domain.aggregates.permission_request import PermissionRequest
from worksworn.domain.aggregates.session import Session
from worksworn.domain.session_permissions import screen_request
from worksworn.domain.value_objects.confinement import WorkFiles
from worksworn.domain.world import World
from worksworn.engine.dependencies import Dependencies
from worksworn.engine.sessions.prepare import PreparedSession
from worksworn.ports.confinement import Confinement

if TYPE_CHECKING:
    from worksworn.gate import Gate


def screen(
    deps: Dependencies, world: World, prepared: PreparedSession, request: PermissionRequest
) -> bool | PermissionRequest:
    """Return True to allow the call, False to deny it, or the request to put to the user."""
    directory = request.directory or str(prepared.directory)
    request = evolve(request, directory=directory, folder=_folder(prepared.directory, directory))
    # A session is recorded as confined only after it was prepared.
    session = world.session(prepared.session.id)
    gate = _gate_for(deps, world, session)
    return screen_request(world, session, request, partial(_reason_to_ask, gate, prepared.directory))


def _folder(workspace: Path, directory: str) -> str | None:
    """Return a name for the folder that is the same in every worktree, or None if it is outside the workspace."""
    try:
        return str(Path(os.path.realpath(workspace / directory)).relative_to(os.path.realpath(workspace)))
    except ValueError:
        return None


def _gate_for(deps: Dependencies, world: World, session: Session) -> "Gate":
    # Imported late, since its grammars would slow the start of every command.
    from worksworn.gate import Gate
    from worksworn.gate.confined import ConfinedGate

    patterns, confinement = (deps.config.extra_danger_patterns, deps.config.safe_patterns), deps.confinement
    if not (session.confined and confinement):
        return Gate(*patterns, in_session=True)
    view, work = cache(partial(confinement.view, session.id)), partial(_work_files, confinement, world, session)
    return ConfinedGate(*patterns, in_session=True, view=view, work=work)


def _work_files(confinement: Confinement, world: World, session: Session) -> WorkFiles | None:
    source, worktree = world.task(session.task).source, session.spec.worktree
    return confinement.work_files(source.repo, worktree, source.commit) if source and worktree else None


def _reason_to_ask(gate: "Gate", workspace: Path, request: PermissionRequest) -> str | None:
    cwd = request.directory
    rulings = [gate.command(request.command, workspace=workspace, cwd=cwd)] if request.command is not None else []
    if request.edits:
        rulings.append(gate.edit([Path(workspace, cwd or "", path) for path in request.paths], workspace=workspace))
    return next((ruling.reason for ruling in rulings if ruling.decision == "ask"), None)
