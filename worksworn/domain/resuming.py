"""Decides which earlier session's context a session continues, and in which worktree."""

from worksworn.domain.aggregates.session import Session, SessionSpec
from worksworn.domain.aggregates.subtask import Subtask
from worksworn.domain.aggregates.work_claim import Role, Ticket, Work
from worksworn.domain.aggregates.worktree import Worktree
from worksworn.domain.world import World

RESUMING_ROLES: tuple[Role, ...] = ("planner", "worker")
"""The other roles judge or combine the work of others, and must not be swayed by what they thought of an older one."""
OUTAGES_WITH_CONTEXT = 4
"""After this many outages in a row a session starts afresh, since a provider may be failing on that history alone."""


def session_to_resume(world: World, spec: SessionSpec) -> Session | None:
    """Return the earlier session at the same work whose context this one may continue (RS1)."""
    earlier = _last_with_context(world, spec.ticket)
    if earlier is None or _setup(earlier.spec) != _setup(spec):
        return None
    if world.claim(spec.ticket.work).outages >= OUTAGES_WITH_CONTEXT:
        return None
    # Its worktree was given up in the middle of the work, so its program may still be adding to the conversation.
    return None if earlier.spec.worktree != spec.worktree and not earlier.closed else earlier


def worktree_to_reopen(world: World, subtask: Subtask) -> Worktree | None:
    """Return the worktree of the subtask's last round, if it can be made again once it has been removed (RS3).

    Most programs resume a conversation only in the folder where it began, and it is full of paths in that folder.
    """
    earlier = world.session(subtask.sessions[-1]) if subtask.sessions and not subtask.worktree else None
    if not (earlier and earlier.context and earlier.spec.worktree and earlier.closed and earlier.ending != "lost"):
        return None
    worktree, cleanup = world.worktree(earlier.spec.worktree), world.claim(Work("cleanup", earlier.spec.worktree))
    # A removal that was taken over may only be frozen, and would remove the new folder when it wakes.
    in_doubt = cleanup.attempt > worktree.removals + (cleanup.owner is not None)
    unmerged = worktree.job and worktree.status != "merged"
    # The review tells the user of these, and the next round would overwrite them.
    has_findings = worktree.rescue_ref or worktree.left_out or worktree.hook_skipped or worktree.error
    return None if worktree.usable or in_doubt or unmerged or has_findings else worktree


def _last_with_context(world: World, ticket: Ticket) -> Session | None:
    """Look back from this attempt, past sessions that did nothing, such as those that could not start."""
    for number in range(ticket.attempt - 1, 0, -1):
        session = world.session(Ticket(ticket.work, number).id)
        if session.ending == "refusal":
            # ACP drops a refused prompt from the conversation, and what remains may be what the model refuses.
            return None
        if session.context:
            return session
        if session.closed or session.ending == "finished":
            return None
    return None


def _setup(spec: SessionSpec) -> tuple[object, ...]:
    return spec.agent, spec.model, spec.writes, spec.kind
