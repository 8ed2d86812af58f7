"""Updates: merging the target branch into a task's finished work."""

import pytest
from attrs import evolve

from tests.domain.generate import prompt
from tests.domain.story import CHECKS_FAILED, CONFLICT, SOURCE, STAT, TIP, done, evidence, in_review, result, task
from worksworn.domain import commands as c
from worksworn.domain.aggregates.merge_job import JobError
from worksworn.domain.check_selection import checks_for_target, checks_for_task_merge
from worksworn.domain.commands import UpdateTask
from worksworn.domain.value_objects.budget import Budget
from worksworn.domain.value_objects.checks import Check, Recipe
from worksworn.domain.value_objects.contract import Criterion
from worksworn.domain.value_objects.evidence import Verdict
from worksworn.domain.value_objects.git_facts import Base
from worksworn.domain.value_objects.proof import CitedTest, Proof
from worksworn.domain.work_reports import RecordCollection, RecordTip, SubmitEvidence
from worksworn.projections.inbox import task_items
from worksworn.projections.landing import update_view

UPDATE = "Update from main"
TARGET_FAILS = JobError("target_failing", "main fails by itself")
CHECKED = Base(SOURCE, Recipe((Check("lint", "lint"), Check("slow", "slow", when="final"))))


def view(t):
    return update_view(t.world, t.state)


def next_steps(t):
    return [item.next for item in task_items(t.world, t.state)]


def check(t, commit="updated", *results):
    t.do(
        RecordTip(t.claim("check-tip"), commit, results or tuple(result(c.name, commit=commit) for c in t.state.checks))
    )
    return t


def repaired(t, tip="newer"):
    job = t.fail_merge(t.update(tip), conflict=evolve(CONFLICT, files=(f"{tip}.py",), scene=tip))
    session = t.claim("repair", UPDATE)
    return t.submit(session, summary=f"Repaired {tip}").end(session).merge(job)


@pytest.mark.parametrize("story", [in_review, done])
def test_T13_S13_an_update_queues_the_tip_for_the_tasks_branch_and_withdraws_the_approval(story):
    t = story()
    order = t.job(t.update()).order
    t.gives("job.queued lane.joined task.update_started subtask.update_added")
    assert (order.source, order.branch) == ("newer", t.state.integration_branch)
    assert (t.status, t.state.round, t.state.approved, t.subtasks[-1].status) == ("in-progress", 1, False, "review")


def test_UP1_only_finished_work_in_git_that_is_not_landing_can_be_updated():
    (t := task("A")).refuses(UpdateTask(t.id, tip="newer"), "illegal_move", "still in progress")
    (t := task("A", base=Base()).run("worker", "A")).refuses(UpdateTask(t.id), "no_git")
    job = (t := done()).land()
    t.refuses(UpdateTask(t.id, tip="newer"), "task_busy", f"queue cancel {job}")
    t.merge(job).refuses(UpdateTask(t.id, tip="newer"), "illegal_move", "it has landed")


def test_UP1_work_that_has_the_tip_is_left_alone_unless_its_landing_failed():
    t = done()
    t.when(UpdateTask(t.id, tip="base", is_current=True)).gives("")
    t.fail_merge(t.land(), error=CHECKS_FAILED)
    t.update("base", is_current=True)
    assert t.status == "in-progress"


def test_UP1_a_task_without_a_change_or_at_its_round_limit_or_blocked_in_its_own_work_is_not_updated():
    t = check(task("A").deliver("A"), "base")
    t.refuses(UpdateTask(t.id, tip="newer"), "nothing_to_land")
    (t := in_review(max_rounds=1)).given(c.RejectTask(t.id, "No"))
    t.refuses(UpdateTask(t.id, tip="newer"), "illegal_move", "round limit", f"approve {t.id}")
    (t := in_review()).update()
    t.given(c.RejectSubtask(t["A"].id, "No")).block("A").refuses(UpdateTask(t.id, tip="x"), "illegal_move", "blocked")


def test_UP1_an_update_that_is_about_to_be_merged_is_not_started_over():
    t = in_review()
    job = t.fail_merge(t.update(), error=TARGET_FAILS)
    t.given(c.RetryJob(job, "Known")).prepare(job)
    t.refuses(UpdateTask(t.id, tip="newest"), "task_busy")


def test_T13_LD3_the_earlier_approval_and_landing_cannot_land_the_updated_work():
    t = done()
    landing = t.fail_merge(t.land(), error=CHECKS_FAILED)
    check(repaired(t))
    t.refuses(c.LandTask(t.id), "illegal_move", "waiting for review")
    t.refuses(c.ApproveTask(t.id, TIP), "stale_approval")
    t.approve().refuses(c.RetryJob(landing), "invalid_job_state")
    assert (t.job(t.land()).order.source, t["A"].status, t["A"].round) == ("updated", "done", 1)


def test_UP2_the_merge_runs_every_check_and_tolerates_those_that_failed_in_the_review():
    t = in_review(base=CHECKED, confirm=True)
    t.do(c.GenerateTaskEvidence(t.id))
    job = t.check_tip(result("lint"), result("slow", "failed")).update()
    selected = checks_for_task_merge(t.state, t.job(job))
    assert ([each.name for each in selected.checks], selected.may_fail) == (["lint", "slow"], ("slow",))


def test_UP2_a_merge_that_fails_its_checks_gets_a_worker_with_all_its_attempts():
    t = in_review(policy={"max_attempts": 1})
    t.fail_merge(t.update(), error=CHECKS_FAILED)
    assert (t.due, t[UPDATE].attempt) == ([f"worker {UPDATE}"], 1)
    t.fail_merge(t.queue(UPDATE), error=CHECKS_FAILED)
    assert t[UPDATE].block.code == "no_attempts_left"


def test_UP2_a_read_only_task_leaves_its_conflict_to_the_user():
    t = in_review()
    t.given(c.CancelJob(t.update()), c.UpdateContract(t.id, permission="read-only"))
    job = t.fail_merge(t.update(), conflict=CONFLICT)
    assert (t.due, next_steps(t)) == ([], [f"worksworn queue resolve {job}"])


@pytest.mark.parametrize(
    ("role", "failure"), [("repair", {"conflict": CONFLICT}), ("worker", {"error": CHECKS_FAILED})]
)
def test_UP2_the_agent_of_a_task_without_a_plan_is_told_of_the_update_and_given_its_items(role, failure):
    t = task(planner=False, acceptance=("Cups sell",)).review()
    t.fail_merge(t.update(), **failure)
    text = prompt(t, role, UPDATE)
    assert "HEAD's side is the task's work and the other side is the user's branch" in text
    assert "Cups sell" in text.partition("## What the task must still meet")[2].partition("## Subtask")[0]
    assert "- c1: The task's change and the changes on main both hold." in text.partition("## Acceptance")[2]


def test_UP3_the_tip_is_not_judged_by_checks_that_need_the_task():
    own = "new test", Check("own final", "x", when="final")
    t = task("A", base=CHECKED, confirm=True, checks=own).check_base(result("lint"), result("new test", "failed"))
    job = t.review().update()
    assert [each.name for each in checks_for_target(t.state, t.job(job)).checks] == ["lint", "slow"]


def test_UP3_a_failing_target_starts_no_session_until_the_user_asks_for_one():
    t = in_review(base=CHECKED, confirm=True)
    t.fail_merge(t.update(), error=TARGET_FAILS)
    assert (t.due, t[UPDATE].block.code, next_steps(t)) == ([], "target_failing", [f"worksworn update {t.id}"])
    job = t.given(c.RetryBlocked(t.id)).queue(UPDATE)
    assert checks_for_target(t.state, t.job(job)).checks == ()


@pytest.mark.parametrize("stat", [STAT, None])
def test_UP4_the_work_is_compared_with_the_tip_however_a_worker_delivered_it(stat):
    t = in_review()
    t.fail_merge(t.update(into="release"), error=CHECKS_FAILED)
    t.run("worker", "Update from release").do(RecordCollection(t.claim("collect", "Update from release"), "fix", stat))
    if stat:
        assert t.state.source == SOURCE
        t.merge(t.subtasks[-1].job)
    assert (t.state.source.compared_with, t.state.source.target_branch, view(t).merged) == ("newer", "release", True)


def test_UP4_a_waived_update_returns_the_work_as_it_was():
    t = in_review(final_check=True).run("final-check")
    t.given(
        c.AbandonJob(t.fail_merge(t.update(), conflict=CONFLICT)), c.WaiveSubtask(t[UPDATE].id, "Later")
    ).check_tip()
    assert (t.status, t.state.source, view(t).merged, view(t).earlier_verdicts) == ("review", SOURCE, False, False)


def test_UP4_redoing_an_earlier_update_does_not_go_back_to_its_tip():
    t = in_review()
    check(t.merge(t.update()))
    check(t.merge(t.update("newest")))
    t.given(c.RejectSubtask(t[UPDATE].id, "No")).deliver(UPDATE)
    assert t.state.source.all_merges == ("newest", "newer")


def out_of_budget(t, job):
    t.fail_merge(job, conflict=CONFLICT)


def waived(t, job):
    t.given(c.CancelJob(job), c.WaiveSubtask(t.subtasks[-1].id, "Later")).check_tip()


def failing_target(t, job):
    t.fail_merge(job, error=TARGET_FAILS)


@pytest.mark.parametrize("stop", [out_of_budget, waived, failing_target])
def test_UP5_S13_an_update_that_did_not_finish_starts_over_with_the_new_tip(stop):
    t = in_review(budget=Budget(sessions=1))
    first = t.update(into="release")
    stop(t, first)
    check(t.merge(t.update("newest", into="release" if stop is waived else None)))
    assert (t.status, len(t.subtasks), t.state.source.all_merges) == ("review", 2, ("newest",))
    assert (view(t).branch, view(t).reviewed_commit, view(t).conflicts) == ("release", TIP, ())
    t.refuses(c.RetryJob(first), "invalid_job_state")


def test_UP6_a_repair_stays_in_view_until_the_user_has_approved_it():
    t = check(repaired(in_review()))
    check(t.merge(t.update("newest")), "twice")
    assert (view(t).reviewed_commit, view(t).conflicts, view(t).summary) == (TIP, ("newer.py",), "Repaired newer")
    t.approve().update("later")
    assert (view(t).reviewed_commit, view(t).conflicts, view(t).summary) == ("twice", (), None)


def test_UP6_the_conflicts_are_still_listed_after_a_worker_took_over():
    t = in_review(policy={"max_repair_attempts": 1})
    t.fail_merge(t.update(), conflict=CONFLICT)
    t.run("repair", UPDATE, verdict="fail").given(c.RetryBlocked(t.id)).deliver(UPDATE, summary="Kept both")
    assert (view(t).conflicts, view(t).summary) == (CONFLICT.files, "Kept both")


def test_UP7_the_verdicts_are_kept_and_their_tests_looked_up_again_until_a_recheck():
    t = in_review(final_check=True)
    judge, verdict = t.claim("final-check"), Verdict("a1", "pass", tests=("test_cups",))
    t.given(SubmitEvidence(judge, evolve(evidence(), self_check=(verdict,)))).end(judge)
    cited = (CitedTest("test_cups", "failed"),)
    repaired(t).do(RecordTip(t.claim("check-tip"), "updated", (), proof=Proof("newer", "updated"), cited=cited))
    assert (t.status, view(t).earlier_verdicts, t.state.final.proof.items[0].tests) == ("review", True, cited)
    assert "again, after its update from main" in next(task_items(t.world, t.state)).summary
    check(t.given(c.GenerateTaskEvidence(t.id))).run("final-check")
    assert (t.status, view(t).earlier_verdicts, view(t).reviewed_commit) == ("review", False, TIP)


def test_UP7_new_acceptance_items_get_new_verdicts():
    t = task(planner=False, final_check=True).review().run("final-check")
    t.given(c.CancelJob(t.update()), c.UpdateContract(t.id, acceptance=(Criterion("Mugs sell"),)))
    assert check(t.merge(t.update())).due == ["final-check"]


def test_UP7_a_check_that_fails_after_an_update_redoes_nothing():
    t = in_review(checks=("unit",))
    check(t.merge(t.update()), "updated", result("unit", "failed", "updated"))
    assert (t.status, t["A"].round) == ("review", 1)


def test_UP7_RJ2_a_rejection_after_an_update_redoes_the_tasks_own_work():
    t = check(repaired(in_review()))
    t.do(c.RejectTask(t.id, "No"))
    assert (t.due, t.state.update, t.state.source.compared_with) == (["worker A"], None, "newer")
    assert UPDATE not in prompt(t, "worker", "A")


@pytest.mark.parametrize(("commit", "landed"), [("updated", False), (TIP, True)])
def test_UP8_a_follow_up_lands_its_parent_only_if_it_has_all_of_the_parents_work(commit, landed):
    t = done()
    parent = t.id
    check(t.merge(t.update()), commit).approve()
    t.create("B", parents=(parent,), base=Base(evolve(SOURCE, commit=TIP, carries=parent))).deliver("B")
    check(t, "child").approve().merge(t.land())
    assert bool(t.world.task(parent).landed) == landed
