"""The examples in the docs are run, and their links, commands and keys are held against the product."""

import ast
import asyncio
import inspect
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import attrs
import click
import pytest
from hypothesis import settings
from hypothesis.stateful import run_state_machine_as_test

import worksworn as ww
from tests.support import ROOT, commit, files_at, git, make_repo
from worksworn import validation
from worksworn.engine.project.repo_config import recipe_in
from worksworn.interfaces.cli.app import app
from worksworn.testing import INVARIANTS, fakes, strategies
from worksworn.testing.machine import EngineMachine

PAGES = {
    str(path.relative_to(ROOT)): path.read_text()
    for path in sorted([ROOT / "README.md", *ROOT.glob("docs/*.md"), ROOT / "specs/README.md"])
}
SCRIPT = {"plan": {"export": []}, "export": "echo $ROUND > export.csv"}


def blocks(language, page=None):
    found = [(name, b) for name, text in PAGES.items() for b in re.findall(f"```{language}\n(.*?)```", text, re.S)]
    return [block for name, block in found if name == page] if page else found


def block_with(words, page):
    (found,) = (block for block in blocks("sh", page) if words in block)
    return found


def python(page, **names):
    (source,) = blocks("python", page)
    result = eval(compile(source, page, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names)
    if inspect.iscoroutine(result):
        asyncio.run(result)
    return names


@pytest.fixture
def sh(cli):
    """Runs lines in the project, as a person who has activated this environment would."""

    def run(lines, **variables):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        variables = {**os.environ, "WORKSWORN_HOME": str(cli.home), "PATH": path, **variables}
        done = subprocess.run(["sh", "-ec", lines], cwd=cli.folder, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def test_each_example_in_python_has_a_test_below():
    pages = ["README.md", "docs/approvals.md", "docs/gate.md", "docs/verification.md", "specs/README.md"]

    assert [page for page, _ in blocks("python")] == pages


@pytest.mark.parametrize("page", ["docs/gate.md", "specs/README.md"])
def test_an_example_that_checks_itself(page):
    assert "assert " in blocks("python", page)[0]
    python(page)


def test_the_readme_takes_a_task_to_the_branch_and_then_embeds(cli, sh, project, tmp_path):
    commit(project, {"test_it.py": "def test_it(): ...\n", ".gitignore": "__pycache__\n"})
    cli.script(SCRIPT)
    first, rest = block_with("worksworn run", "README.md").replace("claude", "scripted").split("\n", 1)
    sh(first)
    sh(rest.replace("TASK", cli("inbox")["items"][0]["task_id"]))
    assert files_at(project, "main")["export.csv"] == "2"

    (source,) = blocks("python", "README.md")
    ours = source.replace('ww.Config(default_agent="claude")', f"ww.load_config('{cli.home}/config.toml')")
    assert "claude" not in ours
    assert sh(f"python -c {shlex.quote(ours)}", HOME=str(tmp_path)).startswith("review ")


def test_the_relay_example_hears_of_a_task_that_waits(tmp_path):
    heard = []

    async def my_banner(summary):
        heard.append(summary)

    with fakes.fake_engine() as engine:
        engine.send(ww.CreateTask("Wait", workspace=str(tmp_path), git=False, auto_decompose=False))
        python("docs/approvals.md", ww=ww, engine=engine, my_banner=my_banner)

    assert [summary.split()[0] for summary in heard] == ["Wait"]


def test_the_state_machine_example_holds_its_invariant(tmp_path_factory):
    steps = []
    names = python(
        "docs/verification.md",
        ww=ww,
        EngineMachine=EngineMachine,
        INVARIANTS=INVARIANTS,
        strategies=strategies,
        MyLog=fakes.MemoryLog,
        ScriptedAgents=fakes.ScriptedAgents,
        my_invariant=lambda step: steps.append(step) or (),
        new_folder=lambda: tmp_path_factory.mktemp("home"),
        new_repository=lambda: make_repo(tmp_path_factory.mktemp("work") / "repo", {"README": ""}),
    )

    briefly = settings(max_examples=2, stateful_step_count=3, deadline=None, derandomize=True, database=None)
    run_state_machine_as_test(names["Mine"], settings=briefly)
    assert steps


def test_the_worktree_example_merges_and_cleans_up(cli, sh, project):
    first, rest = block_with("worktree create", "docs/queue.md").split("\n", 1)
    sh(first)
    (made,) = cli("worktree", "list")["worktrees"]
    Path(made["path"], "login.html").touch()
    sh(rest.replace("ID", made["id"]))

    assert "login.html" in files_at(project, "worksworn/integration")
    assert len(git(project, "worktree", "list").splitlines()) == 1


def test_the_gate_example_answers_each_way(sh, project):
    (project / "commands.jsonl").write_text('{"command": "ls", "shell": "bash"}\n')

    first, second, third = sh(block_with("worksworn gate", "docs/gate.md")).splitlines()

    assert (json.loads(first)["rule"], second[:3], json.loads(third)["decision"]) == ("force-push", "ask", "allow")


def test_the_example_of_moving_a_log_keeps_its_tasks(cli, sh):
    cli("add", "Moved")

    assert "0 problems" in sh(block_with("worksworn export", "docs/postgres.md"))
    assert (cli.folder / "old/log.sqlite").exists()
    assert "Moved" in cli.text("board")


@pytest.mark.full
def test_the_http_examples_create_their_tasks(cli, sh):
    cli.env = {"WORKSWORN_TOKEN": "t" * 32, "WORKSWORN_WEBHOOK_TOKEN": "w" * 32}
    url = json.loads(cli.start("serve", "--port", 0, "--json").stdout.readline())["url"]

    for example in blocks("sh", "docs/http.md"):
        sh(example.replace("http://127.0.0.1:8377", url), no_proxy="127.0.0.1", **cli.env)

    titles = {card["title"] for column in cli("board")["columns"] for card in column["cards"]}
    assert titles == {"Export", "Mend the nightly build"}


@pytest.mark.parametrize(("page", "text"), blocks("toml"), ids=lambda value: value[:20])
def test_each_example_of_a_file_is_valid(page, text, tmp_path):
    (tmp_path / "worksworn.toml").write_text(text)

    if "[checks]" in text:
        assert recipe_in(tmp_path).checks
    else:
        assert validation.parse_toml(ww.Config, text.encode(), page) != ww.Config()


@pytest.mark.parametrize("page", PAGES)
def test_each_command_and_option_that_a_page_names_exists(page):
    quoted = re.findall(r"`worksworn ([^`]+)`", PAGES[page])
    typed = re.findall(r"(?:^|&& |\| |-- )worksworn ([^#&\n]+)", "".join(blocks("sh", page)), re.M)
    for words in (shlex.split(line) for line in quoted + typed if not line.startswith("COMMAND")):
        command = app
        while isinstance(command, click.Group) and words and not words[0].startswith("-"):
            command = command.get_command(None, name := words.pop(0))
            assert command, name
        options = {"--help", *(name for parameter in command.params for name in parameter.opts)}
        assert {word for word in words if re.fullmatch("--?[a-z-]+", word)} <= options


def test_each_command_and_key_is_in_the_reference():
    names = {*app.list_commands(None), *attrs.fields_dict(ww.Config)}

    assert {name for name in names if not re.search(rf"`{name}\b", PAGES["docs/cli.md"])} == set()


@pytest.mark.parametrize("page", PAGES)
def test_each_link_leads_somewhere(page):
    for target, anchor in re.findall(r"]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page]):
        path = (ROOT / page).parent / target if target else ROOT / page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
