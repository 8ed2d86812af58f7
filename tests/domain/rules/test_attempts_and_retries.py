"""A subtask's attempts: starting, evidence, failures, blocks and unblocking."""

from attrs import evolve

from tests.domain.story import (
    CHECKS_FAILED,
    ENDS,
    IN_WORDS,
    NOW,
    REPO,
    STARTS,
    STAT,
    done,
    evidence,
    in_review,
    result,
    sources_and_texts,
    task,
)
from worksworn.domain.aggregates.merge_job import JobError, MergeOrder
from worksworn.domain.aggregates.session import SessionSpec
from worksworn.domain.aggregates.subtask import SubtaskBlock
from worksworn.domain.aggregates.task import Block
from worksworn.domain.aggregates.worktree import Worktree, WorktreeSpec
from worksworn.domain.commands import ApproveSubtask, ResolveJob, RetryBlocked, WaiveSubtask
from worksworn.domain.value_objects.contract import AcceptanceItem
from worksworn.domain.value_objects.evidence import Artifact, Evidence, Verdict, Verification, accepted
from worksworn.domain.value_objects.git_facts import Base, DiffStat
from worksworn.domain.value_objects.ids import derive_id
from worksworn.domain.work_reports import (
    RecordCollection,
    RejectCollection,
    ReportBlocker,
    SubmitEvidence,
    UpdateProgress,
)

INCOMPLETE = ("invalid_evidence", "Cannot accept the evidence")
SILENT = "The session ended without evidence."


def test_S2_WT1_a_worker_starts_in_a_worktree_of_its_own():
    t = task("A", "B", agent="x", model="m", origin="host", correlation_id="42")
    ticket = t.claim("worker", "A")
    t.gives(f"work.claimed worktree.ordered subtask.started {STARTS}")
    a, tree = t["A"], derive_id("w", ticket.id)
    assert (a.status, a.sessions, a.worktree) == ("in-progress", (ticket.id,), tree)
    assert t.session(ticket).spec == SessionSpec(ticket, "worker", t.id, a.id, "x", "m", True, tree)
    whose = {"task": t.id, "subtask": a.id, "origin": "host", "correlation_id": "42"}
    spec = WorktreeSpec(REPO, "A", f"worksworn/a-{tree}", t.state.integration_branch, **whose)
    assert t.worktree(tree) == Worktree(tree, spec, NOW)
    t.claim("worker", "B")
    assert t["B"].worktree != tree


def test_S2_a_subtask_waits_until_each_dependency_is_delivered():
    t = task("A", "B", "C:A,B")
    assert t.deliver("A").due == ["worker B"]
    job = t.queue("B")
    t.cannot_claim("worker", "C", "not_due", t["C"].id)
    assert t.merge(job).due == ["worker C"]


def test_S3_EV3_evidence_brings_review_and_the_work_is_collected_once_its_session_is_gone():
    t = task("A")
    ticket = t.claim("worker", "A")
    t.submit(ticket).gives("subtask.evidence_submitted session.closed")
    assert (t["A"].status, t["A"].evidence, t["A"].evidence_session) == ("review", evidence("c1"), ticket.id)
    assert t.due == []
    assert t.end(ticket).gives(ENDS).due == ["collect A"]
    t.do(RecordCollection(t.claim("collect", "A"), "work", STAT))
    t.gives("work.ended lane.opened job.queued lane.joined worktree.marked subtask.collected")
    a = t["A"]
    message = f"Merge A\n\nWorksworn-Task: {t.id}\nWorksworn-Subtask: {a.id}"
    assert t.job(a.job).order == MergeOrder(REPO, t.state.integration_branch, "work", message, t.id, a.id, a.worktree)
    assert (a.commit, a.stat, a.delivery, t.due) == ("work", STAT, None, [])


def test_EV3_the_second_sessions_work_also_waits_for_that_session_to_go():
    t = task("A")
    t.end(t.claim("worker", "A")).end(t.claim("worker", "A"), "released")
    assert t.submit(t.claim("worker", "A")).due == []


def test_EV3_work_that_changes_nothing_is_delivered_without_a_job():
    t = task("A").run("worker", "A")
    t.do(RecordCollection(t.claim("collect", "A"), "base", None))
    t.gives("work.ended subtask.collected subtask.delivered worktree.retired")
    a = t["A"]
    assert (a.delivery, a.commit, a.stat, a.job, a.ever_merged) == ("nothing_to_merge", "base", DiffStat(), None, False)


def test_EV3_WT1_read_only_work_and_work_without_git_are_delivered_when_the_session_ends():
    for fields, writes in ({"permission": "read-only"}, False), ({"base": Base()}, True):
        t = task("A", "B", **fields)
        ticket = t.claim("worker", "A")
        assert (t.session(ticket).spec.writes, t["A"].worktree) == (writes, None)
        t.submit(ticket).end(ticket).gives(f"{ENDS} subtask.delivered")
        assert (t["A"].delivery, t.due) == ("nothing_to_merge", ["worker B"])
        assert t.run("worker", "B", verdict="fail").gives(ENDS)["B"].delivery is None


def test_EV1_evidence_at_every_limit_is_accepted():
    items = [AcceptanceItem(f"a{n}", "x") for n in range(50)]
    full = Evidence(
        "x" * 16_000,
        (Verification("x" * 500, "x" * 8192, False),) * 50,
        tuple(Verdict(item.id, "partial", "x" * 500) for item in items),
        (Artifact("x" * 2000, "x" * 500, "x" * 500),) * 20,
    )
    assert accepted(full, items) == full
    bare = evolve(evidence("a0", note=""), artifacts=(Artifact("report.md"),))
    assert accepted(bare, items[:1]) == bare


def test_EV1_incomplete_evidence_is_refused_with_all_that_is_missing():
    t = task(planner=False, acceptance=("Sells", "Ships"))
    ticket = t.claim("worker", "Shop")
    bad = Evidence(" ", (), evidence("a2", "a2", "a9").self_check, (Artifact(""),))
    assert t.problems(SubmitEvidence(ticket, bad), *INCOMPLETE) == [
        "The summary (`changes_summary`) is empty.",
        "The `verification` list needs at least 1 entry.",
        "Acceptance item a1 ('Sells') needs exactly one verdict in `self_check`, but has 0.",
        "Acceptance item a2 ('Ships') needs exactly one verdict in `self_check`, but has 2.",
        "`self_check` has a verdict on 'a9', which is not an acceptance item. Use these ids: a1, a2.",
        "Artifact 1 has no path.",
    ]
    assert t.submit(ticket)["Shop"].status == "review"


def test_EV1_evidence_past_the_limits_is_refused_without_reading_the_excess():
    t = task("A")
    fine = Verification("x", "", True)
    bad = Evidence(
        "x" * 16_001,
        (evolve(fine, label="x" * 501), *[fine] * 49, evolve(fine, label="")),
        (Verdict("c1", "pass", "x" * 501), *[Verdict("c1", "pass")] * 49, Verdict("unread", "pass")),
        (Artifact("x" * 2001, "x" * 501, "x" * 502), *[Artifact("x")] * 19, Artifact("")),
    )
    assert t.problems(SubmitEvidence(t.claim("worker", "A"), bad), *INCOMPLETE) == [
        "The summary (`changes_summary`) is too long: it has 16,001 characters, and the limit is 16,000.",
        "The `verification` list is too long: it has 51 entries, and the limit is 50.",
        "The label of verification 1 is too long: it has 501 characters, and the limit is 500.",
        "Acceptance item c1 ('A works') needs exactly one verdict in `self_check`, but has 50.",
        "The `self_check` list is too long: it has 51 entries, and the limit is 50.",
        "The note on c1 is too long: it has 501 characters, and the limit is 500.",
        "The `artifacts` list is too long: it has 21 entries, and the limit is 20.",
        "The path of artifact 1 is too long: it has 2,001 characters, and the limit is 2,000.",
        "The description of artifact 1 is too long: it has 501 characters, and the limit is 500.",
        "The `how_verified` text of artifact 1 is too long: it has 502 characters, and the limit is 500.",
    ]


def test_EV2_a_long_output_is_cut_and_not_refused():
    t = task("A")
    long = evolve(evidence("c1"), verification=(Verification("tests", "x" * 9000 + "1 failed", False),))
    t.do(SubmitEvidence(t.claim("worker", "A"), long))
    (record,) = t["A"].evidence.verification
    assert (len(record.output), record.output[-8:]) == (8192, "1 failed")


def test_S6_AT1_AT2_a_session_without_evidence_fails_and_the_next_finds_its_files():
    t = task("A")
    first = t.claim("worker", "A")
    tree = t["A"].worktree
    a = t.end(first, detail="Exit 0.").gives(f"{ENDS} subtask.attempt_failed")["A"]
    assert (a.status, a.attempt, a.failures, sources_and_texts(a.feedback)) == (
        "pending",
        2,
        1,
        [("engine", f"{SILENT} Exit 0.")],
    )
    second = t.claim("worker", "A")
    t.gives(f"work.claimed subtask.started {STARTS}")
    assert (t["A"].worktree, t["A"].sessions) == (tree, (first.id, second.id))


def test_AT1_a_fail_verdict_fails_the_attempt_and_a_partial_one_does_not():
    t = task(planner=False, acceptance=("Sells", "Ships"))
    ticket = t.claim("worker", "Shop")
    t.submit(ticket, verdict="fail", note="no").gives(
        "subtask.evidence_submitted subtask.attempt_failed session.closed"
    )
    assert sources_and_texts(t["Shop"].feedback) == [
        ("earlier-attempt", "The agent's own evidence has a fail verdict (a1: no; a2: no)")
    ]
    assert t.end(ticket).gives(ENDS).run("worker", "Shop", verdict="partial").due == ["collect Shop"]


def test_AT1_work_that_cannot_be_committed_fails_the_attempt():
    t = task("A").run("worker", "A")
    t.when(RejectCollection(t.claim("collect", "A"), "It has markers")).gives("work.ended subtask.attempt_failed")
    assert sources_and_texts(t["A"].feedback) == [("engine", "It has markers")]


def test_S6_J8_AT1_a_merge_that_fails_its_checks_fails_the_attempt_with_their_output():
    t = task("A")
    results = (result("unit"), result("lint", "timed_out"), evolve(result("types", "failed"), output=""))
    job = t.fail_merge(t.queue("A"), error=CHECKS_FAILED, results=results)
    t.gives("work.ended job.failed lane.left worktree.marked subtask.attempt_failed")
    report = "The check 'lint' timed out:\noutput of lint\n\nThe check 'types' failed, with no output."
    assert (sources_and_texts(t["A"].feedback), t["A"].job, t.job(job).results) == ([("checks", report)], None, results)
    t.run("worker", "A")
    assert (t["A"].commit, t["A"].stat, t.due) == (None, None, ["collect A"])


def test_AT1_a_checks_report_is_cut_at_16000_bytes():
    t = task("A")
    t.fail_merge(t.queue("A"), error=CHECKS_FAILED, results=(evolve(result("lint", "failed"), output="x" * 20_000),))
    assert len(t["A"].feedback[0].text) == 16_000


def test_S7_T8_AT3_the_last_failed_attempt_blocks_the_subtask_and_its_task():
    t = task("A", policy={"max_attempts": 3})
    for _ in range(3):
        t.end(t.claim("worker", "A"))
    t.gives(f"{ENDS} subtask.attempt_failed subtask.blocked task.blocked")
    detail = f"No attempts are left. Why the last one failed: {SILENT}"
    assert t["A"].block == SubtaskBlock("no_attempts_left", detail)
    assert t.state.block == Block("subtask_blocked", f"A: {detail}", "in-progress")
    t.when(RetryBlocked(t.id)).gives("subtask.retried task.resumed")
    assert (t["A"].attempt, t["A"].failures, sources_and_texts(t["A"].feedback)) == (4, 0, [("engine", SILENT)] * 3)


def test_S6_AT4_the_engines_own_stop_costs_no_attempt():
    t = task("A")
    for ending, detail, reason in ("released", "", "released"), ("lost", "It died", "It died"):
        t.end(t.claim("worker", "A"), ending, detail).gives(f"{ENDS} subtask.attempt_interrupted")
        assert t.event("subtask.attempt_interrupted").reason == reason
    assert (t["A"].attempt, t["A"].failures, t["A"].feedback, t.due) == (1, 0, (), ["worker A"])
    t = task()
    assert t.end(t.claim("planner"), "released").gives(ENDS).due == ["planner"]


def test_AT2_an_attempt_that_may_still_be_writing_loses_its_worktree():
    t = task("A")
    ticket = t.claim("worker", "A")
    tree = t["A"].worktree
    t.end(ticket, "lost", contained=False).gives(f"{ENDS} worktree.retired subtask.attempt_interrupted")
    t.claim("worker", "A")
    assert t["A"].worktree != tree


def test_AT2_WT5_a_worktree_that_was_given_up_is_not_used_again_when_its_removal_fails():
    t = task("A")
    ticket = t.claim("worker", "A")
    tree = t["A"].worktree
    t.end(ticket, "lost", contained=False).end(t.claim("cleanup", tree), "failed", "It is locked")
    t.claim("worker", "A")
    assert t["A"].worktree != tree


def test_S7_AT5_a_worker_that_cannot_start_blocks_its_subtask_and_costs_no_attempt():
    t = task("A")
    t.end(t.claim("worker", "A"), "failed", "No such agent").gives(f"{ENDS} subtask.blocked task.blocked")
    assert t["A"].block == SubtaskBlock("start_failed", "No such agent")
    t.do(RetryBlocked(t.id))
    assert (t["A"].attempt, t["A"].feedback) == (1, ())


def test_T8_AT5_a_planner_that_cannot_start_blocks_the_task():
    t = task()
    t.end(t.claim("planner"), "failed", "No such agent").gives(f"{ENDS} task.blocked")
    assert t.state.block == Block("start_failed", "No such agent", "decomposing")


def test_S7_S8_T11_a_blocker_goes_to_the_user_and_their_answer_to_the_next_worker():
    t = task("A")
    ticket = t.claim("worker", "A")
    for reason, problem in (
        (" ", "is empty."),
        ("x" * 8001, "is too long: it has 8,001 characters, and the limit is 8,000."),
    ):
        assert t.problems(ReportBlocker(ticket, reason), "invalid_arguments", "Cannot report the blocker") == [
            f"The reason {problem}"
        ]
    t.when(ReportBlocker(ticket, "Which colour?")).gives("subtask.blocked session.closed task.blocked")
    assert (t["A"].block, t.fact("subtask.blocked").actor.id) == (SubtaskBlock("blocker", "Which colour?"), ticket.id)
    problems = t.end(ticket).problems(
        RetryBlocked(t.id, note="x" * 8001), "invalid_comment", f"Cannot retry task {t.id}"
    )
    assert problems == ["The note is too long: it has 8,001 characters, and the limit is 8,000."]
    t.when(RetryBlocked(t.id, note="Blue")).gives("subtask.retried task.resumed")
    assert sources_and_texts(t["A"].feedback) == [("earlier-attempt", "Which colour?"), ("person", "Blue")]
    assert (t["A"].status, t["A"].attempt, t["A"].block, t.state.notes) == ("pending", 2, None, ())
    assert (t.block("A")["A"].blocks, t.state.waits) == (2, 2)


def test_T11_only_a_block_can_be_retried():
    for t in task("A"), in_review(), done():
        t.refuses(RetryBlocked(t.id, note="x" * 8001), "illegal_move", f"Cannot retry task {t.id}", IN_WORDS[t.status])


def test_AT6_under_a_block_running_siblings_finish_and_nothing_new_starts():
    t = task("A", "B", "C")
    running = t.claim("worker", "B")
    t.block("A").submit(running).end(running)
    assert (t.status, t.due) == ("blocked", ["collect B"])
    t.do(RecordCollection(t.claim("collect", "B"), "work", STAT))
    assert (t.merge(t["B"].job)["B"].delivery, t.due) == ("merged", [])


def test_S7_a_merge_that_fails_for_another_reason_blocks_the_subtask():
    t = task("A")
    t.fail_merge(t.queue("A"), error=JobError("git_failed", "the disk is full"))
    t.gives("work.ended job.failed lane.left worktree.marked subtask.blocked task.blocked")
    assert t["A"].block == SubtaskBlock("job_ended", "Its merge failed: the disk is full")
    t.when(RetryBlocked(t.id)).gives("subtask.retried task.resumed")
    assert t["A"].job is None


def test_S8_T11_a_waiver_counts_as_delivered_and_the_last_one_lifts_the_block():
    t = task("A", "B", "C:A")
    other = t.claim("worker", "B")
    t.refuses(WaiveSubtask(t["A"].id, ""), "illegal_move", "Cannot waive subtask", "is waiting to start")
    t.block("A").do(ReportBlocker(other, "Stuck"))
    for reason, problem in (
        ("", "is empty."),
        ("x" * 8001, "is too long: it has 8,001 characters, and the limit is 8,000."),
    ):
        heading = f"Cannot waive subtask {t['A'].id}"
        assert t.problems(WaiveSubtask(t["A"].id, reason), "invalid_comment", heading) == [f"The reason {problem}"]
    t.when(WaiveSubtask(t["A"].id, "Not needed")).gives("worktree.retired subtask.waived")
    assert (t["A"].status, t["A"].delivery, t["A"].waiver, t["A"].block) == ("done", "waived", "Not needed", None)
    t.when(WaiveSubtask(t["B"].id, "Nor this")).gives("work.revoked worktree.retired subtask.waived task.resumed")
    assert t.due == ["worker C"]


def test_S8_work_that_is_landing_cannot_be_waived():
    t = task("A", policy={"max_repair_attempts": 0})
    job = t.conflict("A")
    t.do(ResolveJob(job))
    t.prepare(job)
    t.refuses(WaiveSubtask(t["A"].id, "Not needed"), "job_prepared", t["A"].id)


def test_S4_the_user_approves_a_subtask_once_it_is_delivered():
    t = task("A", "B")
    t.refuses(ApproveSubtask(t["A"].id), "illegal_move", "Cannot approve subtask")
    job = t.queue("A")
    t.refuses(ApproveSubtask(t["A"].id), "not_delivered", t["A"].id)
    t.merge(job).refuses(ApproveSubtask(t["A"].id), "forbidden", by="agent")
    t.when(ApproveSubtask(t["A"].id)).gives("subtask.approved")
    assert (t.status, t.statuses) == ("in-progress", {"A": "done", "B": "pending"})


def test_EV4_a_session_hands_in_one_result_and_may_report_progress_until_it_ends():
    t = task("A")
    ticket = t.claim("worker", "A")
    for note, problem in ("", "is empty."), ("x" * 501, "is too long: it has 501 characters, and the limit is 500."):
        assert t.problems(UpdateProgress(ticket, note), "invalid_arguments", "Cannot report progress") == [
            f"The note {problem}"
        ]
    message = t.submit(ticket).refuses(ReportBlocker(ticket, "Wait"), "session_closed")
    assert message == "Cannot make this call: this session has already submitted its result. End your turn."
    t.when(UpdateProgress(ticket, "x" * 500)).gives("session.progress")
    assert t.session(ticket).progress == "x" * 500
    t.end(ticket).refuses(UpdateProgress(ticket, "Late"), "stale_attempt")
