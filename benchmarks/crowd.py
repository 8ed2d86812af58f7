"""Measures what 1,000 live sessions cost the log and each machine, on PostgreSQL.

The sizing estimate for several machines uses these figures. No agent runs: the benchmark claims the sessions directly.
It needs the server that ``make test-all`` installs.
"""

import tempfile
from functools import partial
from statistics import median

import worksworn as ww
from benchmarks.measuring import interleaved, seconds
from tests.postgres import server as postgres
from worksworn.domain.aggregates.work_claim import Owner, Work
from worksworn.domain.work_reports import ClaimWork

FEW, MANY = 10, 1_000


def claim_sessions(engine: ww.Engine, workspace: str, sessions: int) -> ww.Ticket:
    """Create tasks and claim this many worker sessions. Return the last ticket."""
    steps = tuple(ww.Step(f"Part {part}", acceptance=(ww.Criterion("It works"),)) for part in range(10))
    task = ww.CreateTask(
        "Read", workspace=workspace, git=False, permission="read-only", subtasks=steps, max_sessions=10
    )
    for _ in range(sessions // len(steps)):
        for subtask in engine.task(engine.send(task).id).subtasks:
            work = Work("worker", subtask.id)
            ticket = ww.Ticket(work, int(engine.send(ClaimWork(work, Owner("benchmark"))).id))
    return ticket


def a_command(engine: ww.Engine, ticket: ww.Ticket) -> None:
    engine.send(ww.UpdateProgress(ticket, f"At {engine.position}"))


def a_look_for_dead_owners(engine: ww.Engine, ticket: ww.Ticket) -> None:
    """Scan for claims whose owner has died, as each runner does once a second.

    With no work due, that scan is all that ``take`` does.
    """
    assert engine.claims.take("benchmark") is None


def main() -> None:
    with postgres.Server() as server, tempfile.TemporaryDirectory() as scratch:
        few, many = (
            ww.open_engine(
                f"{scratch}/{sessions}",
                ww.Config(database_url=server.new_database(), max_sessions=MANY, lease_s=3600),
            )
            for sessions in (FEW, MANY)
        )
        with few, many:
            sides = [(few, claim_sessions(few, scratch, FEW)), (many, claim_sessions(many, scratch, MANY))]
            for engine, _ in sides:
                assert all(engine.claims.renew(lease.ticket) for lease in engine.claims.held("benchmark"))
            for action in a_command, a_look_for_dead_owners:
                small, large = map(
                    median, interleaved(101, *(partial(seconds, partial(action, *side)) for side in sides))
                )
                what = action.__name__.replace("_", " ")
                print(f"Milliseconds for {what}: {small * 1000:.1f} at {FEW} sessions, {large * 1000:.1f} at {MANY:,}")


if __name__ == "__main__":
    main()
