"""Claims, slots, usage limits and budgets."""

from tests.domain.story import ENDS, NOW, RUNNER, STARTS, Story, evidence, step, task
from worksworn.domain import due_work
from worksworn.domain.aggregates.permission_request import PermissionRequest
from worksworn.domain.aggregates.subtask import SubtaskBlock
from worksworn.domain.aggregates.task import Block
from worksworn.domain.aggregates.work_claim import Claim, Ticket, Work, describe_work
from worksworn.domain.commands import CancelTask, ChangeSettings, RaiseBudget, RejectSubtask, RetryBlocked
from worksworn.domain.value_objects.budget import Budget, Usage
from worksworn.domain.value_objects.git_facts import Base
from worksworn.domain.value_objects.plan import Plan
from worksworn.domain.work_reports import (
    ClaimWork,
    EndWork,
    RecordConfinement,
    RecordRepositoryChanges,
    RecordTip,
    ReportBlocker,
    ReportUsage,
    RequestApproval,
    SubmitEvidence,
    SubmitPlan,
    SubmitTriage,
    UpdateProgress,
    WithdrawQuestions,
)


def test_CL1_one_attempt_at_a_time_holds_an_item_under_a_lease():
    t = task(policy={"lease_s": 10})
    ticket = t.claim("planner")
    assert t.world.claim(ticket.work) == Claim(Work("planner", t.id), t.id, 1, RUNNER, NOW + 10)
    assert t.cannot_claim("planner", None, "already_claimed") == (
        f"Cannot claim the planning of task {t.id}: runner has already claimed it. Choose other work."
    )
    t.end(ticket, "released", "Stopping")
    assert t.event("work.ended").detail == "Stopping"
    assert t.claim("planner") == Ticket(ticket.work, 2)


def test_CL1_an_item_that_was_never_claimed_has_no_owner_and_no_attempt():
    t = task()
    assert t.world.claim(t.work("planner")) == Claim(t.work("planner"), owner=None, attempt=0)


def test_CL1_only_due_work_can_be_claimed_and_only_by_the_engine():
    t = task("A")
    for kind in "planner", "triage", "final-check", "check-base", "check-tip", "tidy":
        assert t.cannot_claim(kind, None, "not_due") == (
            f"Cannot claim {describe_work(t.work(kind))}: it is not due. List the due work again, and choose from that."
        )
    t.cannot_claim("collect", "A", "not_due")
    t.cannot_claim("worker", "A", "forbidden", by="agent")
    t.deliver("A").cannot_claim("merge", None, "not_due")
    assert due_work.task_of(t.world, t.work("merge")) is None
    t.refuses(ClaimWork(Work("repair", t.queue_by_hand()), RUNNER), "not_due")


def test_CL1_a_claim_names_the_task_that_it_serves():
    t = task("A")
    t.claim("merge", t.job(t.queue("A")).lane)
    assert t.fact("work.claimed").task_id == t.id
    t = task("A").deliver("A")
    t.claim("cleanup", t["A"].worktree)
    assert t.event("work.claimed").task == t.id


def test_CL2_an_attempt_that_is_over_cannot_report():
    t = task("A")
    first = t.claim("worker", "A")
    t.end(first, "lost").refuses(EndWork(first), "stale_attempt", "attempt 1", "is over")
    t.claim("worker", "A")
    for late in SubmitEvidence(first, evidence("c1")), EndWork(first), RecordConfinement(first):
        t.refuses(late, "stale_attempt", "attempt 1", "is over")


def test_CL2_a_ticket_reaches_only_the_tools_of_its_role():
    t = task()
    planner = t.claim("planner")
    worker = t.create("A").claim("worker", "A")
    chore = t.create("A", checks=("unit",)).claim("check-base")
    for command, allowed in [
        (SubmitEvidence(planner, evidence()), "worker, repair, final-check"),
        (ReportBlocker(planner, "Stuck"), "worker, repair"),
        (SubmitPlan(worker, Plan(())), "planner"),
        (SubmitTriage(worker, ()), "triage"),
        (RecordTip(chore, None, ()), "check-tip"),
        (UpdateProgress(chore, "Hi"), "planner, worker, repair, final-check, triage"),
    ]:
        work = command.ticket.work
        assert t.refuses(command, "forbidden") == (
            f"Cannot make this call during {describe_work(work)}: it is only for other kinds of work ({allowed}). Use"
            " only the calls that are meant for this work."
        )
    t.refuses(SubmitEvidence(worker, evidence("c1")), "forbidden", "only an agent", by="human")


def test_CL3_a_revoked_attempt_holds_its_item_and_slot_until_it_has_stopped():
    t = task("A")
    ticket = t.claim("worker", "A")
    t.do(RejectSubtask(t["A"].id, "Start over"))
    t.refuses(SubmitEvidence(ticket, evidence("c1")), "stale_attempt", describe_work(ticket.work), "was cancelled")
    t.cannot_claim("worker", "A", "already_claimed")
    assert t.when(CancelTask(t.id)).gives("task.cancelled subtask.cancelled").world.slots().taken == (ticket.id,)
    t.end(ticket, "failed").gives(ENDS)
    assert (t.world.slots().taken, t.world.claim(ticket.work).revoked) == ((), False)


def test_CL3_a_revoked_chore_blames_nobody_and_keeps_others_out_of_its_worktree():
    t = task("A").run("worker", "A")
    ticket, tree = t.claim("collect", "A"), t["A"].worktree
    t.do(RejectSubtask(t["A"].id, "Start over"))
    t.cannot_claim("worker", "A", "worktree_busy", f"{describe_work(ticket.work)} is still using")
    worker = t.end(ticket, "failed").gives("work.ended").claim("worker", "A")
    t.end(worker, "lost", contained=False).run("worker", "A")
    ticket = t.claim("collect", "A")
    t.do(RejectSubtask(t["A"].id, "Start over"))
    t.cannot_claim("cleanup", tree, "worktree_busy", f"{describe_work(ticket.work)} is still using")
    t.end(ticket, "failed").claim("worker", "A")
    t.cannot_claim("cleanup", tree, "worktree_busy", f"the work on subtask {t['A'].id} is still using")


def test_S7_CL4_an_item_that_is_lost_too_often_in_a_row_fails():
    t = task("A", policy={"max_lost_claims": 2}).run("worker", "A")
    for ending in "lost", "released", "released", "lost":
        t.end(t.claim("collect", "A"), ending).gives("work.ended")
    t.end(t.claim("collect", "A"), "lost", "It died")
    t.then(("work.ended", {"ending": "failed"}), "subtask.blocked", "task.blocked")
    detail = "Its work could not be committed. The work was interrupted 2 times in a row. It died"
    assert t["A"].block == SubtaskBlock("work_failed", detail)


def test_CL5_a_session_keeps_its_confinement_its_unexpected_writes_and_how_it_ended():
    t = task()
    ticket = t.claim("planner")
    t.when(RecordConfinement(ticket)).gives("session.confined")
    strays = tuple(map(str, range(21)))
    t.end(ticket, "released", "x" * 9000, strays=strays)
    t.gives("work.ended session.strays_discarded session.ended slots.freed task.usage_charged")
    session = t.session(ticket)
    assert (session.confined, session.strays, session.started_at) == (True, strays[:20], NOW)
    assert (session.ending, len(session.detail), session.usage) == ("released", 8192, Usage(1))


def test_SL1_one_cap_holds_over_all_tasks_and_a_slot_is_free_when_its_session_ends():
    t = task("A", policy={"max_sessions": 2})
    first, second = t.claim("worker", "A"), t.create().claim("planner")
    assert (t.world.slots().taken, t.event("slots.taken").cap) == ((first.id, second.id), 2)
    t.submit(first).create("B")
    assert t.cannot_claim("worker", "B", "no_slot") == (
        f"Cannot start a session for task {t.id}: every session slot is taken (the cap is 2)."
        " Wait for a session to end, or raise `max_sessions`."
    )
    assert t.end(first).world.slots().taken == (second.id,)
    t.claim("worker", "B")
    t.create("C", checks=("unit",)).claim("check-base")


def test_SL1_raising_the_cap_starts_work_and_lowering_it_stops_none():
    t = task("A", "B", "C", policy={"max_sessions": 1})
    t.claim("worker", "A")
    t.given(ChangeSettings(max_sessions=2)).claim("worker", "B")
    t.when(ChangeSettings()).gives("settings.changed").cannot_claim("worker", "C", "no_slot", "the cap is 1)")
    assert len(t.state.live) == 2


def test_SL2_a_tasks_own_cap_can_only_be_lower_and_is_1_without_git():
    for fields, code in [
        ({"max_sessions": 1}, "task_cap"),
        ({"base": Base()}, "task_cap"),
        ({"max_sessions": 9, "policy": {"max_sessions": 1}}, "no_slot"),
    ]:
        t = task("A", "B", **fields)
        t.claim("worker", "A")
        t.cannot_claim("worker", "B", code, "session")
    assert task(base=Base(), max_sessions=2).state.options.max_sessions == 2


def test_AT4_SL3_an_agent_at_its_usage_limit_waits_for_the_reset_and_others_go_on():
    t = task("A", "B", agent="x")
    t.end(t.claim("worker", "A"), "usage_limit", usage=Usage(1, 0, 9), resume_at=NOW + 500)
    t.gives(f"{ENDS} slots.agent_limited subtask.attempt_interrupted")
    assert (t["A"].attempt, t.state.spent) == (1, Usage(tokens=9))
    waiting = t.work("worker", "B")
    t.end(t.create("C", agent="y").claim("worker", "C"), "usage_limit")
    message = t.refuses(ClaimWork(waiting, RUNNER), "usage_limit", at=NOW + 499)
    assert message.endswith(": agent 'x' is at its usage limit. Try again in 1 s.")
    t.when(ClaimWork(waiting, RUNNER), at=NOW + 500).gives(f"work.claimed worktree.ordered subtask.started {STARTS}")
    assert t.world.slots().limited_until("z") == 0


def test_SL3_without_a_reset_ahead_the_wait_doubles_up_to_an_hour():
    t, waits = task(), []
    for _ in range(9):
        t.end(t.claim("planner"), "usage_limit", resume_at=t.now)
        waits.append(t.world.slots().limited_until(None) - t.now)
        t.now += waits[-1]
    assert waits == [30, 60, 120, 240, 480, 960, 1920, 3600, 3600]


def test_SL3_a_tiny_backoff_stops_doubling_after_20_times():
    t = task(policy={"usage_backoff_s": 2**-20})
    for _ in range(22):
        t.end(t.claim("planner", at=t.now + 10), "usage_limit")
    assert t.world.slots().limited_until(None) == t.now + 1


def test_SL3_BU1_time_spent_before_a_usage_limit_counts_and_the_thirtieth_in_a_row_fails_the_work():
    t = task()
    for _ in range(29):
        t.end(t.claim("planner", at=t.now + 4000), "usage_limit", at=t.now + 2)
    assert (t.state.status, t.state.spent) == ("decomposing", Usage(0, 58))
    t.end(t.claim("planner", at=t.now + 4000), "usage_limit", detail="Pay up.")
    assert t.state.block.detail == "The agent hit a usage limit 30 times in a row. Pay up."


def test_BU1_what_a_live_session_reports_counts_at_once_and_is_charged_once():
    t = task("A", "B", budget=Budget(tokens=10))
    ticket = t.claim("worker", "A")
    for _ in range(2):
        assert t.when(ReportUsage(ticket, Usage(7, 7, 5, 0.25))).gives("session.usage_reported").answer == ticket.id
    t.refuses(ClaimWork(t.work("worker", "B"), RUNNER), "budget_spent")
    t.end(ticket, "lost", usage=Usage(tokens=1))
    assert t.state.spent == Usage(1, 0, 11, 0.5)
    t.refuses(ReportUsage(ticket, Usage(tokens=1)), "stale_attempt")


def test_A5_a_session_withdraws_its_permission_requests_and_goes_on():
    t = task("A")
    ticket = t.claim("worker", "A")
    t.when(RequestApproval(ticket, PermissionRequest("Push")))
    t.when(WithdrawQuestions(ticket))
    t.then(("approval.expired", {"reason": "the agent withdrew the request"}), "session.question_settled")
    assert t.answer == ticket.id
    t.end(ticket)
    t.refuses(WithdrawQuestions(ticket), "stale_attempt")


def test_BU1_a_session_is_charged_what_it_reports_or_the_time_that_it_took():
    t = task("A", "B")
    a, b = t.claim("worker", "A"), t.claim("worker", "B", at=NOW + 4)
    assert due_work.committed(t.world, t.state, NOW + 3) == Usage(2, 3)
    t.end(a, usage=Usage(5, 0, 100, 0.5), at=NOW + 10)
    assert (t.state.spent, t.state.live) == (Usage(1, 10, 100, 0.5), (b.id,))
    t.end(b, "lost", usage=Usage(0, 2, 20, 0.25))
    t.end(t.claim("worker", "B"), "released", at=NOW)
    t.end(t.claim("worker", "A"), "failed", usage=Usage(1, 0, 3), at=NOW + 50)
    assert (t.state.spent, len(t.state.sessions), t.state.live) == (Usage(3, 12, 123, 0.75), 4, ())


def test_T8_BU2_any_spent_limit_blocks_the_task_when_it_needs_another_session():
    for key, limit, words in (
        ("sessions", 1, "1 agent session"),
        ("agent_time_s", 60, "60 s of agent time"),
        ("tokens", 100, "100 tokens"),
        ("cost", 0.5, "0.5 in cost"),
    ):
        t = task(budget=Budget(**{key: limit}))
        t.end(t.claim("planner"), usage=Usage(0, 60, 100, 0.5)).gives(f"{ENDS} task.plan_missed task.blocked")
        assert t.state.block == Block(
            "budget_spent", f"The task has used up its budget of {words} (`{key}`).", "decomposing"
        )


def test_BU2_live_sessions_count_against_the_budget_and_are_not_stopped():
    t = task("A", "B", budget=Budget(agent_time_s=60))
    t.claim("worker", "A")
    t.cannot_claim("worker", "B", "budget_spent", f"{t.id}: it has reached its budget for agent_time_s.", at=NOW + 60)
    assert t.status == "in-progress"
    t.claim("worker", "B", at=NOW + 59)


def test_BU2_a_spent_budget_does_not_block_what_needs_no_new_session():
    assert task("A", budget=Budget(sessions=1)).review().status == "review"
    t = task(acceptance=("Sells",))
    t.end(t.claim("planner"), usage=Usage(tokens=10))
    ticket = t.claim("planner")
    t.when(RaiseBudget(t.id, Budget(tokens=5))).gives("task.limits_changed")
    t.do(SubmitPlan(ticket, Plan((step("A"),))))
    assert t.state.block == Block(
        "budget_spent", "The task has used up its budget of 5 tokens (`tokens`).", "in-progress"
    )


def test_T11_BU3_raising_a_limit_past_what_is_spent_lifts_the_block():
    t = task("A", budget=Budget(1, tokens=5), max_rounds=4)
    t.end(t.claim("worker", "A"), usage=Usage(tokens=7))
    t.refuses(RetryBlocked(t.id), "budget_spent", t.id, "--budget sessions=N` with N above the 1 ")
    t.when(RaiseBudget(t.id, Budget(2))).gives("task.limits_changed")
    t.refuses(RetryBlocked(t.id, budget=Budget(tokens=7)), "budget_spent", "--budget tokens=N` with N above the 7 ")
    t.refuses(RaiseBudget(t.id, Budget(cost=0)), "invalid_limit", "`cost` must be a number above 0")
    t.when(RaiseBudget(t.id, Budget(tokens=8))).gives("task.limits_changed task.resumed")
    assert (t.state.budget, t.state.max_rounds, t.due) == (Budget(2, tokens=8), 4, ["worker A"])


def test_T11_BU3_a_limit_answers_no_other_block_and_a_second_cause_shows_after_a_retry():
    t = Story().create(budget=Budget(2))
    t.end(t.claim("planner")).end(t.claim("planner"))
    assert (
        t.when(RaiseBudget(t.id, Budget(tokens=9))).gives("task.limits_changed").task.blocked_code == "planning_failed"
    )
    assert t.when(RetryBlocked(t.id)).gives("task.resumed task.blocked").task.blocked_code == "budget_spent"
    t.when(RetryBlocked(t.id, budget=Budget(3))).gives("task.limits_changed task.resumed")


def test_CL6_a_task_keeps_each_change_to_the_users_repository_once_even_from_a_revoked_attempt():
    t = task()
    ticket = t.claim("planner")
    t.when(RecordRepositoryChanges(ticket, ("a ref", "a ref"))).gives("task.repository_changed")
    t.do(CancelTask(t.id))
    t.do(RecordRepositoryChanges(ticket, ("a ref", "a hook")))
    assert t.state.repository_changes == ("a ref", "a hook")
