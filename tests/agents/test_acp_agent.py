"""Sessions with an ACP agent: prompts, transcripts, permission requests, failures and shutdown."""

import asyncio
import json
import socket
import sys
from pathlib import Path

import pytest
from acp.schema import ToolCallUpdate

from tests.agents.support import RecordedSession, runs
from worksworn.adapters.agents.acp import agent as acp_agent
from worksworn.adapters.agents.acp import conversation, transport
from worksworn.adapters.agents.acp.tool_calls import ToolCallState
from worksworn.adapters.agents.presets.preset import Dialect
from worksworn.config import AgentConfig
from worksworn.domain.aggregates.permission_request import PermissionRequest
from worksworn.domain.errors import Refused, StorageFault
from worksworn.domain.value_objects.budget import Usage

SUBMIT = ["call", "submit_evidence", {"note": "done"}]
REMOVE = {"toolCallId": "1", "title": "Tidy up", "kind": "execute", "rawInput": {"command": "rm -r build"}}


class AcpSession(RecordedSession):
    """A recorded session whose agent is small_acp_agent.py, running the given script."""

    def __init__(self, root, *turns, allow=lambda request: True, preset=None, **script):
        command = [sys.executable, str(Path(__file__).with_name("small_acp_agent.py"))]
        agent = AgentConfig(kind="acp", preset=preset, command=[*command, json.dumps({"turns": turns, **script})])
        super().__init__(root, agent, allow=allow)
        self.add_tool("submit_evidence")

    def heard(self, kind=None):
        lines = [json.loads(line) for line in (self.directory / "heard").read_text().splitlines()]
        return [line[-1] for line in lines if line[0] == kind] if kind else [line[0] for line in lines]

    def refusal(self, **changes):
        with pytest.raises(Refused) as refusal:
            self.run(**changes)
        return refusal.value


def call(update="tool_call", id="1", **fields):
    return ["update", {"sessionUpdate": update, "toolCallId": id, **fields}]


def cost(amount):
    return [
        "update",
        {"sessionUpdate": "usage_update", "used": 9, "size": 99, "cost": {"amount": amount, "currency": "USD"}},
    ]


@pytest.fixture
def dead_proxy(monkeypatch):
    """Set ``http_proxy`` to a port that the test holds and that accepts no connections."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{held.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "intranet")
        yield


@pytest.mark.parametrize("http", [True, False], ids=["http", "stdio"])
def test_the_agent_gets_the_prompt_and_the_tools_and_is_closed_and_ended(tmp_path, dead_proxy, http):
    calls = ["mcp", ["update_progress", {}], ["submit_evidence", {"note": "done"}]]
    session = AcpSession(tmp_path, [["spawn"], calls], http=http)
    ended = session.run()
    assert (ended.ending, ended.detail) == ("finished", "The agent ended its turn (end_turn).")
    assert session.heard() == ["new", "prompt", "tools", "result", "result", "close"]
    assert (session.heard("new"), session.heard("prompt")) == ([str(session.directory)], ["Do the job."])
    assert session.heard("tools") == [["update_progress", "submit_evidence"]]
    assert session.heard("result") == ["invalid_note: the note is empty; say what you did", '{"noted": 1}']
    assert [runs(pid) for pid in session.pids()] == [False, False]


def test_the_transcript_tells_what_was_said_thought_and_run(tmp_path):
    result = [{"type": "content", "content": {"type": "text", "text": "1 failed\n"}}]
    steps = [
        ["say", "Tests ", "agent_thought_chunk"],
        ["say", "first.", "agent_thought_chunk"],
        ["update", {"sessionUpdate": "from_the_future"}],
        ["say", "Running "],
        ["say", "them."],
        call(title="bash", status="pending"),
        call("tool_call_update", status="in_progress", rawInput={"command": "pytest"}),
        call("tool_call_update", status="failed", content=result),
        ["print", 1, "not a message\n"],
    ]
    session = AcpSession(tmp_path, [*steps, SUBMIT])
    session.run()
    assert session.transcript.splitlines() == [
        "[thinking] Tests first.",
        "Running them.",
        "[tool] pytest",
        "[failed] 1 failed",
        "not a message",
    ]


def test_a_slow_transcript_keeps_its_order_and_holds_the_agent_back(tmp_path):
    session, taken, taken_early = AcpSession(tmp_path, [["count", 400, 20_000], SUBMIT]), [], []

    async def output(text):
        await asyncio.sleep(0.002 * (int(text) % 2))
        taken.append(int(text))
        if "counted" not in session.heard():
            taken_early.append(int(text))

    session.run(output=output)
    assert taken == list(range(400))
    assert len(taken_early) > 350


def test_tokens_add_up_over_turns_and_a_running_cost_is_counted_once(tmp_path):
    session = AcpSession(tmp_path, [cost(0.25), cost(0.75), cost(-1)], [cost(0.75), cost(1.0), SUBMIT])
    session.run()
    assert session.usage == Usage(tokens=60, cost=1.0)


def test_a_session_without_its_closing_tool_is_reminded_once(tmp_path):
    session = AcpSession(tmp_path, [["call", "update_progress", {"note": "half"}], ["call", "submit_evidence", {}]])
    assert session.run().ending == "finished"
    _, reminder = session.heard("prompt")
    assert "submit_evidence" in reminder
    assert f"[reminder] {reminder}" in session.transcript


def test_an_agent_that_never_fetches_the_tools_is_told_of_the_command_and_then_refused(tmp_path):
    session = AcpSession(tmp_path)
    assert session.refusal().code == "tools_unreachable"
    assert "`worksworn tool NAME`" in session.heard("prompt")[1]


def test_each_permission_request_goes_to_the_session_and_no_answer_is_for_always(tmp_path):
    edit = {"toolCallId": "2", "content": [{"type": "diff", "path": "/notes/b", "newText": ""}]}
    steps = [
        ["ask", REMOVE],
        call(id="2", title="Edit", locations=[{"path": "/notes/a"}]),
        ["ask", edit],
        ["ask", {"toolCallId": "3", "kind": "execute", "title": "make"}, ["allow_always", "reject_once"]],
        ["ask", {"toolCallId": "4", "kind": "execute", "rawInput": {"command": ["sh", "-c", "a b"], "cwd": "/notes"}}],
    ]
    session = AcpSession(tmp_path, [*steps, SUBMIT], allow=lambda request: not request.edits)
    session.run()
    here = str(session.directory)
    assert session.permission_requests == [
        PermissionRequest("Tidy up", "rm -r build", (), here),
        PermissionRequest("Edit", None, ("/notes/a", "/notes/b"), here, edits=True),
        PermissionRequest("make", None, (), here),
        PermissionRequest("sh -c 'a b'", "sh -c 'a b'", (), "/notes"),
    ]
    assert session.heard("answer") == ["allow_once", "reject_once", "cancelled", "allow_once"]


def test_a_permission_request_that_overtakes_its_call_still_names_the_right_directory(tmp_path):
    late = [
        ["call", "update_progress", {}],
        call("tool_call_update", rawInput={"command": "rm -r build", "workdir": "docs"}),
    ]
    session = AcpSession(
        tmp_path, [call(title="bash", rawInput={"cwd": "."}), ["ask", REMOVE, ["allow_once"], late], SUBMIT]
    )
    session.run()
    assert [request.directory for request in session.permission_requests] == [str(session.directory / "docs")]


def test_only_calls_of_our_own_tools_need_no_permission(tmp_path):
    ours = "worksworn_submit_evidence"
    steps = [
        ["ask", {"toolCallId": "1", "title": ours, "kind": "other"}],
        call(id="2", title="mcp__worksworn__update_progress", kind="other"),
        ["ask", {"toolCallId": "2", "kind": "execute"}],
        ["ask", {"toolCallId": "3", "title": ours, "kind": "execute"}],
        ["ask", {"toolCallId": "4", "title": ours, "rawInput": {"command": "make"}}],
        ["ask", {"toolCallId": "5", "title": "worksworn_submit_plan"}],
        ["ask", {"toolCallId": "7", "title": ours, "locations": [{"path": ours}]}],
        call(id="6", title="task"),
        ["ask", {"toolCallId": "6", "title": ours}],
    ]
    session = AcpSession(tmp_path, [*steps, SUBMIT], allow=lambda request: False)
    session.run()
    assert session.heard("answer") == ["allow_once"] * 2 + ["reject_once"] * 5


def test_a_marked_mcp_call_is_ours_only_on_our_server(tmp_path):
    def marked(id, server):
        given = {"server": server, "tool": "update_progress"}
        started = call(id=id, kind="execute", title="Progress", rawInput=given, _meta={"is_mcp_tool_call": True})
        return [started, ["ask", {"toolCallId": id}]]

    session = AcpSession(
        tmp_path, [*marked("1", "worksworn"), *marked("2", "theirs"), SUBMIT], allow=lambda request: False
    )
    session.run()
    assert session.heard("answer") == ["allow_once", "reject_once"]
    assert [request.command for request in session.permission_requests] == [None]


def test_a_session_that_only_reads_is_denied_commands_and_edits_without_a_permission_request(tmp_path):
    kinds = ("execute", "edit", "delete", "move", "fetch")
    steps = [["ask", {"toolCallId": kind, "title": kind, "kind": kind}] for kind in kinds]
    session = AcpSession(tmp_path, [*steps, ["ask", REMOVE | {"kind": "read"}], SUBMIT])
    session.run(writes=False)
    assert session.heard("answer") == ["reject_once"] * 4 + ["allow_once", "reject_once"]
    assert [request.title for request in session.permission_requests] == ["fetch"]


def test_a_turn_that_a_denial_cuts_short_goes_on_but_not_for_ever_and_keeps_its_reminder(tmp_path, monkeypatch):
    monkeypatch.setattr(conversation, "MAX_DENIAL_RESUMES", 2)
    denied = [["ask", REMOVE]]
    session = AcpSession(tmp_path, denied, denied, denied, [*denied, SUBMIT], allow=lambda request: False)
    session.run()
    assert [prompt.split()[0] for prompt in session.heard("prompt")] == ["Do", "That", "That", "Nothing"]


def test_an_agent_that_has_the_last_word_after_a_denial_is_only_reminded(tmp_path):
    session = AcpSession(tmp_path, [["ask", REMOVE], ["say", "I give up."]], [SUBMIT], allow=lambda request: False)
    session.run()
    assert [prompt.split()[0] for prompt in session.heard("prompt")] == ["Do", "Nothing"]


@pytest.mark.parametrize(("preset", "expected_requests"), [("opencode", 2), (None, 3)])
def test_only_a_program_known_to_ask_twice_about_one_call_has_one_answer_serve_both(
    tmp_path, preset, expected_requests
):
    fetches_tools = [["call", "update_progress", {}]]
    session = AcpSession(tmp_path, [*[["ask", REMOVE]] * 3, SUBMIT], preset=preset, start=fetches_tools)
    session.run()
    assert (len(session.permission_requests), session.heard("answer")) == (expected_requests, ["allow_once"] * 3)


def test_a_failure_that_codex_only_tells_of_is_still_a_usage_limit(tmp_path):
    status = {"sessionUpdate": "session_info_update", "_meta": {"codex": {"threadStatus": {"type": "systemError"}}}}
    fails = [["update", status], ["say", "exceeded retry limit, last status: 429 Too Many Requests"]]
    session = AcpSession(tmp_path, [], fails, preset="codex", start=[["call", "update_progress", {}]])
    assert session.run().ending == "usage_limit"


def test_a_notice_of_the_agents_own_is_passed_over_in_silence(tmp_path, caplog):
    notice = json.dumps({"jsonrpc": "2.0", "method": "auth/status_update", "params": {}})
    session = AcpSession(tmp_path, [["print", 1, notice + "\n"], SUBMIT])
    session.run()
    assert (session.notes, session.transcript, caplog.text) == (["done"], "", "")


def test_a_permission_request_that_is_refused_is_a_no_and_one_that_cannot_be_stored_ends_the_session(tmp_path):
    errors = [Refused("too_large", "too long to show"), StorageFault("disk_full", "no space")]

    def allow(request):
        raise errors.pop(0)

    session = AcpSession(tmp_path, [["ask", REMOVE], ["ask", REMOVE], ["await_cancel"]], allow=allow)
    with pytest.raises(StorageFault, match="no space"):
        session.run()
    assert session.heard("answer") == ["reject_once", "cancelled"]
    assert "[denied] too long to show" in session.transcript


def test_a_transcript_that_cannot_be_written_ends_the_session_with_that_fault(tmp_path):
    async def output(text):
        raise StorageFault("disk_full", "no space")

    session = AcpSession(tmp_path, [["say", "hello"], ["hang"]])
    with pytest.raises(StorageFault, match="no space"):
        session.run(output=output)
    assert not any(map(runs, session.pids()))


MODELS = [{"group": "all", "name": "All", "options": [{"value": name, "name": name} for name in ("small", "large")]}]


def test_the_model_is_chosen_before_the_prompt(tmp_path):
    session = AcpSession(tmp_path, [SUBMIT], models=MODELS)
    session.run(model="large")
    assert (session.heard()[:3], session.heard("set")) == (["new", "set", "prompt"], ["large"])


@pytest.mark.parametrize(
    ("script", "model", "code", "words"),
    [
        ({"models": MODELS}, "huge", "unknown_model", "Choose one of: small, large"),
        ({}, "huge", "unknown_model", "offers no choice"),
        ({"version": 2}, None, "agent_unavailable", "version 2 of ACP"),
        ({"start": [["fail", -32000, "No."]]}, None, "login_required", "Run `small login`"),
        ({"start": [["fail", -32603, "Broken settings"]]}, None, "agent_unavailable", "Broken settings"),
    ],
)
def test_an_agent_that_cannot_start_is_refused_with_the_fix(tmp_path, script, model, code, words):
    session = AcpSession(tmp_path, **script)
    refusal = session.refusal(model=model)
    assert refusal.code == code
    assert words in refusal.message
    assert session.usage == Usage()
    assert not any(map(runs, session.pids()))


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("echo 'unknown flag' >&2; exit 2", ("exited with code 2", "unknown flag")),
        ("echo 'Usage: agent'", ("exited with code 0", "Usage: agent")),
        ("cat > /dev/null", ("did not answer in time",)),
        ("head -c 300000 /dev/zero; cat > /dev/null", ("more than 100,000 bytes",)),
        ("""read -r _; echo '{"jsonrpc": "2.0", "id": 0, "result": 7}'; cat > /dev/null""", ("InitializeResponse",)),
    ],
)
def test_a_program_that_does_not_speak_acp_is_refused_with_what_it_did(tmp_path, monkeypatch, caplog, script, words):
    monkeypatch.setattr(transport, "MAX_MESSAGE_BYTES", 100_000)
    if "in time" in words[0]:
        monkeypatch.setattr(conversation, "START_TIMEOUT_S", 0.1)
    with pytest.raises(Refused) as refusal:
        RecordedSession(tmp_path, AgentConfig(kind="acp", command=["sh", "-c", script])).run()
    assert refusal.value.code == "agent_unavailable"
    assert all(part in refusal.value.message for part in words), refusal.value.message
    assert caplog.text == ""


@pytest.mark.parametrize(
    ("message", "ending"), [("Rate limit reached", "usage_limit"), ("The prompt is too long", "finished")]
)
def test_a_turn_that_fails_ends_the_session_with_its_words_and_its_cost(tmp_path, message, ending):
    session = AcpSession(tmp_path, [cost(0.5), ["fail", -32603, message]])
    ended = session.run()
    assert (ended.ending, session.usage.cost) == (ending, 0.5)
    assert message in ended.detail


def test_an_agent_that_dies_while_its_child_holds_the_pipes_does_not_hold_the_session(tmp_path, monkeypatch):
    monkeypatch.setattr(acp_agent, "DRAIN_TIMEOUT_S", 0.1)
    monkeypatch.setattr(acp_agent, "SHUTDOWN_WAIT_S", 0.1)
    session = AcpSession(tmp_path, [["spawn"], ["print", 2, "out of memory\n"], ["exit", 3]])
    detail = session.run().detail
    assert "exited with code 3" in detail
    assert detail.endswith("out of memory")
    assert not any(map(runs, session.pids()))


def test_cancelling_withdraws_the_permission_request_then_cancels_closes_and_ends_every_process(tmp_path, caplog):
    waits = []

    def allow(request):
        waits.append(asyncio.get_running_loop().create_future())
        return waits[0]

    session = AcpSession(tmp_path, [["spawn"], ["ask", REMOVE], ["await_cancel"]], allow=allow)
    session.cancel_when(lambda: waits)
    assert waits[0].cancelled()
    assert session.heard("answer") == ["cancelled"]
    assert [kind for kind in session.heard() if kind != "answer"] == ["new", "prompt", "cancel", "close"]
    assert session.usage.tokens == 30
    assert [runs(pid) for pid in session.pids()] == [False, False]
    assert caplog.text == ""


@pytest.mark.parametrize("when", ["start", "turn"])
def test_an_agent_that_ignores_cancel_and_close_is_ended_all_the_same(tmp_path, monkeypatch, when):
    monkeypatch.setattr(acp_agent, "SHUTDOWN_WAIT_S", 0.1)
    stuck = [["spawn"], ["say", "stuck"], ["hang"]]
    session = AcpSession(tmp_path, stuck, start=stuck if when == "start" else [], close=[["hang"]])
    session.cancel_when(lambda: "stuck" in session.transcript)
    assert [runs(pid) for pid in session.pids()] == [False, False]


@pytest.mark.parametrize(
    ("kind", "given", "command", "shown"),
    [
        ("execute", {"command": "rm", "args": ["-rf", "/srv/my data"]}, "rm -rf '/srv/my data'", "Do"),
        ("other", {"command": "FLUSHALL"}, None, "Do FLUSHALL"),
    ],
)
def test_only_the_whole_command_of_a_shell_call_is_offered_to_the_gate(tmp_path, kind, given, command, shown):
    call = ToolCallState(Dialect())
    call.add(ToolCallUpdate(tool_call_id="1", kind=kind, title="Do", raw_input=given))

    request = call.permission_request(tmp_path)

    assert (request.command, request.title) == (command, shown)
