"""Compares a conflict-free merge job, from queued to recorded, with a fresh worktree and with bare git plumbing.

In each round, ten worktrees change three files each. All three methods merge those same ten commits onto the same tip,
and the order of the methods rotates. All three sync their objects and refs to disk.

It also compares the landing of a task as a squash with its landing as a merge.
"""

import asyncio
import os
import tempfile
from collections import defaultdict
from functools import partial
from pathlib import Path
from statistics import median

import worksworn as ww
from benchmarks.measuring import git, make_repo, report, seconds, source_file
from worksworn.domain.value_objects.checks import LandingStyle
from worksworn.ports import AgentSession

JOBS, ROUNDS = 10, 5
SYNC = ("-c", "core.fsync=committed,reference")


def with_fresh_worktrees(repo: Path, sources: list[str]) -> float:
    """Merge each commit in a new worktree, and return the seconds taken, not counting the worktree's removal."""
    total = 0.0
    for source in sources:
        total += seconds(partial(git, repo, *SYNC, "worktree", "add", "../fresh", "fresh"))
        total += seconds(partial(git, repo.parent / "fresh", *SYNC, "merge", "--no-ff", "--message", "Merge", source))
        git(repo, "worktree", "remove", "../fresh")
    return total


def with_plumbing(repo: Path, sources: list[str], tip: str) -> None:
    for source in sources:
        tree = git(repo, *SYNC, "merge-tree", "--write-tree", tip, source)
        merged = git(repo, *SYNC, "commit-tree", tree, "-p", tip, "-p", source, "-m", "Plumbing")
        git(repo, *SYNC, "update-ref", "refs/heads/plumbing", merged, tip)
        tip = merged


class Bench:
    def __init__(self, folder: Path, files: int) -> None:
        self.repo = make_repo(folder / "repo", files)
        self.engine = ww.open_engine(folder / "home")
        self.worktrees = [self.engine.worktrees.create(str(job), repo=self.repo) for job in range(JOBS)]
        self.files = files
        self.times: dict[str, list[float]] = defaultdict(list)

    def measure(self, round: int) -> None:
        target = self.worktrees[0].integration_branch
        tip = git(self.repo, "rev-parse", target)
        sources = [self._queue(job, round, tip) for job in range(JOBS)]
        for branch in "fresh", "plumbing":
            git(self.repo, "branch", "--force", branch, tip)
        ways = [
            ("ours", partial(seconds, self.engine.queue.drain)),
            ("fresh", partial(with_fresh_worktrees, self.repo, sources)),
            ("plumbing", partial(seconds, partial(with_plumbing, self.repo, sources, tip))),
        ]
        objects = set(self.repo.glob(".git/objects/??/*"))
        trees = set()
        for name, action in ways[round % 3 :] + ways[: round % 3]:
            os.sync()
            self.times[name].append(action() / JOBS)
            trees.add(git(self.repo, "rev-parse", f"{target if name == 'ours' else name}^{{tree}}"))
            # Remove the new objects, so that the next method has to write the merged trees itself.
            made = {path: path.read_bytes() for path in set(self.repo.glob(".git/objects/??/*")) - objects}
            self._remove_objects(made, keep=name == "ours")
        self._restore_objects()
        assert len(trees) == 1

    def _queue(self, job: int, round: int, tip: str) -> str:
        worktree = self.worktrees[job]
        git(worktree.path, "reset", "--hard", tip)
        for offset in range(3):
            with Path(worktree.path, source_file(job * self.files // JOBS + offset)).open("a") as file:
                file.write(f"round = {round}\n")
        queued = self.engine.worktrees.merge(worktree.id, drain=False)
        assert queued is not None
        return queued.source_commit

    def _remove_objects(self, made: dict[Path, bytes], *, keep: bool) -> None:
        if keep:
            self._ours = made
        for path in made:
            path.unlink()

    def _restore_objects(self) -> None:
        for path, content in self._ours.items():
            path.write_bytes(content)
        for branch in "fresh", "plumbing":
            (self.repo / ".git/refs/heads" / branch).unlink()

    def per_job(self, way: str) -> float:
        return median(self.times[way])


class Worker:
    """Changes the three files that start at the number in its task's title."""

    async def run(self, session: AgentSession) -> None:
        for offset in range(3):
            (session.directory / source_file(int(session.brief.task.title) + offset)).write_text("changed = 1\n")
        verdicts = tuple(ww.Verdict(item.id, "pass") for item in session.brief.acceptance)
        await session.tools["submit_evidence"].call(ww.Evidence("Done", (ww.Verification("read", "", True),), verdicts))


async def approved_tasks(engine: ww.Engine, repo: Path, files: int) -> list[str]:
    create = partial(ww.CreateTask, workspace=str(repo), planner=False, final_check=False, confirm=True)
    tasks = [engine.send(create(str(job * files // JOBS))).id for job in range(JOBS)]
    async with engine.runner() as runner:
        await runner.until_idle()
    return [engine.send(ww.ApproveTask(task)).id for task in tasks]


def landing_times(folder: Path, repo: Path, files: int) -> dict[LandingStyle, float]:
    """Land the same tasks in each style, on a new branch each time, and return the median seconds for one job."""
    styles: list[LandingStyle] = ["merge", "squash"]
    times = defaultdict(list)
    with ww.open_engine(folder, ww.Config(sandbox="off"), agents=Worker()) as engine:
        tasks = asyncio.run(approved_tasks(engine, repo, files))
        for round in range(ROUNDS):
            for style in styles[:: -1 if round % 2 else 1]:
                # A commit of its own makes each job write a new tree, which the other style cannot have left behind.
                git(repo, "switch", "--create", branch := f"{style}-{round}")
                (repo / "branch.txt").write_text(branch)
                git(repo, "add", "branch.txt")
                git(repo, "commit", "--message", branch)
                git(repo, "switch", "main")
                for task in tasks:
                    engine.send(ww.LandTask(task, into=branch, style=style))
                os.sync()
                times[style].append(seconds(engine.queue.drain) / JOBS)
                assert git(repo, "rev-list", "--count", "--first-parent", f"main..{branch}") == str(JOBS + 1)
    return {style: median(times[style]) for style in styles}


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        small, large = (Bench(Path(scratch, str(files)), files) for files in (100, 10_000))
        for round in range(ROUNDS):
            for bench in small, large:
                bench.measure(round)
        for bench in small, large:
            ways = ", ".join(f"{way} {bench.per_job(way) * 1000:.1f}" for way in ("ours", "plumbing", "fresh"))
            print(f"Milliseconds for a job at {bench.files:,} files: {ways}")
            bench.engine.close()
        landing = landing_times(Path(scratch, "tasks"), small.repo, small.files)
        print("Milliseconds for a task's landing:", ", ".join(f"{s} {t * 1000:.1f}" for s, t in landing.items()))
    ours = large.per_job("ours")
    report("A fresh worktree and `git merge --no-ff`, over ours", large.per_job("fresh") / ours, at_least=25)
    report("Ours, over the three plumbing calls", ours / large.per_job("plumbing"), at_most=3)
    report("Ours at 10,000 files, over ours at 100", ours / small.per_job("ours"), at_most=2)
    report("A task's landing as a squash, over as a merge", landing["squash"] / landing["merge"], at_most=1.5)


if __name__ == "__main__":
    main()
