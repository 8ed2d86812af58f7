"""`worksworn gate`: a single command, a batch, and the Claude Code hook."""

import json
import os
import subprocess
import sys

import pytest

from tests.gate.support import WORKSPACE

HOOK = ("-c", "from worksworn.interfaces.cli.gate_hook import run_hook; run_hook()")


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("WORKSWORN_HOME", str(tmp_path))
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)
    return tmp_path


def python(*arguments, given=b"", code=0, **env):
    done = subprocess.run([sys.executable, *arguments], input=given, capture_output=True, env={**os.environ, **env})
    assert (done.returncode, done.stderr) == (code, b"")
    return done.stdout.decode()


def gate(*arguments, **options):
    return python("-m", "worksworn", "gate", *arguments, **options)


def call(tool, cwd=WORKSPACE, **given):
    return json.dumps({"hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": given, "cwd": cwd}).encode()


def reason_in(printed):
    answer = json.loads(printed)["hookSpecificOutput"]
    assert (answer["hookEventName"], answer["permissionDecision"]) == ("PreToolUse", "ask")
    return answer["permissionDecisionReason"]


def test_it_classifies_by_the_homes_patterns_and_creates_nothing(home):
    (home / "config.toml").write_text("extra_danger_patterns = ['^acme']\nsafe_patterns = ['ri a -r -fo']")
    assert json.loads(gate("acme ship", "--json")) == {
        "decision": "ask",
        "rule": "configured",
        "reason": "This command matches one of your extra_danger_patterns: ^acme",
    }
    assert gate("ri a -r -fo", "--shell", "pwsh") == "allow\n"
    assert [path.name for path in home.iterdir()] == ["config.toml"]


def test_inside_a_session_it_is_that_sessions_gate(home):
    assert gate("git push", WORKSWORN_SESSION="s1").startswith("ask (push): ")


def test_a_batch_gets_one_answer_a_line_even_for_bad_lines(home):
    lines = [
        b'{"command": "touch /srv/project/a"}',
        b"\xff not JSON",
        b'{"command": "spps -Name a", "shell": "pwsh"}',
        b'{"command": "ls", "shell": "fish"}',
        b"[]",
    ]
    answers = gate("--batch", "--workspace", WORKSPACE, given=b"\n".join(lines)).splitlines()
    assert [json.loads(answer)["rule"] for answer in answers] == [
        *(None, "unreadable", "kill-process", "unreadable", "unreadable")
    ]


def test_wrong_usage_and_a_bad_pattern_are_errors(home):
    assert json.loads(gate("--json", code=2))["error"]["code"] == "usage"
    (home / "config.toml").write_text("safe_patterns = ['(']")
    assert "safe_patterns" in json.loads(gate("ls", "--json", code=1))["error"]["message"]


def test_the_hook_asks_in_claude_codes_format(home):
    assert "git-discard" in reason_in(gate("--hook", given=call("Bash", command="git reset --hard")))


@pytest.mark.parametrize(
    "given", [call("Bash", command="ls"), call("Edit", file_path="a.py"), call("Read", file_path="/etc/hosts")]
)
def test_the_hook_prints_nothing_for_a_safe_call(home, given):
    assert python(*HOOK, given=given) == ""


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (call("PowerShell", command="spsv Spooler"), "service"),
        (call("Write", file_path="/etc/hosts"), "write-outside"),
        (call("NotebookEdit", notebook_path="../a.ipynb"), "write-outside"),
        (call("Bash"), "command is missing"),
        (b"", "could not judge"),
        (b"[]", "tool_name is missing"),
    ],
)
def test_the_hook_asks_about_what_is_dangerous_or_unreadable(home, given, expected):
    assert expected in reason_in(python(*HOOK, given=given))


def test_the_hooks_workspace_does_not_follow_a_change_of_folder(home):
    given = call("Bash", cwd="/etc", command="touch a")
    assert "write-outside" in reason_in(python(*HOOK, given=given, CLAUDE_PROJECT_DIR=WORKSPACE))


@pytest.mark.parametrize("config", ["= broken", "extra_danger_pattern = ['a']", "safe_patterns = 'a'"])
def test_the_hook_asks_while_the_configuration_is_broken(home, config):
    (home / "config.toml").write_text(config)
    assert "config.toml" in reason_in(python(*HOOK, given=call("Bash", command="ls")))


def test_neither_the_gate_nor_the_hook_loads_the_engine_or_the_parser(home):
    (home / "config.toml").write_text("max_sessions = 2")
    loaded = python("-c", f"{HOOK[1]}; import sys; print(*sys.modules)", given=call("Bash", command="ls")).split()
    assert "worksworn.gate" in loaded
    assert not {"worksworn.engine", "worksworn.adapters", "click", "sqlite3"} & set(loaded)
