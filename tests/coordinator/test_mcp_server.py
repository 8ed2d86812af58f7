"""``worksworn mcp`` as hosts meet it: a real process on stdio, and real clients."""

import asyncio
import json
import os
import shlex
import shutil
import subprocess
import sys

import pytest

from tests.coordinator import install
from tests.coordinator.support import (
    SERVER,
    connected,
    create_write_merge_conflict_resolve_and_clean_up,
    job,
    variables,
)
from tests.engine.agents import settle
from tests.support import eventually, files_at


def test_the_official_client_drives_worktrees_and_delegation_and_leaving_brings_review(cli):
    cli.script({"greet": "echo hello > hello.txt"}, 'disabled_tools = ["interrupt_agent"]')

    async def host():
        async with connected(cli, "--yes") as call:
            listed = {tool.name: tool for tool in (await call.client.list_tools()).tools}
            assert len(listed) == 12
            assert all(tool.output_schema for tool in listed.values())
            assert (await call("interrupt_agent", key="greet")).startswith("unknown_tool: ")
            assert "`brief` is missing" in await call("delegate", key="greet", acceptance=["it is so"])
            assert (await call("delegate", **job("greet")))["created"]

            one = await create_write_merge_conflict_resolve_and_clean_up(call, cli.folder)
            assert one["integration_branch"].startswith("worksworn/mcp-")
            assert (await call("worktree_status", path=one["path"]))["state"] == "merged"
            assert len((await call("worktree_queue", action="list"))["jobs"]) >= 2
            assert one["id"] in [found["id"] for found in (await call("worktree_list"))["worktrees"]]
            idle = await call("worktree_create", task="idle")
            assert await call("worktree_merge", worktree_id=idle["id"]) == {"state": "no_changes"}

            result = await call("task_result", key="greet", wait_s=45)
            assert (await call("list_agents"))["agents"][0]["state"] == result["state"] == "done"
            assert (await call("board"))["columns"][1]["cards"][0]["id"] == result["task_id"]
            assert (await call("file_info", paths=["README.md", "../x"]))["total_bytes"] == 11
            return result["task_id"]

    task = cli("work", asyncio.run(host()), "--until-idle")

    assert task["status"] == "review"
    assert files_at(cli.folder, task["commit"])["hello.txt"] == "hello"


def raw_host(cli, *calls):
    server = cli.start("mcp", "--yes", stdin=subprocess.PIPE)
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "raw", "version": "1"}}
    messages = [{"id": 0, "method": "initialize", "params": hello}, {"method": "notifications/initialized"}]
    messages += [{"id": n, "method": "tools/call", "params": call} for n, call in enumerate(calls, 1)]
    for message in messages:
        print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
        if "id" in message:
            answer = json.loads(server.stdout.readline())
    return server, answer["result"]["structuredContent"]


@pytest.mark.parametrize("leaving", ["hangs up", "stops reading", "terminate", "kill"])
def test_a_host_that_leaves_in_mid_work_loses_nothing_and_hears_only_the_protocol(cli, tmp_path, leaving):
    begun = tmp_path / "begun"
    cli.script({"slow": f"test -e half.txt || {{ echo half > half.txt; touch {begun}; exec sleep 600; }}"})
    server, worker = raw_host(cli, {"name": "delegate", "arguments": job("slow")})
    eventually(begun.exists)

    if leaving == "stops reading":
        server.stdout.close()
        print(json.dumps({"jsonrpc": "2.0", "id": 9, "method": "ping"}), file=server.stdin, flush=True)
    else:
        server.stdin.close() if leaving == "hangs up" else getattr(server, leaving)()

    assert (server.wait(60), server.stderr.read()) == (-9 if leaving == "kill" else 0, "")
    assert server.stdout.closed or server.stdout.read() == ""
    with cli.engine() as engine:
        settle(engine)
        task, (item,) = engine.task(worker["task_id"]), engine.inbox()
    assert task.subtasks[0].attempt == 1
    assert files_at(cli.folder, task.integration_branch)["half.txt"] == "half"
    assert item.next.endswith("--close-plan") if leaving == "kill" else item.kind == "review"


def test_a_session_can_start_no_conversation_and_no_other_command_loads_mcp(cli):
    cli.env = {"WORKSWORN_SESSION": "xsome"}
    assert "Cannot start a conversation inside an agent session" in cli.text("mcp", "--yes", code=1)
    program = "import sys, worksworn.interfaces.cli.app; assert not {'mcp', 'acp'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", program], env={**os.environ, **variables(cli)}, check=True)


@pytest.mark.full
def test_the_inspectors_command_line_drives_worktrees_with_a_connection_for_each_call(cli, tmp_path):
    assert install.PROGRAM.exists(), "run `python -m tests.coordinator.install`"
    server = tmp_path / "server"
    server.write_text(f"#!/bin/sh\nexec {shlex.join([*SERVER, '--repo', str(cli.folder)])}\n")
    server.chmod(0o700)

    def inspect(name, arguments):
        pairs = [f"{key}={value}" for key, value in arguments.items()]
        command = [shutil.which("node"), install.PROGRAM, server, "--method", "tools/call", "--tool-name", name]
        environment = {"PATH": os.environ["PATH"], **variables(cli)}
        # The Inspector looks for its own package.json from the current folder.
        done = subprocess.run(
            [*command, "--tool-arg", *pairs],
            cwd=install.PROGRAM.parent,
            env=environment,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout)["structuredContent"]

    async def call(name, **arguments):
        return await asyncio.to_thread(inspect, name, arguments)

    asyncio.run(create_write_merge_conflict_resolve_and_clean_up(call, cli.folder, integration_branch="worksworn/both"))
