"""Landing, follow-ups, cancelling and archiving."""

from attrs import evolve

from tests.domain.story import ENDS, LINT, REPO, SOURCE, TIP, done, in_review, step, task
from worksworn.domain.aggregates.merge_job import JobError, MergeOrder
from worksworn.domain.commands import (
    ApproveSubtask,
    ArchiveTask,
    CancelTask,
    CreateTask,
    EditSubtasks,
    LandTask,
    RejectTask,
    RetryJob,
    UpdateContract,
)
from worksworn.domain.value_objects.checks import Check
from worksworn.domain.value_objects.contract import Pins
from worksworn.domain.value_objects.git_facts import Base
from worksworn.domain.work_reports import FinishMerge, RecordTip

CLASH = JobError("conflict", "it conflicts with main", ("a.py",))


def follow_up(t, *steps, merges=None, **fields):
    source = evolve(SOURCE, commit=TIP, carries=t.id, merges=merges)
    return t.create(*steps, parents=(t.id,), base=Base(source), **fields)


def test_LD1_landing_queues_the_approved_commit_for_the_branch_that_the_task_started_from():
    t = done()
    job = t.land()
    t.gives("lane.opened job.queued lane.joined task.landing_queued")
    assert t.job(job).order == MergeOrder(REPO, "main", TIP, f"Merge Shop\n\nWorksworn-Task: {t.id}", t.id)
    t.merge(job).gives("work.ended job.succeeded lane.left task.landed")
    assert (t.status, t.state.landing, t.state.landed, t.state.unlanded) == ("done", job, f"merge of {job}", False)


def test_LD1_only_the_user_lands_a_done_task_that_has_a_commit_and_a_target():
    t = in_review()
    t.refuses(LandTask(t.id), "illegal_move", t.id, "is waiting for review")
    t.approve().refuses(LandTask(t.id), "forbidden", by="system")
    t = task("A", base=Base()).run("worker", "A").approve()
    t.refuses(LandTask(t.id), "nothing_to_land", t.id, "without git")
    t = task("A").deliver("A")
    t.given(RecordTip(t.claim("check-tip"), None, ())).approve().refuses(LandTask(t.id), "nothing_to_land")
    t = done(base=Base(evolve(SOURCE, target_branch=None)))
    t.refuses(LandTask(t.id), "no_target_branch", t.id, "--into BRANCH")
    order = t.job(t.land(into="release", override_checks="Known")).order
    assert (order.branch, order.override_checks) == ("release", "Known")


def test_LD1_a_task_that_changed_nothing_has_nothing_unlanded():
    t = task("A").deliver("A")
    t.do(RecordTip(t.claim("check-tip"), "base", ()))
    assert not t.state.unlanded
    assert not t.approve().state.unlanded
    assert follow_up(t, "A").review().approve().state.unlanded


def test_LD2_landing_again_gives_the_same_job_unless_the_merge_was_undone_or_the_branch_differs():
    t = done()
    first = t.land()
    assert (t.land(into="release"), t.facts) == (first, [])
    assert (t.merge(first).land(), t.facts) == (first, [])
    second = t.land(undone=True)
    assert (second != first, t.state.landing, t.state.landed) == (True, second, None)
    assert t.merge(second).land(into="release") not in (first, second)


def test_LD3_a_failed_landing_frees_the_lane_gets_no_repair_and_can_be_tried_again():
    t = done()
    first = t.fail_merge(t.land(), error=CLASH)
    t.gives("work.ended job.failed lane.left")
    assert (t.status, t.state.unlanded, t.due, t.line("main").jobs) == ("done", True, [], ())
    t.given(RetryJob(first)).fail_merge(first, error=CLASH)
    second = t.land()
    t.refuses(RetryJob(first), "invalid_job_state", "no longer waits for it")
    t.fail_merge(second, error=CLASH)
    t.given(ArchiveTask(t.id)).refuses(RetryJob(second), "invalid_job_state", "no longer waits for it")


def test_LN2_LD3_a_landing_is_checked_alone():
    t = done()
    jobs = t.land(), t.create("A").review().approve().land()
    t.claim("merge", t.line("main").id)
    assert [t.job(job).status for job in jobs] == ["applying", "queued"]


def test_FU1_a_follow_up_builds_on_approved_tasks_and_takes_the_first_ones_pins():
    t = in_review(agent="x", model="m", approval_policy="deny")
    first = t.id
    t.refuses(CreateTask("More", parents=(first,)), "parent_not_done", first, "has not been approved")
    t.refuses(CreateTask("More", parents=("t9",)), "task_not_found", "'t9'")
    t.approve().given(ArchiveTask(first)).create("A", parents=(first,), agent="y").review().approve()
    second = t.id
    assert (t.state.options.depth, t.state.contract.pins.model) == (1, None)
    t.do(CreateTask("More", parents=(first, second, *[first] * 8)))
    assert (t.state.options.parents, t.state.options.depth) == ((first, second), 2)
    assert t.state.contract.pins == Pins("/shop", "workspace-write", "deny", "x", "m")


def test_FU2_a_follow_up_that_carries_its_parents_work_answers_to_its_checks():
    t = done(checks=("unit", LINT))
    own = Check("lint", "make strict")
    assert follow_up(t, checks=(own, "new")).state.checks == (Check("unit", "unit"), own, Check("new", "new"))
    assert t.given(UpdateContract(t.id, checks=())).state.checks == (Check("unit", "unit"), LINT)
    assert t.create(parents=t.state.options.parents).state.checks == ()


def test_FU2_landing_a_follow_up_lands_the_parents_that_it_carries():
    t = done()
    ids = [t.id, *(follow_up(t, "A").review().approve().id for _ in range(3))]
    t.merge(landed := t.do(LandTask(ids[0]))).do(ArchiveTask(ids[2]))
    t.merge(job := t.land())
    commits = [f"merge of {landed}", f"merge of {job}", None, f"merge of {job}"]
    assert [t.world.task(id).landed for id in ids] == commits


def test_FU3_the_target_is_merged_by_the_first_free_subtask_and_the_rest_build_on_it():
    t = follow_up(done(), "A:B", "B", "C", "D:C", merges="main tip", auto_start=False)
    t.do(EditSubtasks(t.id, add=(step("E"),)))
    b, c = t["B"].id, t["C"].id
    found = [(subtask.assignment.merges, subtask.assignment.deps) for subtask in t.subtasks]
    assert found == [(None, (b,)), ("main tip", ()), (None, (b,)), (None, (c,)), (None, (b,))]
    assert t.state.source.compared_with == "main tip"
    assert follow_up(done(), merges="main tip", planner=False)["Shop"].assignment.merges == "main tip"


def test_FU3_an_open_plan_that_must_merge_the_target_can_still_be_emptied():
    t = follow_up(done(), "A", merges="main tip", auto_start=False, open_plan=True)
    t.when(EditSubtasks(t.id, remove=(t["A"].id,))).gives("subtask.removed task.plan_set")


def test_T9_S9_cancelling_stops_sessions_ends_jobs_and_keeps_the_work():
    t = task("A", "B", "C", "D", "E").deliver("A")
    job, running = t.queue("B"), t.claim("worker", "C")
    question = t.ask(running)
    t.block("D").refuses(CancelTask(t.id), "forbidden", by="system")
    t.when(CancelTask(t.id)).gives(
        "task.cancelled subtask.cancelled job.cancelled lane.left worktree.marked subtask.cancelled work.revoked"
        " approval.expired session.question_settled subtask.cancelled subtask.cancelled subtask.cancelled"
    )
    assert {(subtask.status, subtask.block, subtask.job) for subtask in t.subtasks} == {("cancelled", None, None)}
    assert (t.job(job).status, t.approval(question).status, t.state.block, t.due) == ("cancelled", "expired", None, [])
    assert all(t.worktree(t[title].worktree).usable for title in "BCD")
    t.end(running).gives(ENDS).refuses(CancelTask(t.id), "illegal_move", "Cannot cancel task")


def test_T9_cancelling_calls_off_each_kind_of_work_on_the_whole():
    triaging = in_review("A", "B")
    triaging.do(RejectTask(triaging.id, "No"))
    for kind, t in [
        ("planner", task()),
        ("check-base", task("A", checks=("unit",))),
        ("check-tip", task("A").deliver("A")),
        ("final-check", in_review(final_check=True)),
        ("triage", triaging),
    ]:
        ticket = t.claim(kind)
        assert t.given(CancelTask(t.id)).event("work.revoked").id == ticket.work.key
        assert (t.end(ticket).status, t.state.triage, t.state.plan_misses) == ("cancelled", None, 0)


def test_T9_cancelling_drops_a_held_rejection_and_leaves_what_is_done():
    t = in_review(max_rounds=1)
    t.given(RejectTask(t.id, "No"), ApproveSubtask(t["A"].id), CancelTask(t.id)).gives("task.cancelled")
    assert (t.state.held, t["A"].status) == (None, "done")


def test_T10_archiving_retires_what_is_left_and_then_nothing_changes():
    t = task("A").block("A")
    t.refuses(ArchiveTask(t.id), "illegal_move", "Cannot archive task")
    t.given(CancelTask(t.id)).when(ArchiveTask(t.id)).gives("task.archived worktree.retired")
    for command in ArchiveTask, CancelTask, UpdateContract, LandTask:
        t.refuses(command(t.id), "illegal_move", "has been archived")


def test_T10_archiving_retires_the_conflict_worktree_in_which_a_repair_worked():
    t = task("A")
    job = t.conflict("A")
    t.end(t.claim("repair", "A"))
    conflict_worktree = t.job(job).conflict.scene
    assert t.given(CancelTask(t.id)).worktree(conflict_worktree).usable
    assert not t.given(ArchiveTask(t.id)).worktree(conflict_worktree).usable


def test_T10_an_archived_task_is_tidied_once_if_it_has_a_repository():
    for ending in "finished", "failed":
        t = done()
        t.do(ArchiveTask(t.id))
        assert t.end(t.claim("tidy"), "released").due == ["tidy"]
        assert t.end(t.claim("tidy"), ending).gives("work.ended").due == []
    t = task(base=Base())
    assert t.given(CancelTask(t.id), ArchiveTask(t.id)).due == []


def test_T10_archiving_waits_for_the_tasks_own_sessions_and_merges():
    t = task("A")
    ticket = t.claim("worker", "A")
    t.given(CancelTask(t.id)).refuses(ArchiveTask(t.id), "task_busy", t.id)
    t.end(ticket).do(ArchiveTask(t.id))
    ticket = t.prepare(t.create("A").queue("A"))
    t.given(CancelTask(t.id)).refuses(ArchiveTask(t.id), "task_busy")
    t.given(FinishMerge(ticket, True)).queue_by_hand(into=t.lane.branch)
    t.do(ArchiveTask(t.id))
    job = t.create("A").review().approve().land()
    t.refuses(ArchiveTask(t.id), "task_busy")
    t.merge(job).when(ArchiveTask(t.id)).gives("task.archived")
