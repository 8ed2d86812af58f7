"""Compares a conflict-free merge job, from queued to recorded, with a fresh worktree and with bare git plumbing.

In each round, ten worktrees change three files each. All three methods merge those same ten commits onto the same tip,
and the order of the methods rotates. All three sync their objects and refs to disk.
"""

import os
import tempfile
from collections import defaultdict
from functools import partial
from pathlib import Path
from statistics import median

import worksworn as ww
from benchmarks.measuring import git, make_repo, report, seconds, source_file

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
    ours = large.per_job("ours")
    report("A fresh worktree and `git merge --no-ff`, over ours", large.per_job("fresh") / ours, at_least=25)
    report("Ours, over the three plumbing calls", ours / large.per_job("plumbing"), at_most=3)
    report("Ours at 10,000 files, over ours at 100", ours / small.per_job("ours"), at_most=2)


if __name__ == "__main__":
    main()
