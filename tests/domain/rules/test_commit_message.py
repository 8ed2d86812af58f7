"""The style and the message with which a task lands."""

import pytest
from attrs import evolve

from tests.domain.generate import prompt
from tests.domain.rules.test_land_cancel_archive import CLASH, follow_up
from tests.domain.story import done, evidence, in_review, task
from worksworn.domain.commands import CancelJob, LandTask, RejectTask, RetryJob, WaiveSubtask
from worksworn.domain.commit_message import CommitMessage, commit_message
from worksworn.domain.value_objects.git_facts import Base
from worksworn.domain.work_reports import RecordCollection, SubmitEvidence


def propose(t, message, title=None):
    """Run the final check, or the worker of the subtask ``title``."""
    ticket = t.claim("worker" if title else "final-check", title)
    items = t[title].assignment.acceptance if title else t.state.contract.acceptance
    t.do(SubmitEvidence(ticket, evolve(evidence(*(item.id for item in items)), commit_message=message)))
    t.end(ticket)
    if title:
        t.do(RecordCollection(t.claim("collect", title), "work", None))
    return t


def shown(t, style="squash"):
    return commit_message(t.world, t.state, style)


def test_LD4_the_style_is_the_one_named_or_last_named_or_else_the_branchs():
    for configured in None, "merge", "squash":
        t = done()
        assert t.job(t.land(configured=configured)).order.squash == (configured == "squash")
    t = done()
    t.fail_merge(t.land(style="merge", message="fix: it", configured="squash"), error=CLASH)
    order = t.job(t.land(configured="squash")).order
    assert (order.squash, order.message) == (False, f"fix: it\n\nWorksworn-Task: {t.id}")


def test_LD3_LD4_a_retried_job_keeps_its_style_and_message():
    t = done()
    order = t.job(job := t.land(style="squash", message="fix: it")).order
    t.do(RetryJob(t.fail_merge(job, error=CLASH)))
    assert (t.job(job).status, t.job(job).order) == ("queued", order)


def test_LD5_the_final_checks_proposal_comes_before_the_only_workers_and_the_title():
    t = task("A", final_check=True)
    assert shown(t) == CommitMessage("Shop", "title")
    assert shown(propose(t, "Worker\r\nwhy\n", "A").check_tip()) == CommitMessage("Worker\n\nwhy", "agent")
    assert shown(propose(t, "Final"), "merge") == CommitMessage("Final", "agent")
    assert shown(propose(task("A", "B"), "Only a part", "A")).origin == "title"


def test_LD5_no_proposal_outlives_a_rejection():
    t = propose(propose(task("A", final_check=True), "Worker", "A").check_tip(), "Final")
    t.do(RejectTask(t.id, "Do it another way"))
    assert shown(propose(t.review(), "")).origin == "title"


def test_LD5_the_proposal_of_a_waived_subtask_is_not_used():
    t = task("A")
    ticket = t.claim("worker", "A")
    t.do(SubmitEvidence(ticket, evolve(evidence("c1", verdict="fail"), commit_message="Never delivered")))
    t.end(ticket).block("A").do(WaiveSubtask(t["A"].id, "Not needed"))
    assert shown(t).origin == "title"


@pytest.mark.parametrize("bad", ["x" * 8001, "Add\x1b[2J it", "a\0b", "safe \u202eexe.txt"], ids=range(4))
def test_LD5_a_bad_message_refuses_a_landing_but_not_an_agents_evidence(bad):
    t = propose(in_review(final_check=True), bad)
    assert (t.status, shown(t).origin) == ("review", "title")
    t.approve()
    for message in bad, "", " \r\n\ufeff":
        t.problems(LandTask(t.id, message=message), "invalid_message", f"Cannot land task {t.id}")


@pytest.mark.parametrize(
    ("title", "subject"),
    [
        ("Add the cart", 'Merge "Add the cart"'),
        ("Merge main into the cart", "Merge main into the cart"),
        ("feat(cart)!: drop cookies", "feat(cart)!: drop cookies"),
        ("Ring\a the\tbell", 'Merge "Ring the bell"'),
    ],
)
def test_LD5_a_merges_subject_reads_well_whatever_the_title(title, subject):
    assert shown(task("A", title=title), "merge").text == subject


def test_LD5_a_squash_names_the_parents_that_land_only_with_it():
    t = propose(in_review(final_check=True), "feat: add a cart\n\nWhy.").approve()
    parent = t.id
    propose(follow_up(t, "A", final_check=True).review(), "feat: pay\n\nRefs: #7").approve()
    job = t.land(style="squash")
    assert t.job(job).order.message == (
        "feat: pay\n\nThis includes the earlier work that it builds on:\n- feat: add a cart\n\n"
        f"Refs: #7\nWorksworn-Task: {t.id}\nWorksworn-Includes: {parent}"
    )
    t.do(CancelJob(job))
    ahead = t.do(LandTask(parent))
    assert shown(t).text == shown(t.merge(ahead)).text == "feat: pay\n\nRefs: #7"
    elsewhere = t.job(t.land(into="release", message="Mine")).order.message
    assert elsewhere == f"Mine\n\nWorksworn-Task: {t.id}\nWorksworn-Includes: {parent}"


def test_LD6_landing_again_in_another_form_is_refused_and_not_ignored():
    t = done()
    job = t.land(style="squash", message="fix: it\n\nSigned-off-by: A <a@a>")
    t.refuses(LandTask(t.id, style="merge"), "landing_differs", "queued as a squash", f"queue cancel {job}")
    assert t.land(style="squash", message="\nfix: it\r\n\r\nSigned-off-by: A <a@a>\r\n") == job
    t.merge(job).refuses(LandTask(t.id, message="fix: that"), "landing_differs", "landed with another message")
    assert t.job(t.land(style="merge", message="fix: that", undone=True)).order.message.startswith("fix: that\n")


def test_BR8_only_a_session_that_sees_the_whole_change_is_asked_for_its_message():
    def is_asked(t, *session):
        return '"commit_message"' in prompt(t, *session)

    conflicted = task("A")
    conflicted.conflict("A")
    assert is_asked(task("A"), "worker", "A")
    assert is_asked(in_review("A", "B", final_check=True), "final-check")
    assert not is_asked(task("A", "B"), "worker", "A")
    assert not is_asked(task("A", base=Base()), "worker", "A")
    assert not is_asked(task("A", permission="read-only"), "worker", "A")
    assert not is_asked(conflicted, "repair", "A")
    assert not is_asked(task(), "planner")
