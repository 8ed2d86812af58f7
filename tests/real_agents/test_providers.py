"""The real agent programs with a scripted provider that returns errors."""

import json
from pathlib import Path

import pytest

from tests.real_agents.namespace import isolated
from tests.real_agents.programs import each_program
from tests.real_agents.scripted_model import Failure, scripted_model
from tests.real_agents.test_programs import session_with
from worksworn.domain.errors import Refused

pytestmark = each_program

NO_RETRY = {"x-should-retry": "false", "retry-after-ms": "1"}
OUTAGE = Failure(500, {"type": "api_error", "message": "Something broke."}, NO_RETRY)
PERMANENT_ERRORS = {
    "no_credit": Failure(402, {"message": "Insufficient Balance"}, NO_RETRY),
    "unknown_model": Failure(404, {"code": "model_not_found", "message": "The model `x` does not exist."}, NO_RETRY),
}


@isolated
def test_no_credit_and_an_unknown_model_are_refused(tmp_path, program):
    with scripted_model(
        lambda prompt: [fault for code, fault in PERMANENT_ERRORS.items() if f"Meet {code}" in prompt] * 9
    ) as model:
        session = session_with(tmp_path, program.set_up(model))
        for code in PERMANENT_ERRORS:
            with pytest.raises(Refused) as refusal:
                session.run(prompt=f"Meet {code}.")
            assert refusal.value.code == code, refusal.value.message


@isolated
def test_a_server_error_is_an_outage(tmp_path, program):
    with scripted_model(lambda prompt: [OUTAGE]) as model:
        agent = program.set_up(model)
        if program.name == "gemini":
            # By default Gemini retries for four minutes.
            settings = Path.home() / ".gemini/settings.json"
            current = json.loads(settings.read_text())
            settings.write_text(json.dumps(current | {"general": current["general"] | {"maxAttempts": 1}}))
        ended = session_with(tmp_path, agent).run()

    assert ended.ending == "outage", ended.detail
