import pytest
from attrs import evolve

from tests.domain.story import CONFLICT, in_review, task
from worksworn.domain import commands as c
from worksworn.domain.aggregates.merge_job import JobError
from worksworn.domain.fingerprints import job_fingerprint, subtask_fingerprint, task_fingerprint
from worksworn.domain.value_objects.checks import Check
from worksworn.domain.value_objects.contract import Criterion
from worksworn.domain.value_objects.git_facts import Base
from worksworn.domain.work_reports import ReportBlocker
from worksworn.projections.tasks import flags_of


def read(t):
    return task_fingerprint(t.world, t.state)


def needs(t, command, *, not_the):
    """Expect that the command is refused with an outdated fingerprint, and accepted with its own."""
    t.refuses(evolve(command, seen=not_the), "stale_decision", "has changed since you read it")
    return t.do(command)


@pytest.mark.parametrize(
    "decide",
    [
        c.ApproveTask,
        c.GenerateTaskEvidence,
        lambda id, seen: c.RejectTask(id, "No.", seen=seen),
        lambda id, seen: c.UpdateTask(id, tip="newer", seen=seen),
    ],
)
def test_G7_a_decision_on_an_earlier_round_is_refused_even_at_the_same_commit(decide):
    t = in_review()
    first, commit = read(t), t.state.final.commit
    t.do(c.RejectTask(t.id, "Again.", seen=first))
    assert t.review().state.final.commit == commit
    needs(t, decide(t.id, seen=read(t)), not_the=first)


def test_G7_a_recheck_is_a_new_review():
    t = in_review()
    first = read(t)
    t.do(c.GenerateTaskEvidence(t.id))
    t.check_tip()
    needs(t, c.ApproveTask(t.id, seen=read(t)), not_the=first)


@pytest.mark.parametrize("how", [{"strays": ("notes.txt",)}, {"ending": "refusal"}, {}])
def test_G7_the_end_of_the_final_check_changes_a_review_only_if_it_adds_a_flag(how):
    t = task("A", final_check=True).review()
    ticket = t.claim("final-check")
    first, flags = read(t.submit(ticket)), list(flags_of(t.world, t.state))
    assert t.state.status == "review"
    t.end(ticket, **how)
    assert (read(t) != first, list(flags_of(t.world, t.state)) != flags) == (bool(how), bool(how))


def test_G7_a_task_without_git_has_a_fingerprint_for_each_round():
    t = task("A", base=Base(), git=False).run("worker", "A")
    first = read(t)
    t.do(c.RejectTask(t.id, "Again."))
    t.run("worker", "A")
    needs(t, c.ApproveTask(t.id, seen=read(t)), not_the=first)


@pytest.mark.parametrize("at_round_limit", [False, True])
def test_G7_the_fingerprint_that_approved_a_task_also_lands_it(at_round_limit):
    t = in_review(max_rounds=1)
    before = read(t)
    if at_round_limit:
        t.do(c.RejectTask(t.id, "Again."))
        t.refuses(c.ApproveTask(t.id, seen=before), "stale_decision")
    seen = read(t)
    t.do(c.ApproveTask(t.id, seen=seen))
    needs(t, c.LandTask(t.id, seen=seen), not_the="another")


@pytest.mark.parametrize(
    "edit",
    [
        lambda t: c.EditSubtasks(t.id, remove=(t["B"].id,)),
        lambda t: c.EditSubtasks(t.id, change=(c.StepEdit(t["B"].id, detail="Drop the table."),)),
        lambda t: c.EditSubtasks(t.id, change=(c.StepEdit(t["B"].id, deps=("A",)),)),
        lambda t: c.UpdateContract(t.id, acceptance=(Criterion("it is fast"),)),
        lambda t: c.UpdateContract(t.id, model="large"),
    ],
)
def test_G7_a_start_names_the_contract_and_the_plan_that_were_read(edit):
    t = task("A", "B", auto_start=False)
    first = read(t)
    t.do(edit(t))
    needs(t, c.StartImplementation(t.id, seen=read(t)), not_the=first)


def test_G7_an_answer_is_for_the_question_that_was_read_whatever_other_subtasks_do():
    t = task("A", "B")
    other = t.claim("worker", "B")
    first = subtask_fingerprint(t.block("A", "Which colour?")["A"])
    t.submit(other).end(other).do(c.RetryBlocked(t.id, note="Red.", subtask_ids=(t["A"].id,), seen=first))
    t.block("A", "May I drop the table?")
    t.refuses(c.RetryBlocked(t.id, note="Yes.", subtask_ids=(t["A"].id,), seen=first), "stale_decision", "subtask")
    needs(t, c.WaiveSubtask(t["A"].id, "No.", seen=subtask_fingerprint(t["A"])), not_the=first)


def test_G7_a_retry_of_the_whole_task_answers_no_question_that_came_later():
    t = task("A", "B")
    other = t.claim("worker", "B")
    first = read(t.block("A", "Which colour?"))
    t.do(ReportBlocker(other, "May I drop the table?"))
    needs(t.end(other), c.RetryBlocked(t.id, note="Yes.", seen=read(t)), not_the=first)


def test_G7_a_start_names_the_command_of_each_check():
    t = task("A", auto_start=False, checks=(Check("tests", "pytest"),))
    first = read(t)
    t.do(c.UpdateContract(t.id, checks=(Check("tests", "true"),)))
    needs(t, c.StartImplementation(t.id, seen=read(t)), not_the=first)


def test_G7_a_job_has_a_fingerprint_for_each_try():
    t = task("A")
    job = t.fail_merge(t.queue_by_hand(), error=JobError("checks_failed", "tests failed"))
    first = job_fingerprint(t.job(job))
    t.do(c.RetryJob(job, seen=first))
    t.fail_merge(job, conflict=CONFLICT)
    needs(t, c.RetryJob(job, seen=job_fingerprint(t.job(job))), not_the=first)


def test_G7_a_rules_own_refusal_comes_first():
    t = in_review()
    first = read(t)
    t.do(c.RejectTask(t.id, "Again."))
    t.refuses(c.ApproveTask(t.id, seen=first), "illegal_move", "in progress")
