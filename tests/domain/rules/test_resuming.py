"""Which context a session continues, and when a new round gets its old worktree back."""

from math import nan

import pytest

from tests.domain.story import STAT, task
from worksworn.domain.commands import RejectTask, RetryBlocked, TellWorkers
from worksworn.domain.continuation import after_lost_context
from worksworn.domain.resuming import session_to_resume
from worksworn.domain.value_objects.left_out import LeftOut
from worksworn.domain.work_reports import RecordCollection, RecordContext, RecordRemoval


def with_context(t, kind="worker", subject="A"):
    ticket = t.claim(kind, subject)
    t.do(RecordContext(ticket, "context"))
    return ticket


def continued(t, ticket):
    earlier = session_to_resume(t.world, t.session(ticket).spec)
    return earlier and earlier.spec.ticket


def sent_back(t, ending="finished", **collected):
    """Deliver A from a session that has a context, and reject the task. Return A's worktree."""
    ticket = with_context(t)
    t.submit(ticket).end(ticket, ending)
    t.do(RecordCollection(t.claim("collect", "A"), f"work {t['A'].round}", STAT, **collected))
    worktree = t.merge(t["A"].job).check_tip()["A"].worktree
    t.do(RejectTask(t.id, "Again"))
    return worktree


def test_RS1_a_session_continues_the_last_context_past_sessions_that_could_not_start():
    t = task("A")
    first = with_context(t)
    t.end(first).end(t.claim("worker", "A"), "failed", "Not logged in.").do(RetryBlocked(t.id))
    assert continued(t, t.claim("worker", "A")) == first


@pytest.mark.parametrize("end", [{"ending": "refusal"}, {"ending": "lost", "contained": False}])
def test_RS1_a_context_is_not_continued_after_a_refusal_or_while_its_program_may_still_run(end):
    t = task("A")
    t.end(with_context(t), **end)
    assert continued(t, t.claim("worker", "A")) is None


def test_RS1_a_context_outlasts_three_outages_but_not_four():
    t, found = task("A"), []
    for _ in range(5):
        ticket = with_context(t)
        found.append(continued(t, ticket) is not None)
        t.end(ticket, "outage").now += 3600
    assert found == [False, True, True, True, False]


def test_RS2_an_interrupted_session_records_its_context_until_it_ends():
    t = task("A")
    ticket = t.claim("worker", "A")
    t.do(TellWorkers(t.id, "Stop", interrupt=True))
    t.refuses(RecordContext(ticket, " "), "invalid_arguments", "empty")
    t.refuses(RecordContext(ticket, "x" * 501), "invalid_arguments", "too long")
    t.refuses(RecordContext(ticket, "context", cost=nan), "invalid_usage")
    t.when(RecordContext(ticket, "context")).gives("session.context_recorded")
    t.end(ticket, "released").refuses(RecordContext(ticket, "late"), "stale_attempt")
    assert continued(t, t.claim("worker", "A")) == ticket


def test_RS3_each_new_round_waits_for_the_removal_of_its_worktree_and_reopens_it():
    t = task("A")
    for _ in range(2):
        worktree = sent_back(t)
        t.cannot_claim("worker", "A", "worktree_busy", "last round")
        removal = t.claim("cleanup", worktree)
        t.cannot_claim("worker", "A", "worktree_busy", "last round")
        t.do(RecordRemoval(removal, None))
    t.claim("worker", "A")
    assert (t["A"].worktree, t.worktree(worktree).usable, t.worktree(worktree).removals) == (worktree, True, 2)


@pytest.mark.parametrize(
    "doubt", ["a lost worker", "a lost removal", "a failed removal", "a rescue ref", "left-out files", "a skipped hook"]
)
def test_RS3_a_round_gets_a_new_worktree_after(doubt):
    t = task("A")
    found = {"left-out files": {"left_out": (LeftOut("a", "ignored"),)}, "a skipped hook": {"hook_skipped": "Slow"}}
    worktree = sent_back(t, "lost" if doubt == "a lost worker" else "finished", **found.get(doubt, {}))
    if doubt == "a lost removal":
        t.end(t.claim("cleanup", worktree), "lost")
    removal = t.claim("cleanup", worktree)
    if doubt == "a failed removal":
        t.end(removal, "failed")
    else:
        t.do(RecordRemoval(removal, "refs/saved" if doubt == "a rescue ref" else None))
    assert continued(t, t.claim("worker", "A")).attempt == 1
    assert t["A"].worktree != worktree


def test_RS4_a_session_that_starts_again_records_its_new_context_and_is_given_its_messages_again():
    t = task("A")
    first = with_context(t)
    ticket = t.end(first).claim("worker", "A")
    t.do(RecordContext(ticket, "context", first.id, ("old",), cost=2.0))
    t.do(TellWorkers(t.id, "Use tabs"))
    t.when(RecordContext(ticket, "new")).gives("session.context_recorded")

    session = t.session(ticket)
    assert (session.context, session.resumed, session.told, session.context_cost) == ("new", None, (), 0)
    assert "\nUse tabs\n</user-" in after_lost_context("The prompt", t["A"].messages)
    assert after_lost_context("The prompt", ()) == "The prompt"
