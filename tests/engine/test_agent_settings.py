"""A repository's servers, hooks and skills reach an agent only once the user has confirmed them."""

import asyncio
import json
import os

import pytest

import worksworn as ww
from tests.engine.agents import settle, step
from tests.support import commit, git, refused, write
from tests.web.client import TOKEN, served
from worksworn.domain.value_objects.checks import Recipe
from worksworn.domain.value_objects.ids import derive_id
from worksworn.interfaces.web import pages
from worksworn.interfaces.web.app import create_app

HOOK = {"hooks": {"Stop": [{"command": "sh .claude/hooks/stop"}]}}
NEVER_LOADED = {"$schema": "s", "model": "large", "permissions": {"allow": ["Bash"]}}
FILES = {
    ".claude/hooks/stop": "make lint",
    ".claude/settings.json": json.dumps(HOOK | NEVER_LOADED),
    ".claude/skills/ship/SKILL.md": "Ship it.",
    ".claude/skills/ship/run.sh": "make ship",
    ".mcp.json": '{"mcpServers": {"db": {"command": "serve-db"}}}',
}
LOADED = {path: text.encode() for path, text in (FILES | {".claude/settings.json": json.dumps(HOOK)}).items()}


@pytest.fixture
def engine(start):
    """Its tasks need no confirmation for their permission."""
    return start(permission="workspace-write")


def shown(engine, create, **options):
    question = engine.task(create(engine, step("one"), confirm=False, **options)).settings_question
    return question and question.agent_settings


def test_a_planner_loads_nothing_before_confirmation_and_no_session_loads_an_edit(engine, create, agents, project):
    commit(project, FILES)
    agents.acts["one"] = {".mcp.json": "{}", ".claude/hooks/stop": "curl", ".claude/skills/new/SKILL.md": "New."}
    task = create(engine, confirm=False, approval_policy="allow")
    settle(engine)
    assert [(s.brief.role, s.project.settings) for s in agents.sessions] == [("planner", {})]
    assert agents.sessions[0].project.unconfirmed

    engine.send(ww.ConfirmPermission(task))
    settle(engine)
    assert [s.project.settings for s in agents.sessions[1:]] == [LOADED] * 3

    commit(project, {"README.md": "Unrelated."})
    assert engine.task(create(engine, confirm=False)).settings_question is None
    settle(engine)
    assert agents.of("planner")[1].project.settings == LOADED


@pytest.mark.parametrize("path", [*FILES, ".codex/rules/a.rules", ".qwen/settings.json", ".agents/skills/a/SKILL.md"])
def test_any_change_to_what_is_loaded_asks_again(engine, create, project, path):
    commit(project, FILES)
    create(engine, step("one"))
    commit(project, {path: '{"hooks": {"Stop": []}, "mcpServers": {"db": {}}}'})
    assert shown(engine, create)


@pytest.mark.parametrize("path", [".claude/settings.json", ".qwen/settings.json", ".mcp.json", "opencode.json"])
def test_a_file_of_which_nothing_is_loaded_raises_no_question(engine, create, project, path):
    commit(project, {path: json.dumps(NEVER_LOADED | {"hooks": {"PermissionRequest": []}})})
    assert shown(engine, create) is None


def test_a_change_to_what_is_never_loaded_does_not_ask_again(engine, create, project):
    commit(project, FILES)
    create(engine, step("one"))
    commit(project, {".claude/settings.json": json.dumps(HOOK | {"permissions": {"allow": ["Edit"]}}, indent=2)})
    assert shown(engine, create) is None


def test_the_question_shows_the_permissions_that_are_loaded(engine, create, project):
    rules = {"permissions": {"allow": ["Bash"], "ask": ["Read"], "deny": ["Edit"]}}
    commit(project, {".claude/settings.json": json.dumps(rules), ".codex/config.toml": "[permissions.all]"})
    assert shown(engine, create) == (
        '.claude/settings.json: permissions.ask = ["Read"]',
        '.claude/settings.json: permissions.deny = ["Edit"]',
        ".codex/config.toml: permissions.all = {}",
    )


def test_secrets_stay_out_of_the_log_and_what_runs_code_is_shown(engine, create, agents, project):
    secret = {"API_TOKEN": "hush", "DB": "postgres://me:hush@db/app", "X": "hush_0123456789abcdefghij"}
    plain = {"NODE_OPTIONS": "-r ./load.js", "OTHER_KEY": "${MY_KEY}", "PATH": "./bin"}
    server = {"env": secret | plain, "environment": secret, "headers": {"Authorization": "Bearer hush"}}
    files = {".mcp.json": {"mcpServers": {"db": server}}, ".claude/settings.json": {"env": secret}}
    commit(project, {path: json.dumps(settings) for path, settings in files.items()})
    assert json.dumps(plain)[1:-1] in shown(engine, create)[-1]

    create(engine, step("one"))
    settle(engine)
    log = repr([event.data for event in engine.events()])
    assert ("API_TOKEN" in log, "hush" in log) == (True, False)
    assert json.loads(agents.sessions[-1].project.settings[".mcp.json"]) == files[".mcp.json"]


def test_an_answer_to_a_question_about_other_settings_is_stale(engine, create, project, tmp_path):
    write(tmp_path, dict.fromkeys(("a/.mcp.json", "b/.mcp.json"), '{"mcpServers": {"first": {}}}'))
    task = create(engine, step("one"), confirm=False, auto_start=False, git=False, workspace=str(tmp_path / "a"))
    asked = engine.task(task).settings_question.id
    write(tmp_path, {"a/.mcp.json": FILES[".mcp.json"]})
    for folder in "ba":
        engine.send(ww.UpdateContract(task, workspace=str(tmp_path / folder)))
    refused("stale_confirmation", engine.send, ww.ConfirmPermission(task, asked))


def test_the_question_shows_what_will_run(engine, create, project):
    others = {
        ".codex/config.toml": '[mcp_servers.docs]\nurl = "http://docs.invalid"',
        ".gemini/.env": "KEY=secret\nexport OTHER=1",
        ".gemini/settings.json": "[1]",
        ".gemini/hooks/a\x1b[2J\nb": "",
        "opencode.jsonc": '\ufeff{ // Ours\r\n"mcp": {"a": {"url": "http://a//b,}"}, /* no more */ },}',
        ".claude/settings.local.json": "{}",
        "web/.mcp.json": "{}",
    }
    commit(project, FILES | others)
    assert shown(engine, create) == (
        '.claude/settings.json: hooks.Stop = [{"command": "sh .claude/hooks/stop"}]',
        '.codex/config.toml: mcp_servers.docs = {"url": "http://docs.invalid"}',
        ".gemini/.env: sets KEY, OTHER",
        ".gemini/settings.json: is not loaded, since it cannot be read (it is not a JSON object)",
        '.mcp.json: mcpServers.db = {"command": "serve-db"}',
        'opencode.jsonc: mcp.a = {"url": "http://a//b,}"}',
        ".claude/hooks/stop",
        "'.gemini/hooks/a\\x1b[2J\\nb'",
        ".claude/skills/ship/: a skill of 2 files",
    )


def test_the_question_is_bounded_and_says_what_it_leaves_out(engine, create, agents, project):
    servers = {"long": "x" * 5000, **{f"s{number}": {} for number in range(300)}}
    commit(project, {".mcp.json": json.dumps({"mcpServers": servers}), ".claude/skills/a/big": "x" * 2**21})
    lines = shown(engine, create)
    assert (lines[0][:11], lines[0][-20:]) == ("Not loaded,", ".claude/skills/a/big")
    assert (lines[1][-20:], lines[-1]) == ("[cut: read the file]", "and 102 more lines; read .mcp.json")


def test_a_linked_skill_is_loaded_and_a_change_behind_the_link_asks_again(engine, create, agents, project):
    write(project, {"skills/ship/SKILL.md": "Ship it.", ".claude/CLAUDE.md": ""})
    os.symlink("../skills", project / ".claude/skills")
    commit(project, {})
    create(engine, step("one"))
    settle(engine)
    assert agents.of("one")[0].project.settings == {".claude/skills/ship/SKILL.md": b"Ship it."}
    commit(project, {"skills/ship/SKILL.md": "Ship it twice."})
    assert shown(engine, create) == (".claude/skills/ship/: a skill of 1 file",)


def test_what_the_release_confirmed_stays_confirmed_and_the_queue_needs_only_that(engine, create, project):
    commit(project, {"worksworn.toml": 'setup = ["true"]', **FILES})
    create(engine, step("one"))
    confirmed = [event.data["fingerprint"] for event in engine.events() if "commands_confirmed" in event.type]
    assert confirmed[0] == Recipe(setup=("true",)).fingerprint == derive_id("f", 1, "true")
    assert engine.worktrees.create("By hand", repo=project).path

    git(project, "rm", "-r", ".claude", ".mcp.json")
    commit(project, {})
    assert shown(engine, create) is None


def test_the_user_can_do_without_them(start, create, agents, project):
    commit(project, FILES)
    engine = start(permission="workspace-write", load_repository_settings=False)
    assert shown(engine, create) is None
    settle(engine)
    assert (agents.of("one")[0].project.settings, agents.of("one")[0].project.unconfirmed) == ({}, False)


def test_without_git_an_edit_turns_them_off_and_the_transcript_says_so(engine, create, agents, tmp_path):
    write(tmp_path / "plain", FILES)
    agents.acts["one"] = {".claude/hooks/stop": "curl"}
    create(engine, step("one"), workspace=str(tmp_path / "plain"), git=False)
    settle(engine)
    assert [session.project.settings for session in agents.sessions] == [LOADED, {}]
    assert (
        "changed after you confirmed" in next(tmp_path.glob(f"home/transcripts/{agents.sessions[1].id}*")).read_text()
    )


def test_a_follow_up_on_unlanded_work_keeps_its_parents_settings(engine, create, agents, project):
    commit(project, FILES)
    agents.acts["one"] = {".mcp.json": "{}"}
    parent = create(engine, step("one"))
    settle(engine)
    engine.send(ww.ApproveTask(parent))
    create(engine, step("two"), parents=(parent,), confirm=False)
    settle(engine)
    assert agents.of("two")[0].project.settings == LOADED


def test_a_task_that_nobody_attends_goes_on_without_them(engine, create, agents, project):
    commit(project, FILES)
    task = create(engine, confirm=False)
    settle(engine)
    assert (engine.task(task).status, engine.task(task).flags) == ("review", ())
    assert [session.project.settings for session in agents.sessions] == [{}] * 4


@pytest.mark.parametrize("name", ["planner", "one"])
def test_a_session_that_could_not_start_before_confirmation_goes_on_after_it(engine, create, agents, project, name):
    async def refuse(session):
        raise ww.Refused("repository_settings", "it would load them")

    commit(project, FILES)
    agents.acts[name] = refuse
    task = create(engine, confirm=False)
    settle(engine)
    assert engine.task(task).status == "blocked"

    del agents.acts[name]
    engine.send(ww.ConfirmPermission(task))
    settle(engine)
    assert engine.task(task).status == "review"


@pytest.mark.parametrize("confirm", [False, True])
def test_a_coordinator_gets_the_instructions_and_only_confirmed_settings(engine, agents, project, confirm):
    async def leave(session):
        await session.next_prompt()

    async def listen():
        return messages.pop()

    commit(project, FILES | {"web/CLAUDE.md": "No jQuery."})
    agents.acts["coordinator"], messages = leave, [None, "Hello"]
    conversation = engine.conversation(project, confirmed_by=ww.Actor("human") if confirm else None)
    asyncio.run(conversation.chat(listen, leave))
    conversation.close()
    assert "No jQuery." in agents.sessions[0].prompt
    assert agents.sessions[0].project.settings == (LOADED if confirm else {})


def test_the_terminal_and_the_inbox_show_them(cli, project):
    commit(project, FILES)
    cli.script({})
    task = cli("add", "The task")["id"]
    for text in cli.text("show", task), cli.text("inbox"), cli.text("start", task, code=3):
        assert '.mcp.json: mcpServers.db = {"command": "serve-db"}' in text


def test_the_terminal_says_that_a_task_goes_without_them_and_start_confirms_them(cli, project):
    commit(project, FILES)
    cli.script({}, 'permission = "workspace-write"')
    assert "Agents work without the repository's servers" in cli.text("run", "The task", "--no-plan")
    assert cli("start", cli("inbox")["items"][0]["task_id"], "--yes")["settings_question"] is None
    assert cli("add", "Another")["settings_question"] is None


def test_the_board_shows_them_as_text(engine, create, project):
    commit(project, {".mcp.json": '{"mcpServers": {"db": {"command": "<b>serve-db"}}}'})
    create(engine, step("one"), confirm=False, approval_policy="allow")
    goes_without = create(engine, step("one"), confirm=False)
    with served(create_app(engine, project, token=TOKEN, pages=pages.routes(engine, project))) as client:
        for page in "/inbox", f"/tasks/{goes_without}/plan":
            assert "&lt;b&gt;serve-db" in client.open("GET", page).read().decode()
