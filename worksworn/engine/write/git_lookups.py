"""Looks up the facts about git and the disk that a command's rule needs, since a rule cannot do I/O."""

from collections.abc import Callable
from pathlib import Path

from attrs import evolve

from worksworn.domain.aggregates.task import Task
from worksworn.domain.commands import (
    AdoptEdits,
    ArchiveTask,
    Command,
    CreateTask,
    LandTask,
    ResolveJob,
    RetryBlocked,
    UpdateContract,
    UpdateTask,
)
from worksworn.domain.errors import Refused
from worksworn.domain.value_objects.git_facts import Base, Repo, Source
from worksworn.domain.value_objects.ids import OUR_BRANCHES
from worksworn.domain.work_reports import SubmitEvidence
from worksworn.domain.world import World
from worksworn.engine.branch_prefix import free_prefix, require_free_prefix
from worksworn.engine.dependencies import Dependencies
from worksworn.engine.git_operations import commit_resolution
from worksworn.engine.moved_repositories import new_workspace, workspace_now
from worksworn.engine.paths import absolute, existing_folder, expanded, path_from, task_folder
from worksworn.engine.project.base_warnings import base_warnings
from worksworn.engine.project.repo_config import recipe_for_agents
from worksworn.engine.proof.stored_results import look_up_cited
from worksworn.engine.write.issue_lookups import observe_issue
from worksworn.engine.write.landing_lookups import (
    base_of_follow_up,
    has_lost_its_landing,
    observe_landing,
    observe_update,
)
from worksworn.engine.write.proposed_message import without_secret_proposal
from worksworn.engine.write.user_edits import observe_adoption


def with_absolute_workspace(command: Command) -> Command:
    """Make the workspace absolute, so that the request's digest includes the folder."""
    if isinstance(command, CreateTask) and (command.workspace is not None or not command.parents):
        return evolve(command, workspace=absolute(command.workspace or ".", "workspace_missing"))
    if isinstance(command, UpdateContract) and command.workspace:
        return evolve(command, workspace=expanded(command.workspace))
    return command


def observe(deps: Dependencies, now: Callable[[], World], command: Command) -> Command:
    """Return the command with its ``observed`` fields filled in. Values that the caller put there are replaced."""
    match command:
        case CreateTask():
            return observe_issue(deps, _create(deps, now(), command))
        case UpdateContract(workspace=None, folder=None) | UpdateContract(workspace=""):
            return evolve(command, base=None, follows=False)
        case UpdateContract():
            return _update(deps, now(), command)
        case RetryBlocked():
            task = now().task(command.task_id)
            return evolve(command, base=_retried_base(deps, task) if task.awaits_base else None)
        case LandTask():
            return observe_landing(deps, now(), command)
        case UpdateTask():
            return observe_update(deps, now(), command)
        case AdoptEdits():
            return observe_adoption(deps, now(), command)
        case ArchiveTask():
            world = now()
            return evolve(command, undone=has_lost_its_landing(deps, world, world.task(command.task_id)))
        case SubmitEvidence():
            command = evolve(command, evidence=without_secret_proposal(deps, command.evidence))
            if command.ticket.work.kind == "final-check":
                task = now().task(command.ticket.work.subject)
                return evolve(command, cited=look_up_cited(deps.files, task, command.evidence))
        case ResolveJob():
            job = now().job(command.job_id)
            if job.status == "conflicted" and deps.topology.is_primary(job.order.repo):
                # Refuse an incomplete resolution now, with the reason. Otherwise it would come back as a conflict.
                commit_resolution(deps, job)
    return command


def _create(deps: Dependencies, world: World, command: CreateTask) -> CreateTask:
    parent = world.task(command.parents[0]) if command.parents else None
    inherits = parent if command.workspace is None else None
    path = workspace_now(deps, inherits) if inherits else command.workspace or "."
    git = command.git and not (inherits and inherits.source is None)
    if command.base_ref is not None and not git:
        raise Refused("invalid_task", "Cannot set a base for a task without git. Leave the base out.")
    workspace, base = _read_workspace(deps, path, git, command.base_ref)
    if command.base_ref is None:
        base = _base_for(deps, world, parent, base)
    if inherits:
        base = evolve(base, started_in=inherits.base.started_in, folder=inherits.base.folder)
    prefix = free_prefix(deps.repositories, base.source.repo) if base.source else OUR_BRANCHES
    base = _placed(deps, base, workspace, path, command.folder)
    return evolve(command, workspace=workspace, base=base, branch_prefix=prefix)


def _update(deps: Dependencies, world: World, command: UpdateContract) -> UpdateContract:
    task = world.task(command.task_id)
    moved_to = new_workspace(deps, world, task, Path(command.workspace)) if command.workspace is not None else None
    command = evolve(command, follows=moved_to is not None)
    workspace, base = task.contract.pins.workspace, task.base
    path = workspace if command.workspace is None else command.workspace
    if command.workspace is not None:
        workspace, found = _read_workspace(deps, path, task.source is not None, None)
        command = evolve(command, workspace=workspace)
        if not moved_to and (workspace != task.contract.pins.workspace or _repo(found) != _repo(base)):
            if found.source:
                require_free_prefix(deps.repositories, found.source.repo, task)
            parent = world.task(task.options.parents[0]) if task.options.parents else None
            base = _base_for(deps, world, parent, found)
        elif command.folder is None:
            return evolve(command, base=None)
        elif moved_to:
            base = base.moved_to(moved_to)
    return evolve(command, base=_placed(deps, base, workspace, path, command.folder))


def _repo(base: Base) -> Repo | None:
    return base.source.repo if base.source else None


def _placed(deps: Dependencies, base: Base, top: str, start: str, folder: str | None) -> Base:
    """Give the base the folder that the user named, if any, and its warnings."""
    if folder is not None:
        base = evolve(base, folder=task_folder(top, Path(start), folder) if folder else None)
    confined = deps.confinement.is_in_use() if deps.confinement else None
    return evolve(base, warnings=tuple(base_warnings(deps.repositories, base, Path(top))), confined=confined)


def _read_workspace(deps: Dependencies, path: str, git: bool, ref: str | None) -> tuple[str, Base]:
    folder = existing_folder(path, "workspace_missing")
    if not git:
        return str(folder), Base(None, recipe_for_agents(deps, None, folder))
    try:
        repo = deps.repositories.find(folder)
    except Refused as refusal:
        if refusal.code != "not_a_git_repo":
            raise
        advice = "Name a repository, make one with `git init`, or run the task without git (--no-git)."
        raise Refused(refusal.code, f"{refusal.message.strip()}\n{advice}") from refusal
    start = deps.repositories.start(repo, ref)
    source = Source(repo, start.commit, start.branch, ref, start.uncommitted)
    return repo.path, Base(source, recipe_for_agents(deps, source, folder), path_from(repo.path, folder))


def _base_for(deps: Dependencies, world: World, parent: Task | None, found: Base) -> Base:
    if parent is None or found.source is None:
        return found
    return evolve(base_of_follow_up(deps, world, parent, found), started_in=found.started_in)


def _retried_base(deps: Dependencies, task: Task) -> Base:
    found, workspace = _reread_base(deps, task), task.contract.pins.workspace
    return _placed(deps, evolve(task.base, source=found.source, recipe=found.recipe), workspace, workspace, None)


def _reread_base(deps: Dependencies, task: Task) -> Base:
    """Read the task's base again, since the user may have fixed it."""
    source, workspace = task.source, task.contract.pins.workspace
    if source is None:
        return _read_workspace(deps, workspace, False, None)[1]
    shared = deps.topology.is_shared(source.repo)
    if source.carries or not (shared or deps.topology.is_primary(source.repo)):
        return task.base
    # Resolve the branch, since a name such as HEAD may by now point at commits that the target lacks.
    ref = f"refs/heads/{source.target_branch}" if source.target_branch else source.ref
    try:
        start = deps.repositories.start(source.repo, ref)
    except Refused:
        if not shared:
            raise
        return task.base
    # The task may come from another machine's clone, which is ahead of this one or has a branch that this one lacks.
    # Or it may start from a pull request's merge, which the user has not pulled.
    is_ahead = shared or source.ref == source.commit
    if is_ahead and not deps.repositories.contains(source.repo, start.commit, source.commit):
        return task.base
    moved = evolve(source, commit=start.commit, uncommitted=start.uncommitted)
    return Base(moved, recipe_for_agents(deps, moved, Path(workspace)))
