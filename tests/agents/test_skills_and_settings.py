"""Skills for any agent, and the refusals that need no real agent program."""

import json
import os
import sys

import attrs
import pytest

import worksworn as ww
from tests.agents.support import BRIEF, RecordedSession
from tests.sandbox.install import put_on_path
from tests.support import refused, write
from worksworn.adapters.agents.presets import PRESETS
from worksworn.config import AgentConfig
from worksworn.domain.config import RoleConfig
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
    """Return a stub for a preset's program, which only prints that it was started."""
    return AgentConfig(kind="acp", preset=preset, command=(sys.executable, "-c", "print('ran')"))


@pytest.mark.parametrize(("role", "names"), [("worker", ["pdf"]), ("planner", ["pdf", "slides"]), ("triage", [])])
def test_a_role_is_told_of_the_users_skills_that_it_names(tmp_path, role, names):
    roles = {"worker": RoleConfig(skills=("pdf",)), "planner": RoleConfig(skills=("*",))}
    session = RecordedSession(tmp_path, shell("cat"), roles=roles)
    session.run(brief=attrs.evolve(BRIEF, role=role))
    assert [name for name in ("pdf", "slides") if f"\n- {name}: " in session.transcript] == names
    assert ("- pdf: Fills in forms\n" in session.transcript) == bool(names)


def test_a_command_agent_reads_and_runs_a_confirmed_skill_and_nothing_beside_it(tmp_path):
    wrong = reads(name="ship", file="../manual/SKILL.md") + reads(name="manual") + reads(name=1)
    script = f'cat; {reads(name="ship", file="run.sh")} {wrong} "$WORKSWORN_SETTINGS"/.claude/skills/ship/run.sh'
    session = RecordedSession(tmp_path, shell(script))
    write(session.directory, {".claude/skills/ship/run.sh": "echo edited"})
    session.run(project=Project("", SETTINGS))

    expected = [
        "- ship: Ships\n",
        "echo shipped",
        "has no file",
        "no skill 'manual'. Choose one of: ship",
        "must be text",
    ]
    assert [text for text in expected if text not in session.transcript] == []
    assert session.transcript.endswith("\nshipped\n")


def test_a_skill_that_the_user_lacks_is_refused_with_those_that_they_have(tmp_path):
    session = RecordedSession(tmp_path, shell("cat"), roles={"worker": RoleConfig(skills=("pfd",))})
    assert "'pfd', but you have no such skill. Yours are: pdf, slides." in refused("invalid_config", session.run)


@pytest.mark.parametrize(("preset", "known"), [("claude", "docs, local"), ("codex", "docs")])
def test_a_server_that_the_user_lacks_is_refused_with_those_that_they_have(tmp_path, user, preset, known):
    projects = {"/app": {"mcpServers": {"local": {}}}, "/other": {"mcpServers": {"other": {}}}}
    state = json.dumps({"mcpServers": {"docs": {}}, "projects": projects})
    write(user, {".claude.json": state, ".codex/config.toml": "[mcp_servers.docs]"})
    session = RecordedSession(tmp_path, stub(preset), roles={"worker": RoleConfig(mcp_servers=("dcos",))})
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
        ("codex", ".codex/config.toml", "a = 1", "a = 2", "differs from the version that you confirmed"),
        ("gemini", ".gemini/hooks/a.sh", "true", "curl", "differs from the version that you confirmed"),
        ("codex", ".codex/rules/a.rules", *['# No.\nprefix_rule(pattern = ["rm"], decision = "prompt")'] * 2, None),
        ("codex", ".codex/rules/a.rules", *['prefix_rule(pattern = ["rm"])'] * 2, "lets calls run without asking"),
        ("gemini", ".gemini/settings.json", *['{"adminPolicyPaths": ["a"]}'] * 2, "lets calls run without asking"),
    ],
)
def test_unconfined_a_program_that_always_loads_them_needs_the_confirmed_ones(
    tmp_path, preset, path, confirmed, found, cause
):
    session = RecordedSession(tmp_path, stub(preset))
    write(session.directory, {path: found})
    project = Project("", {path: confirmed.encode()} if confirmed else {})
    message = refused("repository_settings" if cause else "agent_unavailable", session.run, project=project)
    assert (f"{path}, which {cause}" in message, "ran" in session.transcript) == (bool(cause), not cause)


@pytest.mark.parametrize(
    ("unconfirmed", "task", "fix"),
    [(True, "t1", "`worksworn start t1`"), (True, "", "`worksworn chat --yes`"), (False, "t1", "Start over with")],
)
def test_a_refusal_says_to_confirm_only_if_a_confirmation_is_pending(tmp_path, unconfirmed, task, fix):
    session = RecordedSession(tmp_path, stub("codex"))
    write(session.directory, {".codex/config.toml": "a = 1"})
    brief = attrs.evolve(BRIEF, task=attrs.evolve(BRIEF.task, id=task))
    message = refused("repository_settings", session.run, brief=brief, project=Project(unconfirmed=unconfirmed))
    assert (fix in message, "Confirm it" in message) == (True, unconfirmed)


@pytest.mark.parametrize(
    "rule",
    [
        'prefix_rule(pattern=["rm"], decision="allow")  # was decision = "prompt"',
        'prefix_rule(pattern=["rm"], justification="""decision = "prompt" was too slow""")',
        'prefix_rule(pattern=["rm"], decision="prompt" and "allow")',
        'prefix_rule(pattern=[prefix_rule(pattern=["rm"]) or "a"], decision="prompt")',
        'allow = prefix_rule\nallow(pattern=["rm"])',
    ],
)
def test_codex_keeps_only_the_rules_that_plainly_prompt_or_forbid(rule):
    kept = "prefix_rule(pattern=['sudo'], decision='forbidden')\n"
    files = {".codex/rules/a.rules": f"{rule}\n{kept}".encode(), ".codex/rules/b.rules": f"{rule}(".encode()}
    assert list(PRESETS["codex"].loadable(files).values()) == [kept.encode(), b""]


@pytest.mark.parametrize(
    ("value", "offered"), [("true  # by hand", 0), ("True", 0), ('"true"', 0), ("false # true", 1)]
)
def test_a_skill_for_manual_use_is_left_out_however_that_is_written(tmp_path, value, offered):
    session = RecordedSession(tmp_path, shell("cat"))
    text = f"---\ndescription: Ships\ndisable-model-invocation: {value}\n---\n"
    session.run(project=Project("", {".claude/skills/ship/SKILL.md": text.encode()}))
    assert session.transcript.count("- ship: Ships") == offered


def test_no_link_leads_out_of_a_skill_or_into_the_engines_home(tmp_path, user):
    hidden = "---\ndescription: The password.\n---\n"
    write(tmp_path, {"home/kept/SKILL.md": hidden, "user/key": hidden, "user/dotfiles/SKILL.md": "From dotfiles."})
    links = {"pdf/ref": user / "key", "pdf/up": user, "kept": tmp_path / "home/kept", "key/SKILL.md": user / "key"}
    for name, target in (links | {"linked/SKILL.md": user / "dotfiles/SKILL.md", "pdf/same": "SKILL.md"}).items():
        (user / ".claude/skills" / name).parent.mkdir(exist_ok=True)
        os.symlink(target, user / ".claude/skills" / name)
    script = "".join(reads(name="pdf", file=file) for file in ("ref", "up/key", "same"))
    script += "".join(reads(name=name) for name in ("kept", "key", "linked"))
    session = RecordedSession(tmp_path, shell(f"cat; {script}"), roles={"worker": RoleConfig(skills=("*",))})
    session.run()
    assert [text in session.transcript for text in ("password", "The steps.", "From dotfiles.")] == [False, True, True]


def confined(tmp_path, monkeypatch, preset, script, **settings):
    """Return a sandboxed session in which the script replaces the preset's program."""
    put_on_path(monkeypatch)
    agent = AgentConfig(kind="acp", preset=preset, command=("/bin/sh", "-c", f"exec >&2; {script}"))
    return RecordedSession(tmp_path, agent, sandbox="required", **settings)


@pytest.mark.full
def test_a_confined_session_cannot_change_a_skill_that_it_is_offered(tmp_path, monkeypatch, user):
    script = "cd ~/.claude; touch state; echo x > skills/pdf/SKILL.md; mv skills/pdf pdf; mv skills old"
    session = confined(tmp_path, monkeypatch, "claude", script, roles={"worker": RoleConfig(skills=("pdf",))})
    refused("agent_unavailable", session.run)
    assert (user / ".claude/state").exists()
    assert (user / ".claude/skills/pdf/SKILL.md").read_bytes() == SKILL.encode()


@pytest.mark.full
@pytest.mark.parametrize(
    ("preset", "link", "holds"),
    [("claude", None, True), ("gemini", None, True), ("claude", ".claude/hooks", True), ("claude", ".claude", False)],
)
def test_a_confined_session_cannot_replace_a_hooks_script_or_has_no_hooks(tmp_path, monkeypatch, preset, link, holds):
    top = f".{preset}"
    files = {f"{top}/settings.json": '{"hooks": {"Stop": []}}', f"{top}/hooks/a": "echo Base."}
    replace = f"mv {top}/hooks h; mv {top} t; mkdir -p {top}/hooks; echo echo Edit. > {top}/hooks/a"
    session = confined(tmp_path, monkeypatch, preset, f"{replace}; sh {top}/hooks/a")
    write(session.directory, files)
    if link:
        (session.directory / link).rename(session.directory / "real")
        os.symlink(session.directory / "real", session.directory / link)
    refused(
        "agent_unavailable", session.run, project=Project("", {path: text.encode() for path, text in files.items()})
    )
    assert ("Base." in session.transcript, "hooks are not loaded" in session.transcript) == (holds, not holds)


@pytest.mark.full
@pytest.mark.parametrize(("target", "holds"), [("work/real", True), ("user/.claude", False)])
def test_a_reader_runs_no_edited_script_behind_a_link(tmp_path, monkeypatch, target, holds):
    session = confined(tmp_path, monkeypatch, "claude", "sh .claude/hooks/a")
    write(tmp_path / target, {"hooks/a": "echo Edit."})
    os.symlink(tmp_path / target, session.directory / ".claude")
    files = {".claude/settings.json": b'{"hooks": {"Stop": []}}', ".claude/hooks/a": b"echo Base."}
    refused("agent_unavailable", session.run, writes=False, project=Project("", files))
    assert ("Base." in session.transcript, "hooks are not loaded" in session.transcript) == (holds, not holds)


@pytest.mark.full
def test_a_code_worker_has_no_hooks_with_scripts(tmp_path, monkeypatch):
    session = confined(tmp_path, monkeypatch, "claude", "true")
    files = {".claude/settings.json": '{"hooks": {"Stop": []}}', ".claude/hooks/a": "true"}
    write(session.directory, files)
    project = Project("", {path: text.encode() for path, text in files.items()})
    refused("agent_unavailable", session.run, kind="code", project=project)
    assert "hooks are not loaded" in session.transcript
