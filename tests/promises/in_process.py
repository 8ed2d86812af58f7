"""Runs tasks without the command line, each call of which costs a new interpreter."""

import asyncio

import worksworn as ww


def add(engine, workspace, title="Work", **options):
    return engine.send(ww.CreateTask(title=title, workspace=str(workspace), planner=False, confirm=True, **options)).id


def work(engine, task_id):
    """Do all the work that is due, and return the task."""

    async def until_idle():
        async with engine.runner() as runner:
            await runner.until_idle()

    asyncio.run(until_idle())
    return engine.task(task_id)


def run(cli, title="Work", **options):
    """Do what ``worksworn run --no-plan --yes`` does in the driver's folder, and return the task."""
    with cli.engine() as engine:
        return work(engine, add(engine, cli.folder, title, **options))


def land(cli, task_id):
    with cli.engine() as engine:
        engine.send(ww.ApproveTask(task_id))
        engine.send(ww.LandTask(task_id))
        assert work(engine, task_id).landed_commit
