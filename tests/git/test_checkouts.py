import shutil

import pytest

from tests.git.support import LINES, commit, git, new_repository, write


def reset(project, at):
    return project.checkouts.reset(project.repo, "c", at)


def test_a_reused_checkout_keeps_only_its_ignored_files(project):
    other, wanted = project.side({"b.txt": "other\n"}), project.side({"c": "c"})
    folder = reset(project, project.base)
    git(folder, "checkout", "-qb", "theirs")
    mine = commit(folder, {"b.txt": "mine\n"})
    git(folder, "rebase", other, check=False)
    git(folder, "update-index", "--skip-worktree", "a.txt")
    git(folder, "update-index", "--assume-unchanged", ".gitignore")
    new_repository(folder / "inner", {"i": "i"})
    write(folder, {"a.txt": None, ".gitignore": "*", "d/.gitignore": "x", "d/x": "x", "build/lib/y": "y", ".env": "e"})

    assert reset(project, wanted) == folder == project.checkouts.path("c")
    assert {path.name for path in folder.iterdir()} == {".git", ".gitignore", "a.txt", "b.txt", "c", "build", ".env"}
    assert [(folder / name).read_text() for name in ("a.txt", "b.txt")] == [LINES, "b\n"]
    assert git(folder, "status").splitlines()[1:] == ["nothing to commit, working tree clean"]
    assert git(folder, "write-tree") == project.checkouts.tree(project.repo, wanted)
    assert project.checkouts.ignored(project.repo, folder) == [".env", "build"]
    assert project.git("rev-parse", "theirs") == mine


def test_a_reset_moves_no_branch_that_a_check_switched_to(project):
    git(reset(project, project.base), "checkout", "-qb", "theirs")
    reset(project, project.side({"c": "c"}))
    assert project.git("rev-parse", "theirs") == project.base


def test_a_damaged_checkout_is_made_again_and_a_discarded_one_is_gone(project):
    write(reset(project, project.base), {".git": None, "b.txt": "x"})
    assert (reset(project, project.base) / "b.txt").read_text() == "b\n"
    project.checkouts.discard(project.repo, "c")
    assert (project.checkouts.path("c").exists(), project.worktree_count()) == (False, 1)


@pytest.mark.parametrize(
    ("patterns", "found"),
    [
        ([], []),
        ([".env", "b.txt", "untracked", "absent"], [".env"]),
        (["build"], ["build/-é\n", "build/d/x"]),
        (["**/.env"], [".env", "app/.env"]),
        (["*"], [".env"]),
    ],
)
def test_only_ignored_files_of_the_user_match_a_copy_entry(project, patterns, found):
    write(project.path, dict.fromkeys([".env", "app/.env", "build/-é\n", "build/d/x", "untracked"], "x"))
    assert project.checkouts.ignored_files(project.repo, patterns) == found


@pytest.fixture
def with_submodules(project, tmp_path):
    """The user has both levels checked out, and their origins cannot be reached."""
    local = ("-c", "protocol.file.allow=always", "submodule")
    new_repository(tmp_path / "origins/deep", {"deep.txt": "deep"})
    new_repository(tmp_path / "origins/lib", {"lib.txt": "one"})
    git(tmp_path / "origins/lib", *local, "add", "-q", "../deep", "deep")
    commit(tmp_path / "origins/lib", {})
    project.git(*local, "add", "-q", tmp_path / "origins/lib", "my lib=é")
    project.git(*local, "update", "-q", "--init", "--recursive")
    project.base = project.commit({})
    shutil.rmtree(tmp_path / "origins")
    return project


def test_submodules_come_from_the_users_checkout_and_follow_the_commit(with_submodules):
    project = with_submodules
    config = (project.path / ".git/config").read_text()
    lib = reset(project, project.base) / "my lib=é"
    project.checkouts.init_submodules(project.repo, lib.parent)
    assert (lib / "deep/deep.txt").read_text() == "deep"

    write(lib, {"leftover": "x", "deep/deep.txt": "changed"})
    git(project.path / lib.name, "checkout", "-q", "--detach")
    commit(project.path / lib.name, {"lib.txt": "two"})
    project.checkouts.init_submodules(project.repo, reset(project, project.commit({})))
    assert [(lib / name).read_text() for name in ("lib.txt", "deep/deep.txt")] == ["two", "deep"]
    assert not (lib / "leftover").exists()
    assert (project.path / ".git/config").read_text() == config


def test_a_submodule_that_the_user_lacks_comes_from_its_url_if_all_are_asked_for(project, tmp_path):
    pinned = new_repository(tmp_path / "lib", {"lib.txt": "one"})
    git(tmp_path, "config", "--global", "protocol.file.allow", "always")
    (project.path / "lib").mkdir()
    project.git("update-index", "--add", "--cacheinfo", f"160000,{pinned},lib")
    folder = reset(project, project.commit({".gitmodules": f'[submodule "lib"]\npath = lib\nurl = {tmp_path}/lib\n'}))
    config = (project.path / ".git/config").read_text()
    project.checkouts.init_submodules(project.repo, folder, every=True)
    assert (project.path / ".git/config").read_text() == config
    assert (folder / "lib/lib.txt").read_text() == "one"


def test_commits_in_a_submodule_are_work_and_an_untouched_one_is_not(with_submodules):
    project = with_submodules
    project.checkouts.init_submodules(project.repo, project.open())
    assert project.status().unmerged is None
    head = commit(project.open() / "my lib=é", {"lib.txt": "precious"})
    assert project.remove(kept_in=project.collect())
    assert git(project.home / "rescued/w/my lib=é", "show", f"{head}:lib.txt") == "precious"
