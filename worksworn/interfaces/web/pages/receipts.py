"""Says whether a task's workers have read an instruction from the user, and whether they can be sent another."""

from collections.abc import Collection

from attrs import frozen

import worksworn as ww
from worksworn.projections.instructions import InstructionView

NAMED = 3


@frozen
class Receipt:
    state: str
    label: str
    detail: str = ""


def takes_messages(task: ww.TaskView) -> bool:
    return task.status not in ("review", "done", "cancelled", "archived") and task.blocked_code != "round_limit"


def titles(task: ww.TaskView, subtask_ids: Collection[str]) -> str:
    named = [f"“{subtask.title}”" for subtask in task.subtasks if subtask.id in subtask_ids]
    return ", ".join(named[:NAMED]) + (f" and {len(named) - NAMED} more" if len(named) > NAMED else "")


def receipt(instruction: InstructionView, task: ww.TaskView) -> Receipt | None:
    """Return None if the view cannot tell, because the workers that it was for were stopped for good."""
    addressed = [each for each in task.subtasks if each.id in instruction.subtask_ids or not instruction.subtask_ids]
    if task.status in ("cancelled", "archived") or {each.delivery for each in addressed} == {"waived"}:
        return None
    idle = [each.id for each in addressed if each.status in ("pending", "blocked")]
    later = f"It is in the next brief for {titles(task, idle)}." if idle else ""
    if instruction.unread_by:
        return Receipt("unread", "Not read yet", f"Waiting for {titles(task, instruction.unread_by)}. {later}".strip())
    if len(idle) == len(addressed):
        return Receipt("pending", "For the next session", later)
    return Receipt("done", "Read", later)
