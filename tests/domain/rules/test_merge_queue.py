"""Merge jobs in their lanes, and the repair of conflicts."""

from attrs import evolve

from tests.domain.story import (
    CHECKS_FAILED,
    CONFLICT,
    ENDS,
    NOW,
    OURS,
    REDONE,
    REPO,
    STARTS,
    Story,
    evidence,
    result,
    task,
)
from worksworn.domain.aggregates.merge_job import JobError, MergeJob, MergeOrder, Prepared
from worksworn.domain.aggregates.merge_lane import Lane
from worksworn.domain.aggregates.subtask import SubtaskBlock
from worksworn.domain.aggregates.worktree import Worktree, WorktreeSpec
from worksworn.domain.commands import (
    AbandonJob,
    CancelJob,
    QueueWorktree,
    RejectSubtask,
    ResolveJob,
    RetireWorktree,
    RetryBlocked,
    RetryJob,
    WaiveSubtask,
)
from worksworn.domain.value_objects.ids import derive_id
from worksworn.domain.work_reports import FinishMerge, Merge, MergeFailure, PrepareMerge, ReportBlocker

WHERE_TO_FIX = "Run `worksworn queue list` to find the folder in which to fix it."
NO_REPAIRS = {"max_repair_attempts": 0}
BROKEN = JobError("git_failed", "the disk is full")
JOB_IN_WORDS = {
    "queued": "is still queued",
    "applying": "is being merged",
    "succeeded": "has already been merged",
    "resolved": "has already been merged",
    "conflicted": "has a conflict",
    "failed": "has failed",
    "cancelled": "was cancelled",
    "abandoned": "was abandoned",
}


def queued(count=1, **policy):
    t = Story(**policy)
    return t, *(t.queue_by_hand(f"tree {n}") for n in range(count))


def states(t, *jobs):
    return [t.job(job).status for job in jobs]


def worktree_status(t, job):
    return t.worktree(t.job(job).order.worktree).status


def job_in(status):
    t, job = queued()
    if status in ("conflicted", "abandoned", "resolved"):
        t.fail_merge(job, conflict=CONFLICT)
    if status == "failed":
        t.fail_merge(job, error=BROKEN)
    if command := {"cancelled": CancelJob, "abandoned": AbandonJob, "resolved": ResolveJob}.get(status):
        t.do(command(job))
    if status == "applying":
        t.claim("merge", t.line().id)
    if status in ("succeeded", "resolved"):
        t.merge(job)
    assert t.job(job).status == status
    return t, job


def test_J1_LN1_a_job_joins_the_lane_of_its_repository_and_branch():
    t = Story()
    tree = t.order(origin="host", correlation_id="42")
    job = t.do(QueueWorktree(tree, "work"), by="agent")
    t.gives("lane.opened job.queued lane.joined worktree.marked")
    lane = derive_id("l", REPO.id, OURS)
    order = MergeOrder(REPO, OURS, "work", "Merge mine", worktree=tree, origin="host", correlation_id="42")
    assert t.job(job) == MergeJob(derive_id("j", lane, 0), lane, order, NOW)
    second = t.queue_by_hand("next", message="Add cups")
    assert (t.line(), t.job(second).order.message) == (Lane(lane, REPO, OURS, (job, second), 2), "Add cups")
    assert (t.worktree(tree).status, t.worktree(tree).job) == ("merging", job)


def test_J2_J4_J5_a_job_is_started_prepared_and_then_lands():
    t, job = queued()
    ticket = t.claim("merge", t.line().id)
    assert t.gives("work.claimed job.started").job(job).status == "applying"
    t.when(PrepareMerge(ticket, "old", (Merge(job, "new", (result("lint"),)),))).gives("job.prepared")
    assert (t.job(job).prepared, t.job(job).results) == (Prepared("old", "new"), (result("lint"),))
    t.do(FinishMerge(ticket, True))
    t.then(("work.ended", {"ending": "finished"}), "job.succeeded", "lane.left", "worktree.marked")
    assert (t.job(job).commit, t.line().jobs, t.line().tip, worktree_status(t, job)) == ("new", (), "new", "merged")
    t.do(CancelJob(t.queue_by_hand("next")))
    assert t.line().tip == "new"


def test_J5_EV3_a_landed_job_delivers_its_subtask():
    t = task("A").deliver("A")
    t.gives("work.ended job.succeeded lane.left worktree.marked subtask.delivered worktree.retired")
    assert (t["A"].status, t["A"].delivery, t["A"].ever_merged) == ("review", "merged", True)


def test_LN2_a_batch_is_the_oldest_jobs_up_to_its_size():
    t, *jobs = queued(4, check_batch_size=3)
    t.claim("merge", t.line().id)
    assert states(t, *jobs) == ["applying", "applying", "applying", "queued"]


def test_LN2_a_job_with_an_override_or_of_another_task_is_not_batched():
    for overridden, expected in (0, 1), (1, 1), (2, 2):
        t = Story()
        jobs = [t.queue_by_hand(str(n), override_checks="Known" if n == overridden else None) for n in range(4)]
        t.claim("merge", t.line().id)
        assert states(t, *jobs) == ["applying"] * expected + ["queued"] * (4 - expected)
    t = task("A", "B")
    jobs = t.queue("A"), t.queue("B"), t.queue_by_hand(into=t.lane.branch)
    t.claim("merge")
    assert states(t, *jobs) == ["applying", "applying", "queued"]


def test_J4_merges_are_prepared_once_from_the_front_in_order():
    t, a, b = queued(2)
    ticket = t.claim("merge", t.line().id)
    for jobs in (b,), (b, a), (a, b, b):
        message = t.refuses(PrepareMerge(ticket, "old", tuple(Merge(job, "new") for job in jobs)), "invalid_job_state")
        assert message == (
            "Cannot prepare these merges: they are already prepared, or are not the first jobs of their lane."
            " Report each merge once, in the order of the lane."
        )
    t.do(PrepareMerge(ticket, "old", (Merge(a, "new"),)))
    t.refuses(PrepareMerge(ticket, "old", (Merge(a, "newer"), Merge(b, "newest"))), "invalid_job_state")


def test_J8_J9_only_the_culprit_of_a_batch_fails_and_those_behind_it_keep_their_place():
    t, a, b, c, d = queued(4, check_batch_size=3)
    ticket = t.prepare(a)
    t.do(FinishMerge(ticket, True, (MergeFailure(b, CHECKS_FAILED),)))
    assert (states(t, a, b, c), t.line().jobs) == (["succeeded", "failed", "queued"], (c, d))
    assert (t.job(b).error, worktree_status(t, b)) == (CHECKS_FAILED, "active")


def test_J8_J9_a_prepared_job_that_did_not_land_is_prepared_no_more():
    t, job = queued()
    t.when(FinishMerge(t.prepare(job), False)).gives("work.ended job.returned")
    assert (t.job(job).status, t.job(job).prepared) == ("queued", None)
    t.do(FinishMerge(t.prepare(job), False, (MergeFailure(job, BROKEN),)))
    assert (t.job(job).status, t.job(job).prepared) == ("failed", None)


def test_J9_LN3_after_a_crash_a_prepared_job_stays_and_is_settled_alone():
    t, a, b = queued(2, max_lost_claims=2)
    t.end(t.prepare(a), "lost").then("work.ended", ("job.returned", {"id": b}))
    t.end(t.claim("merge", t.line().id), "lost").then(("work.ended", {"ending": "lost", "not_before": 0}))
    ticket = t.claim("merge", t.line().id)
    t.gives("work.claimed").do(FinishMerge(ticket, True))
    assert states(t, a, b) == ["succeeded", "queued"]


def test_LN3_git_is_asked_about_a_prepared_job_until_it_answers():
    t, job = queued()
    t.end(t.prepare(job), "failed").gives("work.ended")
    message = t.cannot_claim("merge", t.line().id, "backing_off", at=NOW + 29)
    assert message == f"Cannot claim the merge in lane {t.line().id}: its last attempt failed. Try again in 1 s."
    t.end(t.claim("merge", t.line().id, at=NOW + 30), "failed").then(("work.ended", {"not_before": NOW + 90}))


def test_J8_J9_a_merge_that_breaks_down_fails_its_first_job_and_a_stopped_one_fails_none():
    t, a, b = queued(2)
    t.end(t.claim("merge", t.line().id), "released").gives("work.ended job.returned job.returned")
    t.end(t.claim("merge", t.line().id), "failed", "no space")
    assert (states(t, a, b), t.job(a).error) == (["failed", "queued"], JobError("merge_failed", "no space"))
    assert t.event("work.ended").not_before == 0


def test_J7_LN4_a_conflict_keeps_its_conflict_worktree_and_holds_its_own_lane_only():
    t, a, b = queued(2)
    t.fail_merge(a, conflict=CONFLICT)
    t.gives("work.ended worktree.ordered job.conflicted worktree.marked job.returned")
    spec = WorktreeSpec(REPO, "conflict", None, OURS, "tip", scene_of=a)
    assert t.worktree("scene") == Worktree("scene", spec, NOW, "conflicted", a)
    assert (t.job(a).conflict, worktree_status(t, a), t.line().jobs) == (CONFLICT, "conflicted", (a, b))
    t.cannot_claim("merge", t.line().id, "not_due")
    other = t.queue_by_hand("other", into="worksworn/other")
    assert t.merge(other).job(other).status == "succeeded"


def test_J6_J11_a_resolution_lands_like_a_merge_and_its_conflict_worktree_is_removed():
    t, job = job_in("conflicted")
    t.when(ResolveJob(job), by="agent").gives("job.resolution_offered")
    t.when(ResolveJob(job)).gives("")
    t.end(t.claim("merge", t.line().id), "released").gives("work.ended")
    t.merge(job).gives("work.ended job.resolved lane.left worktree.marked worktree.marked worktree.retired")
    assert (t.job(job).commit, worktree_status(t, job), t.worktree("scene").status) == (
        f"merge of {job}",
        "merged",
        "merged",
    )


def test_J7_a_resolution_that_does_not_land_is_conflicted_again():
    t, job = job_in("conflicted")
    t.given(ResolveJob(job)).fail_merge(job, error=CHECKS_FAILED, results=(result("lint", "failed"),))
    again = t.gives("work.ended job.conflicted").job(job)
    assert (again.conflict, again.error, again.results) == (CONFLICT, CHECKS_FAILED, (result("lint", "failed"),))
    t.given(ResolveJob(job)).do(FinishMerge(t.prepare(job), False))
    moved = JobError("branch_moved", f"The branch moved during the merge. Run `worksworn queue resolve {job}` again.")
    assert (t.job(job).error, t.job(job).prepared, t.job(job).resolving) == (moved, None, False)
    assert t.given(ResolveJob(job)).merge(job).job(job).error is None


def test_J12_a_retry_starts_afresh_at_the_tail_and_leaves_the_conflict_worktree():
    t, a, b = queued(2)
    fresh = t.job(a)
    t.fail_merge(a, conflict=CONFLICT)
    t.when(RetryJob(a)).gives("job.retried lane.left worktree.marked worktree.marked lane.joined worktree.marked")
    assert (t.job(a), t.line().jobs, worktree_status(t, a)) == (evolve(fresh, retries=1), (b, a), "merging")
    assert (t.worktree("scene").status, t.worktree("scene").usable) == ("abandoned", True)
    t.merge(b).fail_merge(a, error=BROKEN)
    assert t.when(RetryJob(a)).gives("job.retried lane.joined worktree.marked").job(a).retries == 2


def test_J12_LN5_a_repeated_retry_changes_nothing_unless_a_resolution_came_between():
    t, job = job_in("failed")
    t.given(RetryJob(job)).when(RetryJob(job)).gives("")
    ticket = t.prepare(job)
    t.when(RetryJob(job)).gives("").given(FinishMerge(ticket, True)).when(RetryJob(job)).gives("")
    t, job = job_in("failed")
    t.given(RetryJob(job)).fail_merge(job, conflict=CONFLICT)
    t.given(ResolveJob(job)).refuses(RetryJob(job), "invalid_job_state")


def test_J3_J13_LN5_each_command_changes_a_job_repeats_quietly_or_is_refused():
    transitions = {
        CancelJob: {"queued": "cancelled", "cancelled": None},
        AbandonJob: {"conflicted": "abandoned", "abandoned": None},
        ResolveJob: {"conflicted": "applying", "resolved": None},
        RetryJob: {"conflicted": "queued", "failed": "queued"},
    }
    for status in "queued", "applying", "succeeded", "resolved", "conflicted", "failed", "cancelled", "abandoned":
        for command, targets in transitions.items():
            t, job = job_in(status)
            if status not in targets:
                t.refuses(command(job), "invalid_job_state", f"job {job}: it {JOB_IN_WORDS[status]}")
            elif targets[status] is None:
                t.when(command(job)).gives("")
            else:
                assert (t.do(command(job), by="agent"), t.job(job).status) == (job, targets[status])
                assert (job in t.line().jobs) == (command in (ResolveJob, RetryJob))


def test_S7_J3_J13_LN6_only_the_user_ends_a_tasks_job_and_that_blocks_its_subtask():
    for command, how, make in (CancelJob, "cancelled", Story.queue), (AbandonJob, "abandoned", Story.conflict):
        t = task("A")
        job = make(t, "A")
        for actor in "agent", "system":
            t.refuses(command(job), "forbidden", job, "only the user", by=actor)
        t.do(command(job))
        assert (t["A"].block, t.lane.jobs) == (SubtaskBlock("job_ended", f"Its merge job {job} was {how}."), ())


def test_LN6_an_agent_merges_only_into_our_branches_and_those_that_are_configured():
    t = Story(agent_branches=("develop",))
    tree = t.order()
    t.refuses(QueueWorktree(tree, "work", "main"), "forbidden", "into main", "under worksworn/", by="agent")
    t.refuses(CancelJob(t.do(QueueWorktree(tree, "work", "main"))), "forbidden", "into main", by="agent")
    t.refuses(RetireWorktree(t.order("theirs", "main"), None), "forbidden", "work for main.", by="agent")
    assert t.job(t.do(QueueWorktree(t.order("other"), "work", "develop"), by="agent")).order.branch == "develop"


def test_LN6_an_agent_keeps_out_of_a_tasks_branches_and_worktrees():
    t = task("A")
    workers, tree = t.worktree(t.job(t.queue("A")).order.worktree), t.order()
    target = workers.spec.integration_branch
    for branch in target, f"{target}/x", target[:-12] + target[-12:].upper(), workers.spec.branch:
        t.refuses(QueueWorktree(tree, "work", branch), "forbidden", workers.task, by="agent")
    t.refuses(RetireWorktree(workers.id, None), "forbidden", f"work for task {workers.task}.", by="agent")
    for name, branch in ("a", f"worksworn/after-{workers.task}"), ("b", t.worktree(tree).spec.branch):
        assert t.job(t.do(QueueWorktree(t.order(name), "work", branch), by="agent")).order.branch == branch


def test_CH5_only_the_user_overrides_the_checks_with_a_reason_for_one_try():
    t, job = job_in("failed")
    message = t.refuses(RetryJob(job, "Known"), "forbidden", by="agent")
    assert message == "Cannot override failing checks as an agent: only the user can do that. Ask the user to do it."
    for reason, problem in (
        ("", "is empty."),
        ("x" * 8001, "is too long: it has 8,001 characters, and the limit is 8,000."),
    ):
        assert t.problems(RetryJob(job, reason), "invalid_comment", "Cannot override the checks") == [
            f"The reason {problem}"
        ]
    assert t.given(RetryJob(job, "Known")).job(job).order.override_checks == "Known"
    for reason in None, "Flaky":
        t.fail_merge(job, conflict=CONFLICT)
        assert t.given(ResolveJob(job, reason)).job(job).order.override_checks == reason


def test_J10_LN7_a_subtask_that_moves_on_ends_its_job_and_calls_off_the_batch():
    t = task("A", "B")
    a, b = t.queue("A"), t.queue("B")
    ticket = t.claim("merge")
    t.do(RejectSubtask(t["A"].id, "No"))
    t.gives(f"task.rework_ordered job.withdrawn work.revoked lane.left worktree.marked {REDONE}")
    t.refuses(PrepareMerge(ticket, "old", (Merge(b, "new"),)), "stale_attempt")
    t.end(ticket, "failed").gives("work.ended job.returned").do(RejectSubtask(t["B"].id, "No"))
    assert (states(t, a, b), t.lane.jobs) == (["cancelled", "cancelled"], ())


def test_J13_LN7_a_retry_or_a_waiver_abandons_the_subtasks_conflict():
    for answer in lambda t: RetryBlocked(t.id), lambda t: WaiveSubtask(t["A"].id, "Not needed"):
        t = task("A", policy=NO_REPAIRS)
        job = t.conflict("A")
        t.do(answer(t))
        assert (t.job(job).status, t.lane.jobs, t["A"].job, t.status) == ("abandoned", (), None, "in-progress")


def test_J10_LN7_a_prepared_job_outlives_its_subtask_and_delivers_nothing():
    for landed, status, prepared in (True, "succeeded", True), (False, "cancelled", False):
        t = task("A")
        job = t.queue("A")
        ticket = t.prepare(job)
        t.when(RejectSubtask(t["A"].id, "No")).gives(f"task.rework_ordered {REDONE}")
        t.do(FinishMerge(ticket, landed))
        assert (t.job(job).status, bool(t.job(job).prepared), t.lane.jobs) == (status, prepared, ())
        assert (t["A"].status, t["A"].delivery) == ("pending", None)


def test_LN7_a_superseded_job_can_never_be_retried():
    t = task("A")
    job = t.fail_merge(t.queue("A"), error=CHECKS_FAILED)
    t.refuses(RetryJob(job), "invalid_job_state", job, "no longer waits for it")
    t.queue("A")
    t.refuses(RetryJob(job), "invalid_job_state", job, "no longer waits for it")


def test_LN9_a_failed_job_cannot_be_retried_once_its_worktree_has_a_later_one():
    for ending in "queued", "succeeded", "failed", "cancelled":
        t, old = job_in("failed")
        new = t.do(QueueWorktree(t.job(old).order.worktree, "without the file"))
        if ending == "succeeded":
            t.merge(new)
        elif ending == "failed":
            t.fail_merge(new, error=BROKEN)
        elif ending == "cancelled":
            t.do(CancelJob(new))
        assert states(t, old, new) == ["failed", ending]
        for retry in RetryJob(old), RetryJob(old, "the check is wrong"):
            t.refuses(retry, "invalid_job_state", old, new, "worksworn worktree merge")
        if ending == "failed":
            assert states(t.given(RetryJob(new)), old, new) == ["failed", "queued"]


def test_S8_a_job_that_the_user_retries_unblocks_its_subtask_only_by_landing():
    t = task("A")
    job = t.fail_merge(t.queue("A"), error=BROKEN)
    t.given(RetryJob(job)).fail_merge(job, error=CHECKS_FAILED)
    t.gives("work.ended job.failed lane.left worktree.marked").given(RetryJob(job)).merge(job)
    t.gives(
        "work.ended job.succeeded lane.left worktree.marked subtask.unblocked subtask.delivered worktree.retired"
        " task.resumed"
    )
    assert (t["A"].status, t["A"].block, t.due) == ("review", None, ["check-tip"])


def test_J11_LN8_a_repair_works_in_the_conflict_worktree_and_offers_its_resolution():
    t = task("A")
    job = t.conflict("A")
    assert (t.due, t.worktree("scene").task) == (["repair"], t.id)
    ticket = t.claim("repair", "A")
    spec = t.gives(f"work.claimed {STARTS}").session(ticket).spec
    assert (spec.subtask, spec.worktree, spec.writes) == (t["A"].id, "scene", True)
    t.submit(ticket, summary="Kept both").gives("job.repair_ended job.resolution_offered session.closed")
    assert (t.event("job.repair_ended").evidence, t["A"].evidence) == (
        evidence("c1", summary="Kept both"),
        evidence("c1"),
    )
    t.cannot_claim("merge", None, "worktree_busy", f"the repair of job {job} is still using")
    assert (t.end(ticket).gives(ENDS).merge(job)["A"].delivery, t.job(job).status) == ("merged", "resolved")


def test_S7_LN8_a_conflict_goes_to_the_user_when_its_repairs_are_used_up():
    silent = JobError("repair_failed", "The session ended without submitting a result.")
    failed = JobError("repair_failed", "The agent's own evidence has a fail verdict (c1: seen)")
    for errors in (silent, failed), (failed, silent):
        t = task("A")
        job = t.conflict("A")
        for error in errors:
            ticket = t.claim("repair", "A")
            t.end(ticket) if error is silent else t.submit(ticket, verdict="fail")
            assert (t.job(job).error, bool(t.event("job.repair_ended").evidence)) == (error, error is failed)
            if error is failed:
                t.end(ticket)
        assert t["A"].block == SubtaskBlock(
            "conflict", f"Its work has a merge conflict in a.py, b.py. {WHERE_TO_FIX} No repair succeeded."
        )
        assert (t.job(job).status, t.job(job).repairs, t.due) == ("conflicted", 2, [])


def test_LN8_a_long_list_of_conflicts_is_cut_in_the_block():
    t = task("A", policy=NO_REPAIRS)
    t.fail_merge(t.queue("A"), conflict=evolve(CONFLICT, files=("file.py",) * 100))
    assert len(t["A"].block.detail) == 500 + len(
        f"Its work has a merge conflict in . {WHERE_TO_FIX} No repair succeeded."
    )


def test_LN8_a_repair_that_is_stuck_or_cannot_start_blocks_the_subtask():
    t = task("A")
    t.conflict("A")
    t.do(ReportBlocker(t.claim("repair", "A"), "Which side?"))
    assert t["A"].block == SubtaskBlock(
        "blocker", f"Its work has a merge conflict in a.py, b.py. {WHERE_TO_FIX} The repair agent stopped: Which side?"
    )
    t = task("A")
    t.conflict("A")
    assert t.end(t.claim("repair", "A"), "failed", "No agent")["A"].block == SubtaskBlock("start_failed", "No agent")


def test_LN8_the_user_who_takes_a_conflict_over_stops_its_repair():
    for command in ResolveJob, RetryJob, AbandonJob:
        t = task("A")
        job = t.conflict("A")
        ticket = t.claim("repair", "A")
        assert t.given(command(job)).event("work.revoked").id == ticket.work.key
        t.end(ticket).gives(ENDS)
