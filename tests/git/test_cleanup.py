"""However an agent hides its work, the worktree's status reports it and removing the worktree saves it."""

import shutil

import pytest

from tests.git.support import commit, git, new_repository, write
from worksworn.adapters.git.worktree.checkout_dirs import CheckoutDir

WORK = {"b.txt": "precious\n"}


def uncommitted(folder):
    write(folder, WORK)


def committed(folder):
    commit(folder, WORK)


def untracked_and_hidden(folder):
    git(folder, "config", "status.showUntrackedFiles", "no")
    write(folder, {"new": "precious\n"})


def assumed_unchanged(folder):
    git(folder, "update-index", "--assume-unchanged", "b.txt")
    write(folder, WORK)


def skipped(folder):
    git(folder, "update-index", "--skip-worktree", "b.txt")
    write(folder, WORK)


def only_staged(folder):
    write(folder, WORK)
    git(folder, "add", "-A")
    write(folder, {"b.txt": "b\n"})


def ignored_but_added(folder):
    write(folder, {".env": "precious\n"})
    git(folder, "add", "-f", ".env")


def detached(folder):
    git(folder, "checkout", "-q", "--detach")
    commit(folder, WORK)


def detached_and_left(folder):
    detached(folder)
    git(folder, "checkout", "-q", "worksworn/w")


def on_another_branch(folder):
    git(folder, "checkout", "-qb", "other")
    commit(folder, WORK)


def switched_away_from(folder):
    commit(folder, WORK)
    git(folder, "checkout", "-qb", "other", "main")


def on_an_unborn_branch(folder):
    git(folder, "checkout", "-q", "--orphan", "other")
    write(folder, WORK)


def in_a_rebase(folder):
    detached(folder)
    git(folder, "-c", "sequence.editor=sed -i 1ibreak", "rebase", "-i", "main")


def stashed_by_a_rebase(folder):
    commit(folder, {"c": "c"})
    write(folder, WORK)
    git(folder, "-c", "sequence.editor=sed -i 1ibreak", "rebase", "-i", "--autostash", "main")


def in_a_nested_repository(folder):
    new_repository(folder / "inner", WORK)


def without_its_git_file(folder):
    write(folder, {**WORK, ".git": None})


def with_a_repository_in_place_of_its_git_file(folder):
    without_its_git_file(folder)
    git(folder, "init", "-q")


def detached_and_deleted(folder):
    detached(folder)
    shutil.rmtree(folder)


def forgotten_by_git(folder):
    without_its_git_file(folder)
    git(folder.parents[2] / "repo", "worktree", "prune")


def without_an_index(folder):
    write(folder, WORK)
    (folder.parents[2] / "repo/.git/worktrees/w/index").unlink()


@pytest.mark.parametrize(
    "hide",
    [
        *(uncommitted, committed, untracked_and_hidden, assumed_unchanged, skipped, only_staged, ignored_but_added),
        *(detached, detached_and_left, on_another_branch, switched_away_from, on_an_unborn_branch),
        *(in_a_rebase, stashed_by_a_rebase, in_a_nested_repository, without_an_index, without_its_git_file),
        *(with_a_repository_in_place_of_its_git_file, detached_and_deleted, forgotten_by_git),
    ],
)
def test_work_is_reported_and_saved(project, hide):
    folder = project.open()
    hide(folder)
    assert project.status().unmerged
    ref = project.remove()
    saved = project.git("rev-parse", ref)
    assert ref == "refs/worksworn/rescue/w" == project.remove()
    assert project.git("rev-parse", ref) == saved
    assert project.git("grep", "-l", "precious", *project.git("rev-list", ref).split())
    assert not folder.exists()
    assert project.worktree_count() == 1
    assert "worksworn/w" not in project.branches()


def test_merged_work_and_ignored_files_need_no_rescue(project):
    folder = project.open()
    commit(folder, {"c": "first try"})
    write(folder, {"c": "c", "build/x": "x", "build/cache/.git": ""})
    git(folder, "commit", "-qa", "--amend", "--no-edit")
    git(folder, "clone", "-q", project.path, "build/dependency")
    tip = project.merge(project.base, project.collect())
    assert project.status(kept_in=tip).unmerged is None
    assert project.remove(kept_in=tip) is None
    assert project.branches() == {"main"}


def test_the_starting_commit_is_saved_only_if_nothing_else_holds_it(project):
    project.open("idle")
    assert project.worktrees.remove(project.repo, "idle", "worksworn/idle", None) is None
    loose = project.side(WORK)
    project.worktrees.open(project.repo, "w", loose, "worksworn/w")
    assert project.git("rev-parse", project.remove()) == loose


def test_a_branch_outlives_its_worktree_when_asked_and_is_saved_when_it_goes(project):
    head = commit(project.open(), WORK)
    project.remove(kept_in=head, keep_branch=True)
    assert project.git("rev-parse", "worksworn/w") == head
    assert project.git("rev-parse", project.remove()) == head


def test_a_branch_that_the_user_took_over_is_left(project):
    git(project.open(), "checkout", "-q", "--detach")
    project.git("checkout", "-q", "worksworn/w")
    project.remove()
    assert project.git("rev-parse", "HEAD") == project.base


def test_an_ignored_nested_repository_is_copied_out_with_its_history(project):
    inner = project.open() / "build/inner"
    head = new_repository(inner, WORK)
    write(inner, {"draft": "d"})
    assert project.status().unmerged == "work in the nested repository 'build/inner'"
    assert str(project.home / "rescued/w") in project.git("log", "-1", project.remove())
    copy = project.home / "rescued/w/build/inner"
    assert (git(copy, "rev-parse", "HEAD"), git(copy, "status", "--porcelain")) == (head, "?? draft")


def test_saving_needs_no_signer_and_no_identity(project, tmp_path):
    write(project.open(), WORK)
    (tmp_path / "gitconfig").write_text("[user]\nuseConfigOnly=true\n[commit]\ngpgsign=true\n[gpg]\nprogram=false\n")
    assert project.show(project.remove(), "b.txt") == "precious"


@pytest.mark.parametrize("step", ["delete_files", "destroy"])
def test_a_removal_that_crashed_half_way_gives_the_same_ref(project, monkeypatch, step):
    def crash(folder):
        raise KeyboardInterrupt

    commit(project.open(), {"c": "c"})
    write(project.open(), WORK)
    with monkeypatch.context() as patch:
        patch.setattr(CheckoutDir, step, crash)
        with pytest.raises(KeyboardInterrupt):
            project.remove()
    ref = project.remove()
    assert (project.show(ref, "b.txt"), project.show(ref, "c")) == ("precious", "c")
    assert (project.worktree_count(), project.branches()) == (1, {"main"})
