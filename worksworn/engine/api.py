"""The engine as its users see it. Commands and queries are synchronous and thread-safe."""

from collections.abc import AsyncIterator, Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from functools import partial
from itertools import islice
from pathlib import Path
from threading import Event as Stop
from typing import BinaryIO, Literal, TypeVar

from worksworn import validation
from worksworn.config import Config
from worksworn.domain.aggregates.permission_request import Approval
from worksworn.domain.aggregates.templates import TEMPLATES, Template, Templates
from worksworn.domain.aggregates.work_claim import CHORES, ROLES, WorkKind
from worksworn.domain.commands import Command
from worksworn.domain.errors import Refused, StorageFault
from worksworn.domain.events import Actor
from worksworn.domain.value_objects.contract import TaskStatus
from worksworn.engine.coordinator.conversation import Conversation
from worksworn.engine.coordinator.worktree_tools import ToolServices
from worksworn.engine.dependencies import Dependencies
from worksworn.engine.maintenance.export_import import export_log, import_log
from worksworn.engine.maintenance.verify import Audit, Verifier
from worksworn.engine.merge.batch import apply_batch
from worksworn.engine.merge.queue import MergeQueue
from worksworn.engine.read.agent_options import agent_options
from worksworn.engine.read.diffs_and_artifacts import DiffReader
from worksworn.engine.read.lineage import LineageIndex
from worksworn.engine.read.view_index import ViewIndex
from worksworn.engine.read.view_queries import ViewQueries
from worksworn.engine.runner import Runner, running
from worksworn.engine.work.chore_runner import ChoreRunner
from worksworn.engine.work.dispatcher import Dispatcher, Scope
from worksworn.engine.work.host_claims import Claims
from worksworn.engine.worktrees.manual import WorktreeDesk
from worksworn.engine.write.ledger import Ledger
from worksworn.engine.write.state_cache import pages
from worksworn.invariants import INVARIANTS, Invariant
from worksworn.ports import Relay
from worksworn.projections.changes import ArtifactPreview, Changes
from worksworn.projections.flow import Flow, flow_of
from worksworn.projections.lineage import Lineage, LineageMarks
from worksworn.projections.settings import AgentOption, SettingsView, settings_view
from worksworn.projections.tasks import SessionView, TaskView, session_view, task_view
from worksworn.projections.timeline import EventView, event_view
from worksworn.storage_ports import Receipt

T = TypeVar("T")

FOLLOW_S = 0.05


class Engine(ViewQueries):
    """Made by ``open_engine``. Close it, or use it in a ``with`` block."""

    def __init__(self, deps: Dependencies) -> None:
        self._deps = deps
        self._ledger = Ledger(deps)
        super().__init__(ViewIndex(deps.log, deps.views, self._ledger.cache), deps.clock.now)
        self._dispatcher = Dispatcher(deps, self._ledger, self._index)
        self._chores = ChoreRunner(deps, self._ledger, self._dispatcher, partial(apply_batch, deps, self._ledger))
        self._lineage = LineageIndex(deps.log, self._ledger, self._index)
        self._diffs = DiffReader(deps, self._ledger)
        self.claims = Claims(self._ledger, self._dispatcher)
        self.queue = MergeQueue(deps, self._ledger, self._index, self._chores)
        self.worktrees = WorktreeDesk(deps, self._ledger, self._index, self.queue, self._chores)

    def close(self) -> None:
        self._deps.leases.close()
        super().close()

    def send(self, command: Command, *, actor: Actor | None = None, request_id: str | None = None) -> Receipt:
        """Apply a command, durably and whole, or raise ``Refused`` and change nothing.

        The same ``request_id`` gives the same receipt, from any process, after any restart.
        With no ``actor``, it is sent as whoever usually sends it: a person, unless it is a report.
        """
        return self._ledger.submit(command, actor, request_id)

    def find(self, kind: Literal["task", "subtask", "job", "worktree", "session", "approval"], prefix: str) -> str:
        """The whole id that ``prefix`` starts. Refuses with ``<kind>_not_found`` or ``ambiguous_id``."""
        return self._index.complete(kind, prefix)

    @property
    def position(self) -> int:
        """The end of the log. It grows with every command."""
        return self._deps.log.head()

    def task(self, task_id: str, *, at: int | None = None) -> TaskView:
        """The task now, or as it was after the command at an earlier position of the log."""
        world = self._ledger.now() if at is None else self._ledger.cache.at(at)
        return task_view(world, world.task(task_id), self._deps.clock.now(), self._deps.config)

    def task_of(self, part_id: str) -> str:
        """The task that a subtask or an approval belongs to."""
        world = self._ledger.now()
        return (world.find(Approval, part_id) or world.subtask(part_id)).task

    def flow(self, task_id: str) -> Flow:
        world = self._ledger.now()
        return flow_of(world, world.task(task_id))

    def lineage(self, task_id: str | None = None, *, limit: int = 200) -> Lineage:
        """A task with all its relatives, or every task that has any. Past ``limit``, the oldest are left out."""
        return self._lineage.lineage(task_id, limit)

    def lineage_marks(self, task_ids: Iterable[str]) -> Mapping[str, LineageMarks]:
        """The marks for these cards. One with neither a parent nor a follow-up is left out."""
        return self._lineage.marks(task_ids)

    def session(self, session_id: str) -> SessionView:
        return session_view(self._ledger.now().session(session_id))

    def transcript(self, session_id: str, *, after: int = 0) -> tuple[str, int]:
        """What the session has said so far, and the ``after`` that gives only what it says next."""
        return self._deps.files.read_transcript(self._ledger.now().session(session_id).id, after)

    def workspace_of(self, path: str | Path) -> str:
        """The workspace of a task made in this folder: the top of its checkout, or without git the folder."""
        folder = Path(path).resolve()
        try:
            return self._deps.repositories.find(folder).path if folder.is_dir() else str(folder)
        except Refused:
            return str(folder)

    @property
    def config(self) -> Config:
        """As the engine was opened with it. ``settings`` says what overrides it."""
        return self._deps.config

    def settings(self) -> SettingsView:
        """``ChangeSettings`` changes them."""
        return settings_view(self._deps.config, self._ledger.now())

    def templates(self) -> tuple[Template, ...]:
        """``ChangeTemplates`` changes them."""
        return (self._ledger.now().find(Templates, TEMPLATES) or Templates()).templates

    def agents(self) -> tuple[AgentOption, ...]:
        """The agents to choose from, each with the models that the settings name or recent sessions used."""
        return agent_options(self._deps, self._index, self._ledger.now())

    def changes(
        self, task_id: str, *, since_rejection: bool = False, limit: int | None = None, offset: int = 0
    ) -> Changes:
        """The files of ``diff``, with their counts."""
        return self._diffs.changes(task_id, since_rejection, limit, offset)

    def diff(self, task_id: str, *, since_rejection: bool = False, paths: Sequence[str] | None = None) -> str:
        """What the task has changed so far, or since the commit that was last rejected.

        ``paths`` picks up to 200 files from ``changes``, and each one's part is then cut at 256 KiB.
        """
        return self._diffs.diff(task_id, since_rejection, paths)

    def artifact(self, task_id: str, path: str, *, subtask_id: str | None = None) -> ArtifactPreview:
        """The first 256 KiB of a file that the task's evidence declares, or else a subtask's, as it was then.

        Refuses with ``artifact_not_found`` or ``artifact_binary``.
        """
        return self._diffs.artifact(task_id, path, subtask_id)

    def events(self, subject: str | None = None, *, after: int = 0) -> Iterator[EventView]:
        """Every event so far, or the timeline of a task, a subtask or a phase such as ``TASK/planner``."""
        log = self._deps.log
        if subject is None:
            yield from (event_view(record) for page in pages(log, after, log.head()) for record in page)
            return
        while positions := self._index.positions(subject, after, 500):
            yield from (event_view(log.records(position - 1, position, 1)[0]) for position in positions)
            after = positions[-1]

    async def follow(self, subject: str | None = None, *, after: int = 0) -> AsyncIterator[EventView]:
        """As ``events``, then each new one that any process writes, for ever."""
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
        """The task, once it has one of these statuses. Name ``blocked`` too, or this may wait for good."""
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
        """Whoever waits for the log to change also waits for it to come back, as a runner does."""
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
        """Does due work while its block lasts. Leaving it stops its sessions and releases its claims.

        Inbox items also go to ``relay``. With none, they wait in the inbox for any process to answer.
        """
        scope = Scope(task_id, validation.parse(tuple[WorkKind, ...], [*kinds], "invalid_arguments", "kinds"))
        return running(Runner(self._deps, self._ledger, self._index, self._dispatcher, self._chores, scope, relay))

    def conversation(self, workspace: str | Path | None = None, *, confirmed_by: Actor | None = None) -> Conversation:
        """A coordinator's tools, for work in this repository. A runner must be alive for that work to be done.

        Naming a ``workspace`` lets the tools into its repository, wherever the working directory is.
        ``confirmed_by`` is a person who lets workers write, and lets the commands run that
        ``worksworn.toml`` has now. Without one, the first delegation waits in the inbox.
        """
        top = self.workspace_of(workspace or ".")
        deps = self._deps.with_allowed_root(top) if workspace else self._deps
        worktrees = WorktreeDesk(deps, self._ledger, self._index, self.queue, self._chores, stop := Stop())
        services = ToolServices(worktrees, stop, self.queue, self.board, partial(self.find, "job"))
        return Conversation(deps, self._ledger, services, top, confirmed_by)

    def tidy(self, task_id: str | None = None) -> None:
        """Remove, in this thread, the worktrees and branches whose removal is due. A runner does this too."""
        self._chores.do_due(Scope(task_id, ("cleanup", "tidy")))

    def needs_runner(self, task_id: str | None = None) -> bool:
        """Whether work is due while no runner is alive."""
        return not (self._dispatcher.is_idle(Scope(task_id)) or self._dispatcher.has_runner())

    def verify(self, invariants: Iterable[Invariant] = INVARIANTS) -> Audit:
        """Replay the log, and check every invariant, the live state and the views against it."""
        return Verifier(self._deps, self._ledger.cache, self._index, invariants).run()

    def export_log(self, out: BinaryIO) -> int:
        """Write every event and receipt so far as JSON Lines, and return how many there were."""
        return export_log(self._deps.log, out)

    def import_log(self, source: BinaryIO) -> int:
        """Fill an empty log from an export, all or nothing. Positions are new, and keep their order.

        Refuses with ``log_not_empty``, or with ``invalid_export`` or ``export_too_new`` and the line at fault.
        """
        return import_log(self._deps.log, source)

    def rebuild(self) -> int:
        """Throw the views away and make them again. Returns the position that they reach."""
        return self._index.rebuild()
