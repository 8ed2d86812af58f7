"""The commands that only a conversation's own coordinator may send."""

from attrs import evolve

from tests.domain.story import BASE, ENDS, STARTS, Story, evidence, sources_and_texts, task
from worksworn.domain.aggregates.subtask import Assignment, SubtaskBlock
from worksworn.domain.brief import brief_for
from worksworn.domain.commands import (
    CancelTask,
    ClosePlan,
    Delegate,
    InterruptWorker,
    MessageWorker,
    OpenConversation,
    RejectSubtask,
    RetryBlocked,
    WaiveSubtask,
)
from worksworn.domain.config import AgentChoice, RoleConfig
from worksworn.domain.events import Actor
from worksworn.domain.prompts import coordinator_prompt, prompt_for, wrapped
from worksworn.domain.value_objects.contract import AcceptanceItem
from worksworn.domain.value_objects.delegation import Delegation, Instructions
from worksworn.domain.work_reports import AskPerson, RecordFallback, ReportBlocker, SubmitEvidence, TakeMessages

LEAD = Actor("agent", "lead")
BRIEF = Instructions("Sell", "Cups", "Tabs", "Prices", ("Look", "Change"), "none", "It sells", "A line")
TEXT = (
    "Goal:\nSell\n\nKnown facts:\nCups\n\nConventions:\nTabs\n\nDo not touch:\nPrices\n\nSteps:\n1. Look\n2. Change"
    "\n\nBranches:\nnone\n\nStop conditions:\nIt sells\n\nReport format:\nA line"
)


def delegation(t, key, kind="full", history="", brief=BRIEF, acceptance=("it sells",)):
    return Delegate(t.id, Delegation(key, kind, history), brief, acceptance)


def conversation(*keys, pins=(), **policy):
    t = Story(**policy)
    t.do(OpenConversation("Talk", coordinator="lead", base=BASE, workspace="/shop", **dict(pins)))
    for key in keys:
        t.do(delegation(t, key), by=LEAD)
    return t


def problems(t, command):
    return t.problems(command, "invalid_delegation", "Cannot delegate the work", by=LEAD)


def test_S11_a_delegation_is_a_pending_subtask_that_is_due_at_once():
    t = conversation()
    assert (t.status, t.due) == ("in-progress", [])
    answer = t.do(delegation(t, "A", acceptance=("it sells", "it is fast")), by=LEAD)
    t.gives("subtask.delegated task.plan_set")
    items = AcceptanceItem("c1", "it sells"), AcceptanceItem("c2", "it is fast")
    assert (t["A"].id, t["A"].assignment, t["A"].delegation) == (
        answer,
        Assignment("A", TEXT, items, ()),
        Delegation("A"),
    )
    assert (t.fact("subtask.delegated").actor, t.due, t.state.subtasks_issued) == (LEAD, ["worker A"], 1)
    assert t.do(delegation(t, "B"), by=LEAD) == task("A", "B")["B"].id


def test_S11_a_bad_delegation_is_refused_with_every_problem():
    t = conversation()
    assert problems(t, delegation(t, "a b", brief=evolve(BRIEF, goal=" ", steps=("", " ")), acceptance=())) == [
        "The key must be 1 to 60 letters, digits, dots, dashes or underscores, such as fix-login.",
        "The brief's `goal` is empty. Fill it in, or write 'none'.",
        "The brief's `steps` is empty. Fill it in, or write 'none'.",
        "The list of acceptance items needs at least 1 entry.",
    ]
    assert problems(
        t, delegation(t, "A", brief=evolve(BRIEF, goal="x" * 32_000), acceptance=("",) + ("x",) * 49 + ("",))
    ) == [
        f"The brief is too long: it has {31_996 + len(TEXT):,} characters, and the limit is 32,000.",
        "The list of acceptance items is too long: it has 51 entries, and the limit is 50.",
        "Acceptance item 1 is empty.",
    ]
    assert len(problems(t, delegation(t, "k" * 61))) == 1
    t.do(delegation(t, "é.-_" * 15), by=LEAD)


def test_S11_a_conversation_takes_fifty_subtasks():
    t = conversation(*(f"k{n}" for n in range(50)))
    assert t.refuses(delegation(t, "more"), "conversation_full", by=LEAD) == (
        f"Cannot delegate more work: task {t.id} has reached its limit of 50 subtasks. Ask the user to run"
        f" `worksworn edit {t.id} --close-plan`. Your next delegation then starts a new task."
    )
    assert t.do(delegation(t, "k3"), by=LEAD) == t["k3"].id


def test_DG1_only_its_own_coordinator_acts_in_a_conversation():
    t = conversation("A")
    worker = Actor("agent", t.claim("worker", "A").id)
    for command in delegation(t, "B"), MessageWorker(t["A"].id, "Hello"), InterruptWorker(t["A"].id):
        message = t.refuses(command, "forbidden", by=worker)
        assert message == (
            f"Cannot direct the workers of task {t.id}: only the coordinator that opened it can do that."
            " Ask the user to make the change."
        )
        t.refuses(command, "forbidden", by=Actor("human", "lead"))
    t.refuses(OpenConversation("Mine", coordinator=worker.id), "forbidden", by=worker)
    plain = task("A", open_plan=True)
    plain.refuses(delegation(plain, "B"), "forbidden", by=Actor("agent"))
    assert not plain.state.converses


def test_DG1_a_conversation_ends_with_its_plan_or_its_task():
    for ending in ClosePlan, CancelTask:
        t = conversation("A")
        t.do(ending(t.id))
        for command in delegation(t, "B"), MessageWorker(t["A"].id, "Hello"), InterruptWorker(t["A"].id):
            message = t.refuses(command, "conversation_closed", by=LEAD)
            assert message == (
                f"Cannot direct the workers of task {t.id}: its conversation is over. Ask the user to make the change."
            )


def test_DG2_T5_a_key_gives_its_worker_until_that_is_delivered_and_closing_brings_review():
    t = conversation("A")
    assert t.do(delegation(t, "A", "read-only"), by=LEAD) == t["A"].id
    t.gives("")
    for title in "A", "A (2)":
        t.deliver(title).do(delegation(t, "A"), by=LEAD)
    assert list(t.statuses) == ["A", "A (2)", "A (3)"]
    t.deliver("A (3)").do(ClosePlan(t.id))
    assert t.check_tip().status == "review"


def started(t, key, kind, history=""):
    t.do(delegation(t, key, kind, history), by=LEAD)
    return t.session(t.claim("worker", key))


def test_DG3_a_kind_has_its_own_rights_agent_and_model():
    workers = {"read-only": AgentChoice(model="small"), "code": AgentChoice("coder"), "fork": AgentChoice("usual")}
    policy = {"default_agent": "usual", "roles": {"worker": RoleConfig(model="big")}, "workers": workers}
    t = conversation(**policy)
    specs = [started(t, kind, kind, "Hi" * (kind == "fork")).spec for kind in ("full", *workers)]
    assert [(s.kind, s.agent, s.model, s.writes, bool(s.worktree)) for s in specs] == [
        ("full", "usual", "big", True, True),
        ("read-only", "usual", "small", False, False),
        ("code", "coder", None, True, True),
        ("fork", "usual", "big", True, True),
    ]
    assert started(conversation(pins={"model": "pinned"}, **policy), "A", "read-only").spec.model == "pinned"


def test_DG3_a_fork_is_told_the_conversation_and_needs_one():
    t = conversation()
    assert problems(t, delegation(t, "A", "fork")) == [
        "A fork works only in `worksworn chat`, which can see the conversation."
        " Use the kind `full`, and put the facts in the brief."
    ]
    session = started(t, "A", "fork", "Blue cups")
    prompt = prompt_for(t.state, session, brief_for(t.world, session), (), "")
    assert f"## The conversation so far\n{wrapped('conversation', 'Blue cups')}" in prompt
    assert wrapped("coordinator", "- c1: it sells") in prompt
    assert "conventions" not in coordinator_prompt("", "Hello")


def test_DG3_only_a_code_worker_falls_back_and_rework_keeps_its_kind():
    t = conversation()
    ticket = started(t, "A", "code").spec.ticket
    assert t.do(RecordFallback(ticket)) == ticket.id
    t.gives("session.fell_back")
    assert t.session(ticket).spec.kind == "full"
    t.when(RecordFallback(ticket)).gives("")
    t.do(RejectSubtask(t["A"].id, "Again"))
    t.refuses(RecordFallback(ticket), "stale_attempt")
    assert t["A"].delegation == Delegation("A", "code")


def test_DG4_a_running_worker_takes_its_messages_before_it_hands_in():
    t = conversation("A")
    t.do(MessageWorker(t["A"].id, "Early"), by=LEAD)
    ticket = t.claim("worker", "A")
    t.when(TakeMessages(ticket, 1)).gives("")
    for text in "One", "Two":
        assert t.do(MessageWorker(t["A"].id, text), by=LEAD) == t["A"].id
        t.gives("subtask.message_sent")
    assert t.do(TakeMessages(ticket, 1)) == ticket.id
    assert t["A"].unread == ("Two",)
    message = t.refuses(SubmitEvidence(ticket, evidence("c1")), "unread_message")
    assert message == "Cannot submit evidence yet: a message for you has just arrived. Call the tool again to read it."
    t.do(TakeMessages(ticket, 1))
    t.submit(ticket).refuses(TakeMessages(ticket, 1), "session_closed")
    assert sources_and_texts(t["A"].feedback) == [("coordinator", text) for text in ("Early", "One", "Two")]
    for command in MessageWorker(t["A"].id, "Late"), InterruptWorker(t["A"].id):
        message = t.refuses(command, "worker_finished", by=LEAD)
        assert message == (
            f"Cannot message or interrupt worker {t['A'].id}: it has finished."
            " Read its result, and delegate again if there is more to do."
        )


def test_DG4_a_message_has_a_length():
    t = conversation("A")
    assert t.refuses(MessageWorker(t["A"].id, " "), "invalid_arguments", by=LEAD) == (
        "Cannot send the message. Fix this and try again:\n- The message is empty."
    )
    t.refuses(MessageWorker(t["A"].id, "x" * 8001), "invalid_arguments", "8,000", by=LEAD)


def test_DG5_S12_an_interrupted_worker_resumes_in_its_worktree():
    t = conversation("A")
    ticket, subtask = t.claim("worker", "A"), t["A"]
    assert t.do(InterruptWorker(subtask.id), by=LEAD) == subtask.id
    t.gives("work.revoked subtask.blocked")
    assert t["A"].block == SubtaskBlock("interrupted", "The coordinator interrupted it. Its work is kept.")
    assert t.fact("subtask.blocked").actor == LEAD
    t.end(ticket, "released").gives(ENDS)
    t.when(InterruptWorker(subtask.id), by=LEAD).gives("")
    t.when(MessageWorker(subtask.id, "Go on"), by=LEAD).gives("subtask.resumed subtask.message_sent")
    assert [source for source, _ in sources_and_texts(t["A"].feedback)] == ["earlier-attempt", "coordinator"]
    t.claim("worker", "A")
    t.gives(f"work.claimed subtask.started {STARTS}")
    assert (t["A"].worktree, t["A"].failures) == (subtask.worktree, 0)


def test_DG5_closing_over_an_interrupted_worker_leaves_it_to_the_user():
    t = conversation("A")
    t.do(InterruptWorker(t["A"].id), by=LEAD)
    t.do(ClosePlan(t.id))
    assert t.state.block.code == "subtask_blocked"
    t.do(WaiveSubtask(t["A"].id, "Not needed"))
    assert t.check_tip().status == "review"


def test_S12_PL6_a_message_answers_a_blocker_or_spent_attempts_and_nothing_else():
    t = conversation("A", "B", "C", max_attempts=1).block("A")
    t.end(t.claim("worker", "B")).end(t.claim("worker", "C"), "failed")
    for title in "AB":
        t.do(MessageWorker(t[title].id, "Try this"), by=LEAD)
    assert t.refuses(MessageWorker(t["C"].id, "Try this"), "needs_person", by=LEAD) == (
        f"Cannot resume worker {t['C'].id}: only the user can answer what blocks it."
        " Ask the user to run `worksworn inbox`."
    )
    assert (t.status, t.due) == ("in-progress", ["worker A", "worker B"])


def test_S12_a_repairs_blocker_is_for_the_user():
    t = conversation("A")
    t.conflict("A")
    t.do(ReportBlocker(t.claim("repair", "A"), "Which side?"))
    t.refuses(MessageWorker(t["A"].id, "Ours"), "needs_person", by=LEAD)


def test_DG6_only_the_user_answers_a_question_and_for_that_subtask_alone():
    t = conversation("A", "B", "C").block("B")
    ticket = t.claim("worker", "A")
    t.do(AskPerson(ticket, "Blue?"))
    assert t.end(ticket)["A"].block == SubtaskBlock("question", "Blue?")
    t.when(InterruptWorker(t["A"].id), by=LEAD).gives("")
    t.refuses(MessageWorker(t["A"].id, "Yes"), "needs_person", by=LEAD)
    t.refuses(RetryBlocked(t.id, subtask_ids=(t["C"].id,)), "illegal_move", t["C"].id)
    assert t.refuses(RetryBlocked(t.id, subtask_ids=("x",)), "subtask_not_found") == (
        f"Task {t.id} has no subtask 'x'. Run `worksworn show {t.id}` to list its subtasks."
    )
    t.do(RetryBlocked(t.id, note="Yes", subtask_ids=(t["A"].id,)))
    assert t.statuses == {"A": "pending", "B": "blocked", "C": "pending"}
    assert sources_and_texts(t["A"].feedback) == [("earlier-attempt", "Blue?"), ("person", "Yes")]
