"""Resolving an agent's name to its program, and the refusals when that fails."""

import pytest

from tests.agents.support import RecordedSession
from worksworn.adapters.agents import ProgramAgents
from worksworn.adapters.processes import LocalProcesses
from worksworn.adapters.sandbox import Sandbox
from worksworn.config import AgentConfig, Config
from worksworn.domain.errors import Refused


@pytest.fixture(autouse=True)
def programs(tmp_path, monkeypatch):
    """Make an empty folder the whole of PATH, so that no agent installed on this machine can be found."""
    folder = tmp_path / "bin"
    folder.mkdir()
    monkeypatch.setenv("PATH", str(folder))
    return folder


def install(path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o700)
    return str(path)


def refusal_of(session, agent):
    with pytest.raises(Refused) as refusal:
        session.run(agent=agent)
    assert refusal.value.code == "agent_unavailable"
    assert all(way in refusal.value.message for way in ("--agent", "default_agent", f"{session.home}/config.toml"))
    return refusal.value.message


def test_with_no_agent_chosen_not_even_the_only_one_is_picked(tmp_path, programs):
    session = RecordedSession(tmp_path, AgentConfig(kind="command", command=[install(programs / "agent", "echo ran")]))
    assert "no agent is chosen" in refusal_of(session, None)
    assert session.transcript == ""


def test_an_unknown_name_is_refused_with_the_known_ones(tmp_path, programs):
    session = RecordedSession(tmp_path, AgentConfig(kind="command", command=[install(programs / "agent", "")]))
    message = refusal_of(session, "mien")
    assert "'mien'" in message
    assert "qwen (not installed), mine" in message


def test_a_missing_program_is_named(tmp_path):
    assert "'absent'" in refusal_of(RecordedSession(tmp_path, AgentConfig(kind="command", command=["absent"])), "mine")


def test_a_preset_that_is_not_installed_says_how_to_install_it(tmp_path):
    assert "npm install -g opencode-ai" in refusal_of(RecordedSession(tmp_path), "opencode")


def test_an_unknown_preset_is_refused_with_the_known_ones(tmp_path):
    session = RecordedSession(tmp_path, AgentConfig(kind="acp", preset="opencod", command=["absent"]))
    assert "presets: claude, codex, gemini, opencode, qwen" in refusal_of(session, "mine")


def test_a_program_on_the_projects_path_does_not_stand_in_for_the_agent(tmp_path, programs):
    install(programs / "agent", "echo the user")
    install(tmp_path / "project" / "agent", "echo the project")
    session = RecordedSession(tmp_path, AgentConfig(kind="command", command=["agent"]))
    session.run(environment={"PATH": str(tmp_path / "project")})
    assert session.transcript == "the user\n"


def test_installed_says_where_each_program_is_and_starts_none(tmp_path, programs):
    found = install(programs / "agent", f": > {tmp_path}/started")
    entries = {
        "mine": AgentConfig(kind="command", command=["agent"]),
        "other": AgentConfig(kind="acp", preset="opencode", command=["absent"]),
    }
    config = Config(agents=entries)
    agents = ProgramAgents(tmp_path, config, LocalProcesses(tmp_path), Sandbox(tmp_path, config))
    presets = dict.fromkeys(("claude", "codex", "gemini", "opencode", "qwen"))
    assert agents.installed() == {**presets, "mine": found, "other": None}
    assert [bool(agents.install_hint(name)) for name in ("opencode", "other", "mine")] == [True, True, False]
    assert not (tmp_path / "started").exists()


def test_the_users_own_settings_variable_is_refused_if_ours_cannot_be_laid_over_it(tmp_path, programs):
    command = [install(programs / "agent", "echo ran")]
    agent = AgentConfig(kind="acp", preset="opencode", command=command, env={"OPENCODE_CONFIG_CONTENT": "{"})
    session = RecordedSession(tmp_path, agent)
    with pytest.raises(Refused, match="OPENCODE_CONFIG_CONTENT is not plain JSON"):
        session.run()
    assert session.transcript == ""


@pytest.mark.parametrize(
    ("preset", "name"),
    [("codex", ".codex/config.toml"), ("codex", ".codex/rules/a"), ("gemini", ".gemini/settings.json")],
)
def test_a_program_that_would_obey_the_repositorys_settings_is_not_started(tmp_path, programs, preset, name):
    session = RecordedSession(
        tmp_path, AgentConfig(kind="acp", preset=preset, command=[install(programs / "a", "echo ran")])
    )
    install(session.directory / name, "")
    with pytest.raises(Refused, match=name.removesuffix("/a")) as refusal:
        session.run()
    assert (refusal.value.code, session.transcript) == ("repository_settings", "")
