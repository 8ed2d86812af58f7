"""The rule for taking the user's own edits into a task."""

from worksworn.domain.aggregates.task import Adoption
from worksworn.domain.aggregates.task_events import EditsAdopted
from worksworn.domain.commands import AdoptEdits
from worksworn.domain.errors import Refused
from worksworn.domain.transaction import Transaction


def adopt_edits(tx: Transaction, command: AdoptEdits) -> str:
    """Record the edits as the user's, and run the checks and the final check again (T14)."""
    task = tx.task(command.task_id)
    tx.require(EditsAdopted, task.id)
    if task.landed:
        raise Refused("illegal_move", f"Cannot adopt edits into task {task.id}: it has landed. Commit them yourself.")
    if command.commit is None or task.final.commit is None:
        raise Refused(
            "nothing_to_adopt",
            f"Cannot adopt edits into task {task.id}: there are none. Run `worksworn try {task.id}` to make some.",
        )
    tx.emit(EditsAdopted(task.id, Adoption(task.final.commit, command.commit)))
    return task.id
