"""One coordinator's delegated work: the task that its first delegation opens, and a checkout of what is merged."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from threading import RLock

from worksworn.domain.aggregates.task import UNFINISHED, Task
from worksworn.domain.aggregates.worktree import Worktree
from worksworn.domain.commands import ClosePlan, ConfirmCommands, ConfirmPermission, Delegate, OpenConversation
from worksworn.domain.confirmation import question, repository_id, unconfirmed
from worksworn.domain.errors import Refused
from worksworn.domain.events import Actor
from worksworn.domain.value_objects.delegation import Delegation, Instructions, require_complete
from worksworn.domain.value_objects.flag import Flag
from worksworn.domain.value_objects.git_facts import Base, Source
from worksworn.domain.value_objects.ids import CommitId, derive_id
from worksworn.engine.dependencies import Dependencies
from worksworn.engine.git_operations import warn_of_changes
from worksworn.engine.paths import absolute, is_within_roots
from worksworn.engine.project.base_warnings import base_warnings
from worksworn.engine.project.repo_config import recipe_at, recipe_for_agents
from worksworn.engine.write.ledger import Ledger

_OBJECTIVE = "Each delegated subtask does what its own instructions say"


class Delegations:
    """The methods block, and are thread-safe."""

    def __init__(
        self, deps: Dependencies, ledger: Ledger, workspace: str, confirmed_by: Actor | None, started_in: str
    ) -> None:
        self._started_in = started_in
        self._deps = deps
        self._ledger = ledger
        self._confirmed_by = confirmed_by
        self._lock = RLock()
        self._task_id: str | None = None
        self._checked_out: Source | None = None
        self.environment: Mapping[str, str] = {}
        self._closed = False
        self._workspace = workspace
        self.actor = Actor("agent", derive_id("c", deps.new_id()))
        for folder in absolute(".", "workspace_missing"), workspace:
            self._require_no_session(Path(folder))
        if confirmed_by:
            self._trust_commands(confirmed_by)

    def _require_no_session(self, folder: Path) -> None:
        """Recognize a session by its folder: an agent may start MCP servers without the variable that marks one."""
        for top in filter(self._is_checkout, (folder, *folder.parents)):
            worktree = self._ledger.now().find(Worktree, top.name)
            if worktree is None or worktree.task:
                raise Refused(
                    "forbidden",
                    f"Cannot delegate from {folder}: it is a session's folder. Start from your own checkout.",
                )

    def _is_checkout(self, folder: Path) -> bool:
        """Return whether the folder is one of the engine's checkouts. Older ones may be under a different root."""
        worktrees = self._deps.worktrees
        with suppress(Refused):
            return worktrees.path(self.actor.id).parent.resolve() == folder.parent or (
                worktrees.path(folder.name).resolve() == folder
            )
        return False

    def workspace(self) -> str:
        """Return the workspace. Refuse a repository that merely encloses the folder where the server started."""
        if not is_within_roots(self._deps.config, self._workspace):
            raise Refused(
                "repo_not_registered",
                f"Cannot use {self._workspace}: it is outside the working directory. The user can start this server"
                " with --repo, or add it to `allowed_roots` in config.toml.",
            )
        return self._workspace

    def _trust_commands(self, user: Actor) -> None:
        """Confirm only the commands that exist now, so that the user's yes never covers what an agent commits later."""
        try:
            source = self.head()
            recipe = recipe_for_agents(self._deps, source, Path(source.repo.path))
        except Refused:
            # A host may start its servers in any folder. Each tool reports what is wrong with this one when called.
            return
        if unconfirmed(self._ledger.now(), source.repo.id, recipe):
            self._ledger.submit(ConfirmCommands(source.repo, recipe), user)

    def start_warnings(self) -> tuple[Flag, ...]:
        try:
            source = self.head()
            base = Base(source, recipe_at(self._deps.repositories, source.repo, source.commit), self._started_in)
        except Refused:
            # Each tool reports what is wrong with the folder when it is called.
            return ()
        return tuple(base_warnings(self._deps.repositories, base, Path(source.repo.path)))

    def head(self) -> Source:
        repo = self._deps.repositories.find(Path(self.workspace()))
        return Source(repo, self._deps.repositories.start(repo, None).commit)

    def task(self) -> Task | None:
        """Return the latest task. The lock hides a new one until its confirmation has been sent."""
        with self._lock:
            return self._ledger.now().task(self._task_id) if self._task_id else None

    def delegate(self, delegation: Delegation, brief: Instructions, acceptance: tuple[str, ...]) -> tuple[str, bool]:
        """Return the subtask's id, and whether the subtask is new."""
        require_complete(delegation, brief, acceptance)
        with self._lock:
            self._require_open()
            task = self.task()
            if task is None or not task.converses:
                task = self._open(delegation.key)
            subtask = self._ledger.submit(Delegate(task.id, delegation, brief, acceptance), self.actor).id
            return subtask, subtask not in task.subtasks

    def _open(self, key: str) -> Task:
        # The user may have removed their folder since, for example by switching branches.
        here = Path(self.workspace(), self._started_in)
        opening = OpenConversation(
            f"Conversation: {key}",
            description="Work that a coordinator delegated, in a conversation with the user.",
            objective=_OBJECTIVE,
            acceptance=(_OBJECTIVE,),
            workspace=str(here) if here.is_dir() else self.workspace(),
            coordinator=self.actor.id,
        )
        self._task_id = self._ledger.submit(opening).id
        world = self._ledger.now()
        task = world.task(self._task_id)
        if self._confirmed_by and task.unconfirmed and not unconfirmed(world, repository_id(task), task.base.recipe):
            self._ledger.submit(ConfirmPermission(task.id, question(task).id), self._confirmed_by)
        return task

    def checkout(self) -> Path:
        """Return a folder with the files of the integration tip or, if no task is under way, of HEAD."""
        worktrees, name = self._deps.worktrees, self.actor.id
        with self._lock:
            self._require_open()
            wanted = self._tip() or self.head()
            # Archiving an earlier task of this conversation removes the checkout.
            if wanted != self._checked_out or not worktrees.exists(wanted.repo, name):
                self._end_isolation()
                folder = worktrees.show(wanted.repo, name, wanted.commit)
                if isolation := self._deps.isolation:
                    self.environment = isolation.isolate(wanted.repo, folder, name, "the coordinator", keeps_work=False)
            self._checked_out = wanted
            return worktrees.path(name)

    def _end_isolation(self) -> None:
        if self._deps.isolation:
            self._deps.isolation.release(self.actor.id, warn_of_changes)

    def shows(self, task_id: str) -> bool:
        """Return whether ``checkout`` follows this task."""
        with self._lock:
            return task_id == self._task_id and not self._closed and self._tip() is not None

    def _tip(self) -> Source | None:
        task = self.task()
        if task is None or task.source is None or task.status not in UNFINISHED:
            return None
        lane = self._ledger.now().lane_of(task)
        return Source(task.source.repo, CommitId((lane.tip if lane else None) or task.source.commit))

    def _require_open(self) -> None:
        if self._closed:
            raise Refused("conversation_closed", "This conversation is closed. Start another.")

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if (task := self.task()) and task.converses:
                # This is refused only if the user has just cancelled the task, which ends it too.
                with suppress(Refused):
                    self._ledger.send(ClosePlan(task.id), Actor("system"))
            if self._checked_out:
                self._end_isolation()
                self._deps.worktrees.discard(self._checked_out.repo, self.actor.id)
                self._checked_out = None
