"""Reads a task's past from its timeline. The past does not change, so each event is read only once."""

from functools import lru_cache

from attrs import frozen

from worksworn.domain.aggregates.session import Session, SessionStarted
from worksworn.domain.brief import brief_for
from worksworn.domain.value_objects.ids import SessionId
from worksworn.engine.read.view_index import ViewIndex
from worksworn.engine.write.state_cache import StateAt, StateCache
from worksworn.ports import EventLog
from worksworn.projections.task_history import FailedAttempt, SessionStart, failed_attempt, node_of

REMEMBERED_TASKS, REMEMBERED_SESSIONS = 256, 4096
_PAGE = 500


@frozen
class _Read:
    position: int = 0
    failures: tuple[FailedAttempt, ...] = ()
    latest: tuple[tuple[str, SessionId], ...] = ()


class TaskHistory:
    def __init__(self, log: EventLog, states: StateCache, index: ViewIndex) -> None:
        self._log = log
        self._states = states
        self._index = index
        # What was read is replaced whole, so threads that race only repeat a read.
        self._slot = lru_cache(maxsize=REMEMBERED_TASKS)(lambda task_id: [_Read()])
        self._told = lru_cache(maxsize=REMEMBERED_SESSIONS)(self._read_brief)

    def start_of(self, session_id: str) -> SessionStart:
        return self._told(session_id)[0]

    def handoffs_of(self, session_id: str) -> tuple[str, ...]:
        """Return what the session was told about each of its task's parents, in their order."""
        return self._told(session_id)[1]

    def failures(self, world: StateAt, task_id: str) -> tuple[FailedAttempt, ...]:
        """Return the task's failed attempts, oldest first, up to at least the position of ``world``."""
        slot = self._slot(task_id)
        read = slot[0]
        after, failures, latest = read.position, list(read.failures), dict(read.latest)
        while positions := [at for at in self._index.positions(task_id, after, _PAGE) if at <= world.position]:
            for position in positions:
                event = self._log.records(position - 1, position, 1)[0].event
                if isinstance(event, SessionStarted):
                    latest[node_of(world, event.id)] = SessionId(event.id)
                elif failure := failed_attempt(world, event, latest):
                    failures.append(failure)
            after = positions[-1]
        slot[0] = _Read(after, tuple(failures), tuple(latest.items()))
        return tuple(failures)

    def _read_brief(self, session_id: str) -> tuple[SessionStart, tuple[str, ...]]:
        started = self._log.stream(f"{Session.STREAM}/{session_id}", 0, self._log.head())[0]
        then = self._states.at(started.position)
        brief = brief_for(then, then.session(session_id))
        return SessionStart(brief.task.id, brief.round, brief.attempt), brief.handoffs
