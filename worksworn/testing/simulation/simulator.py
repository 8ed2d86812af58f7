"""The real engine and runner on fake ports and a fake clock, under faults. A seed replays a run exactly.

Several runners share one log. At any call of any port, a runner may meet an error, be killed, freeze
past its lease, or just be slow. Then the faults stop, and every task must reach review or a person.
"""

import asyncio
import logging
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from hashlib import sha256
from itertools import count
from random import Random
from types import SimpleNamespace
from typing import Any, Literal

from attrs import frozen

from worksworn.adapters.callback_relay import CallbackRelay
from worksworn.config import Config
from worksworn.domain.errors import Fault, StorageFault
from worksworn.engine.api import Engine
from worksworn.invariants import INVARIANTS, Invariant
from worksworn.projections.inbox_item import InboxItem
from worksworn.testing import fakes
from worksworn.testing.simulation.actors import BROKEN, Person, Troupe
from worksworn.testing.simulation.postconditions import Aftermath
from worksworn.testing.simulation.virtual_loop import Killed, Process, Stage

Trouble = Literal["error", "kill", "freeze", "delay"]

TROUBLED_S = 2.0
PATIENCE_S = 120

_CONFIG = Config(
    max_sessions=3,
    lease_s=0.6,
    silence_timeout_s=0.4,
    closing_grace_s=0.2,
    approval_timeout_s=0.3,
    usage_backoff_s=0.1,
    check_batch_size=3,
)
_STORES = ("log", "views", "leases", "files")
_EFFECTS = {
    *("append", "advance", "ensure_branch", "delete_branch", "open", "merge_in", "collect", "remove", "discard"),
    *("merge", "stage_conflict", "resolution", "run", "set_up", "forget", "end", "notify"),
}
# These are arithmetic in any adapter.
_INFALLIBLE = {"path", "me", "is_gone", "close"}


@frozen
class Run:
    """``fingerprint`` names the whole log, so two runs with the same one did exactly the same."""

    seed: int
    problems: tuple[str, ...]
    events: int
    troubles: tuple[str, ...]
    effects: int
    """How many moments there were just before or just after a log write or a side effect."""
    fingerprint: str


def simulate(seed: int, invariants: Iterable[Invariant] = INVARIANTS) -> Run:
    return _Simulation(seed, tuple(invariants), None).run()


def simulate_every_moment(seed: int, trouble: Trouble = "kill") -> Iterator[Run]:
    """One run with no trouble; then one with that trouble for each moment before and after each of its effects."""
    calm = _Simulation(seed, INVARIANTS, (-1, trouble)).run()
    yield calm
    yield from (_Simulation(seed, INVARIANTS, (moment, trouble)).run() for moment in range(calm.effects))


class _Simulation:
    def __init__(self, seed: int, invariants: tuple[Invariant, ...], only: tuple[int, Trouble] | None) -> None:
        self._seed, self._invariants, self._only = seed, invariants, only
        self._chance = chance = Random(seed)
        self._clock, self._git, self._machine = fakes.ManualClock(1000.0), fakes.FakeGit(), fakes.FakeMachine()
        self._stage = Stage(chance, self._clock)
        self._repo = self._git.init(os.path.realpath(os.sep), {"README": ""})
        self._ports: dict[str, Any] = {
            "log": fakes.MemoryLog("simulated"),
            "views": fakes.MemoryViews(),
            "leases": fakes.MemoryLeases(),
            "files": fakes.MemoryFiles(),
            "repositories": self._git,
            "worktrees": self._git,
            "integrator": self._git,
            "checks": fakes.FakeChecks(self._git, lambda _, files: BROKEN not in files),
        }
        self._new_id = map(str, count()).__next__
        self._engine = fakes.fake_engine(_CONFIG, git=self._git, clock=self._clock, new_id=self._new_id, **self._ports)
        self._troupe = Troupe(chance, self._git, self._machine, self._is_live)
        self._person = Person(chance, self._engine, self._git, self._repo)
        self._aftermath = Aftermath(self._engine, self._git, self._repo, self._machine, self._troupe)
        self._rate = 0 if only else chance.choice((0.005, 0.02, 0.05))
        self._ends_at = self._clock.time + TROUBLED_S
        self._runners: list[tuple[Process, fakes.FakeProcesses, asyncio.Task[None]]] = []
        self._troubles: list[str] = []
        self._problems: list[str] = []
        self._effects = 0

    def run(self) -> Run:
        with _complaints_into(self._problems):
            try:
                self._play()
            finally:
                for process, _, task in self._runners:
                    process.killed = True
                    task.cancel()
                self._stage.run_for(0)
                self._stage.close()
        records = self._ports["log"].records(0, self._engine.position, 10**9)
        fingerprint = sha256(repr([(r.event.NAME, r.event.id, r.at) for r in records]).encode()).hexdigest()[:16]
        return Run(self._seed, tuple(self._problems), len(records), tuple(self._troubles), self._effects, fingerprint)

    def _play(self) -> None:
        for _ in range(self._chance.choice((1, 1, 2))):
            self._person.create_task()
        runners = self._chance.choice((1, 2, 2, 3))
        director = Process(self._stage)
        self._runners.append((director, self._machine.start(), self._stage.spawn(self._direct(director, runners))))
        self._stage.run_for(TROUBLED_S)
        self._troupe.awkward = False
        for _ in range(int(PATIENCE_S / 0.2)):
            self._person.end_long_waits()
            if self._aftermath.is_quiet():
                # A runner that has just woken from a freeze may still be tidying up.
                self._stage.run_for(0.3)
            if self._aftermath.is_quiet():
                self._problems += self._aftermath.problems(self._person.tasks, self._invariants)
                return
            self._stage.run_for(0.2)
        self._problems.append(f"work was still due {PATIENCE_S} s after the faults stopped")

    async def _direct(self, director: Process, runners: int) -> None:
        """Keeps the runners going, and the person busy."""
        seats: list[asyncio.Task[None] | None] = [None] * runners
        while True:
            for number, task in enumerate(seats):
                if task is None or task.done():
                    seats[number] = self._start_runner()
                elif self._is_troubled and self._chance.random() < self._rate:
                    self._troubles.append("stop")
                    task.cancel()
            await director.sleep(self._chance.uniform(0, 0.2))
            if self._is_troubled:
                await director.blocking(self._person.act)

    @property
    def _is_troubled(self) -> bool:
        return self._clock.time < self._ends_at

    def _start_runner(self) -> "asyncio.Task[None]":
        process, processes = Process(self._stage), self._machine.start()
        ports = {**self._ports, "processes": processes, "notifier": fakes.FakeNotifier()}
        engine = fakes.fake_engine(
            _CONFIG,
            git=self._git,
            clock=self._clock,
            scheduler=process,
            new_id=self._new_id,
            agents=SimpleNamespace(run=partial(self._troupe.play, scheduler=process)),
            **{name: _Troubled(port, partial(self._call, process, processes, name)) for name, port in ports.items()},
        )
        task = self._stage.spawn(self._serve(engine, process))
        self._runners.append((process, processes, task))
        return task

    async def _serve(self, engine: Engine, process: Process) -> None:
        async def deliver(item: InboxItem) -> None:
            await process.blocking(partial(self._meet, process, None, "relay.deliver", False, True))

        try:
            with suppress(Killed, StorageFault):
                async with engine.runner(relay=CallbackRelay(deliver)):
                    await asyncio.Event().wait()
        except Exception as error:
            self._problems.append(f"a runner failed with {error!r}")

    def _call(self, process: Process, pid: fakes.FakeProcesses, port: str, name: str, call: Callable[[], Any]) -> Any:
        if process.killed:
            raise Killed
        is_effect, where = name in _EFFECTS and port != "views", f"{port}.{name}"
        self._meet(process, pid, where, is_effect, True)
        result = call()
        if is_effect:
            self._problems += self._aftermath.after(where)
            self._meet(process, pid, where, True, False)
        return result

    def _meet(
        self, process: Process, pid: fakes.FakeProcesses | None, where: str, is_effect: bool, before: bool
    ) -> None:
        self._effects += is_effect
        if self._only:
            trouble = self._only[1] if is_effect and self._effects - 1 == self._only[0] else None
        else:
            # Reads are many and effects are few, and it is around effects that things go wrong.
            weight = 1 if is_effect or where == "leases.renew" else 0.03
            struck = self._chance.random() < self._rate * weight and self._is_troubled
            trouble = self._chance.choice(("error", "kill", "freeze", "delay", "delay")) if struck else None
        if trouble:
            self._troubles.append(f"{trouble} {'before' if before else 'after'} {where}")
            self._strike(trouble, process, pid, where)
        if process.killed:
            raise Killed

    def _strike(self, trouble: Trouble, process: Process, pid: fakes.FakeProcesses | None, where: str) -> None:
        port, _, name = where.partition(".")
        if trouble in ("error", "kill") and (process.was_frozen or name == "discard"):
            self._aftermath.tidying_was_cut_short = True
        if trouble == "error":
            if port != "processes" and name not in _INFALLIBLE:
                code = self._chance.choice(("storage_busy", "storage_failed"))
                raise StorageFault(code, "simulated") if port in _STORES else Fault("simulated", f"{where} failed")
        elif trouble == "kill" and pid:
            process.killed = True
            self._machine.kill(pid)
        else:
            # The engine holds locks around its stores, so there a wait holds up the whole process.
            before, process.frozen = process.frozen, trouble == "freeze" or port in _STORES
            process.was_frozen |= process.frozen
            self._stage.run_for(self._chance.uniform(1, 2.5) if trouble == "freeze" else self._chance.uniform(0, 0.4))
            process.frozen = before

    def _is_live(self, session: str) -> bool:
        return self._engine._ledger.now().session(session).ending is None


class _Troubled:
    """A port whose every call goes through ``around``."""

    def __init__(self, port: object, around: Callable[[str, Callable[[], Any]], Any]) -> None:
        self._port = port
        self._around = around

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._port, name)
        if not callable(found):
            return found

        def call(*arguments: Any, **options: Any) -> Any:
            return self._around(name, partial(found, *arguments, **options))

        setattr(self, name, call)
        return call


@contextmanager
def _complaints_into(problems: list[str]) -> Iterator[None]:
    """The engine logs an error only for a bug. Its warnings, about faults that we made, are dropped."""

    def note(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.ERROR:
            problems.append(logging.Formatter().format(record))
        return False

    logging.getLogger("worksworn").addFilter(note)
    try:
        yield
    finally:
        logging.getLogger("worksworn").removeFilter(note)
