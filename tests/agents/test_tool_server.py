"""The loopback server that serves a session's tools over plain HTTP and MCP."""

import asyncio
import json
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.agents.support import RecordedSession, until
from worksworn.adapters.agents.tools.server import ToolServer
from worksworn.domain import limits
from worksworn.domain.errors import Refused
from worksworn.interfaces.cli.tool_client import call_tool
from worksworn.ports import Tool


@pytest.fixture
def session(tmp_path):
    return RecordedSession(tmp_path)


@pytest.fixture
def use_server(monkeypatch):
    def set_variables(server, **changes):
        for name, value in (server.variables() | changes).items():
            monkeypatch.setenv(name, value)

    return set_variables


@pytest.fixture
def call(session, use_server):
    async def served(name, arguments):
        async with ToolServer(session.tools) as server:
            use_server(server)
            return await asyncio.to_thread(call_tool, name, arguments)

    return lambda name, arguments: asyncio.run(served(name, arguments))


def http_client(server):
    return httpx2.AsyncClient(headers={"Authorization": f"Bearer {server.token}"}, trust_env=False, timeout=120)


@asynccontextmanager
async def mcp_client(server, mode):
    async with (
        http_client(server) as http,
        Client(streamable_http_client(server.mcp_url, http_client=http), mode=mode) as client,
    ):
        yield client


def test_a_call_reaches_the_tool_and_brings_back_its_answer(session, call):
    assert call("update_progress", '{"note": "halb fertig ✓"}'.encode()) == {"noted": 1}
    assert session.notes == ["halb fertig ✓"]


def test_a_call_of_exactly_the_limit_is_taken(call):
    body = b'{"note": "%s"}' % (b"x" * (limits.TOOL_CALL_BYTES - 12))
    assert len(body) == limits.TOOL_CALL_BYTES
    assert call("update_progress", body) == {"noted": 1}


@pytest.mark.parametrize(
    ("name", "arguments", "code", "words"),
    [
        pytest.param("update_progress", b" \n", "invalid_note", "say what you did", id="empty input is an object"),
        pytest.param("submit_plan", b"{}", "unknown_tool", "It has: update_progress", id="another role's tool"),
        pytest.param("a b/ü?", b"{}", "unknown_tool", "a b/ü?", id="odd name"),
        pytest.param("update_progress", b'{"note": ', "invalid_json", "line 1 column", id="cut short"),
        pytest.param("update_progress", b'"\xff"', "invalid_json", "utf-8", id="not text"),
        pytest.param("update_progress", b"[" * 200_000, "invalid_json", "not valid JSON", id="too deep"),
        pytest.param("update_progress", b"[]", "invalid_arguments", "JSON object", id="a list"),
        pytest.param("update_progress", b"1" * 20_000_000, "too_large", "1,048,576 bytes", id="too large"),
        pytest.param(
            "update_progress",
            b'{"note": "'.ljust(limits.TOOL_CALL_BYTES, b"x") + b" ",
            "too_large",
            "1,048,576 bytes",
            id="cut at a space",
        ),
    ],
)
def test_a_bad_call_is_refused_with_what_to_fix(session, call, name, arguments, code, words):
    with pytest.raises(Refused) as refusal:
        call(name, arguments)
    assert refusal.value.code == code
    assert words in refusal.value.message
    assert session.notes == []


def test_a_tool_that_breaks_says_so_to_the_agent_and_in_the_hosts_log(session, call, caplog):
    async def broken(arguments):
        raise KeyError("oops")

    session.tools["broken"] = Tool("broken", "", {}, broken)
    with pytest.raises(Refused, match="oops") as refusal:
        call("broken", b"")
    assert refusal.value.code == "tool_failed"
    assert "KeyError" in caplog.text


def test_proxy_variables_are_ignored(session, use_server):
    async def scenario():
        async with ToolServer(session.tools) as server, ToolServer({}) as proxy:
            use_server(server, http_proxy=proxy.mcp_url, no_proxy="", NO_PROXY="")
            return await asyncio.to_thread(call_tool, "update_progress", b'{"note": "direct"}')

    assert asyncio.run(scenario()) == {"noted": 1}


def test_outside_a_session_there_are_no_tools(monkeypatch):
    monkeypatch.delenv("WORKSWORN_TOOLS_URL", raising=False)
    with pytest.raises(Refused) as refusal:
        call_tool("update_progress", b"{}")
    assert refusal.value.code == "not_in_session"


def test_a_token_opens_no_other_sessions_tools(session, use_server):
    async def scenario():
        async with ToolServer(session.tools) as mine, ToolServer({}) as other, http_client(other) as http:
            assert (await http.post(mine.mcp_url, json={})).status_code == 401
            use_server(mine, WORKSWORN_TOOLS_TOKEN=other.token)
            await asyncio.to_thread(call_tool, "update_progress", b'{"note": "not mine"}')

    with pytest.raises(Refused) as refusal:
        asyncio.run(scenario())
    assert refusal.value.code == "unauthorized"
    assert session.notes == []


def test_the_tools_die_with_the_session(call):
    call("update_progress", b'{"note": "in time"}')
    with pytest.raises(Refused) as refusal:
        call_tool("update_progress", b'{"note": "too late"}')
    assert refusal.value.code == "session_over"


def test_a_call_that_is_under_way_finishes_before_the_session_does(use_server):
    steps = []

    async def slow(arguments):
        steps.append("began")
        await until(lambda: "hung up" in steps)
        steps.append("finished")
        return {}

    def caller():
        with pytest.raises(Refused):
            call_tool("slow", b"")
        steps.append("hung up")

    async def scenario():
        async with ToolServer({"slow": Tool("slow", "", {}, slow)}) as server:
            use_server(server)
            calling = asyncio.create_task(asyncio.to_thread(caller))
            await until(lambda: steps)
        assert steps == ["began", "hung up", "finished"]
        await calling

    asyncio.run(scenario())


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_the_official_mcp_client_lists_and_calls_the_tools_and_reads_refusals(session, mode):
    async def scenario():
        async with ToolServer(session.tools) as server, mcp_client(server, mode) as client:
            assert not server.toolbox.contacted
            (tool,) = (await client.list_tools()).tools
            assert server.toolbox.contacted
            assert (tool.name, tool.input_schema) == ("update_progress", session.tools[tool.name].schema)
            calls = [("update_progress", {"note": "half"}), ("update_progress", None), ("submit_plan", {})]
            return [await client.call_tool(*call) for call in calls]

    taken, refused, unknown = asyncio.run(scenario())
    assert (taken.is_error, json.loads(taken.content[0].text)) == (False, {"noted": 1})
    assert (refused.is_error, refused.content[0].text) == (True, "invalid_note: the note is empty; say what you did")
    assert unknown.is_error
    assert "It has: update_progress" in unknown.content[0].text


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [(b"{", 400, "Parse error"), (b" " * (limits.TOOL_CALL_BYTES + 1), 413, "too large")],
    ids=["malformed", "too large"],
)
def test_mcp_refuses_a_bad_body(session, body, status, words):
    async def scenario():
        headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
        async with ToolServer(session.tools) as server, http_client(server) as http:
            return await http.post(server.mcp_url, content=body, headers=headers)

    response = asyncio.run(scenario())
    assert response.status_code == status
    assert words in response.text
