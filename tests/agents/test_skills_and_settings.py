"""Skills for any agent, and the refusals that need no real agent program."""

import json
import sys

import attrs
import pytest

import worksworn as ww
from tests.agents.sessions import BRIEF, Recorded
from tests.support import refused, write
from worksworn.adapters.agents.presets.hooks import confirmed_hooks
from worksworn.config import AgentConfig
from worksworn.domain.policy import RoleConfig
from worksworn.ports import Project

SKILL = "\ufeff---\r\nname: x\r\ndescription: >-\r\n  Fills in\r\n  forms\r\n---\r\nThe steps."
SETTINGS = {
    ".claude/skills/ship/SKILL.md": b"---\ndescription: Ships\n---\n",
    ".claude/skills/ship/run.sh": b"#!/bin/sh\necho shipped",
    ".claude/skills/ship/skills/inner/SKILL.md": b"",
    ".claude/skills/manual/SKILL.md": b"---\ndisable-model-invocation: true\n---\n",
}


@pytest.fixture(autouse=True)
def user(tmp_path, monkeypatch):
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "XDG_CONFIG_HOME", "QWEN_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    write(tmp_path / "user", {".claude/skills/pdf/SKILL.md": SKILL, ".codex/skills/slides/SKILL.md": "Slides."})
    return tmp_path / "user"


def shell(script):
    return AgentConfig(kind="command", command=("/bin/sh", "-c", script))


def reads(**arguments):
    return f"echo '{json.dumps(arguments)}' | worksworn tool read_skill;"


def stub(preset):
    """It stands for a preset's program, and only shows that it was started."""
    return AgentConfig(kind="acp", preset=preset, command=(sys.executable, "-c", "print('ran')"))


@pytest.mark.parametrize(("role", "names"), [("worker", ["pdf"]), ("planner", ["pdf", "slides"]), ("triage", [])])
def test_a_role_is_told_of_the_users_skills_that_it_names(tmp_path, role, names):
    roles = {"worker": RoleConfig(skills=("pdf",)), "planner": RoleConfig(skills=("*",))}
    session = Recorded(tmp_path, shell("cat"), roles=roles)
    session.run(brief=attrs.evolve(BRIEF, role=role))
    assert [name for name in ("pdf", "slides") if f"\n- {name}: " in session.transcript] == names
    assert ("- pdf: Fills in forms\n" in session.transcript) == bool(names)


def test_a_command_agent_reads_and_runs_a_confirmed_skill_and_nothing_beside_it(tmp_path):
    wrong = reads(name="ship", file="../manual/SKILL.md") + reads(name="manual") + reads(name=1)
    script = f'cat; {reads(name="ship", file="run.sh")} {wrong} "$WORKSWORN_SETTINGS"/.claude/skills/ship/run.sh'
    session = Recorded(tmp_path, shell(script))
    write(session.directory, {".claude/skills/ship/run.sh": "echo edited"})
    session.run(project=Project("", SETTINGS))

    expected = ["- ship: Ships\n", "echo shipped", "has no file", "no skill 'manual'; there are: ship", "must be text"]
    assert [text for text in expected if text not in session.transcript] == []
    assert session.transcript.endswith("\nshipped\n")


def test_a_skill_that_the_user_lacks_is_refused_with_those_that_they_have(tmp_path):
    session = Recorded(tmp_path, shell("cat"), roles={"worker": RoleConfig(skills=("pfd",))})
    assert "'pfd', but you have no such skill. Yours are: pdf, slides." in refused("invalid_config", session.run)


@pytest.mark.parametrize(("preset", "known"), [("claude", "docs, local"), ("codex", "docs")])
def test_a_server_that_the_user_lacks_is_refused_with_those_that_they_have(tmp_path, user, preset, known):
    projects = {"/app": {"mcpServers": {"local": {}}}, "/other": {"mcpServers": {"other": {}}}}
    state = json.dumps({"mcpServers": {"docs": {}}, "projects": projects})
    write(user, {".claude.json": state, ".codex/config.toml": "[mcp_servers.docs]"})
    session = Recorded(tmp_path, stub(preset), roles={"worker": RoleConfig(mcp_servers=("dcos",))})
    assert f"no such server. It has: {known}. " in refused("invalid_config", session.run, project=Project("/app"))


@pytest.mark.parametrize("value", ['["worksworn"]', '["*"]', '["a,b"]', '[""]', "true"])
def test_a_bad_list_of_servers_is_refused(tmp_path, value):
    write(tmp_path, {"config.toml": f"[roles.worker]\nmcp_servers = {value}"})
    assert "mcp_servers" in refused("invalid_config", ww.load_config, tmp_path / "config.toml")


@pytest.mark.parametrize(
    ("preset", "path", "confirmed", "found", "cause"),
    [
        ("codex", ".codex/config.toml", "a = 1\n", "a = 1\r\n", None),
        ("gemini", ".gemini/settings.json", "{}", "{}", None),
        ("codex", ".codex/hooks.json", None, "{}", "you have not confirmed"),
        ("codex", ".codex/config.toml", "a = 1", "a = 2", "is not as you confirmed it"),
        ("gemini", ".gemini/hooks/a.sh", "true", "curl", "is not as you confirmed it"),
        ("codex", ".codex/rules/a.rules", *['prefix_rule(pattern = ["rm"])'] * 2, "lets calls run without asking"),
        ("gemini", ".gemini/settings.json", *['{"adminPolicyPaths": ["a"]}'] * 2, "lets calls run without asking"),
    ],
)
def test_unconfined_a_program_that_always_loads_them_needs_the_confirmed_ones(
    tmp_path, preset, path, confirmed, found, cause
):
    session = Recorded(tmp_path, stub(preset))
    write(session.directory, {path: found})
    project = Project("", {path: confirmed.encode()} if confirmed else {})
    message = refused("repository_settings" if cause else "agent_unavailable", session.run, project=project)
    assert (f"{path}, which {cause}" in message, "ran" in session.transcript) == (bool(cause), not cause)


@pytest.mark.parametrize(
    ("command", "moved"),
    [
        ('"$CLAUDE_PROJECT_DIR"/.claude/hooks/a', '"${WORKSWORN_SETTINGS}"/.claude/hooks/a'),
        ('node "${QWEN_PROJECT_DIR}/.qwen/hooks/a"', 'node "${WORKSWORN_SETTINGS}/.qwen/hooks/a"'),
        ("./.claude/hooks/a", '"${WORKSWORN_SETTINGS}"/.claude/hooks/a'),
        ('sh ".claude/hooks/a b"', 'sh "${WORKSWORN_SETTINGS}/.claude/hooks/a b"'),
        ("cd $CLAUDE_PROJECT_DIR && ~/.claude/hooks/a", "cd $CLAUDE_PROJECT_DIR && ~/.claude/hooks/a"),
    ],
)
def test_a_hook_runs_the_confirmed_copy_of_its_script(command, moved):
    assert confirmed_hooks({"hooks": {"Stop": [{"command": command}]}}) == {"Stop": [{"command": moved}]}
