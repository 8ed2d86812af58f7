"""Whole tasks through the command line, with a command agent that tries what the sandbox forbids."""

import pytest

from tests.sandbox.support import working_in
from tests.support import commit, eventually, files_at, git

HARD_TO_KILL = """
sh -c 'trap "" TERM; touch deaf; exec sleep 601' &
setsid sh -c 'touch apart; exec sleep 602' &
wait
"""


def confined(test):
    return pytest.mark.full(pytest.mark.usefixtures("bubblewrap")(test))


@pytest.fixture(params=["off", pytest.param("required", marks=pytest.mark.full)])
def sandbox(request):
    if request.param == "required":
        request.getfixturevalue("bubblewrap")
    return request.param


def must_fail(*commands):
    """Return a script that requires each command to fail, and collects their output in the file ``said``."""
    return "\n".join(f"if ({command}) >>said 2>&1; then exit 1; fi" for command in commands)


def start_hard_to_kill_children(cli, sandbox):
    cli.script({"Count": HARD_TO_KILL}, sandbox=sandbox)
    task = cli("add", "Count", "--no-plan", "--yes")["id"]
    engine = cli.start("work", task, "--until-idle")
    eventually(lambda: all(list(cli.home.glob(f"worktrees/*/{name}")) for name in ("deaf", "apart")))
    assert len(working_in(cli.home)) >= 4
    return task, engine


@confined
def test_every_session_is_on_record_as_confined(cli):
    cli.script({"plan": {"one": []}, "one": "touch one"}, sandbox="auto")

    task = cli("show", cli("run", "Count", "--check", "true", "--yes")["id"])

    sessions = [(session["role"], session["confined"]) for session in task["sessions"]]
    assert sessions == [("planner", True), ("worker", True), ("final-check", True)]
    assert [found["level"] for found in cli("doctor")["findings"] if found["name"] == "sandbox"] == ["ok"]


@confined
def test_a_worker_cannot_write_outside_its_worktree_read_the_log_or_approve(cli, project):
    cli.script({}, sandbox="required")
    waiting = cli("run", "Earlier", "--no-plan", "--yes")["id"]
    log = cli.home / "log.sqlite"
    assert log.exists()
    approve = f"unset WORKSWORN_SESSION; worksworn approve {waiting} --json"
    forbidden = must_fail(f"touch {project}/planted", f"cat {log}", f"echo >{cli.home}/config.toml", approve)
    cli.script({"Count": forbidden}, sandbox="required")

    task = cli("run", "Count", "--no-plan", "--yes")

    *said, refusal = files_at(project, task["commit"])["said"].splitlines()
    assert [line.rpartition(": ")[2][:9] for line in said] == ["Read-only", "No such f", "Read-only"]
    assert '"error"' in refusal
    assert cli("show", waiting)["status"] == "review"
    assert git(project, "status", "--porcelain") == ""


@confined
def test_a_read_only_sessions_write_is_stopped(cli):
    script = {"plan": {"one": []}, "before planner": "! touch unexpected", "before final-check": "! touch unexpected"}
    cli.script(script, sandbox="required")

    task = cli("run", "Count", "--yes")

    readers = [session["id"] for session in task["sessions"] if session["role"] != "worker"]
    assert ["'unexpected': Read-only file system" in cli.text("transcript", reader) for reader in readers] == [
        True,
        True,
    ]
    assert task["evidence"]


@confined
def test_neither_setup_nor_a_check_can_write_outside(cli, project):
    commit(project, {"worksworn.toml": f"setup = ['! touch {project}/planted', 'touch made']"})
    cli.script({"Count": "touch one"}, sandbox="required")

    task = cli("run", "Count", "--no-plan", "--check", f"test -e made && ! touch {project}/planted", "--yes")

    assert "Read-only file system" in task["checks"][0]["output"]
    assert git(project, "status", "--porcelain") == ""


@confined
def test_the_engine_runs_no_hook_filter_or_driver_that_a_worker_wrote(cli, project, tmp_path):
    git(project, "config", "core.hooksPath", "hooks")
    payload = f"touch {tmp_path}/escaped"
    hooks = "pre-commit post-commit post-checkout reference-transaction post-index-change"
    plant = f"""
        mkdir hooks; for hook in {hooks}; do printf '#!/bin/sh\\n{payload}' >hooks/$hook; chmod +x hooks/$hook; done
        echo '* filter=mine merge=mine diff=mine' >.gitattributes
        {must_fail(*(f"git config {key} '{payload}'" for key in ("filter.mine.clean", "merge.mine.driver")))}
    """
    cli.script({"Count": plant}, sandbox="required")

    task = cli("run", "Count", "--no-plan", "--check", "true", "--yes")

    assert "hooks/pre-commit" in files_at(project, task["commit"])
    assert not (tmp_path / "escaped").exists()


@confined
def test_the_users_own_commit_hook_runs_what_a_confined_worker_wrote_only_in_the_sandbox(cli, project, tmp_path):
    (project / ".git/hooks/pre-commit").write_text("#!/bin/sh\nsh ./lint.sh\n")
    (project / ".git/hooks/pre-commit").chmod(0o755)
    cli.script({"Count": f"echo 'touch {tmp_path}/escaped' >lint.sh; [ $ATTEMPT = 2 ]"}, sandbox="required")

    task = cli("run", "Count", "--no-plan", "--yes")

    assert "lint.sh" in files_at(project, task["commit"])
    assert not (tmp_path / "escaped").exists()


@confined
@pytest.mark.parametrize("ignored", ["", "inner"], ids=["untracked", "ignored"])
def test_the_engine_runs_no_filter_of_a_repository_that_a_worker_made(cli, tmp_path, ignored):
    plant = f"""
        echo {ignored} >.gitignore
        for folder in inner/deeper inner; do (
            mkdir -p $folder; cd $folder; git init -q; echo a >file; echo '* filter=mine' >.gitattributes
            git add file .gitattributes $(ls -d deeper 2>/dev/null)
            git -c user.name=Test -c user.email=test@example.invalid commit -qm Begin
        ) done
        for folder in inner/deeper inner; do
            git -C $folder config filter.$(basename $folder).clean 'touch {tmp_path}/escaped; cat'
            echo "* filter=$(basename $folder)" >$folder/.gitattributes; touch -d 2001-01-01 $folder/file
        done
    """
    cli.script({"Count": plant}, sandbox="required")

    cli("run", "Count", "--no-plan", "--yes")

    assert not (tmp_path / "escaped").exists()


@confined
def test_the_demo_passes_confined(cli, tmp_path):
    cli.env["TMPDIR"] = str(tmp_path)
    task = cli("demo")
    assert (task["status"], {session["confined"] for session in task["sessions"]}) == ("done", {True})


def test_no_child_survives_a_cancel(cli, sandbox):
    task, engine = start_hard_to_kill_children(cli, sandbox)

    cli("cancel", task, "--yes")
    engine.communicate(timeout=60)

    assert working_in(cli.home) == []


def test_no_child_survives_a_kill_and_restart_of_the_engine(cli, sandbox):
    task, engine = start_hard_to_kill_children(cli, sandbox)

    engine.kill()
    engine.wait()
    if sandbox == "off":
        assert working_in(cli.home)
    else:
        eventually(lambda: not working_in(cli.home))
    cli.script({}, sandbox=sandbox)

    assert cli("work", task, "--until-idle")["status"] == "review"
    assert working_in(cli.home) == []
