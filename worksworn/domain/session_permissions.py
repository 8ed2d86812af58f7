"""What a session may do without asking the user, and what a read-only session may never do."""

from collections.abc import Callable

from attrs import evolve

from worksworn.domain.aggregates.permission_request import PermissionRequest
from worksworn.domain.aggregates.session import Session
from worksworn.domain.world import World


def screen_request(
    world: World, session: Session, request: PermissionRequest, gate: Callable[[PermissionRequest], str | None]
) -> bool | PermissionRequest:
    """Return True to allow the call, False to deny it, or the request to put to the user.

    ``gate`` returns its reason for asking the user, or None if it finds the call harmless.
    """
    if request.edits and not session.spec.writes:
        return False
    if request.command is None and not (request.edits and request.paths):
        # The gate judges only commands and edited paths.
        return request
    if not session.spec.writes and not has_disposable_checkout(world, session):
        return evolve(request, reason="a read-only session wants to run a command in your own folder")
    reason = gate(request)
    return True if reason is None else evolve(request, reason=reason)


def has_disposable_checkout(world: World, session: Session) -> bool:
    """Return whether the session runs in a checkout that is thrown away afterwards, with whatever it wrote there."""
    return world.task(session.task).source is not None and session.spec.worktree is None
