"""Syncs the pull requests now and then, for as long as the server runs."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from threading import TIMEOUT_MAX, Event, Thread

import worksworn as ww

SHUTDOWN_TIMEOUT_S = 2
WHILE_OFF_S = 5
"""How often to look whether the configuration has turned the syncs on."""


@contextmanager
def polling(engine: ww.Engine, warn: Callable[[str], None]) -> Iterator[Callable[[], Collection[str]]]:
    """Sync at once, and then every ``sync_interval_s``. Yield a function that returns the last sync's problems.

    A host that hangs does not hold up the shutdown.
    """
    stop, latest = Event(), list[str]()
    thread = Thread(target=_poll, args=(engine, warn, stop, latest), name="worksworn-pull-requests", daemon=True)
    thread.start()
    try:
        yield latest.copy
    finally:
        stop.set()
        thread.join(SHUTDOWN_TIMEOUT_S)


def _poll(engine: ww.Engine, warn: Callable[[str], None], stop: Event, latest: list[str]) -> None:
    reported: dict[tuple[str, str], str] = {}
    while not stop.is_set():
        problems = dict(_problems(engine, stop)) if engine.config.sync_interval_s else {}
        # A problem is reported when it begins, and not again each time that it is found.
        for key in () if stop.is_set() else problems.keys() - reported.keys():
            warn(problems[key])
        reported, latest[:] = problems, problems.values()
        stop.wait(min(engine.config.sync_interval_s or WHILE_OFF_S, TIMEOUT_MAX))


def _problems(engine: ww.Engine, stop: Event) -> Iterator[tuple[tuple[str, str], str]]:
    try:
        for view in engine.sync_pull_requests(stop=stop):
            if error := view.sync_error:
                yield (
                    (view.repository, error.code),
                    f"Cannot read the pull requests of {view.repository}. {error.detail}",
                )
    except ww.WorkswornError as error:
        yield ("", error.code), f"Cannot sync the pull requests. {error.message}"
