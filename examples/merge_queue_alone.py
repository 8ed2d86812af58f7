"""Use only the worktrees and the merge queue, without a task. Run this file in a git repository."""

import tempfile
from pathlib import Path

import worksworn as ww

with tempfile.TemporaryDirectory() as home, ww.open_engine(home) as engine:
    worktrees = []
    for greeting in "Hello", "Bonjour":
        worktree = engine.worktrees.create(greeting, into="worksworn/greetings", origin="my-host", correlation_id="17")
        Path(worktree.path, "greeting.txt").write_text(f"{greeting}\n")  # The host's agent works here.
        worktrees.append(worktree)
        engine.worktrees.merge(worktree.id, drain=False)

    engine.queue.drain()

    # Both wrote the same file, so the second job conflicts and blocks its lane. Fix it in its conflict worktree.
    for holder in engine.queue.list().holders:
        job = engine.queue.job(holder.job_id)
        assert job.integration_worktree is not None
        for file in job.conflict_files:
            Path(job.integration_worktree, file).write_text("Hello\nBonjour\n")
        engine.send(ww.ResolveJob(job.job_id))

    engine.queue.drain()

    for worktree in worktrees:
        engine.worktrees.cleanup(worktree.id)  # This is refused if the worktree has unmerged work.
    print(*(f"{job.state} for {job.origin}" for job in engine.queue.list().jobs), sep="\n")
