"""A ``code`` worker in the real sandbox. The agent is a small program that speaks ACP and sends the code."""

import asyncio
import json
import socket
import sys

import pytest

import worksworn as ww
from tests.coordinator.support import EVIDENCE, job, until
from tests.support import ROOT, commit, files_at, write
from worksworn.adapters.agents.tools import run_code

pytestmark = [pytest.mark.full, pytest.mark.usefixtures("bubblewrap")]

PROGRAM = """
import socket, subprocess
def outcome(act, *arguments):
    try:
        return act(*arguments)
    except (ToolError, OSError) as error:
        return type(error).__name__
assert outcome(open, "direct.txt", "w") == "OSError"
assert subprocess.run(["rm", "-rf", "keep"], stderr=subprocess.DEVNULL).returncode
assert outcome(socket.create_connection, ("127.0.0.1", PORT)) == "ConnectionRefusedError"
write_file("deep/size.txt", str(len(run("head -c 1000000 /dev/zero")["output"])))
assert file_info(paths=["deep/size.txt"])["total_bytes"] == 7
assert outcome(run, "rm -rf keep") == "ToolError"
assert run("rm -rf build") == {"exit_code": 0, "output": ""}
assert outcome(write_file, "/etc/worksworn-test", "x") == "ToolError"
print("x" * 1000000, "the end")
"""


def run(tmp_path, steps, answers):
    script = {"turns": [[*steps, ["call", "submit_evidence", EVIDENCE], ["tell_all"]]]}
    # The agent keeps notes in its current folder, and a code worker's agent cannot write to its worktree.
    agent = 'cd /tmp; exec "$@"'
    command = ("/bin/sh", "-c", agent, "sh", sys.executable, str(ROOT / "tests/agents/small_acp_agent.py"))
    config = ww.Config(
        sandbox="required", agents={"a": ww.AgentConfig(kind="acp", command=(*command, json.dumps(script)))}
    )

    async def story(engine):
        tools, asked = engine.conversation(confirmed_by=ww.Actor("human")).tools, []
        async with engine.runner():
            await tools["delegate"].call(job("bulk", kind="code"))
            for allow in answers:
                (item,) = await until(lambda: [item for item in engine.inbox() if item.kind == "approval"])
                asked.append(item.request.command or item.request.paths)
                engine.send(ww.DecideApproval(item.id, allow))
            return await tools["task_result"].call({"key": "bulk", "wait_s": 45}), asked

    with ww.open_engine(tmp_path / "home", config) as engine:
        result, asked = asyncio.run(story(engine))
        assert (result["state"], result["kind"], engine.verify().problems) == ("done", "code", ())
        transcript, _ = engine.transcript(engine.task(result["task_id"]).sessions[0].id)
    heard = [json.loads(line)[1] for line in transcript.splitlines() if line.startswith(('["result"', '["answer"'))]
    return result, asked, heard


def test_a_programs_writes_and_commands_pass_the_gate_and_it_has_no_way_round(tmp_path, project):
    commit(project, {"keep/a.txt": "kept", "build/b.txt": "built"})
    with socket.create_server(("127.0.0.1", 0)) as ours:
        code = PROGRAM.replace("PORT", str(ours.getsockname()[1]))
        own_tool = ["ask", {"toolCallId": "1", "kind": "execute", "rawInput": {"command": "ls"}}]
        result, asked, heard = run(tmp_path, [own_tool, ["call", "run_code", {"code": code}]], [False, True, False])

    assert asked == ["rm -rf keep", "rm -rf build", ("/etc/worksworn-test",)]
    merged = files_at(project, result["integration_branch"])
    assert merged == {"README.md": "A project.", "keep/a.txt": "kept", "deep/size.txt": "1000000"}
    assert (heard[0], heard[1]["exit_code"]) == ("reject_once", 0)
    assert len(heard[1]["output"]) <= 8192
    assert heard[1]["output"].endswith("the end\n")


def test_a_slow_program_is_waited_for_again_and_ends_with_its_session(tmp_path, monkeypatch, its_processes):
    monkeypatch.setattr(run_code, "RESULT_WAIT_S", 0.05)
    calls = [["call", "run_code", arguments] for arguments in ({}, {"code": "run('sleep 600')"}, {})]

    _, _, heard = run(tmp_path, calls, [])

    assert (heard[0]["error"]["code"], heard[1:3]) == ("invalid_arguments", [{"running": True}] * 2)
    assert its_processes() == []


def test_neither_a_program_nor_its_commands_get_the_users_credentials(tmp_path, monkeypatch):
    write(tmp_path, {"user/.netrc": "dummy"})
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.setenv("GH_TOKEN", "dummy")
    code = """
import os
print([os.environ.get("GH_TOKEN"), open(os.path.expanduser("~/.netrc")).read(), run("echo $GH_TOKEN")["output"]])
"""
    _, _, heard = run(tmp_path, [["call", "run_code", {"code": code}]], [])

    assert heard[0]["output"] == "[None, '', '\\n']\n"
