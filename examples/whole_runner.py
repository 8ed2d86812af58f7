"""Use the whole runner, with an agent that runs inside your own process. Run this file in a git repository."""

import asyncio
import tempfile

import worksworn as ww


class MyAgents:
    """Implements the ``Agents`` port. The session offers its brief, tools and ``ask_permission`` as Python objects."""

    async def run(self, session: ww.AgentSession) -> None:
        notice = session.directory / "NOTICE"
        if session.brief.role == "worker":
            notice.write_text("Made by an agent.\n")
        verdict = "pass" if notice.exists() else "fail"
        await session.tools["submit_evidence"].call(
            {
                "changes_summary": "There is a NOTICE file.",
                "verification": [{"label": "read it", "output": notice.read_text(), "passed": True}],
                "self_check": [{"acceptance_id": item.id, "verdict": verdict} for item in session.brief.acceptance],
            }
        )


async def main(engine: ww.Engine) -> None:
    create = ww.CreateTask("Add a NOTICE file", checks=("test -s NOTICE",), planner=False, confirm=True)
    task_id = engine.send(create).id
    async with engine.runner():
        task = await engine.wait_for(task_id, "review", "blocked")
    print(task.status, [(check.name, check.passed) for check in task.checks])
    print(engine.diff(task_id))


with tempfile.TemporaryDirectory() as home, ww.open_engine(home, agents=MyAgents()) as engine:
    asyncio.run(main(engine))
