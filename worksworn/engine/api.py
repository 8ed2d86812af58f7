"""``Engine``: the object through which hosts and interfaces send commands, run queries and start runners."""

from collections.abc import AsyncIterator, Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from threading import Event as Stop
from typing import BinaryIO, Literal, TypeVar

from worksworn import validation
from worksworn.config import Config
from worksworn.config_file import ConfigFile
from worksworn.domain.aggregates.permission_request import Approval
from worksworn.domain.aggregates.templates import TEMPLATES, Template, Templates
from worksworn.domain.aggregates.work_claim import CHORES, ROLES, WorkKind
from worksworn.domain.commands import Command
from worksworn.domain.errors import Fault, Refused, StorageFault
from worksworn.domain.events import Actor
from worksworn.domain.pull_request_commands import OpenPullRequest
from worksworn.domain.value_objects.checks import LandingStyle
from worksworn.domain.value_objects.contract import TaskStatus
from worksworn.engine.coordinator.conversation import Conversation
from worksworn.engine.coordinator.worktree_tools import ToolServices
from worksworn.engine.dependencies import Dependencies
from worksworn.engine.landing_preview import preview_landing
from worksworn.engine.maintenance.export_import import export_log, import_log
from worksworn.engine.maintenance.relocation import follow_repository
from worksworn.engine.maintenance.verify import Audit, Verifier
from worksworn.engine.merge.batch import apply_batch
from worksworn.engine.merge.queue import MergeQueue
from worksworn.engine.paths import expanded, path_from
from worksworn.engine.pull_requests.preview import preview_push
from worksworn.engine.read.agent_options import agent_options, ask_for_models, offered_models
from worksworn.engine.read.diffs_and_artifacts import DiffReader, compared_with
from worksworn.engine.read.landed_commits import find_task
from worksworn.engine.read.lineage import LineageIndex
from worksworn.engine.read.live_queries import LiveQueries
from worksworn.engine.runner import Runner, running
from worksworn.engine.work.branch_watch import BranchWatch
from worksworn.engine.work.chore_runner import ChoreRunner
from worksworn.engine.work.dispatcher import Dispatcher, Scope
from worksworn.engine.work.host_claims import Claims
from worksworn.engine.work.pull_request_sync import sync_all, sync_one
from worksworn.engine.work.try_removal import remove_unedited
from worksworn.engine.worktrees.manual import WorktreeDesk
from worksworn.engine.worktrees.try_checkout import try_out
from worksworn.engine.write.ledger import Ledger
from worksworn.engine.write.state_cache import pages
from worksworn.engine.write.user_edits import adopted_diff, pending_edits
from worksworn.invariants import INVARIANTS, Invariant
from worksworn.ports import Relay
from worksworn.projections.changes import ArtifactPreview, Changes
from worksworn.projections.edits import PendingEdits, TryCheckout
from worksworn.projections.landing import LandingPreview
from worksworn.projections.lineage import Lineage, LineageMarks
from worksworn.projections.pull_requests import PullRequestView
from worksworn.projections.push_preview import PushPreview
from worksworn.projections.settings import AgentOption, SettingsView, settings_view
from worksworn.projections.tasks import SessionView, TaskView, session_view
from worksworn.projections.timeline import EventView, event_view
from worksworn.storage_ports import Receipt

T = TypeVar("T")

FOLLOW_S = 0.05


class Engine(LiveQueries):
    """The entry point of the API. Create one with ``open_engine``, and close it or use it in a ``with`` block.

    Commands and queries are synchronous and thread-safe. A query that names a task refuses with ``task_not_found`` if
    there is no such task, and likewise for other ids. ``claims`` leases sessions to a host that runs its own agents,
    ``worktrees`` manages worktrees without a task, and ``queue`` reads and drains the merge queue.
    """

    def __init__(self, deps: Dependencies) -> None:
        self._ledger = Ledger(deps)
        super().__init__(deps, self._ledger)
        self._dispatcher = Dispatcher(deps, self._ledger, self._index)
        self._chores = ChoreRunner(deps, self._ledger, self._dispatcher, partial(apply_batch, deps, self._ledger))
        self._lineage = LineageIndex(deps.log, self._ledger, self._index)
        self._branches = BranchWatch(deps, self._ledger, self._index)
        self._diffs = DiffReader(deps, self._ledger)
        self.claims = Claims(self._ledger, self._dispatcher)
        self.queue = MergeQueue(deps, self._ledger, self._index, self._chores)
        self.worktrees = WorktreeDesk(deps, self._ledger, self._index, self.queue, self._chores)

    def close(self) -> None:
        """Close the log, the views and the heartbeat store."""
        self._deps.leases.close()
        super().close()

    def send(self, command: Command, *, actor: Actor | None = None, request_id: str | None = None) -> Receipt:
        """Apply a command atomically and durably, or raise ``Refused`` and change nothing.

        Repeating a ``request_id`` returns the same receipt, from any process and after any restart. Using it for a
        different command refuses with ``request_id_reused``. Without an ``actor``, the command counts as the user's,
        except for a report, which counts as its session's or the engine's. ``OpenPullRequest`` also pushes before this
        returns, and raises ``Fault`` if that fails.
        """
        return self._ledger.submit(command, actor, request_id)

    def find(
        self,
        kind: Literal["task", "subtask", "job", "worktree", "session", "approval"],
        prefix: str,
        *,
        repo: str | Path | None = None,
    ) -> str:
        """Return the full id that starts with ``prefix``. Refuses with ``<kind>_not_found`` or ``ambiguous_id``.

        A task is also found from the hash of a commit as which it landed, or a prefix of that. With ``repo``, a folder
        in a checkout, ``prefix`` may be any revision there whose message names a task, such as ``HEAD~2``.
        """
        if kind == "task":
            return find_task(self._deps, self._index, prefix, None if repo is None else Path(repo))
        return self._index.complete(kind, prefix)

    @property
    def position(self) -> int:
        """The position of the end of the log. It grows with every command."""
        return self._deps.log.head()

    def task_of(self, part_id: str) -> str:
        """Return the id of the task that a subtask or a permission request belongs to."""
        world = self._ledger.now()
        return (world.find(Approval, part_id) or world.subtask(part_id)).task

    def lineage(self, task_id: str | None = None, *, limit: int = 200) -> Lineage:
        """Return a task with all its parents and follow-ups or, without an id, every task that has either.

        Beyond ``limit`` tasks, the oldest are left out.
        """
        return self._lineage.lineage(task_id, limit)

    def lineage_marks(self, task_ids: Iterable[str]) -> Mapping[str, LineageMarks]:
        """Return the parents and follow-ups of each of these tasks. A task that has neither is left out."""
        return self._lineage.marks(task_ids)

    def session(self, session_id: str) -> SessionView:
        """Return one session: one run of one agent in one role."""
        return session_view(self._ledger.now().session(session_id))

    def transcript(self, session_id: str, *, after: int = 0) -> tuple[str, int]:
        """Return the session's transcript so far, and the ``after`` to pass next time to get only new text."""
        return self._deps.files.read_transcript(self._ledger.now().session(session_id).id, after)

    def workspace_of(self, path: str | Path) -> str:
        """Return the workspace of a task created in this folder: the top of its checkout, or without git the folder."""
        folder = Path(expanded(path)).resolve()
        try:
            return self._deps.repositories.find(folder).path if folder.is_dir() else str(folder)
        except Refused:
            return str(folder)

    def follow_repository(self, path: str | Path = ".") -> None:
        """If the repository that contains ``path`` was renamed or moved there, make its tasks and worktrees follow it.

        This does nothing for a copy, a new clone or any other folder.
        """
        follow_repository(self._deps, self._ledger, self._index, Path(expanded(path)))

    def notice_landings(self, task_id: str | None = None, *, timeout_s: float | None = None) -> None:
        """Record that approved work has reached its branch by another way, or that a landing was reset away.

        This looks at one task or, without an id, at the 100 newest that have not landed and the 20 that finished last.
        A runner does it by itself, as do the commands that depend on it. Queries read only the log, so without a runner
        call this first. It is cheap while no branch has moved, and skips a repository that it cannot read. Once
        ``timeout_s`` has passed, it starts on no further task, and the next call goes on from there.
        """
        self._branches.look(task_id and self._ledger.now().task(task_id).id, timeout_s)

    def push_preview(
        self,
        task_id: str,
        *,
        into: str | None = None,
        remote: str | None = None,
        fork: str | None = None,
        new: bool = False,
    ) -> PushPreview:
        """Return what ``OpenPullRequest`` with these options would push, and where. This does not ask the host.

        Refuses as that command does, except for what only the host or the commits can show.
        """
        command = OpenPullRequest(task_id, into=into, remote=remote, fork=fork, new=new)
        return preview_push(self._ledger.link(task_id), command)

    def sync_pull_requests(
        self, task_id: str | None = None, *, stop: Stop | None = None
    ) -> tuple[PullRequestView, ...]:
        """Ask the code hosts about pull requests, record what has changed, and return them. No host is written to.

        With an id, this is ``SyncPullRequest``. Without one, it asks about every pull request that is open, or was
        closed while its task has not landed. It then raises no host's error: a view has its own, in ``sync_error``.
        Once ``stop`` is set, it starts on no further one. ``worksworn serve`` calls this, and a runner does not.
        """
        if task_id is not None:
            return (sync_one(self._ledger, task_id),)
        return tuple(sync_all(self._deps, self._ledger, self._index, stop or Stop()))

    @property
    def config(self) -> Config:
        """The configuration in force. ``settings()`` shows what overrides it."""
        return self._deps.config

    @property
    def config_file(self) -> ConfigFile | None:
        """The file that the engine follows, or None if it was opened with a ``Config``, which never changes."""
        source = self._deps.config_source
        return source if isinstance(source, ConfigFile) else None

    def settings(self) -> SettingsView:
        """Return the session cap and each role's agent and model: as configured, as stored and as in effect.

        Send ``ChangeSettings`` to change what is stored.
        """
        return settings_view(self._deps.config, self._ledger.now())

    def templates(self) -> tuple[Template, ...]:
        """Return the templates for new tasks. Send ``ChangeTemplates`` to replace them."""
        return (self._ledger.now().find(Templates, TEMPLATES) or Templates()).templates

    def agents(self) -> tuple[AgentOption, ...]:
        """Return the agents to choose from, each with its models as far as they are known. No program is started."""
        return agent_options(self._deps, self._index, self._ledger.now())

    def offered_models(self, agent: str) -> tuple[str, ...] | None:
        """Return the models that the agent announced last, or None if only ``ask_for_models`` could tell."""
        return offered_models(self._deps, agent)

    async def ask_for_models(self, agent: str) -> tuple[str, ...]:
        """Start the agent's program, and return the models that it offers. ``agents()`` then has them too.

        No model is called. Refused as a session would be, for example with ``agent_unavailable`` or ``login_required``.
        """
        return await ask_for_models(self._deps, agent)

    def changes(
        self,
        task_id: str,
        *,
        since_rejection: bool = False,
        since_update: bool = False,
        limit: int | None = None,
        offset: int = 0,
    ) -> Changes:
        """Return a page of the files in the task's ``diff``, with their counts of inserted and deleted lines.

        Refuses with ``no_git``, ``never_rejected`` or ``never_updated``.
        """
        return self._diffs.changes(task_id, compared_with(since_rejection, since_update), limit, offset)

    def diff(
        self,
        task_id: str,
        *,
        since_rejection: bool = False,
        since_update: bool = False,
        paths: Sequence[str] | None = None,
    ) -> str:
        """Return what the task has changed so far, or since the commit that was last rejected, as a unified diff.

        ``since_update`` gives only what was changed beyond git's own merge of the target branch, such as a repair.
        ``paths`` selects up to 200 files from ``changes``, and each file's part is then cut at 256 KiB. Refuses with
        ``no_git``, ``never_rejected``, ``never_updated`` or ``invalid_paths``.
        """
        return self._diffs.diff(task_id, compared_with(since_rejection, since_update), paths)

    def landing(
        self, task_id: str, *, into: str | None = None, style: LandingStyle | None = None
    ) -> LandingPreview | None:
        """Return the style and message with which the task would land now, and whether it merges with the branch.

        ``into`` and ``style`` are as in ``LandTask``. Return None unless the task has git, and is in review or
        approved. Once it has landed, also return None without ``into``.
        """
        world = self._ledger.now()
        return preview_landing(self._deps, world, world.task(task_id), into, style)

    @contextmanager
    def try_out(
        self, task_id: str, *, fresh: bool = False, on_setup: Callable[[], object] = lambda: None
    ) -> Iterator[TryCheckout]:
        """Hold the task's try checkout: a lasting checkout of its work, which is set up as the checks' is.

        It keeps the user's edits, and moves to the task's newer work unless that would lose one. ``fresh`` makes it
        again, after saving its edits where ``worktrees.saved`` says. ``on_setup`` is called if the setup must run.
        Refuses with ``no_git``, ``unconfirmed``, ``not_home``, ``try_unsupported``, ``worktree_busy``, or
        ``illegal_move`` if the task is archived and its checkout is gone.
        """
        world = self._ledger.now()
        with try_out(self._deps, world, world.task(task_id), fresh, on_setup) as checkout:
            yield checkout
        # The task may have been archived while its checkout was in use.
        remove_unedited(self._deps, world := self._ledger.now(), world.task(task_id))

    def edits(self, task_id: str) -> PendingEdits | None:
        """Return the user's edits that the task does not have yet, which ``AdoptEdits`` takes in.

        Return None if there are none, or if this machine cannot read the repository's branches.
        """
        world = self._ledger.now()
        task = world.task(task_id)
        with suppress(Fault):
            return pending_edits(self._deps, world, task)
        return None

    def adopted_diff(self, task_id: str, commit: str, *, paths: Sequence[str] | None = None) -> str:
        """Return the diff of the item of a task's ``adopted`` that has this commit, or refuse: ``nothing_to_adopt``.

        ``paths`` selects files, and each file's part is then cut at 256 KiB.
        """
        return adopted_diff(self._deps, self._ledger.now().task(task_id), commit, paths)

    def artifact(self, task_id: str, path: str, *, subtask_id: str | None = None) -> ArtifactPreview:
        """Return the first 256 KiB of a file that evidence declares, as it was when the evidence was submitted.

        The task's own evidence is searched before its subtasks'. Refuses with ``artifact_not_found`` or
        ``artifact_binary``.
        """
        return self._diffs.artifact(task_id, path, subtask_id)

    def artifact_file(self, task_id: str, path: str, *, subtask_id: str | None = None) -> Path:
        """Return the saved copy of an ``artifact``, whole and of any type. Read it, but do not change it.

        Refuses with ``artifact_not_found``.
        """
        return self._diffs.artifact_file(task_id, path, subtask_id)

    def events(self, subject: str | None = None, *, after: int = 0) -> Iterator[EventView]:
        """Yield the events after a log position: all, or those of a task, a subtask or a phase (``TASK/planner``)."""
        log = self._deps.log
        if subject is None:
            yield from (event_view(record) for page in pages(log, after, log.head()) for record in page)
            return
        while positions := self._index.positions(subject, after, 500):
            yield from (event_view(log.records(position - 1, position, 1)[0]) for position in positions)
            after = positions[-1]

    async def follow(self, subject: str | None = None, *, after: int = 0) -> AsyncIterator[EventView]:
        """Yield what ``events`` does, and then each new event that any process writes. The iteration never ends."""
        while True:
            head = await self._read_with_retries(self._deps.log.head)
            while page := await self._read_with_retries(partial(self._page, subject, after)):
                for event in page:
                    yield event
                after = page[-1].position
            await self._change_after(head)

    def _page(self, subject: str | None, after: int) -> list[EventView]:
        return list(islice(self.events(subject, after=after), 500))

    async def wait_for(self, task_id: str, *statuses: TaskStatus) -> TaskView:
        """Wait until the task has one of these statuses, and return it. Include ``blocked``, or this may never end."""
        validation.parse(tuple[TaskStatus, ...], statuses, "invalid_arguments", "statuses")
        while True:
            head = await self._read_with_retries(self._deps.log.head)
            task = await self._read_with_retries(partial(self.task, task_id))
            if task.status in statuses:
                return task
            await self._change_after(head)

    async def _change_after(self, position: int) -> None:
        while await self._read_with_retries(self._deps.log.head) == position:
            await self._deps.scheduler.sleep(FOLLOW_S)

    async def _read_with_retries(self, read: Callable[[], T]) -> T:
        """Retry a read while the log is busy or unreachable, as a runner does."""
        while True:
            try:
                return await self._deps.scheduler.blocking(read)
            except StorageFault as fault:
                if not fault.may_pass:
                    raise
            await self._deps.scheduler.sleep(FOLLOW_S)

    def runner(
        self, *, task_id: str | None = None, kinds: Collection[WorkKind] = (*ROLES, *CHORES), relay: Relay | None = None
    ) -> AbstractAsyncContextManager[Runner]:
        """Return an async context manager that performs due work in the background while it is open.

        ``task_id`` limits it to one task, and ``kinds`` to some roles and chores. Leaving the block stops its sessions
        and releases its claims. Inbox items are also delivered to ``relay``. Without one, they wait in the inbox for
        any process to answer.
        """
        scope = Scope(task_id, validation.parse(tuple[WorkKind, ...], [*kinds], "invalid_arguments", "kinds"))
        parts = self._deps, self._ledger, self._index, self._dispatcher, self._chores, self._branches
        return running(Runner(*parts, scope, relay))

    def conversation(self, workspace: str | Path | None = None, *, confirmed_by: Actor | None = None) -> Conversation:
        """Start a conversation in which a coordinator delegates work in a repository. The work needs a live runner.

        Naming a ``workspace`` lets the tools into its repository, wherever the working directory is. ``confirmed_by``
        is a user who allows workers to write, and allows the commands that ``worksworn.toml`` has now. Without one, the
        first delegation waits in the inbox for a confirmation.
        """
        top = self.workspace_of(workspace or ".")
        deps = self._deps.with_allowed_root(top) if workspace else self._deps
        worktrees = WorktreeDesk(deps, self._ledger, self._index, self.queue, self._chores, stop := Stop())
        services = ToolServices(worktrees, stop, self.queue, self.board, partial(self.find, "job"))
        started_in = path_from(top, Path(expanded(workspace or ".")).resolve())
        return Conversation(deps, self._ledger, services, top, confirmed_by, started_in)

    def tidy(self, task_id: str | None = None) -> None:
        """Remove the worktrees and branches whose removal is due, in this thread. A runner does this by itself."""
        self._chores.do_due(Scope(task_id, ("cleanup", "tidy")))

    def needs_runner(self, task_id: str | None = None) -> bool:
        """Return whether work is due, for one task or for any, while no runner is alive."""
        return not (self._dispatcher.is_idle(Scope(task_id)) or self._dispatcher.has_runner(task_id))

    def has_runner(self, task_id: str | None = None) -> bool:
        """Return whether a runner that takes all work, or all of this task's, is alive in any process."""
        return self._dispatcher.has_runner(task_id)

    def verify(self, invariants: Iterable[Invariant] = INVARIANTS) -> Audit:
        """Replay the log, check every invariant, and compare the live state and the views with the replay."""
        return Verifier(self._deps, self._ledger.cache, self._index, invariants).run()

    def export_log(self, out: BinaryIO) -> int:
        """Write every event and receipt as JSON Lines, and return the number of rows."""
        return export_log(self._deps.log, out)

    def import_log(self, source: BinaryIO) -> int:
        """Fill an empty log from an export, atomically, and return the number of rows.

        The rows get new positions, in the same order. Refuses with ``log_not_empty``, or with ``invalid_export`` or
        ``export_too_new`` and the number of the bad line.
        """
        return import_log(self._deps.log, source)

    def rebuild(self) -> int:
        """Discard the views and rebuild them from the log. Return the log position that they reach."""
        return self._index.rebuild()
