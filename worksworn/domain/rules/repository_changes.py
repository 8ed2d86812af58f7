"""The rule for an attempt whose session, setup or check changed the user's git settings, hooks or refs."""

from worksworn.domain import limits
from worksworn.domain.aggregates.task_events import RepositoryChanged
from worksworn.domain.rules.merge_outcomes import applying
from worksworn.domain.rules.work_fencing import require_claim
from worksworn.domain.transaction import Transaction
from worksworn.domain.work_reports import RecordRepositoryChanges


def record_repository_changes(tx: Transaction, report: RecordRepositoryChanges) -> str:
    """Tell each task that the attempt worked for. A revoked attempt may still report, because the change remains."""
    claim = require_claim(tx, report.ticket)
    owners = (
        [job.order.task for job in applying(tx, claim.work.subject)] if claim.work.kind == "merge" else [claim.task]
    )
    details = dict.fromkeys(map(limits.excerpt, report.details))
    for task in map(tx.task, filter(None, dict.fromkeys(owners))):
        if new := tuple(detail for detail in details if detail not in task.repository_changes):
            tx.emit(RepositoryChanged(task.id, new))
    return claim.work.subject
