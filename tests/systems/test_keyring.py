"""The sandbox hides a login that is stored in the desktop's keyring, and the refusal mentions that."""

import json
import sys

import pytest

from tests.agents.support import RecordedSession
from tests.sandbox.install import put_on_path
from tests.support import ROOT, refused
from worksworn.config import AgentConfig


@pytest.mark.parametrize("sandbox", ["off", pytest.param("required", marks=pytest.mark.full)])
def test_only_a_confined_sessions_refusal_mentions_the_keyring(tmp_path, monkeypatch, sandbox):
    if sandbox == "required":
        put_on_path(monkeypatch)
    script = json.dumps({"start": [["fail", -32000, "No key."]]})
    agent = AgentConfig(kind="acp", command=(sys.executable, str(ROOT / "tests/agents/small_acp_agent.py"), script))

    message = refused("login_required", RecordedSession(tmp_path, agent, sandbox=sandbox).run)

    assert ("keyring" in message, "No key." in message) == (sandbox == "required", True)
