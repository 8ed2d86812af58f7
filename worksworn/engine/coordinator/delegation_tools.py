"""The tools with which a coordinator delegates work, steers it and reads results. None picks an agent or a model."""

from collections.abc import Callable, Iterator
from functools import partial

from attrs import asdict, evolve, frozen

from worksworn.domain.aggregates.settings import SETTINGS, StoredSettings, effective_policy
from worksworn.domain.aggregates.subtask import Subtask
from worksworn.domain.commands import InterruptWorker, MessageWorker
from worksworn.domain.errors import Refused
from worksworn.domain.value_objects.delegation import Delegation, Instructions, WorkerKind
from worksworn.engine.coordinator.delegations import Delegations
from worksworn.engine.dependencies import Dependencies
from worksworn.engine.paths import require_within_roots
from worksworn.engine.tool_schemas import described, typed_tool
from worksworn.engine.write.ledger import Ledger
from worksworn.ports import Tool
from worksworn.projections.delegated_workers import (
    UNDER_WAY,
    WAITS_FOR_SLOT,
    WorkerResult,
    WorkerView,
    finishes_without_user,
    key_of,
    state_of,
    worker_result,
    worker_view,
)

LONGEST_WAIT_S = 45
"""Several hosts give up on a tool call after a minute."""
POLL_S = 0.05

_KEY = "The key that it was delegated under, or its id."
_EARLIER = "A task from `board`, to read an earlier conversation. Default: this one."
_NO_WORKERS = "Delegate first. An earlier connection's workers can only be read, with a task_id from `board`"


@frozen
class _Delegate:
    key: str = described("A short name for this piece of work, such as fix-login.")
    brief: Instructions = described(
        "All that the worker will know. `branches` are cases such as 'if X then A'. Write none for a part with nothing."
    )
    acceptance: tuple[str, ...] = described("What must hold when it is done. The worker gives a verdict on each.")
    kind: WorkerKind = described(
        "full edits and runs commands. read-only investigates. fork is full, and also gets this conversation so far"
        " (only in `worksworn chat`). code works by writing Python programs, which suits bulk data.",
        "full",
    )


@frozen
class _Listing:
    task_id: str | None = described(_EARLIER, None)


@frozen
class _Worker:
    key: str = described(_KEY)


@frozen
class _Message(_Worker):
    message: str = described("What to add, correct or answer.")


@frozen
class _Result(_Worker):
    wait_s: float = described(f"Wait up to this long for it to end, at most {LONGEST_WAIT_S}.", 0)
    whole: bool = described("Give the whole conclusion, where the usual one was `truncated`.", False)
    task_id: str | None = described(_EARLIER, None)


@frozen
class _Delegated(WorkerView):
    created: bool


@frozen
class _Workers:
    agents: tuple[WorkerView, ...]


class DelegationTools:
    """``conversation`` returns the transcript so far, which is empty unless worksworn runs the chat."""

    def __init__(
        self, deps: Dependencies, ledger: Ledger, delegations: Delegations, conversation: Callable[[], str]
    ) -> None:
        self._deps = deps
        self._ledger = ledger
        self._delegations = delegations
        self._conversation = conversation
        self._blocking = deps.scheduler.blocking
        self._reported: set[tuple[object, ...]] = set()

    def offered(self) -> Iterator[Tool]:
        yield typed_tool(
            "delegate",
            _Delegate,
            _Delegated,
            lambda arguments: self._blocking(partial(self._delegate, arguments)),
            "Start here. Hand a piece of work to a worker in a worktree of its own, and return at once. Its work is"
            " checked and merged into this conversation's branch, which the user reviews in the end. A key that is"
            " not done yet returns that worker and starts nothing. Then read the outcome with task_result.",
        )
        yield typed_tool(
            "list_agents",
            _Listing,
            _Workers,
            lambda arguments: self._blocking(partial(self._list, arguments)),
            "The state of each worker, with what it waits for or what stops it.",
            reads=True,
        )
        yield typed_tool(
            "send_message",
            _Message,
            WorkerView,
            lambda arguments: self._blocking(partial(self._message, arguments)),
            "Add to a worker's instructions. A running one gets it at its next turn, and before it can hand in. One"
            " that is interrupted, out of attempts or has reported a blocker starts again with it, on its earlier"
            " files.",
        )
        yield typed_tool(
            "interrupt_agent",
            _Worker,
            WorkerView,
            lambda arguments: self._blocking(partial(self._interrupt, arguments)),
            "Stop a worker and keep its work, unmerged. send_message resumes it. Otherwise the user decides.",
        )
        yield typed_tool(
            "task_result",
            _Result,
            WorkerResult,
            self._result,
            "After delegate: a worker's short conclusion and its evidence, or else its state. `merged_files_at` is a"
            " folder in which to read, never edit, all that the workers have merged.",
            reads=True,
        )

    def news(self) -> list[str]:
        """Return a line for each worker whose end or stop has not been reported to the coordinator. This blocks."""
        ended = [s for s in self._subtasks() if state_of(s) not in UNDER_WAY and _outcome(s) not in self._reported]
        self._reported.update(map(_outcome, ended))
        return [f"Worker {key_of(subtask)} is {state_of(subtask)}." for subtask in ended]

    def is_busy(self) -> bool:
        """Return whether some worker will finish without the user's help. This blocks."""
        return any(self._will_end(subtask.id) for subtask in self._subtasks())

    def _delegate(self, arguments: _Delegate) -> _Delegated:
        delegation = Delegation(arguments.key, arguments.kind, self._conversation() if arguments.kind == "fork" else "")
        earlier = self._delegations.task()
        subtask, created = self._delegations.delegate(delegation, arguments.brief, arguments.acceptance)
        view = self._view(subtask)
        if earlier and earlier.id != view.task_id and not earlier.landed:
            warning = f"This began another task, which lacks whatever of task {earlier.id} has not landed."
            view = evolve(view, detail=f"{warning} {view.detail or ''}".strip())
        return _Delegated(**asdict(view), created=created)

    def _list(self, arguments: _Listing) -> _Workers:
        return _Workers(tuple(self._view(subtask.id) for subtask in self._subtasks(arguments.task_id)))

    def _message(self, arguments: _Message) -> WorkerView:
        command = MessageWorker(self._find(arguments.key).id, arguments.message)
        return self._view(self._ledger.submit(command, self._delegations.actor).id)

    def _interrupt(self, arguments: _Worker) -> WorkerView:
        subtask = self._ledger.submit(InterruptWorker(self._find(arguments.key).id), self._delegations.actor).id
        if state_of(stopped := self._ledger.now().subtask(subtask)) == "interrupted":
            self._reported.add(_outcome(stopped))
        return self._view(subtask)

    async def _result(self, arguments: _Result) -> WorkerResult:
        subtask = await self._blocking(partial(self._find, arguments.key, arguments.task_id))
        deadline = self._deps.clock.now() + min(arguments.wait_s, LONGEST_WAIT_S)
        while self._deps.clock.now() < deadline and await self._blocking(partial(self._will_end, subtask.id)):
            await self._deps.scheduler.sleep(POLL_S)
        return await self._blocking(partial(self._read_result, subtask.id, arguments.whole))

    def _will_end(self, subtask_id: str) -> bool:
        world = self._ledger.now()
        return finishes_without_user(world, world.subtask(subtask_id))

    def _read_result(self, subtask_id: str, whole: bool) -> WorkerResult:
        world = self._ledger.now()
        subtask = world.subtask(subtask_id)
        self._reported.add(_outcome(subtask))
        result = worker_result(world, subtask, self._deps.clock.now(), whole=whole)
        if subtask.delivery == "merged" and self._delegations.shows(subtask.task):
            return evolve(result, merged_files_at=str(self._delegations.checkout()))
        return result

    def _view(self, subtask_id: str) -> WorkerView:
        world = self._ledger.now()
        subtask = world.subtask(subtask_id)
        view = worker_view(world, subtask, self._deps.clock.now())
        if view.detail != WAITS_FOR_SLOT:
            return view
        cap = effective_policy(self._deps.config, world.find(StoredSettings, SETTINGS)).max_sessions
        earlier = world.subtasks(world.task(subtask.task))
        ahead = len(world.slots().taken) + sum(s.status == "pending" for s in earlier[: earlier.index(subtask)])
        full = f"It is waiting for a slot: at most {cap} sessions run at once. It starts by itself."
        return evolve(view, detail=full if ahead >= cap else "It is about to start.")

    def _subtasks(self, task_id: str | None = None) -> list[Subtask]:
        task = self._ledger.now().task(task_id) if task_id else self._delegations.task()
        if task:
            require_within_roots(self._deps.config, task.contract.pins.workspace)
        return self._ledger.now().subtasks(task) if task else []

    def _find(self, key: str, task_id: str | None = None) -> Subtask:
        """Find a worker by key or id. If a key was used twice, return the later worker."""
        subtasks = self._subtasks(task_id)
        for subtask in reversed(subtasks):
            if key in (subtask.id, key_of(subtask)):
                return subtask
        known = f"The keys are {', '.join(dict.fromkeys(map(key_of, subtasks)))}" if subtasks else _NO_WORKERS
        raise Refused("worker_not_found", f"There is no worker {key[:100]!r}. {known}.")


def _outcome(subtask: Subtask) -> tuple[object, ...]:
    return subtask.id, subtask.round, subtask.blocks, state_of(subtask)
