"""``max_waiting_reviews``."""

import pytest

from tests.domain.story import BASE, NOW, RUNNER, done, in_review, step, task
from worksworn.domain.aggregates.work_claim import Work
from worksworn.domain.commands import (
    CancelTask,
    ConfirmPermission,
    Delegate,
    OpenConversation,
    RejectTask,
    RetryBlocked,
)
from worksworn.domain.events import Actor
from worksworn.domain.review_limit import is_underway
from worksworn.domain.value_objects.contract import Criterion
from worksworn.domain.value_objects.delegation import Delegation, Instructions
from worksworn.domain.value_objects.plan import Plan
from worksworn.domain.work_reports import ClaimWork, SubmitPlan

ONE = {"max_waiting_reviews": 1}


def planned(t):
    ticket = t.claim("planner")
    return t.given(SubmitPlan(ticket, Plan((step("A"),), (Criterion("It sells"),)))).end(ticket)


def test_WL1_a_new_task_starts_once_there_is_room():
    t = in_review(policy=ONE)
    first = t.id
    t.create("A", checks=("unit",)).check_base()
    t.cannot_claim("worker", "A", "review_limit", "1 task is in review", "`max_waiting_reviews` is 1")
    t.create().cannot_claim("planner", None, "review_limit")
    t.given(CancelTask(first)).claim("planner")
    assert (t.event("slots.task_admitted").task, t.event("slots.task_admitted").others) == (t.id, ())


def test_WL1_a_task_that_waited_after_its_plan_is_still_new():
    t = planned(task(policy={**ONE, "permission": "read-only"}))
    first, waiting = t.id, t["A"].id
    planned(t.create()).given(ConfirmPermission(first), ConfirmPermission(t.id)).claim("worker", "A")
    t.refuses(ClaimWork(Work("worker", waiting), RUNNER), "review_limit")


def test_WL1_a_task_that_has_had_a_worker_and_a_conversation_are_never_held():
    t = task("A", "B", policy=ONE).block("A")
    first, second = t.id, t["B"].id
    t.create("A").claim("worker", "A")
    t.given(RetryBlocked(first)).do(ClaimWork(Work("worker", second), RUNNER, (t.id,)))
    t.do(OpenConversation("Talk", coordinator="lead", base=BASE, workspace="/shop"))
    instructions = Instructions("Sell", "none", "none", "none", ("Do it",), "none", "It sells", "A line")
    t.do(Delegate(t.id, Delegation("A"), instructions, ("It sells",)), by=Actor("agent", "lead"))
    t.claim("worker", "A")
    assert not is_underway(t.world, t.state)


@pytest.mark.parametrize(
    ("story", "counts"),
    [
        (lambda: task("A"), False),
        (lambda: (t := task()).given(ClaimWork(t.work("planner"), RUNNER)), True),
        (lambda: task("A").run("worker", "A"), True),
        (lambda: (t := task("A")).end(t.claim("worker", "A"), "usage_limit", resume_at=NOW + 80_000), True),
        (lambda: task("A").block("A"), False),
        (in_review, True),
        (lambda: (t := in_review(max_rounds=1)).given(RejectTask(t.id, "No")), True),
        (lambda: (t := in_review()).given(RejectTask(t.id, "No")), True),
        (done, False),
    ],
)
def test_WL2_a_task_counts_from_its_start_to_its_approval_unless_it_waits_for_an_answer(story, counts):
    t = story()
    assert is_underway(t.world, t.state) == counts


def test_WL3_the_log_makes_up_for_views_that_lag():
    t = task("A", policy={"max_waiting_reviews": 2})
    first, ticket = t.id, t.claim("worker", "A")
    t.create("A").claim("worker", "A")
    t.create("A").cannot_claim("worker", "A", "review_limit", "2 tasks are")
    t.end(ticket, "failed").do(ClaimWork(t.work("worker", "A"), RUNNER, (first, t.id)))
    assert first not in t.world.slots().admitted


def test_WL3_a_task_that_came_back_counts_once_the_views_show_it():
    t = task("A", policy=ONE).block("A")
    first = t.id
    t.create("A").review().approve().given(RetryBlocked(first)).create("A")
    t.refuses(ClaimWork(t.work("worker", "A"), RUNNER, (first,)), "review_limit")
