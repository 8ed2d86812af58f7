"""The rules for the results of the checks on a task's base and on its finished work."""

from collections.abc import Sequence
from shlex import quote

from attrs import evolve

from worksworn.domain import limits
from worksworn.domain.aggregates.task import Rejection, Task
from worksworn.domain.aggregates.task_events import BaseChecked, GoalsSet, ProofMeasured, TipChecked
from worksworn.domain.proof.citations import items_of
from worksworn.domain.rules.retries import block_task
from worksworn.domain.rules.task_rework import send_back
from worksworn.domain.rules.work_fencing import finish_chore, revoke
from worksworn.domain.start_warnings import start_warnings
from worksworn.domain.transaction import Transaction
from worksworn.domain.value_objects.checks import CheckResult, failure_report
from worksworn.domain.value_objects.feedback import Feedback
from worksworn.domain.value_objects.proof import CitedTest, Proof, Reason
from worksworn.domain.work_reports import RecordBase, RecordTip


def record_base(tx: Transaction, report: RecordBase) -> str:
    """Record the base's check results. A failure blocks the task, so no agent is blamed for what was broken."""
    task = tx.task(finish_chore(tx, report.ticket, "check-base"))
    failing = [result for result in report.results if not result.passed]
    blocking = [result for result in failing if not _is_goal(task, result)]
    tx.emit(BaseChecked(task.id, report.results, sound=not blocking))
    if blocking:
        # Stop the planner, because it is planning against a base that is about to change.
        revoke(tx, task.id, "planner")
        block_task(tx, task, "base_failing", _failing_base_reason(tx.task(task.id), blocking))
    elif (goals := tuple(result.name for result in failing)) != task.goals:
        tx.emit(GoalsSet(task.id, goals))
    return task.id


def _failing_base_reason(task: Task, failing: list[CheckResult]) -> str:
    retry = f"worksworn retry {task.id}"
    goals = " ".join(f"--goal {quote(result.name)}" for result in failing)
    given = {check.name for check in task.options.checks}
    lines = [
        f"The base commit does not pass its checks. Commit a fix and run `{retry}`.",
        f"If this task is meant to fix the failure, run `{retry} {goals}` instead.",
    ]
    if any(result.outcome == "cannot_start" for result in failing):
        lines[0] = f"A check or its setup could not start. Install what it needs, or commit a fix, and run `{retry}`."
    if any(result.outcome == "timed_out" for result in failing):
        lines.append("If a check needs more time, raise its `timeout_s`, or `check_timeout_s` in config.toml.")
    if any(result.name in given for result in failing):
        lines.append(f"If the check itself is wrong, run `worksworn edit {task.id} --check COMMAND`, then retry.")
    causes = [f"Note: {warning.detail}." for warning in start_warnings(task)]
    return "\n".join((" ".join(lines), *causes, failure_report(failing)))


def _is_goal(task: Task, result: CheckResult) -> bool:
    given = any(check.name == result.name for check in task.options.checks)
    return result.name in task.goals or (given and result.outcome == "failed")


def record_tip(tx: Transaction, report: RecordTip) -> str:
    """Record the finished work's check results.

    A failure causes one automatic rework in each round. After that, the task goes to review with a flag.
    """
    task = tx.task(finish_chore(tx, report.ticket, "check-tip"))
    tx.emit(TipChecked(task.id, report.commit, report.results, report.flags, report.stat))
    if is_sent_back(task, report.results):
        failures = limits.excerpt(failure_report(report.results), limits.SUMMARY)
        send_back(tx, task, Rejection(Feedback("checks", failures)))
    elif report.proof:
        tx.emit(ProofMeasured(task.id, _with_claims(tx, task, report.proof, report.cited)))
    return task.id


def is_sent_back(task: Task, results: Sequence[CheckResult]) -> bool:
    """Return whether these results of the finished work cause an automatic rework, which makes a proof needless."""
    failed = not all(result.passed for result in results)
    return failed and bool(task.subtasks) and not (task.auto_reworked or task.final.repeated or task.final.after_update)


def _with_claims(tx: Transaction, task: Task, proof: Proof, cited: Sequence[CitedTest]) -> Proof:
    """Put the workers' reasons, and the tests that they name, beside what the engine measured (PF2, PF6)."""
    subtasks = [each for each in tx.subtasks(task) if each.ever_merged or each.delivery != "waived"]
    reasons = tuple(
        Reason(each.id, each.assignment.title, each.changed_expectations)
        for each in subtasks
        if each.changed_expectations
    )
    items = tuple(
        item
        for each in subtasks
        if each.evidence and each.delivery != "waived"
        for item in items_of(each.evidence, cited, "worker", None if task.solo and each.id in task.planned else each.id)
    )
    # An update keeps the final check's verdicts, so their tests are looked up again.
    kept = items_of(task.final.evidence, cited, "final-check") if task.final.evidence else ()
    return evolve(proof, reasons=reasons, items=(*items, *kept))
