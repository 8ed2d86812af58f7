"""Replays the whole log, checks the invariants, and compares the live state and the views with the replay."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain, groupby, islice, zip_longest

from attrs import frozen

from worksworn.domain.errors import Refused, StorageFault
from worksworn.domain.transaction import Fact
from worksworn.domain.world import State, World
from worksworn.engine.dependencies import Dependencies
from worksworn.engine.read.view_index import ViewIndex
from worksworn.engine.write.state_cache import StateAt, StateCache, pages
from worksworn.invariants import Invariant, applied_command, violations

MOST_PROBLEMS = 100
VIEW_TRIES = 20


@frozen
class Audit:
    """The result of verifying a log: the number of events replayed, and each problem found, up to about 100."""

    ok: bool
    events: int
    problems: tuple[str, ...]


class Verifier:
    def __init__(
        self, deps: Dependencies, cache: StateCache, index: ViewIndex, invariants: Iterable[Invariant]
    ) -> None:
        self._deps = deps
        self._states = cache
        self._index = index
        self._invariants = tuple(invariants)
        self._events = 0

    def run(self) -> Audit:
        problems = list(self._deps.log.problems())
        try:
            problems += islice(self._replay(self._states.now()), MOST_PROBLEMS)
            # The views of a damaged log would only repeat its problems.
            problems += () if problems else self._compare_views()
        except StorageFault as fault:
            problems.append(fault.message)
        return Audit(not problems, self._events, tuple(problems))

    def _replay(self, live: StateAt) -> Iterator[str]:
        states: dict[str, State] = {}
        versions: dict[str, int] = {}
        records = chain.from_iterable(pages(self._deps.log, 0, live.position))
        for _, group in groupby(records, lambda record: record.request_id):
            facts = []
            for record in group:
                stream, expected = record.event.stream, versions.get(record.event.stream, 0) + 1
                if record.version != expected:
                    yield f"position {record.position}: version {expected} of {stream} is missing"
                    return
                versions[stream] = expected
                facts.append(Fact(record.event, record.actor, record.task_id))
            self._events += len(facts)
            try:
                applied = applied_command(World(states.get), facts)
                yield from (
                    f"position {record.position}: {violation}" for violation in violations(applied, self._invariants)
                )
            except (Refused, AssertionError) as error:
                yield f"position {record.position}: an event refers to something that the log lacks. {error}"
                return
            states.update((moment.fact.event.stream, moment.new) for moment in applied.moments)
        for stream, state in states.items():
            loaded = self._states.load(stream, live.position)
            if loaded is None or loaded.state != state:
                yield f"the live state of {stream} differs from its replay"

    def _compare_views(self) -> Iterator[str]:
        with closing(self._deps.scratch_views()) as fresh:
            rebuilt = ViewIndex(self._deps.log, fresh)
            for _ in range(VIEW_TRIES):
                position = rebuilt.catch_up()
                self._index.catch_up()
                pairs = zip_longest(self._deps.views.dump(), fresh.dump())
                difference = next((pair for pair in pairs if pair[0] != pair[1]), None)
                if difference is None:
                    return
                # A concurrent write would explain the difference, so it counts only if the log did not grow.
                if self._deps.log.head() == position:
                    yield f"the views differ from the log. Run `worksworn rebuild`. Stored and rebuilt: {difference}"
                    return
            yield "the views could not be compared, since the log kept growing. Try again"
