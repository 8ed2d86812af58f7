"""Provider failures: outages, long usage limits, permanent errors, refusals, and invalid usage figures."""

from math import inf, nan

import pytest

from tests.domain.story import ENDS, NOW, STARTS, in_review, sources_and_texts, task
from worksworn.domain.aggregates.session import SessionEnded, UsageReported
from worksworn.domain.aggregates.session_slots import SLOTS, AgentLimited
from worksworn.domain.aggregates.task_events import UsageCharged
from worksworn.domain.commands import RejectTask, RetryBlocked, UpdateContract
from worksworn.domain.due_work import Wait
from worksworn.domain.limits import duration
from worksworn.domain.value_objects.budget import Budget, Usage
from worksworn.domain.value_objects.flag import Flag
from worksworn.domain.work_reports import AGENT_CRASHED, AwaitAgent, EndWork, ReportBlocker, ReportUsage
from worksworn.domain.world import evolve
from worksworn.projections.inbox import task_items
from worksworn.projections.tasks import readable_wait

HOUR, DAY = 3600, 86_400


def limited(t, until, kind="worker", subject="A"):
    return t.end(t.claim(kind, subject), "usage_limit", "Weekly limit.", resume_at=until)


def wait_s(t, agent="x"):
    return t.world.slots().limited_until(agent) - t.now


def inbox(t):
    return [(item.kind, item.next) for item in task_items(t.world, t.state)]


def test_AT4_SL4_an_outage_waits_with_no_attempt_charged_and_the_eighth_in_a_row_blocks():
    t, waits = task("A", agent="x", budget=Budget(sessions=1)), []
    for _ in range(7):
        t.end(t.claim("worker", "A"), "outage", "529").gives(f"{ENDS} slots.agent_limited subtask.attempt_interrupted")
        t.cannot_claim("worker", "A", "usage_limit")
        waits.append(wait_s(t))
        t.now += waits[-1]
    assert waits == [30, 60, 120, 240, 480, 960, 1920]
    assert (t["A"].attempt, t["A"].failures, t.state.spent.sessions) == (1, 0, 0)
    t.end(t.claim("worker", "A"), "outage", "529")
    assert (t.status, t["A"].failures) == ("blocked", 0)
    assert t["A"].block.detail == (
        f"The agent's provider failed 8 times in a row. Run `worksworn retry {t.id}` when the provider is back, or"
        f" first choose another agent with `worksworn edit {t.id} --agent NAME`. The provider's message: 529"
    )
    t.given(RetryBlocked(t.id)).end(t.claim("worker", "A"), "outage")
    assert (wait_s(t), t.task.subtasks[0].waiting_for) == (30, "its agent's provider, which is tried again in 30 s")


def test_SL4_an_outage_skips_no_final_check_and_costs_a_planner_a_triage_or_a_repair_nothing():
    rejected, conflicted = in_review("A", "B"), task("A")
    rejected.do(RejectTask(rejected.id, "Again"))
    conflicted.conflict("A")
    cases = (task(), "planner", None), (in_review(final_check=True), "final-check", None), (rejected, "triage", None)
    for t, kind, subject in (*cases, (conflicted, "repair", "A")):
        before = t.due
        for _ in range(3):
            t.end(t.claim(kind, subject, at=t.now + HOUR), "outage").gives(f"{ENDS} slots.agent_limited")
        assert t.due == before


def test_SL4_a_provider_that_alternates_between_an_outage_and_a_limit_is_not_tried_for_ever():
    t = task()
    for ending in ("usage_limit", "outage") * 8:
        assert t.status == "decomposing"
        t.end(t.claim("planner", at=t.now + HOUR), ending)
    assert t.state.block.detail.startswith("The agent's provider failed 8 times in a row")


@pytest.mark.parametrize("until", [NOW + 6 * DAY, 1_800_000_000_000, inf], ids=["six days", "milliseconds", "never"])
def test_T8_T11_SL3_SL5_a_long_wait_is_in_the_inbox_and_ends_by_itself_within_a_day(until):
    t = limited(task("A", agent="x"), until)
    assert (t.state.block.code, wait_s(t), inbox(t)) == ("usage_limit", DAY, [("blocked", f"worksworn retry {t.id}")])
    assert t.state.block.detail == (
        "Agent 'x' is at its usage limit, and will be tried again at 1970-01-02 00:16 UTC if a runner is running. Run"
        f" `worksworn retry {t.id}` to try it now, or `worksworn edit {t.id} --agent NAME` to use another agent."
        " The provider's message: Weekly limit."
    )
    t.cannot_claim("worker", "A", "usage_limit", at=NOW + DAY - 1)
    t.claim("worker", "A", at=NOW + DAY)
    t.gives(f"task.resumed work.claimed subtask.started {STARTS}")
    assert (t.status, t["A"].attempt) == ("in-progress", 1)


def test_SL3_a_long_wait_is_shown_in_hours_and_minutes():
    shown = [duration(seconds) for seconds in (1, 119, 120, 3599, 5400, DAY - 60, DAY)]
    assert shown == ["1 s", "119 s", "2 min", "1 h", "1 h 30 min", "23 h 59 min", "24 h"]
    t = limited(task("A", agent="x"), NOW + 6 * DAY)
    t.cannot_claim("worker", "A", "usage_limit", "Try again in 24 h.")
    assert readable_wait(t.task.subtasks[0].waiting_for) == "a usage limit, which ends in 24 h"
    assert readable_wait("a slot") == "a slot"


@pytest.mark.parametrize("cause", ["agent_unavailable", "unknown_agent"])
def test_AT5_CO3_a_task_whose_agent_is_unknown_is_told_to_edit_it(cause):
    for t, kind, subject in (task(agent="nope"), "planner", None), (task("A", agent="nope"), "worker", "A"):
        t.end(t.claim(kind, subject), "failed", "There is no such agent.", cause=cause)
        assert t.state.block.detail.endswith(
            f"There is no such agent.\nTo give this task another agent, run `worksworn edit {t.id} --agent NAME`,"
            f" then `worksworn retry {t.id}`."
        )
        t.given(UpdateContract(t.id, agent="y"), RetryBlocked(t.id))
        assert t.session(t.claim(kind, subject)).spec.agent == "y"


def test_SL5_a_wait_of_six_hours_needs_nobody():
    t = limited(task("A", agent="x"), NOW + 6 * HOUR)
    assert (t.status, inbox(t)) == ("in-progress", [])
    t.refuses(AwaitAgent(t.work("worker", "A")), "not_due")
    assert limited(task("A", agent="x"), NOW + 6 * HOUR + 1).status == "blocked"


def test_SL3_a_session_that_ends_later_does_not_shorten_the_wait():
    t = task("A", "B", agent="x")
    later = t.claim("worker", "B")
    limited(t, NOW + 5 * HOUR).end(later, "outage")
    assert wait_s(t) == 5 * HOUR


def test_SL5_the_agents_other_tasks_are_blocked_too_and_those_of_another_agent_are_not():
    t = limited(task("A", agent="x"), NOW + 6 * DAY).create(agent="x")
    t.when(AwaitAgent(t.work("planner"))).gives("task.blocked")
    assert (t.answer, t.state.block.resume, t.due) == (t.id, "decomposing", ["planner"])
    t.refuses(AwaitAgent(t.work("planner")), "not_due")
    for other in "y", None:
        t.create(agent=other).refuses(AwaitAgent(t.work("planner")), "not_due")
        assert t.task.wait is None


def test_SL3_SL5_a_wait_that_an_earlier_release_stored_gets_the_cap():
    t = task("A", agent="x")
    stored = evolve(None, AgentLimited(SLOTS, "x", 1_800_000_000_000))
    t._states[f"slots/{SLOTS}"] = stored
    t.when(AwaitAgent(t.work("worker", "A"))).gives("slots.agent_limited task.blocked")
    assert wait_s(t) == DAY


def test_SL5_another_cause_shows_through_a_wait():
    t = task("A", "B", agent="x")
    other = t.claim("worker", "B")
    limited(t, NOW + 6 * DAY).do(ReportBlocker(other, "Which colour?"))
    assert t.state.block.code == "subtask_blocked"

    t = task("A", "B", agent="x", budget=Budget(tokens=10))
    other = t.claim("worker", "B")
    limited(t, NOW + 6 * DAY).end(other, "released", usage=Usage(tokens=10))
    assert t.state.block.code == "budget_spent"


def test_AT6_SL5_work_that_was_handed_in_is_still_merged_during_a_wait():
    t = task("A", "B", agent="x")
    job = t.queue("B")
    limited(t, NOW + 6 * DAY).merge(job)
    assert (t["B"].delivery, t.state.block.code, t.due) == ("merged", "usage_limit", ["worker A"])


@pytest.mark.parametrize("until", [NOW + 60, NOW + 6 * DAY], ids=["short", "long"])
def test_SL6_a_retry_ends_the_wait_and_its_note_reaches_later_sessions(until):
    t = limited(task("A", agent="x"), until)
    t.do(RetryBlocked(t.id, note="I upgraded"))
    assert (t.status, t.task.wait, sources_and_texts(t.state.notes)) == (
        "in-progress",
        None,
        [("person", "I upgraded")],
    )
    t.refuses(RetryBlocked(t.id), "illegal_move")
    assert t.session(t.claim("worker", "A")).spec.agent == "x"


def test_SL6_a_retry_from_a_process_that_knows_no_agent_ends_the_wait_of_the_one_that_the_runner_chose():
    t = limited(task("A", policy={"default_agent": "x"}), NOW + 6 * DAY).create()
    t.do(AwaitAgent(t.work("planner")))
    t.policy = type(t.policy)(permission="workspace-write")
    t.do(RetryBlocked(t.id))
    assert wait_s(t) < 0


def test_SL6_a_task_with_no_session_yet_shows_its_wait_and_another_model_ends_it():
    t = limited(task("A", agent="x"), NOW + 60).create(agent="x")
    assert t.task.wait == Wait("x", NOW + 60)
    t.do(UpdateContract(t.id, model="small"))
    assert (t.task.wait, t.session(t.claim("planner")).spec.model) == (None, "small")


def test_RJ2_a_triage_that_its_model_refuses_blocks_the_task_and_redoes_nothing():
    t = in_review("A", "B")
    t.given(RejectTask(t.id, "Again")).end(t.claim("triage"), "refusal", "It refused.").gives(f"{ENDS} task.blocked")
    assert t.state.block.detail == "Triage could not choose what to redo. It refused."


@pytest.mark.parametrize("until", [NOW + 60, NOW + 6 * DAY], ids=["short", "long"])
def test_CO3_SL6_a_task_that_waits_moves_to_another_agent_and_the_first_still_waits(until):
    t = limited(task("A", agent="x"), until)
    t.do(UpdateContract(t.id, agent="y"))
    assert (t.status, inbox(t), wait_s(t) > 0) == ("in-progress", [], True)
    t.refuses(UpdateContract(t.id, agent="z"), "illegal_move")
    assert t.session(t.claim("worker", "A")).spec.agent == "y"


def test_CO3_SL6_only_the_agent_and_the_model_of_a_running_task_can_change():
    t = limited(task("A", agent="x"), NOW + 60)
    t.refuses(UpdateContract(t.id, agent="y", title="Other"), "illegal_move")

    t = task("A", agent="x", open_plan=True)
    t.end(t.claim("worker", "A"), "failed", "No such model", cause="unknown_model")
    t.do(UpdateContract(t.id, model="small"))
    assert (t.status, t.state.contract.pins.model) == ("in-progress", "small")


@pytest.mark.parametrize("cause", ["no_credit", "unknown_model", "login_required"])
def test_AT5_RJ2_a_triage_whose_provider_fails_blocks_the_task_and_redoes_nothing(cause):
    t = in_review("A", "B")
    t.given(RejectTask(t.id, "Again")).end(t.claim("triage"), "failed", "Why", cause=cause).gives(
        f"{ENDS} task.blocked"
    )
    assert t.given(RetryBlocked(t.id)).due == ["triage"]


def test_AT1_FC5_a_refusal_fails_the_attempt_and_is_flagged_at_review():
    t = task("A", final_check=True)
    t.end(t.claim("worker", "A"), "refusal", "It refused.").gives(f"{ENDS} subtask.attempt_failed")
    assert sources_and_texts(t["A"].feedback) == [("engine", "The session ended without evidence. It refused.")]
    t.review().end(t.claim("final-check"), "refusal", "So did it.").gives(f"{ENDS} task.evidence_missed")
    assert t.task.flags == (
        Flag("model_refused", "a worker session ended with a refusal. It refused."),
        Flag("model_refused", "a final-check session ended with a refusal. So did it."),
    )


def test_BU1_a_session_that_ran_is_counted_however_it_ends():
    t = task("A", "B", "C", "D", "E", open_plan=True)
    t.end(t.claim("worker", "A"), "failed", cause="login_required")
    assert t.state.spent == Usage()
    t.end(t.claim("worker", "B"), "failed", cause=AGENT_CRASHED, at=NOW + 5)
    assert t.state.spent == Usage(1, 5)
    t.given(ReportUsage(spender := t.claim("worker", "C"), Usage(tokens=3))).end(spender, "failed", cause="no_credit")
    t.submit(done := t.claim("worker", "D")).end(done, "failed")
    t.submit(done := t.claim("worker", "E")).end(done, "outage")
    assert t.state.spent == Usage(4, 5, 3)


@pytest.mark.parametrize("number", [nan, inf, -inf, -1, 2**53, None])
@pytest.mark.parametrize("key", ["agent_time_s", "tokens", "cost"])
def test_BU4_usage_that_is_negative_or_not_finite_is_refused(key, number):
    t = task("A")
    ticket, usage = t.claim("worker", "A"), Usage(**{key: number})
    for report in ReportUsage(ticket, usage), EndWork(ticket, usage=usage):
        problems = t.problems(report, "invalid_usage", "Cannot record the usage")
        assert problems == [f"`{key}` must be a finite number that is not negative."]


def test_BU4_such_a_number_in_a_stored_event_counts_as_zero():
    t = task("A")
    ticket, stored = t.claim("worker", "A"), Usage(1, 2, -5, nan)
    assert evolve(t.state, UsageCharged(t.id, ticket.id, stored)).spent == Usage(1, 2)
    for event in UsageReported(ticket.id, stored), SessionEnded(ticket.id, "finished", "", stored):
        assert evolve(t.session(ticket), event).usage == Usage(1, 2)


def test_CO5_an_empty_model_leaves_the_choice_to_the_agent_again():
    t = task("A", agent="x", model="nope")
    t.end(t.claim("worker", "A"), "failed", cause="unknown_model").do(UpdateContract(t.id, model=""))
    assert (t.state.contract.pins.agent, t.state.contract.pins.model) == ("x", None)
