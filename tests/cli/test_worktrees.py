"""The ``worktree`` and ``queue`` commands."""

from pathlib import Path

from tests.support import commit, eventually, files_at, git, make_repo, write


def test_two_worktrees_conflict_are_resolved_and_cleaned_up(cli, project):
    first, second = (cli("worktree", "create", name, "--into", "main") for name in ("first", "second"))
    assert cli("worktree", "merge", first["id"]) == {"state": "no_changes"}
    for worktree in first, second:
        write(worktree["path"], {"same": worktree["name"]})
    status = cli("worktree", "status", second["path"])
    assert (status["state"], status["dirty"], status["ahead_of_base"], status["merge"]) == ("active", True, 0, None)
    assert cli("worktree", "merge", first["id"], "--no-drain", "--message", "First of all")["state"] == "queued"

    job = cli("worktree", "merge", second["id"], code=3)

    assert (job["state"], job["conflict_files"]) == ("conflicted", ["same"])
    assert git(project, "log", "-1", "--format=%s") == "First of all"
    assert cli("queue", "drain", code=3)["holders"][0]["job_id"] == job["job_id"]
    assert f"worksworn queue resolve {job['job_id']}" in cli.text("queue", "list")
    cli.refused("unresolved_conflict", "queue", "resolve", job["job_id"])
    cli.refused("invalid_job_state", "queue", "cancel", job["job_id"])

    write(job["integration_worktree"], {"same": "both"})

    assert cli("queue", "resolve", job["job_id"][:6])["integrated_commit"] == git(project, "rev-parse", "main")
    assert cli("worktree", "cleanup", first["path"])["rescue_ref"] is None
    cli("worktree", "cleanup", second["id"], "--keep-branch")
    assert cli("worktree", "list") == {"worktrees": []}
    assert git(project, "branch", "--format=%(refname:short)").split() == ["main", second["branch"]]


def test_a_failing_check_is_confirmed_shown_and_overridden(cli, project):
    commit(project, {"worksworn.toml": "[checks]\ntests = '! cat broken'"})
    worktree = cli("worktree", "create", "one")
    write(worktree["path"], {"broken": "it is broken"})

    assert "! cat broken" in cli.refused("unconfirmed", "worktree", "merge", worktree["id"], code=3)
    assert "it is broken" in cli.text("worktree", "merge", worktree["id"], "--yes", code=1)
    (job,) = cli("queue", "list")["jobs"]
    cli("queue", "retry", job["job_id"], "--override-checks", "It is meant to be.")

    assert cli("queue", "drain")["jobs"][0]["state"] == "succeeded"


def test_uncommitted_agent_work_survives_a_kill_a_restart_and_a_forced_cleanup(cli, project):
    cli.script({"Count": "echo draft > precious; sleep 600"})
    task = cli("add", "Count", "--no-plan", "--yes")["id"]
    runner = cli.start("work")
    (precious,) = eventually(lambda: [p for p in cli.home.glob("worktrees/*/precious") if p.read_text()])
    runner.kill()
    runner.wait()
    cli("cancel", task, "--yes")
    cli("work", "--until-idle")

    cli.refused("cleanup_protected", "worktree", "cleanup", precious.parent)
    gone = cli("worktree", "cleanup", precious.parent, "--force", "--acknowledge")

    assert files_at(project, gone["rescue_ref"])["precious"] == "draft"
    assert not Path(precious).exists()


def test_git_variables_and_a_german_locale_have_no_effect_here_or_on_that_repository(cli, project, tmp_path):
    other = make_repo(tmp_path / "other", {"theirs": "theirs"})

    def snapshot():
        return {path: path.read_bytes() for path in other.rglob("*") if path.is_file()}

    before = snapshot()
    cli.env = {
        "GIT_DIR": f"{other}/.git",
        "GIT_INDEX_FILE": f"{other}/.git/index",
        "LC_ALL": "de_DE.UTF-8",
        "LANGUAGE": "de",
    }
    cli.script({"Count": "echo 1 > one; git add one"})

    task = cli("run", "Count", "--no-plan", "--check", "git ls-files --error-unmatch README.md", "--yes")
    cli("approve", task["id"], "--land")

    assert (project / "one").exists()
    assert snapshot() == before
