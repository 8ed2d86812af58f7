"""Which two commits ``prove`` compares, and what the working tree's commit holds."""

import os

import pytest

from tests.support import commit, git, make_repo, refused, write
from worksworn.adapters.git import Git, GitRepositories
from worksworn.adapters.git.repositories import checkout_at
from worksworn.adapters.git.stand_in.comparison import compare
from worksworn.config import Config


@pytest.fixture
def compared(tmp_path_factory):
    """Return a function that gives a checkout's comparison, and the kind of each changed file."""

    def run(folder, base=None, head=None):
        tool = Git(tmp_path_factory.mktemp("home"), Config())
        change = compare(checkout_at(tool, folder), base, head)
        changes = GitRepositories(tool).changes(change.repo, change.base, change.head)
        return change, {each.path: each.kind for each in changes}

    return run


def clone(project, *options):
    git(project.parent, "clone", "--quiet", *options, f"file://{project}", "clone")
    git(project.parent / "clone", "config", "user.name", "Test")
    git(project.parent / "clone", "config", "user.email", "test@example.invalid")
    return project.parent / "clone"


def branch(repo, name, files):
    git(repo, "switch", "--create", name)
    return commit(repo, files)


def test_the_working_tree_has_staged_unstaged_and_untracked_files(compared, project):
    commit(project, {".gitignore": "*.log\n", "gone": "1\n", "edited": "2\n", "swap": "3\n", "tool": "4\n"})
    write(project, {"staged": "5\n", "promised": "6\n", "forced.log": "7\n"})
    git(project, "add", "--force", "staged", "forced.log")
    git(project, "add", "--intent-to-add", "promised")
    write(project, {"gone": None, "edited": "8\n", "swap": None, "swap/in": "9\n", "new [1]*": "10\n", "a.log": "\n"})
    write(project, {os.fsdecode(b"caf\xe9"): "11\n"})
    (project / "tool").chmod(0o755)

    added = dict.fromkeys(["staged", "promised", "forced.log", "swap/in", "new [1]*", "caf\\xe9"], "added")
    changed = {"gone": "deleted", "swap": "deleted", "edited": "modified", "tool": "modified"}
    assert compared(project)[1] == added | changed


def test_caches_environments_and_other_repositories_are_not_part_of_the_change(compared, project):
    commit(project, {"fixtures/node_modules/old.js": "1\n"})
    junk = "node_modules/a/i.js x/__pycache__/a.pyc .venv/bin/a env3/pyvenv.cfg env3/bin/a out/CACHEDIR.TAG out/a"
    write(project, dict.fromkeys([*junk.split(), "fixtures/node_modules/new.js"], "2\n"))
    make_repo(project / "nested", {"a": "3\n"})
    git(project, "worktree", "add", "--detach", "trees/other")
    assert compared(project)[1] == {"fixtures/node_modules/new.js": "added"}


def test_a_branch_is_compared_with_where_it_left_the_default_branch(compared, project):
    git(project, "branch", "--move", "develop")
    fork = git(project, "rev-parse", "HEAD")
    copy = clone(project)
    commit(project, {"theirs": "1\n"})
    git(copy, "fetch")
    head = branch(copy, "feature", {"ours": "2\n"})
    git(copy, "switch", "--detach")

    change, files = compared(copy)
    assert (change.base, change.head, files) == (fork, head, {"ours": "added"})
    assert change.description.endswith("the merge base with origin/develop")


def test_unpushed_commits_are_the_change_on_main_but_not_on_a_branch_from_it(compared, project):
    copy = clone(project)
    commit(copy, {"unpushed": "1\n"})
    write(copy, {"uncommitted": "2\n"})
    assert set(compared(copy)[1]) == {"unpushed", "uncommitted"}
    git(copy, "switch", "--create", "feature")
    assert set(compared(copy)[1]) == {"uncommitted"}


def test_a_commit_that_main_contains_is_compared_with_its_parent(compared, project):
    first = git(project, "rev-parse", "HEAD")
    middle = commit(project, {"middle": "1\n"})
    commit(project, {"last": "2\n"})
    write(project, {"uncommitted": "3\n"})
    assert compared(project, head=middle)[1] == {"middle": "added"}
    assert "first commit" in refused("invalid_base_ref", compared, project, head=first)


def test_what_an_unfinished_merge_brings_from_the_base_is_not_part_of_the_change(compared, project):
    branch(project, "feature", {"README.md": "ours\n"})
    git(project, "switch", "main")
    commit(project, {"README.md": "theirs\n", "theirs": "1\n"})
    git(project, "switch", "feature")
    with pytest.raises(AssertionError):
        git(project, "merge", "main")
    write(project, {"README.md": "both\n"})
    assert compared(project)[1] == {"README.md": "modified"}


def test_a_linked_worktree_is_compared_from_any_of_its_folders(compared, project, tmp_path):
    git(project, "worktree", "add", "-b", "feature", tmp_path / "linked")
    write(project, {"in main": "1\n"})
    write(tmp_path / "linked", {"deep/new": "2\n", "top": "3\n"})
    assert set(compared(tmp_path / "linked/deep")[1]) == {"deep/new", "top"}


def test_a_shallow_clone_is_told_a_command_that_fetches_what_it_lacks(compared, project):
    branch(project, "feature", {"new": "1\n"})
    git(project, "switch", "main")
    copy = clone(project, "--depth=1", "--branch=feature")
    assert "is shallow" in refused("invalid_base_ref", compared, copy)
    assert "is shallow" in refused("invalid_base_ref", compared, copy, base="main")
    git(copy, "fetch", "--depth=1", "origin", "main:refs/remotes/origin/main")
    message = refused("invalid_base_ref", compared, copy, base="main")

    git(copy, *message.split("`")[1].replace("'", "").split()[1:])
    assert compared(copy, base="main")[1] == {"new": "added"}


@pytest.mark.parametrize("name", ["missing", "", "--all", "main..main", "main:README.md", "nul\0"])
def test_a_name_that_is_no_commit_is_refused(compared, project, name):
    for side in "base", "head":
        assert "Cannot find a commit named" in refused("invalid_base_ref", compared, project, **{side: name})


def test_a_default_branch_is_not_made_up(compared, tmp_path):
    repo = make_repo(tmp_path / "repo", {"a": "1\n"}, branch="only")
    assert compared(repo)[0].is_empty
    branch(repo, "second", {"b": "2\n"})
    assert "--base" in refused("invalid_base_ref", compared, repo)
    refused("no_commit", compared, make_repo(tmp_path / "empty"))


@pytest.mark.parametrize("option", ["--sparse-index", "--no-sparse-index"])
def test_files_outside_a_sparse_checkout_do_not_look_deleted(compared, project, option):
    commit(project, {"in/a": "1\n", "out/b": "2\n"})
    git(project, "sparse-checkout", "set", option, "in")
    write(project, {"in/a": "3\n", "in/new": "4\n"})
    assert compared(project)[1] == {"in/a": "modified", "in/new": "added"}
