"""The style and the message with which a task lands."""

import pytest
from attrs import evolve

from tests.domain.generate import prompt
from tests.domain.rules.test_land_cancel_archive import CLASH, follow_up
from tests.domain.story import done, evidence, in_review, task
from worksworn.domain.commands import LandTask, RejectTask, RetryJob, WaiveSubtask
from worksworn.domain.commit_message import CommitMessage, commit_message, squash_message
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


def test_LD5_a_proposal_with_text_that_the_review_cannot_show_is_dropped():
    hidden = "".join(chr(0xE0000 + ord(letter)) for letter in "unread")
    assert shown(propose(in_review(final_check=True), f"Add a cart{hidden}")).origin == "title"
    assert shown(propose(in_review(final_check=True), "Add a \U0001f469\u200d\U0001f4bb")).origin == "agent"


def test_LD5_the_users_message_outlives_a_rejection():
    t = done()
    t.fail_merge(t.land(message="fix: it"), error=CLASH)
    t.merge(t.update()).check_tip().do(RejectTask(t.id, "Again"))
    assert shown(t) == CommitMessage("fix: it", "user")


def test_LD5_a_squash_lists_a_parent_by_its_proposal_only_once_that_is_approved():
    t = propose(in_review(final_check=True), "feat: add a cart\n\nWhy.")
    unread, parent = t.state, t.approve().state
    propose(follow_up(t, "A", final_check=True).review(), "feat: pay\n\nRefs: #7")
    assert squash_message(t.world, t.state, [parent]) == (
        "feat: pay\n\nThis includes the earlier work that it builds on:\n- feat: add a cart\n\n"
        f"Refs: #7\nWorksworn-Task: {t.id}\nWorksworn-Includes: {parent.id}"
    )
    assert "builds on:\n- Shop\n" in squash_message(t.world, t.state, [unread])
    t.approve().land(style="squash", message="Mine")
    assert squash_message(t.world, t.state, [parent]) == (
        f"Mine\n\nWorksworn-Task: {t.id}\nWorksworn-Includes: {parent.id}"
    )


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
