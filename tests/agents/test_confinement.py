"""In the sandbox, a session's program can still reach the files and tools that it needs."""

import json
import sys
from pathlib import Path

import pytest

from tests.agents.support import RecordedSession, runs
from tests.real_agents.programs import put
from tests.sandbox.install import put_on_path
from worksworn.config import AgentConfig
from worksworn.domain.errors import Refused


def test_without_bubblewrap_a_session_runs_unconfined_unless_a_sandbox_is_required(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    agent = AgentConfig(kind="command", command=["/bin/sh", "-c", "echo ran"])
    auto, required = (RecordedSession(tmp_path, agent, sandbox=sandbox) for sandbox in ("auto", "required"))
    auto.run()
    with pytest.raises(Refused) as refusal:
        required.run()
    assert (auto.transcript, auto.confined) == ("ran\n", False)
    assert (refusal.value.code, required.transcript) == ("sandbox_unavailable", "")
    assert list((auto.home / "agents").iterdir()) == []


@pytest.mark.full
@pytest.mark.parametrize("writes", [True, False])
def test_a_confined_command_agent_has_its_program_its_brief_and_its_tools_and_no_more(tmp_path, monkeypatch, writes):
    put_on_path(monkeypatch)
    script = f"""#!/bin/sh
        . {tmp_path}/node_modules/library/index
        cat "${{1#--settings=}}" $WORKSWORN_HOME/log 2> /dev/null
        grep -o '"role": "worker"' $WORKSWORN_BRIEF
        echo '{{"note": "confined"}}' | worksworn tool update_progress > /dev/null
        touch made 2> /dev/null
    """
    files = {"node_modules/agent/main": script, "node_modules/library/index": "echo library"}
    put(tmp_path, {**files, "settings": "settings\n", "home/log": "hidden\n"})
    (tmp_path / "node_modules/agent/main").chmod(0o700)
    (tmp_path / "agent").symlink_to("node_modules/agent/main")
    agent = AgentConfig(kind="command", command=[f"{tmp_path}/agent", f"--settings={tmp_path}/settings"])
    session = RecordedSession(tmp_path, agent, sandbox="required")
    session.run(writes=writes)
    assert session.transcript.splitlines() == ["library", "settings", '"role": "worker"']
    assert (session.confined, session.notes, (session.directory / "made").exists()) == (True, ["confined"], writes)


@pytest.mark.full
def test_a_presets_own_folder_is_writable_wherever_the_user_keeps_it(tmp_path, monkeypatch):
    put_on_path(monkeypatch)
    command = ["/bin/sh", "-c", 'touch "$CODEX_HOME/login"']
    agent = AgentConfig(kind="acp", preset="codex", command=command, env={"CODEX_HOME": str(tmp_path / "codex")})
    with pytest.raises(Refused, match="exited with code 0"):
        RecordedSession(tmp_path, agent, sandbox="required").run(writes=False)
    assert (tmp_path / "codex/login").exists()


@pytest.mark.full
def test_cancelling_a_confined_acp_agent_leaves_no_process(tmp_path, monkeypatch, its_processes):
    put_on_path(monkeypatch)
    script = json.dumps({"turns": [[["spawn"], ["say", "started"], ["await_cancel"]]]})
    command = [sys.executable, str(Path(__file__).with_name("small_acp_agent.py")), script]
    session, seen = RecordedSession(tmp_path, AgentConfig(kind="acp", command=command), sandbox="required"), []

    def started():
        seen[:] = its_processes() if "started" in session.transcript else []
        return seen

    session.cancel_when(started)
    assert (session.confined, len(seen) > 2) == (True, True)
    assert [process for process in seen if runs(process.pid)] == []
