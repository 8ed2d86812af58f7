"""The workload that fills a log: a task of 101 events, from creation through five subtasks to approval.

It uses no git and no agents, and claims its sessions directly, so that only the commands take time.
"""

from collections.abc import Callable
from pathlib import Path

import worksworn as ww
from worksworn.domain.aggregates.work_claim import Owner, Work, WorkKind
from worksworn.domain.work_reports import ClaimWork

_DESCRIPTION = "Export the orders of one month as CSV, with a row for each order and its total. " * 3
_PLAN = ww.Plan(
    tuple(ww.Step(f"Part {part}", _DESCRIPTION, (ww.Criterion(f"Part {part} has a test"),)) for part in range(5))
)
_VERIFICATIONS = (ww.Verification("pytest -q", "." * 72 + "\n72 passed in 1.31s", True),)


def complete_task(engine: ww.Engine, workspace: Path, number: int, send: Callable[[ww.Command], str]) -> str:
    """Take one new task to approval, sending every command through ``send``. Return the task's id."""

    def session(role: WorkKind, subject: str, notes: int, result: Callable[[ww.Ticket], ww.Command]) -> None:
        work = Work(role, subject)
        ticket = ww.Ticket(work, int(send(ClaimWork(work, Owner("benchmark")))))
        for note in range(notes):
            send(ww.UpdateProgress(ticket, f"Step {note} is done"))
        send(result(ticket))
        send(ww.EndWork(ticket))

    def evidence(item: str) -> Callable[[ww.Ticket], ww.Command]:
        return lambda ticket: ww.SubmitEvidence(
            ticket, ww.Evidence("Added it.", _VERIFICATIONS, (ww.Verdict(item, "pass"),))
        )

    task = send(
        ww.CreateTask(
            f"Task number {number}",
            description=_DESCRIPTION,
            acceptance=("Orders export as CSV",),
            workspace=str(workspace),
            git=False,
            permission="read-only",
        )
    )
    session("planner", task, 0, lambda ticket: ww.SubmitPlan(ticket, _PLAN))
    for subtask in engine.task(task).subtasks:
        session("worker", subtask.id, 1, evidence("c1"))
    session("final-check", task, 0, evidence("a1"))
    return send(ww.ApproveTask(task))
