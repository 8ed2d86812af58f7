"""Works out which view rows a batch of records affects, and their new contents.

Rows are always derived afresh from the aggregates' state, never patched, so a view cannot drift from the rules.
``world`` may be newer than the records. That is harmless, because the later records update the same rows again.
"""

from collections.abc import Iterator, Sequence

from worksworn.domain import due_work, review_limit
from worksworn.domain.aggregates.merge_job import IN_LANE, MergeJob
from worksworn.domain.aggregates.merge_lane import Lane
from worksworn.domain.aggregates.task import Task
from worksworn.domain.aggregates.work_claim import Claim
from worksworn.domain.aggregates.worktree import Worktree
from worksworn.domain.events import Record
from worksworn.domain.world import State, World
from worksworn.projections import due_work_view, inbox, pull_requests, queue, timeline
from worksworn.projections.board import card_row, workspace_row
from worksworn.projections.candidate_rows import candidate_rows, job_candidate_rows, worktree_candidate_rows
from worksworn.projections.inbox_item import inbox_rows
from worksworn.projections.review_marks import review_marks
from worksworn.projections.rows import Row, ViewUpdate
from worksworn.projections.stats import tally_row

_FOUND_BY_PREFIX = ("subtask", "session", "approval")
_WITH_ROWS = ("lane", "job", "worktree", "claim")


def update_for(world: World, records: Sequence[Record]) -> ViewUpdate:
    touched = {stream: record for record in records for stream in _touched(world, record)}
    rows = {stream: list(_rows(world, world.read(stream), last)) for stream, last in touched.items()}
    for event in (record.event for record in records if record.version == 1):
        if event.STREAM in _FOUND_BY_PREFIX:
            rows[event.stream] = [Row(event.STREAM, event.id, None)]
    return ViewUpdate(rows, [(s, record.position) for record in records for s in timeline.subjects(world, record)])


def _touched(world: World, record: Record) -> Iterator[str]:
    event = record.event
    if record.task_id:
        yield f"task/{record.task_id}"
    if event.STREAM in _WITH_ROWS:
        yield event.stream
        match world.read(event.stream):
            case MergeJob(lane=lane, order=order):
                yield f"lane/{lane}"
                yield from [f"worktree/{order.worktree}"] if order.worktree else ()
            case Claim(work=work) if work.kind in ("merge", "cleanup"):
                yield f"{'lane' if work.kind == 'merge' else 'worktree'}/{work.subject}"


def _rows(world: World, state: State | None, last: Record) -> Iterator[Row]:
    match state:
        case Task():
            is_next = review_limit.awaits_first_session(world, state)
            items, marks = list(inbox.task_items(world, state)), review_marks(world, state)
            yield card_row(world, state, last.at, *marks, items=items, awaits_first_session=is_next)
            yield workspace_row(state)
            if review_limit.is_underway(world, state):
                yield Row("underway", state.id, state.id)
            yield tally_row(world, state, awaits_first_session=is_next)
            yield from candidate_rows(world, state)
            yield from queue.arrival_rows(world, state)
            yield from pull_requests.watch_rows(state)
            yield from inbox_rows(items, state.created_at)
            yield from due_work_view.due_rows(world, due_work.task_work(world, state), [state.id], state.created_at)
        case Lane():
            yield from queue.lane_rows(state)
            yield from due_work_view.due_rows(
                world, due_work.lane_work(world, state), (job.task for job in world.jobs(state)), 0
            )
        case MergeJob():
            yield queue.job_row(state, last, waits=state.status in IN_LANE)
            yield from queue.landing_rows(state)
            yield from job_candidate_rows(state)
            yield from inbox_rows(inbox.job_items(state), state.queued_at)
        case Worktree():
            yield queue.worktree_row(state)
            yield from worktree_candidate_rows(world, state)
            yield from inbox_rows(inbox.worktree_items(world, state), state.created_at)
            yield from due_work_view.due_rows(world, due_work.worktree_work(state), [state.task], state.created_at)
        case Claim():
            yield from due_work_view.held_rows(state)
