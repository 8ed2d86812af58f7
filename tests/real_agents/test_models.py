"""The real agent programs list their models without calling one, and accept a name from that list."""

import asyncio

from tests.real_agents.namespace import isolated
from tests.real_agents.programs import each_program
from tests.real_agents.scripted_model import scripted_model
from tests.real_agents.test_programs import session_with

pytestmark = each_program

A_MODEL = {
    "claude": "sonnet",
    "codex": "gpt-6.1-sol",
    "gemini": "gemini-2.5-pro",
    "opencode": "scripted/other",
    "qwen": "usual",
}


@isolated
def test_a_model_that_the_program_offers_can_be_chosen(tmp_path, program):
    with scripted_model(lambda prompt: [*program.first_steps, "Done."]) as model:
        session = session_with(tmp_path, program.set_up(model))
        asyncio.run(session.agents.ask_for_models("mine"))
        offered = session.agents.offered_models("mine")
        assert not model.requests
        session.run(model=offered[-1])

    assert A_MODEL[program.name] in offered
    assert "default" not in offered
    assert offered[-1].rpartition("/")[2] in model.requests[-1].model
