"""Manual worktrees, and the removal of any worktree."""

from tests.domain.story import CHECKS_FAILED, CONFLICT, NOW, OURS, REPO, STARTS, Story, task
from worksworn.domain.aggregates.merge_job import MergeRetried
from worksworn.domain.aggregates.merge_lane import LaneJoined
from worksworn.domain.aggregates.worktree import Worktree, WorktreeMarked, WorktreeSpec
from worksworn.domain.commands import (
    AbandonJob,
    CancelJob,
    CancelTask,
    MarkVanished,
    OrderWorktree,
    QueueWorktree,
    RetireWorktree,
    RetryBlocked,
    RetryJob,
    UpdateContract,
)
from worksworn.domain.value_objects.git_facts import Repo
from worksworn.domain.value_objects.ids import derive_id
from worksworn.domain.work_reports import RecordRemoval


def remove(t, tree, rescue_ref=None):
    t.do(RecordRemoval(t.claim("cleanup", tree), rescue_ref))
    return t.worktree(tree)


def test_WT2_a_hand_made_worktree_is_recorded_under_its_name():
    t = Story()
    tree = t.order("My Fix", note="Quick", origin="host", correlation_id="42")
    assert t.gives("worktree.ordered repository.name_taken").world.repository(REPO.id).named == (("My Fix", tree),)
    whose = {"note": "Quick", "origin": "host", "correlation_id": "42"}
    spec = WorktreeSpec(REPO, "My Fix", f"worksworn/my-fix-{tree}", OURS, "base", **whose)
    assert t.worktree(tree) == Worktree(derive_id("w", 0), spec, NOW)
    t.refuses(OrderWorktree(REPO, "Other", "main", "base"), "forbidden", "into main", by="agent")


def test_WT2_names_and_notes_have_limits():
    t = Story()
    t.order("x" * 120, note="x" * 500)
    command = OrderWorktree(REPO, "x" * 121, OURS, "base", *["x" * 501] * 3)
    assert t.problems(command, "invalid_task_slug", "Cannot create the worktree") == [
        "The name is too long: it has 121 characters, and the limit is 120.",
        *(
            f"The {name} is too long: it has 501 characters, and the limit is 500."
            for name in ("note", "origin", "correlation id")
        ),
    ]


def test_WT2_a_repository_has_each_name_once_and_a_cap_until_one_is_removed():
    t = Story(max_worktrees=2)
    first, second = t.order("one"), t.order("two")
    t.refuses(OrderWorktree(REPO, "one", OURS, "base"), "branch_exists", first, "'one'")
    t.refuses(OrderWorktree(REPO, "three", OURS, "base"), "max_worktrees_reached", "already has 2, and the limit is 2")
    t.do(OrderWorktree(Repo("r2", "/other"), "one", OURS, "base"))
    remove(t.given(RetireWorktree(first, None)), first)
    t.gives("work.ended worktree.removed repository.name_freed")
    again = t.order("one")
    assert t.world.repository(REPO.id).named == (("two", second), ("one", again))


def test_WT3_a_worktree_has_one_active_job():
    t = Story()
    tree = t.order()
    job = t.do(QueueWorktree(tree, "work"))
    assert (t.do(QueueWorktree(tree, "work")), t.facts) == (job, [])
    for other in QueueWorktree(tree, "more"), QueueWorktree(tree, "work", "worksworn/other"):
        t.refuses(other, "active_job_exists", f"worksworn queue cancel {job}", "still in the queue")
    problems = t.merge(job).problems(
        QueueWorktree(tree, "more", message="x" * 8001), "invalid_comment", f"Cannot merge worktree {tree}"
    )
    assert problems == ["The merge message is too long: it has 8,001 characters, and the limit is 8,000."]
    assert t.do(QueueWorktree(tree, "more")) == t.worktree(tree).job != job


def test_WT3_only_a_hand_made_worktree_that_is_still_there_can_be_queued():
    t = task("A")
    t.conflict("A")
    for tree, why in (t["A"].worktree, "belongs to a task"), ("scene", "is a conflict worktree"):
        t.refuses(QueueWorktree(tree, "work"), "invalid_worktree_state", tree, why)
    retired, vanished = t.order("one"), t.order("two")
    t.given(RetireWorktree(retired, None), MarkVanished(vanished))
    for tree in retired, vanished:
        t.refuses(QueueWorktree(tree, "work"), "invalid_worktree_state", tree, "is gone")


def test_WT3_a_job_can_be_retried_after_its_worktree_is_removed_or_has_vanished():
    for status, lose in ("active", lambda tree: RetireWorktree(tree, None)), ("vanished", MarkVanished):
        t = Story()
        job = t.fail_merge(t.queue_by_hand(), error=CHECKS_FAILED)
        tree = t.job(job).order.worktree
        t.given(lose(tree)).when(RetryJob(job)).gives("job.retried lane.joined")
        assert t.merge(job).worktree(tree).status == status


def test_WT3_a_worktree_shows_the_state_of_its_latest_job_only():
    t = Story()
    first = t.fail_merge(t.queue_by_hand(), error=CHECKS_FAILED)
    tree = t.job(first).order.worktree
    second = t.do(QueueWorktree(tree, "more"))
    # A stored log can have such a retry, although LN9 refuses it.
    t.given(MergeRetried(first), LaneJoined(t.job(first).lane, first), WorktreeMarked(tree, "merging", first))
    t.when(CancelJob(second)).gives("job.cancelled lane.left")
    assert (t.worktree(tree).status, t.worktree(tree).job) == ("merging", first)


def test_WT4_unmerged_work_is_removed_only_with_force_and_acknowledge():
    t = Story()
    tree = t.order()
    t.cannot_claim("cleanup", tree, "not_due")
    for flags in {}, {"force": True}, {"acknowledge": True}:
        assert t.refuses(RetireWorktree(tree, "2 commits", **flags), "cleanup_protected") == (
            f"Cannot remove worktree {tree}: it has work that is not on {OURS} (2 commits). Merge it first, or pass"
            " both `--force` and `--acknowledge` to save the work under a rescue ref and remove the worktree."
        )
    t.when(RetireWorktree(tree, "2 commits", True, True, keep_branch=True)).gives("worktree.retired")
    t.when(RetireWorktree(tree, "2 commits")).gives("")
    gone = remove(t, tree, "refs/rescue")
    assert (gone.status, gone.removed, gone.keep_branch, gone.rescue_ref) == ("abandoned", True, True, "refs/rescue")
    t.cannot_claim("cleanup", tree, "not_due")


def test_WT4_a_worktree_that_a_job_or_a_subtask_needs_is_never_removed():
    t = Story()
    job = t.fail_merge(t.queue_by_hand(), conflict=CONFLICT)
    for tree in t.job(job).order.worktree, "scene":
        t.refuses(
            RetireWorktree(tree, None, True, True),
            "cleanup_protected",
            "a merge job is using it",
            f"queue abandon {job}",
        )
    t.given(RetryJob(job)).when(RetireWorktree("scene", None)).gives("worktree.retired")
    t.create("A").block("A")
    t.refuses(RetireWorktree(t["A"].worktree, None), "cleanup_protected", f"subtask {t['A'].id} is using it")
    t.given(CancelTask(t.id)).when(RetireWorktree(t["A"].worktree, None)).gives("worktree.retired")


def test_WT4_a_conflict_worktree_is_not_removed_under_a_repair_that_is_still_stopping():
    t = task("A")
    job = t.conflict("A")
    ticket = t.claim("repair", "A")
    t.given(AbandonJob(job), RetireWorktree("scene", None))
    t.cannot_claim("cleanup", "scene", "worktree_busy", f"the repair of job {job} is still using")
    assert remove(t.end(ticket), "scene").removed


def test_WT5_a_landed_worktree_is_removed_and_stays_merged():
    t = task("A").deliver("A")
    gone = remove(t, t["A"].worktree)
    assert (gone.status, gone.keep_branch, gone.usable) == ("merged", False, False)
    t.gives("work.ended worktree.removed")


def test_WT5_a_worktree_that_cannot_be_removed_is_kept_for_the_user():
    t = task("A").deliver("A")
    tree = t["A"].worktree
    t.end(t.claim("cleanup", tree), "failed", "It is locked").gives("work.ended worktree.kept")
    t.cannot_claim("cleanup", tree, "not_due")
    assert t.worktree(tree).error == "It is locked"
    assert t.when(RetireWorktree(tree, None)).gives("worktree.retired").worktree(tree).error is None


def test_WT5_a_worker_that_may_no_longer_write_gives_up_the_earlier_worktree():
    t = task("A").block("A")
    t.given(UpdateContract(t.id, permission="read-only"), RetryBlocked(t.id)).claim("worker", "A")
    assert t.gives(f"work.claimed worktree.retired subtask.started {STARTS}")["A"].worktree is None


def test_WT6_a_missing_worktree_has_vanished_and_frees_its_name():
    t = Story()
    tree, retired = t.order(), t.order("other")
    t.refuses(MarkVanished(tree), "forbidden", by="human")
    t.when(MarkVanished(tree)).then(("worktree.marked", {"status": "vanished"}), "repository.name_freed")
    t.when(MarkVanished(tree)).gives("").given(RetireWorktree(retired, None)).when(MarkVanished(retired)).gives("")


def test_WT6_a_workers_worktree_is_not_missing_while_it_runs_and_is_made_again_later():
    t = task("A")
    ticket = t.claim("worker", "A")
    tree = t["A"].worktree
    t.when(MarkVanished(tree)).gives("").end(ticket).when(MarkVanished(tree)).gives("worktree.marked")
    t.claim("worker", "A")
    assert (t["A"].worktree, t.worktree(tree).status) == (tree, "active")
