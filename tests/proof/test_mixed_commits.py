"""What a mixed commit keeps, beyond the contract that ``FakeGit`` shares."""

import os
import shutil

import pytest

from tests.support import commit, git, make_repo, write
from worksworn import ports
from worksworn.adapters.exchange_ports import shared_repositories
from worksworn.adapters.git import Git, GitCheckouts, GitRepositories
from worksworn.adapters.git.exchange import Exchange
from worksworn.config import Config


@pytest.fixture
def tool(tmp_path):
    return Git(tmp_path / "home", Config(git_output_bytes=64 * 1024))


def mixed(tool, folder, onto, source, paths):
    repositories = GitRepositories(tool)
    return repositories.mix(repositories.find(folder), onto, source, paths)


@pytest.mark.parametrize("hash_name", ["sha1", "sha256"])
def test_every_kind_of_entry_and_name_is_taken_as_changes_names_it(tool, tmp_path, hash_name):
    project = make_repo(tmp_path / "project", {"run.sh": "true\n"}, f"--object-format={hash_name}")
    base = git(project, "rev-parse", "HEAD")
    write(project, dict.fromkeys([os.fsdecode(b"caf\xe9"), "a\\xe9", ":(glob)*", "-x", "new\nline", "[a]"], "1\n"))
    write(project, {".gitmodules": '[submodule "part"]\npath = part\nignore = all\n'})
    (project / "run.sh").chmod(0o755)
    (project / "link").symlink_to("run.sh")
    make_repo(project / "part", {"a": "1\n"}, f"--object-format={hash_name}")
    new = commit(project, {})
    repositories = GitRepositories(tool)
    paths = ["part", *(change.path for change in repositories.changes(repositories.find(project), base, new))]

    assert git(project, "diff", "--raw", "--ignore-submodules=none", mixed(tool, project, base, new, paths), new) == ""
    assert git(project, "diff", "--raw", "--ignore-submodules=none", mixed(tool, project, new, base, paths), base) == ""


def test_thousands_of_paths_exceed_no_limit(tool, project):
    base = git(project, "rev-parse", "HEAD")
    paths = [f"tests/{'long' * 20}_{number}.py" for number in range(3000)]
    new = commit(project, dict.fromkeys([*paths, "code.py"], ""))
    assert git(project, "diff", "--name-only", mixed(tool, project, base, new, paths), new) == "code.py"


def test_neither_the_users_settings_nor_hooks_take_part(tool, project, monkeypatch):
    base, new = git(project, "rev-parse", "HEAD"), commit(project, {"a": "1\n", "b": "2\n"})
    first = mixed(tool, project, base, new, ["a"])
    write(project, {".git/hooks/post-index-change": "#!/bin/sh\ntouch hook-ran\n"})
    (project / ".git/hooks/post-index-change").chmod(0o755)
    for key, value in ("commit.gpgsign", "true"), ("user.name", "Other"), ("i18n.commitEncoding", "latin1"):
        git(project, "config", key, value)
    monkeypatch.setenv("GIT_AUTHOR_DATE", "2001-02-03T04:05:06")

    assert mixed(tool, project, base, new, ["a"]) == first
    assert not (project / "hook-ran").exists()
    assert git(project, "for-each-ref", "--contains", first) == ""


def test_a_sparse_partial_clone_needs_no_remote_and_checks_out_what_the_new_commit_would(tool, tmp_path):
    origin = make_repo(tmp_path / "origin", dict.fromkeys(["app/a", "far/code", "far/test"], "old\n") | {"far/x": "x"})
    git(origin, "config", "uploadpack.allowFilter", "true")
    base, user = git(origin, "rev-parse", "HEAD"), tmp_path / "clone"
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid")
    git(tmp_path, "clone", *identity, "--filter=blob:none", "--sparse", f"file://{origin}", user)
    git(user, "sparse-checkout", "set", "app")
    git(user, "switch", "--create", "work")
    write(user, {"far/code": "new\n", "far/test": "new\n"})
    git(user, "add", "--sparse", "far/code", "far/test")
    git(user, "commit", "--message=Work")
    new = git(user, "rev-parse", "HEAD")
    git(user, "switch", "main")
    shutil.rmtree(origin)

    repo = GitRepositories(tool).find(user)
    for onto, source, texts in (base, new, ("old\n", "new\n")), (new, base, ("new\n", "old\n")):
        folder = GitCheckouts(tool).reset(repo, "checks", mixed(tool, user, onto, source, ["far/test"]))
        assert {file.name: file.read_text() for file in (folder / "far").iterdir()} == {
            "code": texts[0],
            "test": texts[1],
        }


def test_a_shared_repository_offers_mixing_exactly_if_its_adapter_does(tool, project):
    class WithoutMixing(GitRepositories):
        mix = None

    exchange = Exchange(tool, "machine", {})
    shared = shared_repositories(GitRepositories(tool), exchange)
    base, new = git(project, "rev-parse", "HEAD"), commit(project, {"a": "1\n"})
    assert shared.mix(shared.find(project), base, new, ["a"]) == mixed(tool, project, base, new, ["a"])
    older = shared_repositories(WithoutMixing(tool), exchange)
    assert (isinstance(older, ports.CommitFiles), isinstance(older, ports.MixedCommits)) == (True, False)
