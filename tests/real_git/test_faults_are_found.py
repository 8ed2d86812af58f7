"""With a fix taken out, the machine's random runs find the fault."""

import re

import pytest

from tests.real_git.machine import play
from tests.real_git.reading import Broken
from worksworn.adapters.git import GitIsolation
from worksworn.adapters.git.hand_in import screening
from worksworn.adapters.git.worktree import untouched, worktrees
from worksworn.adapters.python import own_code
from worksworn.engine import reviewed_work

MOST_RUNS = 150


def commit_wherever_head_points(monkeypatch):
    monkeypatch.setattr(GitIsolation, "isolate", lambda *_, **__: {})
    monkeypatch.setattr(worktrees, "return_to_own_branch", lambda context: context.commit("HEAD"))


def merge_the_work_with_its_old_base(monkeypatch):
    monkeypatch.setattr(reviewed_work, "approved_commit_to_merge", lambda deps, work, branch, tip: work.source)


def redirect_imports_from_the_workspace_only(monkeypatch):
    monkeypatch.setattr(own_code, "other_checkouts", lambda checkout, workspace: [workspace])


def commit_whatever_git_calls_modified(monkeypatch):
    for module in untouched, screening:
        monkeypatch.setattr(module, "untouched", lambda *_: set())


# Each search starts at a seed that finds its fault at once. If the moves change, it only takes longer.
@pytest.mark.parametrize(
    ("take_out_the_fix", "first_seed", "finding"),
    [
        (commit_wherever_head_points, 8, r"nothing_of_the_users_changes: the engine changed .*'refs/heads/trunk'"),
        (merge_the_work_with_its_old_base, 14, r"only_the_reviewed_diff_lands: .* differs .*'oops.txt'"),
        (redirect_imports_from_the_workspace_only, 25, r"what_lands_passes_the_checks: .*WORKS = False"),
        (commit_whatever_git_calls_modified, 17, r"untouched_files_stay_out: \['build.bat'\]"),
    ],
    ids=["another branch", "rewritten base", "editable install", "line endings"],
)
def test_random_runs_find_the_fault(take_out_the_fix, first_seed, finding, monkeypatch):
    with monkeypatch.context() as patch:
        take_out_the_fix(patch)
        seed = next((seed for seed in range(first_seed, first_seed + MOST_RUNS) if finds(seed, finding)), None)
    assert seed is not None
    # With the fix, the same moves break nothing.
    play(seed)


def finds(seed, finding):
    try:
        play(seed)
    except Broken as broken:
        return re.match(finding, str(broken))
    return False
