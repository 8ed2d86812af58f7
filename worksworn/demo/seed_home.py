"""Fills a home with sample tasks in different states, using the same commands that a user would send."""

import asyncio
from pathlib import Path
from typing import Any

from worksworn.demo import REJECTION, sample_tasks
from worksworn.domain.commands import ApproveTask, CreateTask, LandTask, RejectTask
from worksworn.domain.errors import Fault
from worksworn.engine.api import Engine

FILES = {"build/orders.txt": "Teapot\nCups, blue\n"}
SETTINGS = "approval_timeout_s = 86400\n"


def seed(engine: Engine, repo: Path) -> None:
    """Create the sample tasks, and run each to the state that the board should show.

    The last two are only created: a running session and a pending permission request need a live runner, which the
    server starts later.
    """

    def create(sample: sample_tasks.SampleTask, **options: Any) -> str:
        options |= {"description": sample.description, "acceptance": sample.acceptance, "workspace": str(repo)}
        return engine.send(CreateTask(sample.title, confirm=True, **options)).id

    counts = create(sample_tasks.COUNTS, capability="bugfix")
    page = create(sample_tasks.FORMAT)
    export = create(sample_tasks.EXPORT, capability="feature")
    create(sample_tasks.RECEIPTS, capability="feature")
    create(sample_tasks.STOCK, capability="feature", auto_start=False)
    asyncio.run(_run_until_idle(engine))

    _land(engine, counts)
    engine.send(ApproveTask(page))
    totals = [subtask.id for subtask in engine.task(export).subtasks if "totals" in subtask.title]
    engine.send(RejectTask(export, REJECTION, tuple(totals)))
    discounts = create(sample_tasks.DISCOUNTS, capability="feature", parents=(counts,))
    create(sample_tasks.PRICES, capability="cleanup")
    create(sample_tasks.STORAGE, capability="research", parents=(counts, page))
    asyncio.run(_run_until_idle(engine))

    _land(engine, discounts)
    _create_conflict(engine, repo)
    description = "Show prices in euros and pounds, at a rate that the shop sets."
    engine.send(
        CreateTask("Sell in other currencies", description=description, workspace=str(repo), auto_decompose=False)
    )
    create(sample_tasks.SEARCH, capability="feature", parents=(discounts,))
    create(sample_tasks.BUILD, capability="cleanup")


async def _run_until_idle(engine: Engine) -> None:
    async with engine.runner() as runner:
        await runner.until_idle()


def _land(engine: Engine, task_id: str) -> None:
    engine.send(ApproveTask(task_id))
    job = engine.queue.finish(engine.send(LandTask(task_id)).id)
    if job.integrated_commit is None:
        raise Fault("demo_failed", f"The demo's task did not land: {job.error and job.error.message}")


def _create_conflict(engine: Engine, repo: Path) -> None:
    """Merge three manual worktrees, so that the queue shows a conflicted job and a job waiting behind it."""
    for name, path, text in (
        ("Greet by name", "greeting.txt", "Hello, {name}\n"),
        ("Greet by the hour", "greeting.txt", "Good {time_of_day}\n"),
        ("Add opening hours", "hours.txt", "9 to 17\n"),
    ):
        worktree = engine.worktrees.create(name, repo=repo, into="worksworn/storefront")
        Path(worktree.path, path).write_text(text, encoding="utf-8")
        engine.worktrees.merge(worktree.id, drain=False)
    engine.queue.drain()
