"""Compares approved tasks with their branches, and tells the log of work that arrived or left without a merge job."""

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from worksworn.domain.aggregates.task import Task
from worksworn.domain.commands import (
    ArchiveTask,
    Command,
    CreateTask,
    LandTask,
    RecordArrival,
    RecordLostLanding,
    UpdateTask,
)
from worksworn.domain.errors import StorageFault, WorkswornError
from worksworn.domain.rules.task_arrival import follows_git
from worksworn.domain.value_objects.git_facts import Repo
from worksworn.domain.value_objects.ids import CommitId
from worksworn.domain.world import World
from worksworn.engine import landed_work
from worksworn.engine.dependencies import Dependencies

Tips = Mapping[str, CommitId]


class Arrivals:
    """One round of questions to git, in which each branch's tip is read once."""

    def __init__(self, deps: Dependencies, now: Callable[[], World], send: Callable[[Command], object]) -> None:
        self._deps = deps
        self._now = now
        self._send = send
        self._tips: dict[tuple[Repo, str], CommitId | None] = {}

    def notice_before(self, command: Command) -> None:
        """Bring the log up to date with git for the tasks whose landing decides what the command does."""
        if isinstance(command, LandTask | UpdateTask | ArchiveTask):
            self.notice(command.task_id)
        elif isinstance(command, CreateTask) and command.parents:
            self.notice(command.parents[0])

    def notice(self, task_id: str) -> bool:
        """Record what git shows of the task and of the parents that it carries. Return False if git could not say."""
        world, line = self._now(), []
        task = world.find(Task, task_id)
        while task:
            line.append(task.id)
            task = world.task(task.source.carries) if task.source and task.source.carries else None
        with _unless_git_fails():
            for each in reversed(line):
                if report := self._report(each):
                    self._send(report)
            return True
        return False

    def last_tips(self, repo: Repo, branches: tuple[str, ...]) -> tuple[CommitId | None, ...]:
        """Return the tips of these branches, as this round first saw them."""
        for branch in branches:
            if (repo, branch) not in self._tips:
                self._tips[repo, branch] = None
                with _unless_git_fails():
                    self._tips[repo, branch] = self._deps.repositories.tip(repo, branch)
        return tuple(self._tips[repo, branch] for branch in branches)

    def _report(self, task_id: str) -> Command | None:
        # Read the log before the branches. Otherwise a landing in between would look like a lost one.
        deps, world = self._deps, self._now()
        task = world.task(task_id)
        if not (task.source and follows_git(world, task) and deps.topology.is_primary(task.source.repo)):
            return None
        tips = landed_work.landing_tips(deps, world, task, renames=not task.landed)
        if task.landed:
            return _check_landing(deps, world, task, task.landed, tips)
        return _first_arrival(deps, world, task, tips)


def _first_arrival(deps: Dependencies, world: World, task: Task, tips: Tips) -> RecordArrival | None:
    for branch, tip in tips.items():
        found = landed_work.task_arrival(deps, world, task, tip)
        # To a task that has landed, a revert is a later edit.
        if found and task.final.commit and (task.landed or not found.reverted):
            return RecordArrival(task.id, task.final.commit, branch, found.commit, found.since, task.landed)
    return None


def _check_landing(deps: Dependencies, world: World, task: Task, landed: CommitId, tips: Tips) -> Command | None:
    assert task.source is not None
    if any(deps.repositories.contains(task.source.repo, tip, landed) for tip in tips.values()):
        return None
    if rewritten := _first_arrival(deps, world, task, tips):
        return rewritten
    # A branch that has a part of the change was edited on purpose, and one that is gone proves nothing.
    last = landed_work.last_branch(world, task)
    is_lost = last in tips and all(landed_work.has_lost(deps, world, task, tip) for tip in tips.values())
    return RecordLostLanding(task.id, landed) if is_lost else None


@contextmanager
def _unless_git_fails() -> Iterator[None]:
    """A repository that cannot be read leaves the log as it is. Whatever needs the repository reports the fault."""
    try:
        yield
    except StorageFault:
        raise
    except WorkswornError as error:
        logging.getLogger("worksworn").debug("Could not compare a task with its branch: %s", error)
