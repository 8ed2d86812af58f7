"""A checkout of ours has the submodules that the user has checked out."""

import shutil
from pathlib import Path

import pytest

from tests.git.support import Project
from tests.promises.in_process import land, run
from tests.support import commit, git, make_repo


@pytest.fixture(autouse=True)
def library(_isolated_environment, tmp_path, monkeypatch, project):
    """The project has the submodule lib, which has the submodule deep. The user has checked out only lib."""
    (tmp_path / "gitconfig").write_text('[protocol "file"]\nallow = always\n')
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    library = make_repo(tmp_path / "origins/lib", {"lib.txt": "lib"})
    git(library, "submodule", "add", make_repo(tmp_path / "origins/deep", {"deep.txt": "deep"}), "deep")
    commit(library, {})
    git(project, "submodule", "add", library, "lib")
    commit(project, {})
    return library


def filled(project, start=None):
    ours = Project(project, project.with_name("home"))
    config = (project / ".git/config").read_text()
    folder = ours.checkouts.reset(ours.repo, "c", start or ours.base)
    ours.checkouts.init_submodules(ours.repo, folder)
    assert (project / ".git/config").read_text() == config
    return {str(path.relative_to(folder)) for path in folder.rglob("*.txt")}


def test_an_unreachable_submodule_that_the_user_never_initialised_breaks_nothing(cli, project, library, tmp_path):
    cli.folder = user = tmp_path / "clone"
    git(project, "clone", "-c", "user.name=Test", "-c", "user.email=test@example.invalid", project, user)
    shutil.rmtree(library.parent)
    cli.script({"Work": "echo a > a.txt"})
    assert list(Path(cli("worktree", "create", "mine")["path"], "lib").iterdir()) == []
    task = run(cli, checks=("test ! -e lib/lib.txt",))
    assert (task.status, task.flags) == ("review", ())
    land(cli, task.id)
    assert git(user, "diff", "--name-only", "origin/main") == "a.txt"


def test_a_nested_submodule_follows_the_user_too(project):
    assert filled(project) == {"lib/lib.txt"}
    git(project, "submodule", "update", "--init", "--recursive")
    assert filled(project) == {"lib/lib.txt", "lib/deep/deep.txt"}


def test_the_checks_notice_a_submodule_that_the_user_deinitialises(cli, project):
    commit(project, {"worksworn.toml": '[checks]\nlib = "test -f lib/lib.txt"\n'})
    cli.script({"Work": "echo a > a.txt"})
    assert run(cli).status == "review"
    git(project, "submodule", "deinit", "lib")
    blocked = run(cli)
    assert blocked.blocked_code == "base_failing"
    assert "submodules were empty" in blocked.blocked_reason


def test_asking_for_submodules_gives_all_of_them(cli, project):
    git(project, "submodule", "deinit", "lib")
    commit(project, {"worksworn.toml": "submodules = true\n"})
    cli.script({})
    assert Path(cli("worktree", "create", "mine")["path"], "lib/deep/deep.txt").exists()


@pytest.mark.parametrize(
    ("branch", "update", "found"),
    [("worksworn/w", "checkout", {"new/deep.txt"}), ("worksworn/w", "none", set()), ("feature", "checkout", set())],
)
def test_a_new_submodule_is_cloned_only_if_the_work_added_it(project, library, tmp_path, branch, update, found):
    git(project, "worktree", "add", "-b", branch, work := tmp_path / "work")
    git(work, "submodule", "add", library.with_name("deep"), "new")
    git(work, "config", "--file=.gitmodules", "submodule.new.update", update)
    git(work, "config", "--remove-section", "submodule.new")
    assert filled(project, commit(work, {})) == {"lib/lib.txt", *found}


def test_a_submodule_that_the_work_moved_still_comes_from_the_users_copy(project, library):
    shutil.rmtree(library.parent)
    git(project, "mv", "lib", "moved")
    moved = commit(project, {})
    git(project, "mv", "moved", "lib")
    commit(project, {})
    assert filled(project, moved) == {"moved/lib.txt"}


@pytest.mark.parametrize("deinitialised", [False, True])
def test_a_submodule_stays_while_the_user_is_on_a_branch_without_it(project, library, deinitialised):
    shutil.rmtree(library.parent)
    if deinitialised:
        git(project, "submodule", "deinit", "lib")
    git(project, "switch", "--recurse-submodules", "--create", "older", "main~1")
    assert filled(project, git(project, "rev-parse", "main")) == (set() if deinitialised else {"lib/lib.txt"})


def test_a_submodule_outside_the_sparse_patterns_stays_out(project):
    git(project, "submodule", "deinit", "lib")
    git(project, "sparse-checkout", "set", "app")
    assert filled(project) == set()
