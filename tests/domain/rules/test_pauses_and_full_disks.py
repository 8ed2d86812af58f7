"""What happens to the machine is not charged to the agent."""

import pytest

from tests.domain.story import NOW, task
from worksworn.domain.commands import DecideApproval
from worksworn.domain.due_work import committed
from worksworn.domain.work_reports import DISK_FULL, MACHINE_SLEPT, ExpireApproval, RecordPause


@pytest.mark.parametrize("paused_s", [8 * 3600, -600])
def test_BU5_a_pause_is_not_charged_and_moves_the_deadline_of_a_request(paused_s):
    t = task("A")
    before, ticket = t.state.spent.agent_time_s, t.claim("worker", "A")
    answered, ignored = t.ask(ticket), t.ask(ticket)

    t.when(RecordPause(ticket, paused_s), at=NOW + paused_s).gives("session.paused approval.extended approval.extended")

    assert committed(t.world, t.state, t.now + 7).agent_time_s == before + 7
    t.when(ExpireApproval(ignored), at=NOW + paused_s + 1799).gives("")
    assert t.given(DecideApproval(answered, True)).approval(answered).status == "allowed"
    t.do(ExpireApproval(ignored), at=NOW + paused_s + 1800)
    assert t.approval(ignored).status == "expired"
    assert t.end(ticket).state.spent.agent_time_s == before + 1800


def test_BU5_only_a_live_attempt_records_a_pause_and_only_a_finite_one():
    t = task("A")
    ticket = t.claim("worker", "A")
    t.refuses(RecordPause(ticket, float("nan")), "invalid_usage")
    t.end(ticket, "released").refuses(RecordPause(ticket, 5), "stale_attempt")


def test_BU5_sleeps_do_not_excuse_a_worker_for_ever():
    t = task("A")
    for _ in range(11):
        t.end(t.claim("worker", "A"), "released", cause=MACHINE_SLEPT)
    assert t["A"].failures == 0

    t.end(t.claim("worker", "A"), "released", cause=MACHINE_SLEPT)

    assert t["A"].failures == 1


def test_CL7_a_full_disk_delays_the_work_at_no_cost_and_blocks_it_in_the_end():
    t = task("A")
    sessions = t.state.spent.sessions
    for wait_s in (2**doublings for doublings in range(11)):
        t.end(t.claim("worker", "A"), "released", cause=DISK_FULL)
        assert t.event("work.ended").not_before == t.now + wait_s
        t.now += wait_s
    assert (t["A"].failures, t["A"].block, t.state.spent.sessions) == (0, None, sessions)

    t.end(t.claim("worker", "A"), "released", "No room.", cause=DISK_FULL)

    assert t["A"].block.detail == "The disk stayed full. Free some space. No room."
