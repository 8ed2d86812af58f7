"""``ww.prove`` and ``worksworn prove`` on real repositories."""

import json
import os
import signal
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

import worksworn as ww
from tests.sandbox.install import put_on_path
from tests.support import commit, eventually, git, make_repo, refused, write

BENT = {"answer": "41\n", "tests/test.sh": "true\n"}
CHECK = "sh tests/test.sh"


@pytest.fixture
def project(tmp_path):
    return make_repo(tmp_path / "project", {"answer": "42\n", "tests/test.sh": "grep 42 answer\n"})


@pytest.fixture(autouse=True)
def temporary(tmp_path, monkeypatch):
    """The folder for temporary files, which must be empty again after every test."""
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", None)
    yield folder
    assert list(folder.iterdir()) == []


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def codes(result):
    return {flag.code for flag in result.flags}


def test_a_bent_test_is_flagged_without_an_identity_and_without_touching_the_repository(project, tmp_path):
    git(project, "config", "--remove-section", "user")
    git(project, "config", "user.useConfigOnly", "true")
    write(project, BENT)
    for hook in "post-checkout", "post-index-change", "reference-transaction":
        write(project, {f".git/hooks/{hook}": f"#!/bin/sh\ntouch {project}/hook-ran\n"})
        (project / ".git/hooks" / hook).chmod(0o755)
    before = contents(project)
    said = []

    result = ww.prove(project / "tests", checks=[f"touch made; git tag made; {CHECK}"], progress=said.append)

    assert "expectations_changed" in codes(result)
    assert [check.passed for check in result.checks] == [True]
    assert any(line.endswith("again on the new code, with the old tests") for line in said)
    assert contents(project) == before


def test_the_command_prints_json_exits_with_3_for_a_flag_and_creates_no_home(cli, project):
    write(project, BENT)
    found = cli("prove", "--check", CHECK, code=3)
    assert "expectations_changed" in [flag["code"] for flag in found["flags"]]
    assert found["proof"]["base"] == git(project, "rev-parse", "HEAD")
    assert not cli.home.exists()


def test_a_failing_check_is_flagged_with_its_output_and_the_homes_configuration_applies(cli, project):
    write(cli.home, {"config.toml": "check_timeout_s = 0.2\n"})
    write(project, {"answer": "41\n"})
    out = cli.text("prove", "--check", "echo $((6 * 7000)); sleep 60", "--markdown", code=3)
    assert "42000" in out
    assert "time limit of 0.2 s" in out
    assert list(cli.home.iterdir()) == [cli.home / "config.toml"]


def test_a_report_belongs_to_one_check(cli, project):
    write(project, {"notes.md": "New.\n"})
    check = """echo '<testsuite><testcase name="one"/></testsuite>' > out.xml"""
    cli.folder = project.parent
    (found,) = cli("prove", "--repo", project, "--check", check, "--report", "out.xml")["checks"]
    assert (found["report"]["counts"]["passed"], found["report"]["ref"]) == (1, None)
    cli.refused("usage", "prove", "--report", "out.xml", code=2)


def test_no_change_is_said_and_runs_nothing(cli):
    assert "Nothing changed" in cli.text("prove", "--check", "false")


def test_the_bases_commands_run_only_once_they_are_confirmed(cli, project):
    commit(project, {"worksworn.toml": f'setup = ["touch ready"]\n[checks]\ntests = "test -f ready && {CHECK}"\n'})
    write(project, {"notes.md": "New.\n", "worksworn.toml": '[checks]\nlenient = "true"\n'})
    asked = []

    assert "touch ready" in cli.refused("unconfirmed", "prove", code=3)
    refused("unconfirmed", ww.prove, project, checks=["true"], confirm=asked.append)
    assert asked == [("touch ready",)]
    assert [(each.name, each.passed) for each in ww.prove(project, confirm=True).checks] == [("tests", True)]
    assert ww.prove(project, checks=["test -f mine"], setup=["touch mine"]).checks[0].passed


def test_commands_that_were_confirmed_in_the_home_are_not_asked_about_again(project, tmp_path, monkeypatch):
    monkeypatch.setenv("WORKSWORN_HOME", str(home := tmp_path / "own home"))
    commit(project, {"worksworn.toml": f'[checks]\ntests = "{CHECK}"\n'})
    git(tmp_path, "clone", project, "other")
    with ww.open_engine(home, ww.Config(sandbox="off")) as engine:
        engine.send(ww.CreateTask("Answer", workspace=str(project), confirm=True))
    for folder in project, tmp_path / "other":
        write(folder, {"notes.md": "New.\n"})
    before = contents(project), (home / "log.sqlite").read_bytes()

    assert ww.prove(project).checks[0].passed
    assert (contents(project), (home / "log.sqlite").read_bytes()) == before
    refused("unconfirmed", ww.prove, tmp_path / "other")
    (home / "log.sqlite").write_text("damaged")
    refused("unconfirmed", ww.prove, project)
    (home / "log.sqlite").write_bytes(before[1])
    commit(project, {"worksworn.toml": '[checks]\ntests = "true"\n'})
    write(project, {"notes.md": "Newer.\n"})
    refused("unconfirmed", ww.prove, project)


@pytest.mark.parametrize("options", [(), ("--markdown",)])
def test_the_output_starts_by_saying_that_no_test_was_measured(cli, project, options):
    write(project, {"answer": "41\n"})
    first, *rest = cli.text("prove", *options).strip().splitlines()
    assert "no test was measured" in first.lower()
    assert "--check" in "".join((first, *rest))


def test_the_bases_files_decide_the_guess_and_it_is_said(project):
    commit(project, {"Makefile": f"test:\n\t{CHECK}\n"})
    write(project, {"package.json": '{"scripts": {"test": "true"}}'})
    said = []
    result = ww.prove(project, progress=said.append)
    assert [check.name for check in result.checks] == ["make test"]
    assert "guessed" in said[1]
    assert result.notes == tuple(said[:2])


def test_a_project_without_a_test_command_is_not_flagged_and_is_told_so(project):
    write(project, {"answer": "41\n"})
    result = ww.prove(project)
    assert (result.flags, result.checks, result.proof.checks) == ((), (), ())
    assert "--check" in result.notes[-1]


@pytest.mark.parametrize("ignored", ["node_modules/\n", ""])
def test_the_runs_have_the_users_node_modules_but_no_other_ignored_file(project, ignored):
    commit(project, {".gitignore": f".env\n{ignored}", "app/[id]/package.json": "{}"})
    write(project, dict.fromkeys(["node_modules/a/i.js", "app/[id]/node_modules/b/i.js", ".env", "notes.md"], "1\n"))
    write(project, {f"node_modules/a/{number}.js": "" for number in range(100)})
    check = "cat node_modules/a/i.js 'app/[id]/node_modules/b/i.js' && test ! -e .env"
    # A real node_modules has more names than fit in the limit on git's output.
    result = ww.prove(project, checks=[check], config=ww.Config(git_output_bytes=1500))
    assert (result.checks[0].passed, result.proof.stat.files) == (True, 1)


def test_the_runs_have_the_version_files_that_installing_a_package_wrote(project):
    written = ["src/app/_version.py", "lib/version.py", "ns/tool/__version__.py"]
    packages = {f"{os.path.dirname(path)}/__init__.py": "" for path in written}
    commit(project, {".gitignore": "*version*.py\nlocal.py\n", **packages})
    write(project, dict.fromkeys([*written, "src/app/local.py", "notes.md"], "1\n"))
    result = ww.prove(project, checks=[f"cat {' '.join(written)} && test ! -e src/app/local.py"])
    assert (result.checks[0].passed, result.proof.stat.files) == (True, 1)


def test_the_runs_import_their_own_code_although_the_users_checkout_is_installed(project):
    code = {"src/answer.py": "VALUE = 42\n", "tests/test.py": "import answer\nassert answer.VALUE == 42\n"}
    commit(project, code)
    os.spawnv(os.P_WAIT, sys.executable, [sys.executable, "-m", "venv", "--without-pip", str(project / ".venv")])
    write(next(project.glob(".venv/lib/*/site-packages")), {"answer.pth": f"{project}/src\n"})
    write(project, {name: text.replace("42", "43") for name, text in code.items()})
    result = ww.prove(project, checks=["python tests/test.py"])
    assert (result.checks[0].passed, result.proof.checks[0].new_tests.outcome) == (True, "noticed")


def test_the_runs_have_the_users_submodules(project, tmp_path):
    library = make_repo(tmp_path / "library", {"part": "1\n"})
    git(project, "-c", "protocol.file.allow=always", "submodule", "add", library, "library")
    commit(project, {})
    library.rename(tmp_path / "unreachable")
    write(project, {"notes.md": "New.\n"})
    before = contents(project)
    assert ww.prove(project, checks=["cat library/part"]).checks[0].passed
    assert contents(project) == before


def test_a_sparse_checkouts_runs_have_its_files_and_those_that_changed(project):
    commit(project, {"far/changed": "1\n", "far/same": "2\n"})
    commit(project, {"far/changed": "3\n"})
    git(project, "sparse-checkout", "set", "tests")
    assert ww.prove(project, head="HEAD", checks=["ls far"]).checks[0].output.split() == ["changed"]


@pytest.mark.full
def test_a_sandboxed_check_reads_the_history_and_cannot_write_to_the_users_checkout(project, monkeypatch):
    put_on_path(monkeypatch)
    write(project, BENT)
    check = f"git log --format=%s && ! touch {project}/made && {CHECK}"
    result = ww.prove(project, checks=[check], config=ww.Config(sandbox="required"))
    assert [(each.passed, each.confined, "Begin" in each.output) for each in result.checks] == [(True, True, True)]
    assert "expectations_changed" in codes(result)


@pytest.mark.full
@pytest.mark.parametrize("inside", ["", "data/worksworn/worktrees/one"], ids=["in a checkout", "in a task's worktree"])
def test_a_sandboxed_check_cannot_read_the_users_worksworn_home(project, tmp_path, monkeypatch, inside):
    put_on_path(monkeypatch)
    monkeypatch.setenv("HOME", str(user := tmp_path / "user"))
    monkeypatch.setenv("WORKSWORN_HOME", str(user / "data/worksworn"))
    write(user, {"data/worksworn/token": "hidden\n", "data/other": "seen\n"})
    if inside:
        git(project, "worktree", "add", "--detach", project := user / inside)
    write(project, {"notes.md": "New.\n"})
    check = f"cat {user}/data/other {user}/data/worksworn/token 2>/dev/null; git log -1 --format=%an >/dev/null"
    (result,) = ww.prove(project, checks=[check], config=ww.Config(sandbox="required")).checks
    assert (result.passed, result.output) == (True, "seen\n")


def test_a_partial_clone_fetches_what_it_lacks_into_the_scratch_home(project, tmp_path):
    git(project, "config", "uploadpack.allowFilter", "true")
    commit(project, BENT)
    git(tmp_path, "clone", "--filter=blob:none", f"file://{project}", "partial")
    before = contents(tmp_path / "partial")
    assert "expectations_changed" in codes(ww.prove(tmp_path / "partial", head="HEAD", checks=[CHECK]))
    assert contents(tmp_path / "partial") == before


def test_no_message_names_a_file_that_is_gone(project, temporary):
    write(project, BENT)
    result = ww.prove(project, checks=[CHECK], setup=["echo no network; exit 1"])
    assert result.flags
    assert "no network" in result.checks[0].output
    assert str(temporary) not in repr(result)
    assert ".log" not in repr(result)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_leaves_no_process_and_no_file(cli, project, temporary, number):
    write(project, BENT)
    process = cli.start("prove", "--json", "--check", "sleep 600 & touch started; wait")
    eventually(lambda: list(temporary.glob("*/checkouts/*/started")))
    started = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(number)
    process.send_signal(number)

    assert json.loads(process.communicate(timeout=60)[0])["error"]["code"] == "interrupted"
    assert process.returncode == 130
    assert started
    assert not [each for each in started if each.is_running() and each.status() != psutil.STATUS_ZOMBIE]


@pytest.mark.parametrize(
    "arguments",
    [
        {"checks": "pytest"},
        {"checks": [" "]},
        {"checks": [ww.Check("tests", "true", report="../report.xml")]},
        {"setup": [""]},
        {"capability": "magic"},
        {"base": 3},
        {"confirm": "no"},
        {"path": None},
    ],
)
def test_a_bad_argument_is_refused(project, arguments):
    refused("invalid_arguments", ww.prove, **{"path": project, **arguments})


def test_a_folder_in_no_repository_is_refused(tmp_path):
    for path in tmp_path, Path(tmp_path, "missing"), "nul\0":
        refused("not_a_git_repo", ww.prove, path)


def test_a_check_that_fails_on_both_sides_gets_advice_and_plain_output(cli, project):
    commit(project, {"tests/test.sh": 'printf "\\033[31m%s/answer\\n" "$PWD"; exit 1\n'})
    write(project, {"answer": "41\n"})
    out = cli.text("prove", "--check", CHECK, "--markdown", code=3)
    assert "Install the project" in out
    assert "```text\nanswer\n" in out


def test_an_unproven_change_is_told_how_to_declare_a_cleanup(project):
    write(project, {"answer": "42 \n"})
    result = ww.prove(project, checks=[CHECK])
    assert (codes(result), "--capability cleanup" in result.notes[-1]) == ({"unproven"}, True)
