"""Agents that live in the test's process, and a host that reports by hand."""

import asyncio
import inspect

import worksworn as ww
from tests.support import write


def step(title, *deps):
    return ww.Step(title, acceptance=(ww.Criterion(f"{title} works"),), deps=deps)


def evidence(brief, verdict="pass"):
    verdicts = tuple(ww.Verdict(item.id, verdict, "as seen") for item in brief.acceptance)
    return ww.Evidence("Done.", (ww.Verification("looked", "fine", True),), verdicts)


async def hand_in(session, verdict="pass"):
    await session.tools["submit_evidence"].call(evidence(session.brief, verdict))


async def hang(session):
    await asyncio.Event().wait()


def name_of(brief):
    return brief.subtask.title if brief.role == "worker" else brief.role


class Agents:
    """``acts`` maps a role, or a worker's subtask title, to what its session does.

    That is files to write before handing in, a function of the session that gives them, or a coroutine
    function that does it all. Otherwise a worker writes TITLE.txt, and the planner plans one and two.
    """

    def __init__(self, acts=None):
        self.acts = acts or {}
        self.sessions = []

    def of(self, name):
        return [session for session in self.sessions if name_of(session.brief) == name]

    async def run(self, session):
        self.sessions.append(session)
        name = name_of(session.brief)
        act = self.acts.get(name)
        if inspect.iscoroutinefunction(act):
            return await act(session)
        if name == "planner":
            await session.tools["submit_plan"].call(ww.Plan((step("one"), step("two")), (ww.Criterion("it works"),)))
        elif name == "triage":
            await session.tools["submit_triage"].call({"rework_subtask_ids": []})
        else:
            default = {f"{name}.txt": f"round {session.brief.round}"} if session.writes else {}
            write(session.directory, act(session) if callable(act) else default if act is None else act)
            await hand_in(session)
        return None


def settle(engine, **scope):
    """Run until all remaining work waits for the user."""

    async def work():
        async with engine.runner(**scope) as runner:
            await runner.until_idle()

    asyncio.run(work())


def while_running(engine, condition, then=lambda: None):
    """Run until ``condition`` holds, call ``then``, and stop the runner."""

    async def work():
        async with engine.runner(), asyncio.timeout(60):
            while not condition():  # noqa: ASYNC110
                await asyncio.sleep(0.01)
            then()

    asyncio.run(work())


def finish(engine, lease, verdict="pass"):
    engine.send(ww.SubmitEvidence(lease.ticket, evidence(lease.brief, verdict)))
    engine.send(ww.EndWork(lease.ticket))


def titled(task, title):
    return next(subtask for subtask in task.subtasks if subtask.title == title)


class Clock:
    def __init__(self):
        self.time = 1_800_000_000.0

    def now(self):
        return self.time
