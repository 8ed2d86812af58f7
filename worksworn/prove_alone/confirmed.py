"""Looks up the commands that the user has confirmed in their own home. It adds no event, and creates no home."""

from contextlib import closing, suppress

from worksworn.adapters.git import Git
from worksworn.adapters.git.identity import recorded_ids
from worksworn.adapters.git.repo_context import RepoContext
from worksworn.adapters.log.sqlite import SqliteLog
from worksworn.domain.aggregates.repository import CommandsConfirmed, Repository
from worksworn.domain.errors import Fault
from worksworn.domain.events import Event
from worksworn.home_folder import home


def is_confirmed(user: RepoContext, fingerprint: str) -> bool:
    """Return whether the user has confirmed these commands for this repository, as far as a local log shows."""
    # If the log cannot be read, the user is asked, and `prove` works without it.
    with suppress(Fault, OSError):
        events = _repository_events(user)
        return any(isinstance(event, CommandsConfirmed) and event.fingerprint == fingerprint for event in events)
    return False


def _repository_events(user: RepoContext) -> list[Event]:
    ids = recorded_ids(Git(home(), user.git.config), user.common_dir)
    if not (ids and (home() / "log.sqlite").is_file()):
        return []
    with closing(SqliteLog(home())) as log:
        return [record.event for id in ids for record in log.stream(f"{Repository.STREAM}/{id}", 0, log.head())]
