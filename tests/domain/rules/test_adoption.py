"""Taking the user's own edits into a task."""

from attrs import evolve

from tests.domain.story import CHECKS_FAILED, TIP, done, in_review, result, task
from worksworn.domain.commands import AdoptEdits, CancelJob, RecordEdits, RejectTask
from worksworn.domain.value_objects.adoption import Adoption
from worksworn.domain.value_objects.git_facts import Base
from worksworn.domain.work_reports import RecordTip

EDITS = Adoption(TIP, "edited")


def adopt(t, edits=EDITS):
    assert t.do(AdoptEdits(t.id, adoption=edits)) == t.id
    return t


def test_T14_ED2_adopted_edits_are_checked_and_return_to_review_without_a_worker():
    t = in_review(checks=("unit",), final_check=True).run("final-check")
    adopt(t).gives("task.edits_adopted lane.moved")
    assert (t.status, t.due, t.lane.tip) == ("in-progress", ["check-tip"], "edited")
    t.do(RecordTip(t.claim("check-tip"), "edited", (result("unit", "failed", "edited"),)))
    assert t.due == ["final-check"]
    assert (t.run("final-check").status, t.state.round, t.state.final.commit) == ("review", 1, "edited")
    assert t.given(RejectTask(t.id, "Fix the test")).task.adopted == (EDITS,)


def test_T14_an_adoption_withdraws_an_approval_and_drops_a_held_rejection():
    approved, held = done(), in_review(max_rounds=1)
    approved.fail_merge(approved.land(), error=CHECKS_FAILED)
    for t in approved, held.given(RejectTask(held.id, "No")):
        state = adopt(t).check_tip().state
        assert (state.status, state.approved, state.landing, state.held) == ("review", False, None, None)


def test_T14_only_the_user_adopts_and_only_into_finished_work_that_has_not_landed():
    t, landed = in_review(), done()
    for actor in "agent", "system":
        t.refuses(AdoptEdits(t.id, adoption=EDITS), "forbidden", by=actor)
    for t in task("A"), task("A").block("A"), landed.merge(landed.land()):
        t.refuses(AdoptEdits(t.id, adoption=EDITS), "illegal_move")


def test_ED1_adopting_needs_git_edits_to_the_current_work_and_no_queued_landing():
    t = task("A", base=Base()).run("worker", "A")
    t.refuses(AdoptEdits(t.id, adoption=EDITS), "no_git")
    t = done()
    t.refuses(AdoptEdits(t.id), "nothing_to_adopt")
    t.refuses(AdoptEdits(t.id, adoption=evolve(EDITS, base="older")), "stale_adoption")
    job = t.land()
    t.refuses(AdoptEdits(t.id, adoption=EDITS), "task_busy", job)
    adopt(t.given(CancelJob(job)))


def test_ED3_the_users_own_merge_of_the_target_is_not_a_part_of_the_change():
    t = adopt(in_review(), evolve(EDITS, merged="newer")).gives("task.edits_adopted lane.moved task.target_merged")
    assert t.state.source.compared_with == "newer"


def test_ED4_commits_that_a_running_task_picks_up_are_marked_as_the_users():
    t = task("A", "B").deliver("A")
    edits = Adoption(t.lane.tip, "edited")
    t.when(RecordEdits(t.id, evolve(edits, base="older"))).gives("")
    t.when(RecordEdits(t.id, edits)).gives("task.edits_picked_up lane.moved")
    assert (t.status, t.due, t.state.adopted) == ("in-progress", ["worker B"], (edits,))
    t.when(RecordEdits(t.id, Adoption("edited", "pushed"), by_user=False)).gives("lane.moved")
    t.prepare(t.queue("B"))
    t.when(RecordEdits(t.id, Adoption("pushed", "more"))).gives("")
    (t := in_review()).when(RecordEdits(t.id, EDITS)).gives("")
