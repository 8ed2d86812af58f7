"""The engine's own work items. Each asks git or runs checks, and gives the report to send."""

from pathlib import Path
from threading import Event as Stop

from worksworn.domain.aggregates.merge_job import MergeJob
from worksworn.domain.aggregates.merge_lane import Lane, lane_id
from worksworn.domain.aggregates.subtask import Subtask
from worksworn.domain.aggregates.task import Task
from worksworn.domain.aggregates.work_claim import Ticket
from worksworn.domain.aggregates.worktree import Worktree
from worksworn.domain.errors import Refused
from worksworn.domain.value_objects.checks import Check, CheckResult
from worksworn.domain.value_objects.git_facts import Repo, diff_stat
from worksworn.domain.value_objects.ids import CommitId
from worksworn.domain.value_objects.review_flags import change_flags
from worksworn.domain.work_reports import (
    EndWork,
    RecordBase,
    RecordCollection,
    RecordRemoval,
    RecordTip,
    RejectCollection,
    Report,
)
from worksworn.domain.world import World
from worksworn.engine.cluster.placement import last_used_on
from worksworn.engine.dependencies import Dependencies
from worksworn.ports import CheckRun


def integration_tip(deps: Dependencies, world: World, task: Task) -> CommitId:
    """The branch is made on first use, and made again if somebody deleted it."""
    assert task.source is not None
    assert task.integration_branch is not None
    lane = world.lane_of(task)
    repo, branch, known = task.source.repo, task.integration_branch, (lane.tip if lane else None) or task.source.commit
    tip = deps.repositories.ensure_branch(repo, branch, known)
    if tip != known and not deps.repositories.contains(repo, tip, known):
        raise Refused(
            "branch_rewound",
            f"somebody moved {branch} back, past work that was merged; `git branch -f {branch} {known}` restores it",
        )
    return tip


def check_base(deps: Dependencies, world: World, ticket: Ticket, stop: Stop) -> Report:
    task = world.task(ticket.work.subject)
    checks = tuple(check for check in task.checks if check.when == "merge")
    return RecordBase(ticket, _run(deps, task, task.source.commit if task.source else None, checks, ticket, stop))


def check_tip(deps: Dependencies, world: World, ticket: Ticket, stop: Stop) -> Report:
    task = world.task(ticket.work.subject)
    if task.source is None:
        return RecordTip(ticket, None, _run(deps, task, None, task.checks, ticket, stop))
    tip = integration_tip(deps, world, task)
    changes = deps.repositories.changes(task.source.repo, task.source.compared_with, tip)
    results = _run(deps, task, tip, task.checks, ticket, stop)
    return RecordTip(ticket, tip, results, tuple(change_flags(changes)), diff_stat(changes))


def _run(
    deps: Dependencies, task: Task, commit: CommitId | None, checks: tuple[Check, ...], ticket: Ticket, stop: Stop
) -> tuple[CheckResult, ...]:
    if not checks:
        return ()
    repo, workspace = task.source.repo if task.source else None, Path(task.contract.pins.workspace)
    # A person who asks for the checks again wants them run, not remembered.
    run = CheckRun(workspace, repo, commit, checks, task.base.recipe, ticket.id, reuse=not task.final.repeated)
    return deps.checks.run(run, stop)


def collect(deps: Dependencies, world: World, ticket: Ticket, stop: Stop) -> Report:
    subtask = world.subtask(ticket.work.subject)
    assert subtask.worktree is not None
    assert subtask.evidence is not None
    task, worktree = world.task(subtask.task), world.worktree(subtask.worktree)
    repo = worktree.spec.repo
    message = f"{subtask.assignment.title}\n\n{subtask.evidence.changes_summary}"
    if deps.site and last_used_on(deps, world, worktree) not in (None, deps.site.name):
        return RejectCollection(ticket, "The worker that ran it has gone, before its work could be committed.")
    exclude = not_work(deps, repo, subtask.worktree)
    try:
        commit = deps.worktrees.collect(repo, subtask.worktree, message, exclude, hooks=runs_hooks(world, subtask))
    except Refused as refusal:
        return RejectCollection(ticket, refusal.message)
    tip = integration_tip(deps, world, task)
    changes = deps.repositories.changes(repo, tip, commit)
    # A merge of the target counts even if it changed no file, or the conflict would come back.
    merged_target = subtask.assignment.merges and not deps.repositories.contains(repo, tip, commit)
    return RecordCollection(ticket, commit, diff_stat(changes) if changes or merged_target else None)


def runs_hooks(world: World, subtask: Subtask) -> bool:
    """A hook that runs the project's scripts would run what a confined agent wrote, outside its sandbox."""
    return not any(world.session(session).confined for session in subtask.sessions)


def not_work(deps: Dependencies, repo: Repo, name: str) -> tuple[str, ...]:
    """What setup put in a worktree is not the worker's work, and may be a secret."""
    return deps.checks.setup_files(repo, deps.worktrees.path(name))


def resolution(deps: Dependencies, job: MergeJob) -> CommitId:
    assert job.conflict is not None
    repo, scene = job.order.repo, job.conflict.scene
    exclude = not_work(deps, repo, scene)
    return deps.integrator.resolution(repo, scene, job.conflict.tip, job.order.source, job.order.message, exclude)


def cleanup(deps: Dependencies, world: World, ticket: Ticket, stop: Stop) -> Report:
    return RecordRemoval(ticket, remove(deps, world, world.worktree(ticket.work.subject)))


def remove(deps: Dependencies, world: World, worktree: Worktree) -> str | None:
    spec, kept_in = worktree.spec, target_tip(deps, world, worktree)
    return deps.worktrees.remove(spec.repo, worktree.id, spec.branch, kept_in, keep_branch=worktree.keep_branch)


def target_tip(deps: Dependencies, world: World, worktree: Worktree) -> CommitId | None:
    """The tip of the branch that its work last went to, or is meant for."""
    job = world.job(worktree.job) if worktree.job else None
    branch = job.order.branch if job and job.commit else worktree.spec.integration_branch
    lane = world.find(Lane, lane_id(worktree.spec.repo, branch))
    # Only a repository's home has its branches. Elsewhere the log says where they are.
    if deps.site and deps.site.role(worktree.spec.repo) == "helper":
        source = world.task(worktree.task).source if worktree.task else None
        return (lane.tip if lane else None) or (source.commit if source else None)
    return deps.repositories.tip(worktree.spec.repo, branch)


def tidy(deps: Dependencies, world: World, ticket: Ticket, stop: Stop) -> Report:
    task = world.task(ticket.work.subject)
    assert task.source is not None
    if task.integration_branch:
        deps.repositories.delete_branch(task.source.repo, task.integration_branch, task.landed or task.source.commit)
    if task.options.coordinator:
        # A conversation that was killed could not drop its own checkout.
        deps.worktrees.discard(task.source.repo, task.options.coordinator)
    deps.checks.forget(task.source.repo)
    return EndWork(ticket)
