"""Bad input produces an error with its cause and its fix. There is no traceback, and no data is lost."""

import os
import shutil
from functools import partial

import pytest

import worksworn as ww
from tests.support import commit, git, make_repo


def test_outside_a_repository(cli, tmp_path):
    cli.folder = tmp_path

    assert "--no-git" in cli.refused("not_a_git_repo", "run", "Count", "--yes")


def test_a_repository_with_no_commit(cli, tmp_path):
    assert "make one" in cli.refused("no_commit", "add", "Count", "--repo", make_repo(tmp_path / "empty"))


def test_a_folder_or_a_base_that_does_not_exist(cli):
    assert "nowhere" in cli.refused("workspace_missing", "add", "Count", "--repo", "nowhere")
    assert "--help" in cli.refused("invalid_base_ref", "add", "Count", "--base=--help")


def test_without_git_installed(cli, tmp_path):
    cli.env = {"PATH": str(tmp_path)}

    assert "install" in cli.refused("git_missing", "add", "Count").lower()
    assert not cli("doctor", code=1)["ok"]


def test_with_no_agent_the_task_blocks_and_goes_on_once_there_is_one(cli):
    task = cli("run", "Count", "--no-plan", "--yes", code=3)
    assert "default_agent" in task["blocked_reason"]

    cli.script({})
    cli("retry", task["id"])

    assert cli("work", task["id"], "--until-idle")["status"] == "review"


def test_an_agent_that_exits_0_having_done_nothing_fails_its_attempts(cli):
    cli.home.mkdir()
    (cli.home / "config.toml").write_text(f'[agents.idle]\nkind = "command"\ncommand = ["{shutil.which("true")}"]')

    task = cli("run", "Count", "--no-plan", "--yes", code=3)

    assert "without evidence" in task["blocked_reason"]
    assert len(task["sessions"]) == 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("max_session = 2", "unknown key: `max_session`"),
        ('max_sessions = "4"', "max_sessions` must be a whole number"),
        ("max_sessions = 0", "max_sessions"),
        ("lease_s = nan", "lease_s"),
        ("auto_start = 1", "auto_start` must be true or false"),
        ('approval_policy = "yes"', "approval_policy` must be one of"),
        ('[agents.a]\nkind = "command"\ncommand = "run it"', "command` must be a list"),
        ('[agents.a]\nkind = "command"', "command` is missing"),
        ("max_sessions = ", "line 1"),
        ("# Mine\r\nmax_sessions =\u00a04", "U+00A0 NO-BREAK SPACE"),
        ("default_agent = \u201cmine\u201d", "U+201C LEFT DOUBLE QUOTATION MARK"),
    ],
)
def test_a_wrong_configuration_is_named_by_file_and_key(cli, text, cause):
    cli.home.mkdir()
    (cli.home / "config.toml").write_text(text + "\n")

    message = cli.refused("invalid_config", "board")

    assert str(cli.home / "config.toml") in message
    assert cause in message


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[check]\ntests = "true"', "unknown key: `check`"),
        ("[checks]\ntests = { run = 'true', timeout = 5 }", "unknown key: `timeout`"),
        ('[checks]\ntests = ""', "`checks.tests` is empty"),
        ('setup = "npm ci"', "setup` must be a list"),
        ('copy = ["../secret"]', "Entry 1 of `copy` must be a path inside"),
    ],
)
def test_a_wrong_repository_file_is_named_by_file_and_key(cli, project, text, cause):
    commit(project, {"worksworn.toml": text})

    message = cli.refused("invalid_config", "add", "Count")

    assert "worksworn.toml" in message
    assert cause in message


def test_files_as_windows_saves_them_give_the_same_task(cli, project, tmp_path):
    def saved(text):
        return ("\ufeff" + text.replace("\n", "\r\n")).encode()

    cli.home.mkdir()
    (cli.home / "config.toml").write_bytes(saved("budget_sessions = 7\n"))
    (project / "worksworn.toml").write_bytes(saved('[checks]\n"tëst" = """\ntrue\ntrue"""\n'))
    commit(project, {})
    (tmp_path / "task.md").write_bytes(saved("Zähle\n数える\n"))

    task = cli("add", "Count", "--file", tmp_path / "task.md")

    assert (task["description"], task["budget"]["sessions"]) == ("Zähle\n数える\n", 7)
    assert task["confirmation"]["commands"] == ["true\ntrue"]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_a_description_in_another_encoding_is_refused_by_that_name(cli, tmp_path, encoding):
    (tmp_path / "task.md").write_text("Zähle" if encoding == "cp1252" else "Count", encoding=encoding)

    assert "UTF-8" in cli.refused("invalid_file", "add", "Count", "--file", tmp_path / "task.md")


def test_an_empty_file_is_no_description(cli, tmp_path):
    (tmp_path / "task.md").write_bytes("\ufeff\r\n".encode())

    assert "task.md is empty" in cli.refused("invalid_file", "add", "Count", "--file", tmp_path / "task.md")
    assert cli("log") == {"events": []}


@pytest.mark.parametrize("command", [["add", "Count", "--file", "-"], ["gate", "--batch"], ["tool", "x"], ["chat"]])
def test_a_closed_input_is_an_empty_one(cli, command):
    closed, empty = cli.start(*command, preexec_fn=partial(os.close, 0)), cli.start(*command)

    assert (closed.communicate(timeout=60), closed.returncode) == (empty.communicate(timeout=60), empty.returncode)


def test_a_configuration_is_found_under_a_tilde_as_a_home_is(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "config.toml").write_text("max_sessions = 7")

    assert ww.load_config("~/config.toml").max_sessions == 7


def test_doctor_tells_a_misspelt_agent_from_one_that_is_not_installed(cli):
    cli.script({}, 'default_agent = "Scripted"')

    assert "no agent is named 'Scripted'" in str(cli("doctor", code=1))


def test_every_limit_that_is_passed_is_listed_at_once(cli):
    message = cli.refused("invalid_task", "add", "x" * 121, "--description", "x" * 32_001, "--max-rounds", 100)

    assert all(limit in message for limit in ("120", "32,000", "99"))
    assert cli("log") == {"events": []}


def test_an_illegal_transition_names_the_state(cli):
    task = cli("add", "Count")["id"]

    assert "is still being planned" in cli.refused("illegal_move", "approve", task)
    assert cli("cancel", task, code=3)["status"] == "decomposing"
    cli.refused("task_not_found", "show", "t0")


@pytest.mark.parametrize("arguments", [["reject"], ["bored"], ["add", "x", "--budget", "euros=1"], ["edit", "t"]])
def test_wrong_usage_exits_2(cli, arguments):
    assert "--help" in cli.refused("usage", *arguments, code=2)


@pytest.mark.parametrize("damage", [lambda _: b"", lambda b: b[: len(b) // 2], lambda b: b"junk" * 4 + b[16:]])
def test_a_damaged_log_is_named_and_left_as_it_is(cli, damage):
    cli("add", "Count")
    log = cli.home / "log.sqlite"
    log.write_bytes(damaged := damage(log.read_bytes()))

    for command in ("board",), ("add", "More"), ("work", "--until-idle"):
        assert str(log) in cli(*command, code=1)["error"]["message"]
    assert log.read_bytes() == damaged


def test_a_home_that_is_a_file(cli):
    cli.home.write_text("")

    assert str(cli.home) in cli("board", code=1)["error"]["message"]


def test_tool_outside_a_session(cli):
    cli.refused("not_in_session", "tool", "submit_plan")


def test_nothing_in_the_home_is_open_to_others(cli):
    cli.script({"Count": "echo 1 > one"})
    cli("run", "Count", "--no-plan", "--check", "true", "--yes")

    ours = [p for p in cli.home.rglob("*") if p.name not in ("config.toml", "script.json")]
    # Checked-out files keep the modes that git gives them, but their parent folders are private.
    checked_out = ("worktrees", "checkouts", "attributes")
    ours = [p for p in ours if p.relative_to(cli.home).parts[0] not in checked_out or p.parent == cli.home]
    assert [path for path in ours if path.stat().st_mode & 0o077] == []


def test_numbers_and_names_too_large_for_anything(cli):
    assert "sessions" in cli.refused("invalid_command", "add", "Count", "--budget", f"sessions={10**400}")
    cli.refused("usage", "board", "--limit", 10**30, code=2)
    assert cli("board", "--repo", "x" * 5000, code=1)["error"]


@pytest.mark.parametrize("command", [["init"], ["doctor"], ["add", "Count"], ["worktree", "status", "."]])
def test_a_current_folder_that_was_deleted(cli, tmp_path, command):
    cli.folder = tmp_path / "gone"
    cli.folder.mkdir()

    _, error = cli.start(*command, preexec_fn=cli.folder.rmdir).communicate()

    assert "current folder no longer exists" in error


def test_approve_with_land_is_refused_whole_when_there_is_no_branch_to_land_on(cli, project):
    git(project, "switch", "--detach")
    cli.script({"Count": "echo 1 > one"})
    task = cli("run", "Count", "--no-plan", "--yes")["id"]

    cli.refused("no_target_branch", "approve", task, "--land")

    assert cli("approve", task, "--land", "--into", "main")["landed_commit"] == git(project, "rev-parse", "main")
