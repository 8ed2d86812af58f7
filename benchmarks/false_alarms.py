"""Counts the commits of real projects that would raise ``secret_added``, each as if it were a task.

Run ``python -m benchmarks.false_alarms COMMITS REPOSITORY...``. docs/secrets.md has the results.
"""

import sys
import tempfile
import time
from pathlib import Path

from worksworn.adapters.git import Git
from worksworn.adapters.git.repo_context import RepoContext
from worksworn.adapters.git.secret_history import scan_history
from worksworn.config import Config
from worksworn.domain.value_objects.ids import CommitId


def measure(git: Git, path: Path, count: int) -> None:
    git_dir = Path(git.run(path, "rev-parse", "--absolute-git-dir").line)
    context = RepoContext(git, path, git_dir, git_dir)
    commits = context.run("rev-list", "--first-parent", "--parents", "--min-parents=1", f"-{count}", "HEAD").line
    flagged, partial, began = 0, 0, time.perf_counter()
    for tip, parent, *_ in map(str.split, lines := commits.splitlines()):
        scan = scan_history(context, CommitId(tip), [CommitId(parent)])
        flagged, partial = flagged + bool(scan.findings), partial + bool(scan.not_scanned)
        for found in scan.findings[:5]:
            print(f"  {found.commit[:12]}:{found.path}:{found.line} {found.kind}")
    each_ms = (time.perf_counter() - began) / len(lines) * 1000
    print(f"{path} at {lines[0][:12]}: {flagged} of {len(lines)} flagged, {partial} cut short, {each_ms:.0f} ms each")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        for repository in sys.argv[2:]:
            measure(Git(Path(home), Config()), Path(repository).resolve(), int(sys.argv[1]))
