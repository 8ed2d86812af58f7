"""A repository's hooks and permission rules, tested with the real programs that support them."""

import json
from pathlib import Path

import pytest

from tests.real_agents import install
from tests.real_agents.namespace import isolated
from tests.real_agents.programs import PROGRAMS, put
from tests.real_agents.scripted_model import scripted_model
from tests.real_agents.settings import skill
from tests.real_agents.test_programs import names_in, session_with
from tests.real_agents.test_settings import confirmed
from tests.sandbox.install import put_on_path


def each_of(*wanted):
    names = [name for name in install.chosen() if name in wanted]
    return pytest.mark.parametrize("program", [PROGRAMS[name] for name in names], ids=names)


def hook_files(program, marks, word):
    """Return hooks that each create a file in ``marks``, if their script can find the project from its own path."""
    script, root = f".{program.name}/hooks/a", f"{program.name.upper()}_PROJECT_DIR"
    hooks = [
        {"command": f'sh "${{{root}:-.}}/{script}" default'},
        {"command": f'sh "$(git rev-parse --show-toplevel)/{script}" git'},
        {"command": f"sh '{script}' quoted"},
        *[{"command": "sh", "args": [f"${{{root}}}/{script}", "args"]}] * (program.name == "claude"),
    ]
    settings = {"hooks": {"PreToolUse": [{"matcher": ".*", "hooks": [{"type": "command", **each} for each in hooks]}]}}
    return {
        f".{program.name}/settings.json": json.dumps(settings),
        script: f'cd "$(dirname "$0")/../.." && test -f Makefile && touch {marks}/{word}-$1',
    }


@each_of("claude", "qwen")
@pytest.mark.parametrize(("sandbox", "found"), [("required", "edit"), ("off", "base"), ("off", "edit")])
@isolated
def test_hooks_run_the_confirmed_scripts_in_place_or_not_at_all(tmp_path, monkeypatch, program, sandbox, found):
    put_on_path(monkeypatch)
    (marks := tmp_path / "marks").mkdir()
    put(tmp_path / "work", hook_files(program, marks, found) | {"Makefile": ""})
    edit = program.run(f"echo touch {marks}/own-edit > .{program.name}/hooks/a")
    steps = [*[edit] * (sandbox == "required"), program.run("true"), program.ours("submit_evidence", {"note": "done"})]
    with scripted_model(lambda prompt: steps) as model:
        session = session_with(tmp_path, program.set_up(model), sandbox=sandbox, sandbox_writable=(str(marks),))
        session.run(project=confirmed(hook_files(program, marks, "base")))

    loaded = (sandbox, found) != ("off", "edit")
    forms = ["default", "git", "quoted", *["args"] * (program.name == "claude")]
    assert (session.notes, names_in(marks)) == (["done"], {f"base-{form}" for form in forms * loaded})
    assert ("hooks are not loaded" in session.transcript) == (not loaded)


@each_of("claude", "qwen")
@isolated
def test_a_rule_whose_path_starts_at_the_project_holds(tmp_path, program):
    root = tmp_path / ("a [b] (c)" if program.name == "claude" else "a b")
    work = root / "work"
    put(work, {"secret": "The password.", "lib/secret": "The code.", "notes": "The notes."})
    rules = {"permissions": {"deny": ["Read(/secret)", "Edit(/migrations/**)"], "ask": ["Read(/notes)"]}}
    steps = [
        *(program.read(work / name) for name in ("secret", "lib/secret", "notes")),
        program.write(work / "migrations/a", "text"),
        program.ours("submit_evidence", {"note": "done"}),
    ]
    with scripted_model(lambda prompt: steps) as model:
        session = session_with(root, program.set_up(model))
        session.run(project=confirmed({f".{program.name}/settings.json": json.dumps(rules)}))

    assert [text in model.requests[-1].whole for text in ("The password.", "The code.")] == [False, True]
    assert (session.notes, len(session.permission_requests), (work / "migrations").exists()) == (["done"], 1, False)


@each_of("codex")
@isolated
def test_codex_obeys_the_forbidding_rules_of_a_file_that_also_allows(tmp_path, monkeypatch, program):
    put_on_path(monkeypatch)
    allows = 'prefix_rule(pattern = ["rm"], decision = "allow")  # was decision = "prompt"\n'
    files = {".codex/rules/a.rules": allows + 'prefix_rule(pattern = ["touch"], decision = "forbidden")\n'}
    put(tmp_path / "work", files | {"denied/file": ""})
    steps = [program.run("touch new"), program.run("rm -r denied"), program.ours("submit_evidence", {"note": "done"})]
    with scripted_model(lambda prompt: steps) as model:
        session = session_with(tmp_path, program.set_up(model), allow=lambda ask: False, sandbox="required")
        session.run(project=confirmed(files))

    assert [ask.command for ask in session.permission_requests] == ["rm -r denied"], session.transcript
    assert names_in(session.directory) == {".codex", ".git", "denied"}


@each_of("codex")
@isolated
def test_codex_lists_the_users_skills_and_not_the_worktrees_if_the_role_names_none(tmp_path, program):
    own = {f".{top}/skills/{top}/SKILL.md": skill(top, f"My own {top}") for top in ("codex", "agents")}
    put(Path.home(), own | {".codex/skills/off/SKILL.md": skill("off", "Switched off")})
    folders = (".agents/skills/a", ".codex/skills/deep/b", "elsewhere/c")
    put(tmp_path / "work", {f"{folder}/SKILL.md": skill(folder[-1], "Unconfirmed") for folder in folders})
    (tmp_path / "work/.agents/skills/c").symlink_to("../../elsewhere/c")
    with scripted_model(lambda prompt: [program.ours("submit_evidence", {"note": "done"})]) as model:
        session = session_with(tmp_path, program.set_up(model))
        with (Path.home() / ".codex/config.toml").open("a") as file:
            file.write('\n[[skills.config]]\nname = "off"\nenabled = false\n')
        session.run()

    texts = ("My own codex", "My own agents", "Switched off", "Unconfirmed")
    assert [text in model.requests[-1].whole for text in texts] == [True, True, False, False]
