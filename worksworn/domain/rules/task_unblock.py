"""The rules for unblocking a task (T11) or a subtask (S8): retrying, raising a limit, and waiving."""

from worksworn.domain import limits
from worksworn.domain.aggregates.subtask import SubtaskRetried, SubtaskWaived
from worksworn.domain.aggregates.task import UNFINISHED, Task
from worksworn.domain.aggregates.task_events import (
    BaseMoved,
    ConfirmationAsked,
    GoalsSet,
    LimitsChanged,
    TaskResumed,
)
from worksworn.domain.aggregates.task_transitions import TRANSITIONS
from worksworn.domain.brief import next_number
from worksworn.domain.commands import RaiseBudget, RaiseMaxRounds, RetryBlocked, WaiveSubtask
from worksworn.domain.confirmation import is_trusted, repository_id
from worksworn.domain.errors import Refused, refuse_all
from worksworn.domain.rules.merge_lanes import retire, stop_subtask
from worksworn.domain.rules.provider_waits import block_for_wait, end_waits, longest_wait
from worksworn.domain.rules.task_contract import round_limit_problems
from worksworn.domain.rules.task_plan import require_subtask
from worksworn.domain.rules.task_review import reject
from worksworn.domain.transaction import Transaction
from worksworn.domain.value_objects.budget import Budget, budget_problems, exhausted, with_limits
from worksworn.domain.value_objects.git_facts import Base


def retry_blocked(tx: Transaction, command: RetryBlocked) -> str:
    task = tx.task(command.task_id)
    stuck = [subtask for subtask in tx.subtasks(task) if subtask.status == "blocked"]
    for named in command.subtask_ids:
        require_subtask(task, named)
        tx.require(SubtaskRetried, named)
    stuck = [subtask for subtask in stuck if subtask.id in (command.subtask_ids or task.subtasks)]
    if not (stuck or task.block) and (wait := longest_wait(tx, task)):
        # A short wait does not block the task. Block it here, so that the log records the retry and its note.
        block_for_wait(tx, task, wait)
    if not stuck:
        tx.require(TaskResumed, task.id)
    problems = limits.text_problems("The note", command.note, limits.COMMENT, required=False)
    refuse_all("invalid_comment", f"Cannot retry task {task.id}", problems)
    _change_limits(tx, task, command.budget, command.max_rounds)
    if command.base is not None and command.base != task.base and task.awaits_base:
        _move_base(tx, task, command.base)
    _set_goals(tx, tx.task(task.id), command.goals)
    number = next_number(tx, task) if command.note else 0
    for subtask in stuck:
        stop_subtask(tx, subtask)
        tx.emit(SubtaskRetried(subtask.id, command.note, number))
    task = tx.task(task.id)
    if obstacle := _obstacle(task):
        raise obstacle
    _resume(tx, task, "" if stuck else command.note, number)
    # Under a usage limit, the blocked task shows which agents it waits for. Any other block hides the due sessions.
    end_waits(tx, task if task.awaits_agent else tx.task(task.id))
    return task.id


def _move_base(tx: Transaction, task: Task, base: Base) -> None:
    tx.emit(BaseMoved(task.id, base))
    if not is_trusted(tx, repository_id(task), base.recipe):
        tx.follow(ConfirmationAsked(task.id))


def _set_goals(tx: Transaction, task: Task, goals: tuple[str, ...]) -> None:
    names = [check.name for check in task.checks]
    for goal in goals:
        if goal not in names:
            advice = f"Choose one of these: {', '.join(map(repr, names))}." if names else "Retry without a goal."
            raise Refused("check_not_found", f"Cannot make {goal!r} a goal: task {task.id} has no such check. {advice}")
    if goals and task.base_checked:
        raise Refused(
            "illegal_move",
            f"Cannot set a goal for task {task.id}: its base has already been checked and accepted. Run `worksworn"
            f" retry {task.id}` without `--goal`.",
        )
    if goals:
        tx.emit(GoalsSet(task.id, tuple(dict.fromkeys(task.goals + goals))))


def _change_limits(tx: Transaction, task: Task, budget: Budget, max_rounds: int | None) -> None:
    if task.status not in UNFINISHED:
        raise TRANSITIONS.wrong_status("change the limits of", task.id, task.status)
    problems = [*budget_problems(budget), *round_limit_problems(max_rounds)]
    if max_rounds is not None and max_rounds < task.round:
        problems.append(f"The round limit must be at least {task.round}, the round that the task is in.")
    refuse_all("invalid_limit", f"Cannot change the limits of task {task.id}", problems)
    changed = with_limits(task.budget, budget), max_rounds or task.max_rounds
    if changed != (task.budget, task.max_rounds):
        tx.emit(LimitsChanged(task.id, *changed))


def _obstacle(task: Task) -> Refused | None:
    """Return the refusal for a retry if the limit that blocks the task is still too low, or else None."""
    if task.held and task.max_rounds is not None and task.round >= task.max_rounds:
        return Refused(
            "round_limit",
            f"Cannot retry task {task.id}: it has reached its round limit of {task.max_rounds}. Run `worksworn"
            f" retry {task.id} --max-rounds N` with a higher limit, or `worksworn approve {task.id}` to accept it"
            " as it is.",
        )
    if task.block and task.block.code == "budget_spent" and (key := exhausted(task.budget, task.spent)):
        spent = getattr(task.spent, key)
        return Refused(
            "budget_spent",
            f"Cannot retry task {task.id}: it has reached its budget for {key}. Run `worksworn retry {task.id}"
            f" --budget {key}=N` with N above the {spent:g} that it has used.",
        )
    return None


def _resume(tx: Transaction, task: Task, note: str = "", number: int = 0) -> None:
    if task.block:
        tx.emit(TaskResumed(task.id, task.block.resume, note, number))
    if task.held:
        reject(tx, tx.task(task.id), task.held)


def _resume_if_limit_raised(tx: Transaction, task: Task) -> str:
    if task.block and task.block.code in ("round_limit", "budget_spent") and not _obstacle(task):
        _resume(tx, task)
    return task.id


def raise_max_rounds(tx: Transaction, command: RaiseMaxRounds) -> str:
    _change_limits(tx, tx.task(command.task_id), Budget(), command.max_rounds)
    return _resume_if_limit_raised(tx, tx.task(command.task_id))


def raise_budget(tx: Transaction, command: RaiseBudget) -> str:
    _change_limits(tx, tx.task(command.task_id), command.budget, None)
    return _resume_if_limit_raised(tx, tx.task(command.task_id))


def waive_subtask(tx: Transaction, command: WaiveSubtask) -> str:
    subtask = tx.subtask(command.subtask_id)
    tx.require(SubtaskWaived, subtask.id)
    problems = limits.text_problems("The reason", command.reason, limits.COMMENT)
    refuse_all("invalid_comment", f"Cannot waive subtask {subtask.id}", problems)
    if subtask.job and tx.job(subtask.job).prepared:
        raise Refused(
            "job_prepared",
            f"Cannot waive subtask {subtask.id}: its work is about to be merged. Wait for the merge, and reject the"
            " subtask if you do not want its work.",
        )
    stop_subtask(tx, subtask)
    retire(tx, subtask.worktree)
    tx.emit(SubtaskWaived(subtask.id, command.reason))
    return subtask.id
