"""An entry of ``copy`` that does not copy what it names is reported, on real git."""

import json
from pathlib import Path

import pytest

import worksworn as ww
from tests.promises.in_process import run
from tests.support import Cli, commit, git, make_repo, write


@pytest.fixture
def repo(tmp_path):
    repo = make_repo(tmp_path / "repo", {".gitignore": "*.local\n", "settings.ini": "", "config/shared.ini": ""})
    write(repo, {"top.local": "", "config/db.local": ""})
    return repo


@pytest.fixture
def cli(tmp_path, repo):
    cli = Cli(tmp_path / "home", repo)
    cli.script({"Fix": "touch done"})
    yield cli
    cli.end_what_it_started()


def copy(repo, *entries):
    commit(repo, {"worksworn.toml": f"copy = {json.dumps(entries)}\n"})


def problems(cli, checkout):
    with cli.engine() as engine:
        task = engine.task(engine.send(ww.CreateTask("Fix", workspace=str(checkout))).id)
    return [flag.detail for flag in task.flags if flag.code == "not_copied"]


def test_every_command_names_a_file_that_is_not_ignored(cli, repo):
    copy(repo, ".env")
    write(repo, {".env": "A=1"})

    for command in ("add", "Fix"), ("worktree", "create", "one"), ("doctor",):
        assert "git does not ignore .env" in " ".join(cli.text(*command).split())
    assert "Add it to .gitignore" in cli("worktree", "create", "two")["start_warnings"][0]["detail"]


def test_the_warning_is_no_flag_at_review(cli, repo):
    copy(repo, ".env")

    task = run(cli, "Fix")

    assert [flag.code for flag in task.start_warnings] == ["not_copied"]
    assert (task.status, task.flags) == ("review", ())


@pytest.mark.parametrize("entry", ["./config/db.local", "config/", "config//db.local", "**/*.local"])
def test_an_entry_that_is_copied_raises_no_warning(cli, repo, entry):
    copy(repo, entry)

    assert problems(cli, repo) == []
    with cli.engine() as engine:
        assert Path(engine.worktrees.create("one", repo=repo).path, "config/db.local").exists()


@pytest.mark.parametrize(
    ("entry", "files", "said"),
    [
        ("typo.local", {}, "there is no such file"),
        ("config/db.local/", {}, "Remove the slash"),
        ("conf*", {}, "`/**`"),
        ("config\\db.local", {}, "Separate folders with `/`"),
        ("./.env", {".env": ""}, "does not ignore .env"),
        ("config", {"config/new.ini": ""}, "does not ignore config/new.ini,"),
        ("config", {f"config/{number}": "" for number in range(500)}, "config/0, config/1, config/10 and more,"),
        ("config", {"config/shared.ini": "mine"}, "git tracks config/shared.ini"),
        ("settings.ini", {"settings.ini": "mine"}, "git tracks settings.ini"),
    ],
)
def test_an_entry_that_misses_files_is_explained(cli, repo, entry, files, said):
    copy(repo, "top.local", entry)
    write(repo, files)

    (problem,) = problems(cli, repo)

    assert said in problem


@pytest.mark.parametrize("entry", ["config", "config/shared.ini"])
@pytest.mark.parametrize("mark", ["--skip-worktree", "--assume-unchanged"])
def test_an_edit_that_git_status_hides_is_named(cli, repo, entry, mark):
    copy(repo, entry)
    git(repo, "update-index", mark, "config/shared.ini")
    write(repo, {"config/shared.ini": "mine"})

    (problem,) = problems(cli, repo)

    assert "git tracks config/shared.ini" in problem


def test_a_file_that_only_the_main_checkout_has_is_named(cli, repo, tmp_path):
    copy(repo, "top.local")
    git(repo, "worktree", "add", str(tmp_path / "second"))

    (problem,) = problems(cli, tmp_path / "second")

    assert f"it is only in {repo}" in problem


def test_a_file_behind_a_repository_or_a_link_is_named(cli, repo, tmp_path):
    library = make_repo(tmp_path / "library", {"a": ""})
    git(repo, "-c", "protocol.file.allow=always", "submodule", "add", str(library), "vendor")
    (repo / "link").symlink_to("config")
    copy(repo, "vendor/a.local", "vendor", "nested/a.local", "nested", "link/db.local")
    make_repo(repo / "nested", {"a": ""})
    write(repo, {"vendor/a.local": "", "nested/a.local": ""})

    *in_repositories, linked = problems(cli, repo)

    assert ["is a submodule or a nested repository" in problem for problem in in_repositories] == [True] * 4
    assert "link is a symlink" in linked
