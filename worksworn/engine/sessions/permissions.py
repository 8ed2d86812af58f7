"""Which of a session's requests are settled at once, and which go to the person, with what reason."""

from pathlib import Path

from attrs import evolve

from worksworn.config import Config
from worksworn.domain.aggregates.permission_request import PermissionRequest
from worksworn.engine.sessions.prepare import PreparedSession


def screened(config: Config, prepared: PreparedSession, request: PermissionRequest) -> bool | PermissionRequest:
    """True or False is the answer. Anything that the gate cannot read is a question."""
    # Imported here, since its grammars would slow the start of every command.
    from worksworn.gate import Gate

    spec, workspace = prepared.session.spec, prepared.directory
    request = evolve(request, directory=request.directory or str(workspace))
    if request.edits and not spec.writes:
        return False
    if request.command is None and not (request.edits and request.paths):
        return request
    if not spec.writes and prepared.reading is None:
        return evolve(request, reason="a read-only session wants to run a command in your own folder")
    gate, cwd = Gate(config.extra_danger_patterns, config.safe_patterns, in_session=True), request.directory
    rulings = [gate.command(request.command, workspace=workspace, cwd=cwd)] if request.command is not None else []
    if request.edits:
        rulings.append(gate.edit([Path(workspace, cwd or "", path) for path in request.paths], workspace=workspace))
    asked = next((ruling for ruling in rulings if ruling.decision == "ask"), None)
    return evolve(request, reason=asked.reason) if asked else True
