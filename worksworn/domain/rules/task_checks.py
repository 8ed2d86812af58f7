"""What the engine's own checks of the base and of the whole mean for a task."""

from worksworn.domain import limits
from worksworn.domain.aggregates.task import Rejection, Task
from worksworn.domain.aggregates.task_events import BaseChecked, GoalsSet, TipChecked
from worksworn.domain.rules.retries import block_task
from worksworn.domain.rules.task_rework import send_back
from worksworn.domain.rules.work_fencing import finish_chore, revoke
from worksworn.domain.transaction import Transaction
from worksworn.domain.value_objects.checks import CheckResult, failure_report
from worksworn.domain.value_objects.feedback import Feedback
from worksworn.domain.work_reports import RecordBase, RecordTip

_WAYS_OUT = "Commit a mend, name the check as a goal, or edit a check that was given with the task; then retry."


def record_base(tx: Transaction, report: RecordBase) -> str:
    """No agent is blamed for what was broken before it began."""
    task = tx.task(finish_chore(tx, report.ticket, "check-base"))
    failing = [result for result in report.results if not result.passed]
    blocking = [result for result in failing if not _is_goal(task, result)]
    tx.emit(BaseChecked(task.id, report.results, sound=not blocking))
    if blocking:
        # Its plan would be for a base that is about to change.
        revoke(tx, task.id, "planner")
        block_task(
            tx, task, "base_failing", f"the base does not pass its checks. {_WAYS_OUT}\n{failure_report(blocking)}"
        )
    elif (goals := tuple(result.name for result in failing)) != task.goals:
        tx.emit(GoalsSet(task.id, goals))
    return task.id


def _is_goal(task: Task, result: CheckResult) -> bool:
    given = any(check.name == result.name for check in task.options.checks)
    return result.name in task.goals or (given and result.outcome == "failed")


def record_tip(tx: Transaction, report: RecordTip) -> str:
    """A failure brings one automatic rework a round. After that it goes to review, flagged."""
    task = tx.task(finish_chore(tx, report.ticket, "check-tip"))
    tx.emit(TipChecked(task.id, report.commit, report.results, report.flags, report.stat))
    failures = failure_report(report.results)
    if failures and task.subtasks and not (task.auto_reworked or task.final.repeated):
        send_back(tx, task, Rejection(Feedback("checks", limits.excerpt(failures, limits.SUMMARY))))
    return task.id
