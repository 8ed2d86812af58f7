"""A page of a node's timeline: its events in words, without the engine's bookkeeping unless that is asked for."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import takewhile

from attrs import frozen

import worksworn as ww
from worksworn.interfaces.web.pages.event_sentences import Words, words_for
from worksworn.projections.timeline import EventView

EVENTS = 100

_BOOKKEEPING = (
    *("work.", "lane.", "slots.", "repository.", "task.session_counted", "task.usage_charged", "subtask.started"),
    *("session.closed", "session.context_recorded", "session.question_", "session.usage_reported", "job.started"),
    *("worktree.ordered", "worktree.marked", "worktree.retired", "worktree.reopened", "worktree.hook_skip_changed"),
)


@frozen
class Entry:
    event: EventView
    words: Words
    subtask: str | None
    """The title of the subtask that the event is about."""
    session_id: str | None
    """The session that the event is about."""
    is_first_failure: bool
    """One failure often makes several events, which all quote its output. Only the first one starts open."""

    @property
    def is_verbatim(self) -> bool:
        """Whether its text may have backticks that are not code spans: a command, or what a code host gave."""
        quotes = ("approval.", "task.command_allowed", "task.push_", "task.pull_request_", "task.branch_pushed")
        return self.event.type.startswith(quotes) or self.event.cause == "address_pull_request"


@frozen
class Timeline:
    entries: tuple[Entry, ...]
    has_earlier: bool


def timeline_of(task: ww.TaskView, events: Iterable[EventView], before: int, *, everything: bool) -> Timeline:
    """Return the last events before the position ``before``, or the latest if that is 0."""
    titles = {subtask.id: subtask.title for subtask in task.subtasks}
    roles = {session.id: session.role for session in task.sessions}
    owned = _with_subtasks(takewhile(lambda event: not before or event.position < before, events), titles)
    kept = deque((each for each in owned if everything or not is_bookkeeping(each[0])), EVENTS + 1)
    entries, failed_requests = [], set()
    for event, title in list(kept)[-EVENTS:]:
        role = roles.get(event.subject)
        words = words_for(event, role)
        is_first = words.tone == "bad" and event.request_id not in failed_requests
        failed_requests |= {event.request_id} if is_first else set()
        entries.append(Entry(event, words, title, event.subject if role else None, is_first))
    return Timeline(tuple(entries), len(kept) > EVENTS)


def is_bookkeeping(event: EventView) -> bool:
    return event.type.startswith(_BOOKKEEPING) or (event.type == "worktree.removed" and not event.data["rescue_ref"])


def _with_subtasks(events: Iterable[EventView], titles: dict[str, str]) -> Iterator[tuple[EventView, str | None]]:
    """Yield each event with its subtask's title. Only the first event of a session, job or request says whose it is."""
    known = dict(titles)
    for event in events:
        data = event.data
        owner = (data.get("spec") or data.get("order") or {}).get("subtask") or data.get("session")
        if owner in known and event.subject != event.task_id:
            known.setdefault(event.subject, known[owner])
        yield event, known.get(event.subject)
