"""The user's messages to workers, and the files that a worker keeps."""

import pytest

from tests.domain.story import CHECKS_FAILED, ENDS, REDONE, done, evidence, in_review, sources_and_texts, task
from worksworn.domain.aggregates.subtask import ReworkBegan, SubtaskRejected
from worksworn.domain.brief import brief_for
from worksworn.domain.commands import CancelTask, ClosePlan, RejectSubtask, RejectTask, TellWorkers
from worksworn.domain.events import SYSTEM
from worksworn.domain.transaction import Fact
from worksworn.domain.value_objects.feedback import Feedback
from worksworn.domain.work_reports import ReportBlocker, SubmitEvidence, TakeMessages
from worksworn.invariants import applied_command, no_message_is_lost


def tell(t, *titles, text="Use tabs", **fields):
    assert t.do(TellWorkers(t.id, text, tuple(t[title].id for title in titles), **fields)) == t.id
    return t


def heard(t, kind, subject=None):
    """Run a session, and return the feedback in its brief."""
    ticket = t.claim(kind, subject)
    feedback = brief_for(t.world, t.session(ticket)).feedback
    t.submit(ticket).end(ticket)
    return feedback


def test_TL1_a_running_worker_reads_a_message_before_it_submits():
    t = task("A", "B", "C")
    a, b = t.claim("worker", "A"), t.claim("worker", "B")
    tell(t).gives("task.told subtask.message_queued subtask.message_queued")
    tell(t, "A", "A", text="And spaces").gives("subtask.told subtask.message_queued")
    assert [subtask.unread for subtask in t.subtasks] == [("Use tabs", "And spaces"), ("Use tabs",), ()]
    assert t.event("subtask.told").message.number == 2
    t.given(TakeMessages(a, 1)).refuses(SubmitEvidence(a, evidence("c1")), "unread_message")
    t.given(TakeMessages(a, 1), TakeMessages(b, 1)).submit(a).submit(b)


def test_TL1_a_message_reaches_later_workers_later_rounds_and_the_final_check():
    t = tell(tell(task("A", "B", final_check=True, triage=False)), "A", text="Only A")
    t.review()
    assert sorted(heard(t, "final-check")) == ["Only A", "Use tabs"]
    t.do(RejectTask(t.id, "Again"))
    assert {"Use tabs", "Only A"} <= set(heard(t, "worker", "A"))
    assert {"Use tabs", "Only A"} & set(heard(t, "worker", "B")) == {"Use tabs"}


def test_TL1_only_the_user_sends_a_message_and_it_has_a_text():
    t = task("A")
    for actor in "agent", "system":
        t.refuses(TellWorkers(t.id, "Use tabs"), "forbidden", by=actor)
    for text in " ", "x" * 8001:
        t.refuses(TellWorkers(t.id, text), "invalid_comment")
    t.refuses(TellWorkers(t.id, "Use tabs", ("unknown",)), "subtask_not_found")
    tell(t, text="x" * 8000)


@pytest.mark.parametrize("misses", [0, 2])
def test_TL1_UP7_a_message_during_an_update_gets_a_new_final_check(misses):
    t = in_review(final_check=True)
    for _ in range(misses):
        t.end(t.claim("final-check"))
    if not misses:
        t.run("final-check")
    t.fail_merge(t.update(), error=CHECKS_FAILED)
    update = t.subtasks[-1].assignment.title
    tell(t, update).gives("task.verdicts_discarded subtask.told")
    assert "Use tabs" in heard(t.review(), "final-check")
    assert t.status == "review"


def test_TL2_AT4_an_interrupted_worker_starts_again_with_its_files_and_its_attempts():
    t = task("A", "B", policy={"max_attempts": 1})
    ticket, _ = t.claim("worker", "A"), t.claim("worker", "B")
    before = t["A"]
    tell(t, "A", interrupt=True).gives("subtask.told work.revoked subtask.attempt_interrupted")
    t.cannot_claim("worker", "A", "already_claimed")
    t.end(ticket, "finished").gives(ENDS)
    assert (heard(t, "worker", "A"), t["B"].status) == (("Use tabs",), "in-progress")
    assert (t["A"].worktree, t["A"].attempt, t["A"].failures, t["A"].round) == (before.worktree, 1, 0, 1)


def test_TL2_AT1_a_message_excuses_only_the_session_that_got_it():
    t = task("A")
    ticket = t.claim("worker", "A")
    tell(t).end(ticket).gives(f"{ENDS} subtask.attempt_interrupted")
    t.end(t.claim("worker", "A")).gives(f"{ENDS} subtask.attempt_failed")


def test_TL3_a_message_that_no_worker_would_read_is_refused():
    held = in_review(max_rounds=1)
    empty = task(open_plan=True, planner=False, final_check=True)
    for t in in_review(), held.given(RejectTask(held.id, "No")), task("A").run("worker", "A"):
        t.refuses(TellWorkers(t.id, "Late"), "worker_finished", "worksworn reject")
    empty.given(ClosePlan(empty.id)).refuses(TellWorkers(empty.id, "Late"), "worker_finished")
    t = task("A", "B").run("worker", "A")
    t.refuses(TellWorkers(t.id, "Late", (t["B"].id, t["A"].id)), "worker_finished", t["A"].id)
    for ended in done(), t.given(CancelTask(t.id)):
        ended.refuses(TellWorkers(ended.id, "Late"), "illegal_move")


def test_TL3_a_task_whose_workers_are_still_to_come_accepts_a_message():
    triaged = in_review("A", "B")
    triaged.do(RejectTask(triaged.id, "No"))
    for t in task(), task(auto_decompose=False), task("A", open_plan=True).deliver("A"), triaged:
        assert sources_and_texts(tell(t).gives("task.told").state.notes) == [("person", "Use tabs")]


def test_TL4_S8_a_message_to_one_stopped_worker_is_its_answer():
    t = task("A").block("A")
    tree = t["A"].worktree
    tell(t).gives("task.told subtask.retried task.resumed")
    assert (sorted(heard(t, "worker", "A")), t["A"].worktree) == (["Use tabs", "Which colour?"], tree)
    assert t["A"].attempt == 1
    t = task("A", "B").block("A")
    assert tell(t).gives("task.told").status == "blocked"
    tell(t, "A").gives("subtask.retried subtask.told task.resumed")
    t = task("A", policy={"max_attempts": 1}).run("worker", "A", verdict="fail")
    assert (tell(t).status, t["A"].failures) == ("in-progress", 0)


def test_TL4_a_message_lifts_no_block_that_it_cannot_answer():
    unstarted, conflicted = task("A"), task("A", policy={"max_repair_attempts": 0})
    unstarted.end(unstarted.claim("worker", "A"), "failed")
    conflicted.conflict("A")
    for t in unstarted, conflicted:
        assert tell(t, "A").gives("subtask.told").status == "blocked"


@pytest.mark.parametrize(
    "reach",
    [
        lambda t: t.block("A"),
        lambda t: t.run("worker", "A"),
        lambda t: t.queue("A"),
        lambda t: t.conflict("A"),
        lambda t: t.prepare(t.queue("A")),
    ],
)
def test_S5_a_subtask_that_is_sent_back_before_it_is_delivered_keeps_its_worktree(reach):
    reach(t := task("A"))
    tree = t["A"].worktree
    ticket = t.given(RejectSubtask(t["A"].id, "No")).claim("worker", "A")
    assert (t.session(ticket).spec.worktree, t.worktree(tree).usable, t["A"].round) == (tree, True, 2)


def test_S5_a_delivered_subtask_starts_over_in_a_new_worktree():
    t = task("A", "B").deliver("A")
    tree = t["A"].worktree
    t.when(RejectSubtask(t["A"].id, "No")).gives(f"task.rework_ordered {REDONE}")
    assert t.session(t.claim("worker", "A")).spec.worktree not in (tree, None)


@pytest.mark.parametrize(
    "stop",
    [
        lambda t, ticket: tell(t, interrupt=True),
        lambda t, ticket: t.do(RejectSubtask(t["A"].id, "No")),
        lambda t, ticket: t.submit(ticket).do(RejectSubtask(t["A"].id, "No")),
        lambda t, ticket: t.submit(ticket, verdict="fail"),
        lambda t, ticket: tell(t.given(ReportBlocker(ticket, "Which?"))),
    ],
)
def test_AT2_no_worker_gets_the_worktree_of_a_stopped_one_that_may_still_run(stop):
    t = task("A")
    stop(t, ticket := t.claim("worker", "A"))
    tree = t["A"].worktree
    t.end(ticket, "lost", contained=False).gives(f"{ENDS} worktree.retired")
    assert t.session(t.claim("worker", "A")).spec.worktree not in (tree, None)


def test_AT2_T9_a_worktree_that_no_other_worker_will_get_is_kept():
    for finish in lambda t, ticket: t.submit(ticket), lambda t, ticket: t.do(CancelTask(t.id)):
        t = task("A")
        finish(t, ticket := t.claim("worker", "A"))
        t.end(ticket, "lost", contained=False).gives(ENDS)


@pytest.mark.parametrize(("number", "problems"), [(0, 0), (1, 1)])
def test_TL1_a_rejection_may_replace_a_comment_only_in_a_log_from_before_comments_had_numbers(number, problems):
    t = in_review()
    id = t["A"].id
    t.given(SubtaskRejected(id, (Feedback("person", "Use tabs", number=number),)), ReworkBegan(id))
    replaced = Fact(SubtaskRejected(id, (Feedback("person", "Use spaces"),)), SYSTEM, t.id)

    assert len(list(no_message_is_lost(applied_command(t.world, [replaced])))) == problems
