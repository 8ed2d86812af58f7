"""The real agent programs on a scripted provider that fails."""

import json
from pathlib import Path

import pytest

from tests.real_agents.namespace import isolated
from tests.real_agents.programs import each_program
from tests.real_agents.scripted_model import Failure, scripted_model
from tests.real_agents.test_programs import session_with
from worksworn.domain.errors import Refused

pytestmark = each_program

AT_ONCE = {"x-should-retry": "false", "retry-after-ms": "1"}
OUTAGE = Failure(500, {"type": "api_error", "message": "Something broke."}, AT_ONCE)
LASTING = {
    "no_credit": Failure(402, {"message": "Insufficient Balance"}, AT_ONCE),
    "unknown_model": Failure(404, {"code": "model_not_found", "message": "The model `x` does not exist."}, AT_ONCE),
}


@isolated
def test_no_credit_and_an_unknown_model_are_refused(tmp_path, program):
    with scripted_model(
        lambda prompt: [fault for code, fault in LASTING.items() if f"Meet {code}" in prompt] * 9
    ) as model:
        session = session_with(tmp_path, program.set_up(model))
        for code in LASTING:
            with pytest.raises(Refused) as refusal:
                session.run(prompt=f"Meet {code}.")
            assert refusal.value.code == code, refusal.value.message


@isolated
def test_a_server_error_is_an_outage(tmp_path, program):
    with scripted_model(lambda prompt: [OUTAGE]) as model:
        agent = program.set_up(model)
        if program.name == "gemini":
            # It would go on trying for four minutes.
            settings = Path.home() / ".gemini/settings.json"
            theirs = json.loads(settings.read_text())
            settings.write_text(json.dumps(theirs | {"general": theirs["general"] | {"maxAttempts": 1}}))
        ended = session_with(tmp_path, agent).run()

    assert ended.ending == "outage", ended.detail
