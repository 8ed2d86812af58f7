"""An engine that follows its config.toml."""

import sys
import time

import pytest
from attrs import fields_dict

import worksworn as ww
from tests.engine.agents import Agents, settle
from tests.support import commit, eventually, refused
from worksworn import config_file

AGENT = f'[agents.mine]\nkind = "command"\ncommand = ["{sys.executable}"]\n'


@pytest.fixture
def path(tmp_path):
    (tmp_path / "home").mkdir()
    return tmp_path / "home/config.toml"


def test_an_engine_follows_a_file_but_not_a_config_that_was_loaded_from_it(path):
    with (
        ww.open_engine(path.parent, ww.ConfigFile(path, max_attempts=7)) as following,
        ww.open_engine(path.parent, ww.load_config(path)) as fixed,
    ):
        path.write_text(f"max_sessions = 9\nmax_attempts = 1\n{AGENT}")

        assert (following.settings().max_sessions, following.config.max_attempts) == (9, 7)
        assert [(each.name, each.installed) for each in following.agents() if each.default] == [("mine", True)]
        assert (fixed.config, fixed.config_file) == (ww.Config(), None)
        assert "mine" not in [each.name for each in fixed.agents()]

        path.unlink()
        assert following.config == ww.Config(max_attempts=7)


def test_the_limits_that_a_message_says_to_raise_need_no_restart(path, project):
    commit(project, {"worksworn.toml": '[checks]\nslow = "sleep 0.1"\n'})
    path.write_text('sandbox = "off"\ncheck_timeout_s = 0.01\nmax_waiting_reviews = 1\n')
    options = {"workspace": str(project), "confirm": True, "planner": False, "final_check": False}
    with ww.open_engine(path.parent, ww.ConfigFile(path), agents=Agents()) as engine:
        first = engine.send(ww.CreateTask("First", **options)).id
        settle(engine)
        assert "check_timeout_s" in engine.task(first).blocked_reason

        path.write_text('sandbox = "off"\nmax_waiting_reviews = 1\n')
        engine.send(ww.RetryBlocked(first))
        settle(engine)
        second = engine.send(ww.CreateTask("Second", **options)).id
        settle(engine)
        assert (engine.task(first).status, bool(engine.task(second).hold_reason)) == ("review", True)

        path.write_text('sandbox = "off"\n')
        assert engine.task(second).hold_reason is None
        settle(engine)
        assert engine.task(second).status == "review"


@pytest.mark.parametrize("broken", [b"max_sessions = ", b"max_sessions = 0", b"max_session = 2", b"\xff"])
def test_the_last_good_configuration_outlasts_a_broken_file(path, caplog, broken):
    file = ww.ConfigFile(path)
    path.write_text("max_sessions = 9")
    assert file().max_sessions == 9

    path.write_bytes(broken)
    assert (file().max_sessions, file.state().problem) == (9, refused("invalid_config", ww.ConfigFile, path))
    assert len(caplog.records) == 1

    path.write_text("max_sessions = 10")
    assert (file().max_sessions, file.state().problem) == (10, None)


def test_a_file_that_is_being_saved_is_not_taken_for_an_empty_one(path, monkeypatch):
    path.write_text("max_sessions = 9")
    file, rest = ww.ConfigFile(path), ["max_sessions = 12", "max_sessions = 1"]
    path.unlink()
    monkeypatch.setattr(time, "sleep", lambda _: rest and path.write_text(rest.pop()))

    assert file().max_sessions == 12


def test_an_agent_that_edits_the_file_lifts_none_of_its_guards(path, caplog):
    guards = {
        "permission": '"workspace-write"',
        "approval_policy": '"allow"',
        "sandbox": '"off"',
        "sandbox_writable": '["/"]',
        "sandbox_readable": '["~/.ssh"]',
        "safe_patterns": '[".*"]',
        "allowed_roots": '["/"]',
        "allowed_tokens": '["GH_TOKEN"]',
        "agent_branches": '["main"]',
        "notify": '["json://127.0.0.1"]',
        "forges": '{ own = { kind = "gitea", url = "https://git.example", token_env = "GH_TOKEN" } }',
    }
    path.write_text('disabled_tools = ["worktree_merge"]\nextra_danger_patterns = ["deploy"]')
    file = ww.ConfigFile(path)
    before = file()

    path.write_text("".join(f"{key} = {value}\n" for key, value in guards.items()))

    assert file() == before
    assert set(file.state().needs_restart) == {*guards, "disabled_tools", "extra_danger_patterns"}
    assert "`sandbox`" in caplog.text
    assert fields_dict(ww.Config).keys() >= config_file.LIVE_KEYS


def test_a_roles_agent_and_model_apply_at_once_but_its_tools_after_a_restart(path):
    path.write_text('[roles.worker]\nextra_deny = ["Bash"]')
    file = ww.ConfigFile(path)

    path.write_text('[roles.planner]\nagent = "codex"\nmodel = "large"\nmcp_servers = ["mail"]\nkeep = ["Write"]')
    assert file().roles == {
        "worker": ww.RoleConfig(extra_deny=("Bash",)),
        "planner": ww.RoleConfig(agent="codex", model="large"),
    }
    assert file.state().needs_restart == ("roles",)

    path.write_text('[roles.worker]\nextra_deny = ["Bash"]\nmodel = "small"')
    assert (file().roles, file.state().needs_restart) == (ww.load_config(path).roles, ())


def test_a_file_that_a_confined_agent_could_reach_through_a_link_changes_no_program(path, project):
    path.symlink_to(project / "config.toml")
    file = ww.ConfigFile(path)

    (project / "config.toml").write_text(f'default_agent = "codex"\n{AGENT}')

    assert (file().default_agent, file().agents, file.state().needs_restart) == ("codex", {}, ("agents",))


def test_a_running_work_command_uses_an_agent_that_is_configured_later(cli, project):
    with cli.engine() as engine:
        task = engine.send(ww.CreateTask("Export", workspace=str(project), confirm=True, auto_start=False)).id
        cli.start("work", "--json")
        assert "no agent is chosen" in eventually(lambda: engine.task(task).blocked_reason)

        cli.script({"plan": {"Write": []}})
        engine.send(ww.RetryBlocked(task))

        eventually(lambda: engine.task(task).status == "ready")
        assert [session.agent for session in engine.task(task).sessions] == [None, "scripted"]
