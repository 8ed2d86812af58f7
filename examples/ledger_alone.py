"""Use only the ledger: your program (the host) claims work, runs its own agents, and reports the results."""

import tempfile

import worksworn as ww


def my_agent(lease: ww.Lease) -> ww.Command:
    """Stand in for the host's own agent: read the brief, and return the result as a command."""
    brief = lease.brief
    if brief.role == "planner":
        read = ww.Step("Read the logs", acceptance=(ww.Criterion("the slow query is named"),))
        report = ww.Step("Write it up", acceptance=(ww.Criterion("it fits one page"),), deps=(read.title,))
        return ww.SubmitPlan(lease.ticket, ww.Plan((read, report)))
    verdicts = tuple(ww.Verdict(item.id, "pass") for item in brief.acceptance)
    verifications = (ww.Verification("EXPLAIN", "Seq Scan on orders", passed=True),)
    return ww.SubmitEvidence(lease.ticket, ww.Evidence("The orders query has no index.", verifications, verdicts))


with tempfile.TemporaryDirectory() as home, ww.open_engine(home) as engine:
    create = ww.CreateTask(
        "Why is checkout slow?", acceptance=("a cause is named",), workspace=home, git=False, permission="read-only"
    )
    task_id = engine.send(create, request_id="ticket-812").id  # The request id makes a repeat harmless.

    # Finish any work that this host claimed before a restart, then claim new work.
    while lease := next(iter(engine.claims.held("my-host")), None) or engine.claims.take("my-host"):
        result = my_agent(lease)
        if engine.claims.renew(lease.ticket):  # Renew regularly while the agent works. False means cancelled.
            engine.send(result)
            engine.send(ww.EndWork(lease.ticket))
        else:
            engine.claims.release(lease.ticket)

    engine.send(ww.ApproveTask(task_id), actor=ww.Actor("human", "reviewer-7"))
    print(engine.task(task_id).status)
