import os
import shutil

import pytest

from tests.git.support import LINES, Project, commit, fault, git, refused, write

LANE = "worksworn/lane"


@pytest.fixture
def merged(project):
    project.git("branch", LANE)
    return project.merge(project.base, project.side({"b.txt": "landed\n", "new": "landed\n", "d/x": "x"}))


@pytest.mark.parametrize("branch", [LANE, "main"])
def test_a_move_happens_once_and_any_process_can_tell(project, merged, branch):
    assert not project.integrator.has_landed(project.repo, merged, on=branch)
    assert project.advance(branch, project.base, merged)
    later = project.merge(merged, project.side({"c": "c"}))
    assert project.advance(branch, merged, later)
    assert project.advance(branch, project.base, merged)
    assert project.git("rev-parse", branch) == later
    fresh = Project(project.path, project.home).integrator
    asked = [(merged, branch), ("1" * 40, branch), (merged, "missing")]
    assert [fresh.has_landed(project.repo, each, on=on) for each, on in asked] == [True, False, False]


def test_a_branch_that_moved_or_went_is_not_moved(project, merged):
    moved = project.commit({"c": "c"})
    project.git("branch", "-f", LANE, moved)
    assert [project.advance(branch, project.base, merged) for branch in ("main", LANE, "gone")] == [False] * 3
    assert set(project.git("for-each-ref", "--format=%(objectname)").split()) == {moved}


@pytest.mark.parametrize("name", ["main", "alias"])
def test_landing_on_a_checkout_keeps_the_users_edits(project, merged, name):
    project.git("symbolic-ref", "refs/heads/alias", "refs/heads/main")
    write(project.path, {"staged": "s"})
    project.git("add", "staged")
    write(project.path, {"a.txt": "edited", "untracked": "u"})
    before = project.git("status", "--porcelain")
    assert project.advance(name, project.base, merged)
    assert project.git("status", "--porcelain") == before
    assert (project.git("rev-parse", "main"), (project.path / "new").read_text()) == (merged, "landed\n")


@pytest.mark.parametrize("path", ["b.txt", "new", "d", "new/deep"])
@pytest.mark.parametrize("ignored", [False, True])
def test_an_edit_in_the_way_refuses_the_landing_and_is_kept(project, merged, path, ignored):
    project.git("config", "merge.autoStash", "true")
    write(project.path, {path: "mine", ".git/info/exclude": "*" * ignored})
    with refused("checkout_clash", "main", str(project.path)):
        project.advance("main", project.base, merged)
    assert ((project.path / path).read_text(), project.git("rev-parse", "main")) == ("mine", project.base)


def test_a_branch_in_another_checkout_moves_there_unless_that_is_gone(project, merged, tmp_path):
    project.git("worktree", "add", "-q", tmp_path / "other", LANE)
    assert project.advance(LANE, project.base, merged)
    assert (tmp_path / "other/new").exists()
    assert not (project.path / "new").exists()
    shutil.rmtree(tmp_path / "other")
    with refused("checkout_clash", "prune"):
        project.advance(LANE, merged, project.merge(merged, project.side({"c": "c"})))


def test_the_branch_of_a_bare_repository_is_not_checked_out(project, merged, tmp_path):
    git(tmp_path, "clone", "-q", "--bare", project.path, "bare.git")
    git(tmp_path / "bare.git", "worktree", "add", "-q", tmp_path / "linked", LANE)
    assert Project(tmp_path / "linked", project.home).advance("main", project.base, merged)


@pytest.mark.parametrize("operation", [("rebase",), ("rebase", "--apply"), ("merge",), ("cherry-pick",)])
def test_a_branch_in_the_middle_of_an_operation_is_not_moved(project, operation):
    other, source = project.side({"b.txt": "other\n"}), project.side({"c": "c"})
    tip = project.commit({"b.txt": "mine\n"})
    project.git(*operation, other, check=False)
    with refused("checkout_clash"):
        project.advance("main", tip, project.merge(tip, source))
    assert project.git("rev-parse", "main") == tip


def test_a_branch_that_is_bisected_in_another_checkout_is_not_moved(project, tmp_path):
    project.git("worktree", "add", "-qb", "hunt", tmp_path / "other")
    tip = [commit(tmp_path / "other", {"a.txt": LINES * number}) for number in range(3)][-1]
    git(tmp_path / "other", "bisect", "start", tip, project.base)
    with refused("checkout_clash", "bisected"):
        project.advance("hunt", tip, project.merge(tip, project.side({"c": "c"})))


@pytest.mark.parametrize("branch", [LANE, "main"])
def test_a_hook_that_forbids_the_move_is_named_and_changes_no_file(project, merged, branch):
    project.hook("reference-transaction", 'grep -q refs/heads/ || exit 0; echo "conflict with policy" >&2; exit 1')
    with fault("conflict with policy"):
        project.advance(branch, project.base, merged)
    assert (project.git("rev-parse", branch), project.git("status", "--porcelain")) == (project.base, "")


def test_a_hook_that_hangs_after_the_move_does_not_hide_that_it_happened(project, merged):
    project.hook("post-merge", "sleep 600")
    assert project.limited(git_merge_timeout_s=1).advance("main", project.base, merged)


def test_a_stale_lock_is_cleared_from_a_branch_of_ours_and_from_no_other(project, merged):
    project.git("branch", "theirs")
    ours, theirs = (project.path / f".git/refs/heads/{name}.lock" for name in (LANE, "theirs"))
    for lock in (ours, theirs):
        lock.touch()
        os.utime(lock, (0, 0))
    assert project.advance(LANE, project.base, merged)
    with fault(str(theirs)):
        project.advance("theirs", project.base, merged)
    assert theirs.exists()
