"""An ACP agent continues an earlier conversation, or says that it could not."""

import pytest

from tests.agents.test_acp_agent import REMOVE, SUBMIT, AcpSession, call, cost
from worksworn.domain.value_objects.budget import Usage
from worksworn.ports import Context, Resumption

EARLIER = Resumption(Context("one", prompted=True, cost=2.0), "Only this is new.", same_folder=True)
TOO_LONG = ["fail", -32603, "Prompt is too long"]


def test_a_context_is_reported_as_prompted_only_once_the_model_has_answered(tmp_path):
    session = AcpSession(tmp_path, [["say", "On it."], cost(0.5), SUBMIT], start=[["say", "Welcome."]], loads=True)
    session.run()
    assert session.contexts == [Context("one"), Context("one", True), Context("one", True, 0.5)]


def test_a_replayed_history_is_not_written_charged_or_asked_about(tmp_path):
    history = [["say", "Old words."], call(status="completed", title="Old call"), cost(2.0)]
    turn = [["wait_for", "replayed"], ["say", "New words."], cost(2.5), SUBMIT]
    script = {"restore": [*history, ["ask", REMOVE]], "after_restore": [*history, ["touch", "replayed"]]}
    session = AcpSession(tmp_path, turn, loads=True, **script)

    assert not session.run(resumption=EARLIER).context_lost
    assert (session.heard("load"), session.heard("prompt")) == (["one"], ["Only this is new."])
    assert ("Old" in session.transcript, "New words." in session.transcript) == (False, True)
    assert (session.permission_requests, session.heard("answer")) == ([], ["cancelled"])
    assert (session.usage, session.notes) == (Usage(tokens=30, cost=0.5), ["done"])
    assert session.contexts[-1] == Context("one", True, 2.5)


def test_a_total_that_starts_again_is_charged_in_full_and_an_unprompted_context_gets_the_whole_prompt(tmp_path):
    session = AcpSession(tmp_path, [cost(0.25), cost(0.75), SUBMIT], loads=True, resumes=True)
    session.run(resumption=Resumption(Context("one", cost=2.0), "Only this is new.", same_folder=True))
    assert (session.heard()[:2], session.heard("prompt")) == (["resume", "prompt"], ["Do the job."])
    assert (session.usage.cost, session.contexts[-1].cost) == (0.75, 0.75)


@pytest.mark.parametrize(
    ("resumes", "same_folder"), [(False, True), (True, False)], ids=["it cannot resume", "the folder is another"]
)
def test_it_begins_a_conversation_with_the_whole_prompt_if(tmp_path, resumes, same_folder):
    session = AcpSession(tmp_path, [cost(3.0), SUBMIT], resumes=resumes)
    ended = session.run(resumption=Resumption(EARLIER.context, EARLIER.prompt, same_folder))
    assert (ended.context_lost, session.heard()[0], session.heard("prompt")) == (False, "new", ["Do the job."])
    assert (bool(session.contexts), session.usage.cost) == (resumes, 3.0)


@pytest.mark.parametrize(
    ("restore", "turn", "said"),
    [
        ([["fail", -32002, "No such session"]], [], "No such session"),
        ([["exit", 7]], [], "exited with code 7"),
        ([], [["call", "update_progress", {"note": "half"}], TOO_LONG], "too long"),
        ([], [["say", "No."], ["stop", "refusal"]], "refused the job. It said: No."),
        ([], [], "never fetched the session's tools"),
    ],
    ids=["unknown", "crash", "too long", "refusal", "no tools"],
)
def test_a_conversation_that_cannot_go_on_is_reported_as_lost(tmp_path, restore, turn, said):
    ended = AcpSession(tmp_path, turn, resumes=True, restore=restore).run(resumption=EARLIER)
    assert (ended.context_lost, said in ended.detail) == (True, True), ended


@pytest.mark.parametrize(
    ("turn", "ending"),
    [([["fail", -32603, "Overloaded"]], "outage"), ([SUBMIT, TOO_LONG], "finished")],
    ids=["an outage", "a failure after the result"],
)
def test_the_conversation_is_kept_through(tmp_path, turn, ending):
    ended = AcpSession(tmp_path, turn, resumes=True).run(resumption=EARLIER)
    assert (ended.context_lost, ended.ending) == (False, ending)
