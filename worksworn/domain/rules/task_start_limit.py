"""The rule that keeps a new task from starting while ``max_waiting_reviews`` others are under way."""

from collections.abc import Sequence

from worksworn.domain.aggregates.session_slots import SLOTS, TaskAdmitted
from worksworn.domain.aggregates.task import Task
from worksworn.domain.config import hold_reason
from worksworn.domain.errors import Refused
from worksworn.domain.review_limit import is_new, is_underway
from worksworn.domain.transaction import Transaction
from worksworn.domain.value_objects.ids import TaskId


def admit(tx: Transaction, task: Task, seen: Sequence[TaskId]) -> None:
    """Let a new task start a session, or refuse with ``review_limit`` (WL1).

    ``seen`` comes from the views, which may lag. The slots list the tasks that were admitted meanwhile, and two
    runners cannot both write to them.
    """
    limit = tx.policy.max_waiting_reviews
    if limit is None or not is_new(tx, task):
        return
    known = dict.fromkeys((*tx.slots().admitted, *seen))
    others = tuple(id for id in known if is_underway(tx, tx.task(id)))
    if reason := hold_reason(len(others), limit):
        raise Refused(
            "review_limit", f"Cannot start task {task.id}: {reason}. Approve or cancel a task, or raise the limit."
        )
    tx.emit(TaskAdmitted(SLOTS, task.id, others))
