"""An agent's models are remembered from its sessions."""

from tests.agents.support import RecordedSession
from tests.agents.test_acp_agent import SUBMIT, AcpSession
from worksworn.config import AgentConfig


def test_a_session_records_the_models_even_if_its_own_is_not_one_of_them(tmp_path):
    names = "small", "large", "small", "\x1b[2Jodd", "x" * 201, "--yolo"
    models = [{"group": "all", "name": "All", "options": [{"value": name, "name": "A model"} for name in names]}]
    session = AcpSession(tmp_path, [SUBMIT], models=models)
    assert session.agents.offered_models("mine") is None

    assert session.refusal(model="huge").code == "unknown_model"
    assert session.agents.offered_models("mine") == ("small", "large")
    assert AcpSession(tmp_path, [SUBMIT], models=models).agents.offered_models("mine") == ("small", "large")
    assert AcpSession(tmp_path, another="command").agents.offered_models("mine") is None

    (stored,) = (session.home / "models").iterdir()
    stored.unlink()
    stored.mkdir()
    assert (session.run().ending, session.agents.offered_models("mine")) == ("finished", None)


def test_a_command_agent_has_no_list_and_an_unknown_agent_no_answer(tmp_path):
    agents = RecordedSession(tmp_path, AgentConfig(kind="command", command=("true",))).agents
    assert (agents.offered_models("mine"), agents.offered_models("nobody")) == ((), None)
