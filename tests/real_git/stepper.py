"""Runs the real engine one step at a time. A session stays open until a later step ends it, and so does a landing."""

import asyncio
import logging
import subprocess
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from functools import partial
from threading import Event as Stop
from unittest.mock import patch

import worksworn as ww
from tests.engine.agents import Clock, hand_in, step
from worksworn.adapters.git import GitIntegrator
from worksworn.adapters.processes import LocalProcesses
from worksworn.engine.sessions.supervisor import Supervisor
from worksworn.engine.work.dispatcher import Scope
from worksworn.engine.work.machine_watch import MachineWatch
from worksworn.engine.work.wakeup import Wakeup
from worksworn.projections.due_work_view import CHORES, SESSIONS


class InlineScheduler:
    """Makes blocking calls in the caller's thread, so that only one thing happens at a time."""

    sleep = staticmethod(asyncio.sleep)

    async def blocking(self, call):
        return call()


class Puppets:
    """An ``Agents`` adapter whose sessions do nothing by themselves."""

    def __init__(self, home):
        self._processes = LocalProcesses(home)
        self.started = None
        self.ends = {}

    async def run(self, session):
        self.ends[session.id] = asyncio.Event()
        self.started.set_result(session)
        await self.ends[session.id].wait()
        if session.brief.role == "planner":
            await session.tools["submit_plan"].call(ww.Plan((step("one"), step("two")), (ww.Criterion("it works"),)))
        else:
            await hand_in(session)

    def shell(self, session, script, variables):
        """Run a script where the session's agent would, with the environment that it would have."""
        environment = self._processes.environment(session.id, {**session.environment, **variables})
        subprocess.run(["sh", "-c", script], cwd=session.directory, env=environment, capture_output=True, timeout=60)


class Stepper:
    def __init__(self, home, new_id, agents, config, undo):
        """``undo`` is the ``ExitStack`` that closes it."""
        self._agents = agents
        self._loop = undo.enter_context(asyncio.Runner())
        self.engine = undo.enter_context(
            ww.open_engine(home, config, agents=agents, clock=Clock(), scheduler=InlineScheduler(), new_id=new_id)
        )
        self._dispatcher = self.engine._dispatcher
        self._threads = undo.enter_context(ThreadPoolExecutor(8))
        self._paused = None
        self._open = {}
        """The name of each step that ends something which is under way, and the step itself, by ticket."""
        self.sessions = {}
        undo.enter_context(patch.object(GitIntegrator, "advance", self._pausing(GitIntegrator.advance)))
        # The engine logs an error that it did not expect, and carries on.
        undo.enter_context(patch.object(logging.getLogger("worksworn"), "error", _raise))
        undo.callback(self._end_all)

    def steps(self):
        """Return the name and the function of each step that is possible now."""
        due = [work for bucket in (CHORES, SESSIONS) for work in self._dispatcher.due(Scope(), bucket)]
        claimable = [work for work in due if self._dispatcher.can_claim(work)]
        return [*((f"starts {_name(work)}", partial(self._start, work)) for work in claimable), *self._open.values()]

    def _start(self, work):
        ticket = self._dispatcher.claim(work)
        if work.is_session:
            self._loop.run(self._start_session(ticket))
        else:
            self._start_chore(ticket)

    def _start_chore(self, ticket):
        self._paused, stop = Future(), Stop()
        chore = self._threads.submit(self.engine._chores.perform, ticket, stop)
        wait([chore, self._paused], return_when=FIRST_COMPLETED)
        if chore.done():
            return chore.result()
        go_on = self._paused.result()

        def move_branch():
            del self._open[ticket]
            self._paused = None
            go_on.set()
            chore.result()

        self._open[ticket] = "moves the branch of a landing", move_branch
        return None

    def _pausing(self, advance):
        def paused(integrator, repo, branch, **commits):
            if self._paused and not branch.startswith("worksworn/"):
                self._paused.set_result(go_on := Stop())
                go_on.wait()
            return advance(integrator, repo, branch, **commits)

        return paused

    async def _start_session(self, ticket):
        deps, ledger, stop, wakeup = self.engine._deps, self.engine._ledger, Stop(), Wakeup(InlineScheduler())
        self._agents.started = started = asyncio.Future()
        watch = MachineWatch(deps.clock, deps.disk_is_full)
        running = asyncio.ensure_future(Supervisor(deps, ledger, self._dispatcher, watch, ticket, stop, wakeup).run())
        await asyncio.wait([running, started], return_when=asyncio.FIRST_COMPLETED)
        if running.done():
            return running.result()

        async def end():
            del self._open[ticket], self.sessions[ticket.id]
            if self._dispatcher.must_stop(ledger.now(), ticket):
                stop.set()
                wakeup.nudge()
            else:
                self._agents.ends[ticket.id].set()
            await running

        self.sessions[ticket.id] = started.result()
        self._open[ticket] = f"ends {ticket.work.key}", lambda: self._loop.run(end())
        return None

    def _end_all(self):
        for _, end in list(self._open.values()):
            end()


def _name(work):
    # A lane's id comes from the repository's path, which differs each time.
    return "a merge" if work.kind == "merge" else work.key


def _raise(message, *_, exc_info=None):
    raise AssertionError(message) from exc_info
