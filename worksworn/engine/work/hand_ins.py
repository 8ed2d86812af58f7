"""Tells the worktrees' adapter what counts as work, and asks it what was left out, if it offers ``HandIns``."""

from contextlib import suppress

from worksworn.domain.aggregates.merge_job import MergeJob
from worksworn.domain.aggregates.task import Task
from worksworn.domain.aggregates.worktree import Worktree
from worksworn.domain.errors import Refused, WorkswornError
from worksworn.domain.value_objects.checks import Recipe
from worksworn.domain.value_objects.git_facts import Repo, Source
from worksworn.domain.value_objects.ids import CommitId
from worksworn.domain.value_objects.left_out import LeftOut, WorkRules, warnings_for_worker
from worksworn.domain.value_objects.message_text import MergeSubjects
from worksworn.domain.world import World
from worksworn.engine.dependencies import Dependencies
from worksworn.engine.git_operations import setup_files
from worksworn.engine.project.repo_config import recipe_at
from worksworn.ports import HandIns


def set_task_rules(deps: Dependencies, task: Task, worktree_id: str, *given: CommitId | None) -> None:
    if isinstance(deps.worktrees, HandIns) and task.source:
        rules = WorkRules(task.base.recipe.copy, (*task.base.recipe.work, *_work_on_target(deps, task.source)))
        deps.worktrees.set_rules(task.source.repo, worktree_id, rules, [commit for commit in given if commit])


def _work_on_target(deps: Dependencies, source: Source) -> tuple[str, ...]:
    """Return ``work`` as the user has it now, so that they can answer a ``left_out`` flag without a new task."""
    tip = deps.repositories.tip(source.repo, source.target_branch) if source.target_branch else None
    # A mistake in the user's newer configuration is no reason to stop a task that has its own.
    with suppress(Refused):
        return recipe_at(deps.repositories, source.repo, tip).work if tip and tip != source.commit else ()
    return ()


def set_manual_rules(deps: Dependencies, worktree: Worktree, recipe: Recipe, base: CommitId) -> None:
    if isinstance(deps.worktrees, HandIns) and recipe.copy:
        deps.worktrees.set_rules(worktree.spec.repo, worktree.id, WorkRules(recipe.copy, by_hand=True), [base])


def set_subjects(deps: Dependencies, repo: Repo, worktree_id: str, subjects: MergeSubjects) -> None:
    if isinstance(deps.worktrees, HandIns):
        deps.worktrees.set_subjects(repo, worktree_id, subjects)


def record_setup(deps: Dependencies, repo: Repo, worktree_id: str) -> None:
    if isinstance(deps.worktrees, HandIns):
        deps.worktrees.record_setup(repo, worktree_id, setup_files(deps, repo, worktree_id))


def record_manual_setup(deps: Dependencies, worktree: Worktree, recipe: Recipe) -> None:
    if isinstance(deps.worktrees, HandIns) and recipe.setup:
        deps.worktrees.record_setup(worktree.spec.repo, worktree.id, ())


def left_out(deps: Dependencies, worktree: Worktree) -> tuple[LeftOut, ...]:
    return deps.worktrees.left_out(worktree.spec.repo, worktree.id) if isinstance(deps.worktrees, HandIns) else ()


def left_out_of_resolution(deps: Dependencies, world: World, job: MergeJob) -> tuple[LeftOut, ...]:
    return left_out(deps, world.worktree(job.conflict.scene)) if job.resolving and job.conflict else ()


def warnings(deps: Dependencies, worktree: Worktree) -> tuple[str, ...]:
    """Return what to tell a worker about the files that it is handing in."""
    if not isinstance(deps.worktrees, HandIns):
        return ()
    repo = worktree.spec.repo
    try:
        preview = deps.worktrees.preview(repo, worktree.id, setup_files(deps, repo, worktree.id))
    except WorkswornError as error:
        # The commit will meet the same error, and report it to the user.
        return (f"Your files could not be examined. {error}",)
    return tuple(warnings_for_worker(preview))
