"""A delegated worker as its coordinator sees it: a state and a conclusion of bounded size, never a transcript."""

import json
from collections.abc import Iterator
from typing import Literal

from attrs import frozen

from worksworn.domain import limits
from worksworn.domain.aggregates.subtask import Delivery, Subtask
from worksworn.domain.prompts import wrapped
from worksworn.domain.rules.coordinator import needs_person
from worksworn.domain.value_objects.delegation import WorkerKind
from worksworn.domain.value_objects.evidence import Evidence
from worksworn.domain.value_objects.git_facts import DiffStat
from worksworn.domain.world import World
from worksworn.projections.tasks import waiting_for

CONCLUSION_BYTES = 1_500
EVIDENCE_BYTES = 800
DETAIL_BYTES = 400

WorkerState = Literal["waiting", "running", "merging", "done", "blocked", "interrupted", "cancelled"]
UNDER_WAY: tuple[WorkerState, ...] = ("waiting", "running", "merging")


@frozen
class WorkerView:
    """``kind`` is what it runs as. ``detail`` is what it waits for, is doing, or is stopped by."""

    id: str
    key: str
    task_id: str
    kind: WorkerKind
    state: WorkerState
    detail: str | None


@frozen
class WorkerResult(WorkerView):
    """``conclusion`` and ``evidence`` are the worker's claims. ``checks_passed`` is what the engine saw."""

    conclusion: str | None
    evidence: str | None
    truncated: bool
    delivery: Delivery | None
    changes: DiffStat | None
    checks_passed: bool | None
    integration_branch: str | None
    merged_files_at: str | None = None


def state_of(subtask: Subtask) -> WorkerState:
    if subtask.delivery:
        return "done"
    if subtask.block:
        return "interrupted" if subtask.block.code == "interrupted" else "blocked"
    states: dict[str, WorkerState] = {"in-progress": "running", "review": "merging", "cancelled": "cancelled"}
    return states.get(subtask.status, "waiting")


def goes_on(world: World, subtask: Subtask) -> bool:
    """Whether it will end with no word from the person, an approval aside."""
    return state_of(subtask) in UNDER_WAY and _obstacle(world, subtask) is None


def key_of(subtask: Subtask) -> str:
    """One that a person added to the plan goes by its id."""
    return subtask.delegation.key if subtask.delegation else subtask.id


def worker_view(world: World, subtask: Subtask, now: float) -> WorkerView:
    return WorkerView(*_standing(world, subtask, now, DETAIL_BYTES))


def worker_result(world: World, subtask: Subtask, now: float, *, whole: bool) -> WorkerResult:
    # Evidence of an attempt that failed is no conclusion.
    evidence = subtask.evidence if state_of(subtask) in ("merging", "done") and not subtask.waiver else None
    said = evidence.changes_summary if evidence else subtask.block.detail if subtask.block else ""
    most = None if whole else CONCLUSION_BYTES
    shown = _cut(said, most)
    results = world.job(subtask.job).results if subtask.job else ()
    return WorkerResult(
        *_standing(world, subtask, now, most),
        conclusion=wrapped("worker", shown) if evidence else None,
        evidence=wrapped("worker", _cut("\n".join(_lines(evidence)), EVIDENCE_BYTES)) if evidence else None,
        truncated=shown != said,
        delivery=subtask.delivery,
        changes=subtask.stat,
        checks_passed=all(result.passed for result in results) if results else None,
        integration_branch=world.task(subtask.task).integration_branch,
    )


def _standing(
    world: World, subtask: Subtask, now: float, most: int | None
) -> tuple[str, str, str, WorkerKind, WorkerState, str | None]:
    session = world.session(subtask.sessions[-1]) if subtask.sessions else None
    kind = (session.spec.kind if session else None) or (subtask.delegation.kind if subtask.delegation else "full")
    return subtask.id, key_of(subtask), subtask.task, kind, state_of(subtask), _detail(world, subtask, now, most)


def _detail(world: World, subtask: Subtask, now: float, most: int | None) -> str | None:
    if subtask.block:
        whose = "Only the person can answer this, in `worksworn inbox`. " if needs_person(subtask) else ""
        return whose + wrapped("worker", _cut(subtask.block.detail, most))
    if state_of(subtask) in UNDER_WAY and (obstacle := _obstacle(world, subtask)):
        return obstacle
    if subtask.status == "pending":
        return f"It waits for {waiting_for(world, subtask, now)}."
    if subtask.status != "in-progress":
        return None
    session = world.session(subtask.sessions[-1])
    if session.asking:
        return "It waits for the person to allow or deny a call: `worksworn inbox`."
    return wrapped("worker", _cut(session.progress, DETAIL_BYTES)) if session.progress else None


def _obstacle(world: World, subtask: Subtask) -> str | None:
    task = world.task(subtask.task)
    front = next(iter(world.jobs(world.lane_of(task))), None) if subtask.job else None
    holder = front.order.subtask if front and front.status == "conflicted" else None
    if holder and world.subtask(holder).block:
        return "Its merge waits behind a conflict that the person must settle. Tell them: `worksworn inbox`."
    # What is under way is still merged under a block. Only a new session, a worker's or a repair's, waits.
    if subtask.status != "pending" and not holder:
        return None
    if task.unconfirmed:
        return f"It waits for the person to confirm the task. Tell them: `worksworn start {task.id} --yes`."
    if task.block:
        return f"The task is blocked ({task.block.code}). Tell the person: `worksworn show {task.id}`."
    return None


def _lines(evidence: Evidence) -> Iterator[str]:
    """What falls short comes first, since a cut keeps the start."""
    short = [verdict for verdict in evidence.self_check if verdict.verdict != "pass"]
    failed = sum(not record.passed for record in evidence.verification)
    yield f"{len(evidence.self_check) - len(short)} of {len(evidence.self_check)} acceptance items pass."
    yield f"{failed} of {len(evidence.verification)} verifications failed."
    yield from (f"{verdict.acceptance_id} is {verdict.verdict}: {verdict.note}" for verdict in short)
    for record in sorted(evidence.verification, key=lambda record: record.passed):
        yield f"{'passed' if record.passed else 'failed'}: {record.label}: {limits.excerpt(record.output, 160)}"
    yield from (f"artifact: {artifact.path}" for artifact in evidence.artifacts)


def _cut(text: str, most: int | None) -> str:
    """Its start, measured as the JSON that a model is sent, in which one character can take six bytes."""
    size = 0
    for index, character in enumerate(text):
        size += len(json.dumps(character)) - 2
        if most and size > most:
            return text[:index] + " [cut]"
    return text
