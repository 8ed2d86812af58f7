"""What the engine needs from outside. Each docstring is a promise that recovery relies on.

Ports are synchronous and thread-safe, except where they say ``async``. They raise ``Refused``
when the caller's input is at fault and ``Fault`` when the outside is, never a foreign error.
Every wait is bounded.
"""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path
from threading import Event as Stop
from typing import Literal, Protocol, TypeVar, runtime_checkable

from attrs import field, frozen

from worksworn.domain.aggregates.permission_request import PermissionRequest
from worksworn.domain.aggregates.work_claim import Owner
from worksworn.domain.brief import Brief
from worksworn.domain.commands import Command
from worksworn.domain.events import Record
from worksworn.domain.value_objects.budget import Usage
from worksworn.domain.value_objects.checks import Check, CheckResult, Recipe
from worksworn.domain.value_objects.delegation import WorkerKind
from worksworn.domain.value_objects.git_facts import Change, Repo
from worksworn.domain.value_objects.ids import CommitId, SessionId
from worksworn.projections.inbox_item import InboxItem
from worksworn.projections.rows import Query, Row, ViewUpdate
from worksworn.storage_ports import EventLog, Json, LogRow, MovableLog, Request, Snapshot, Views

__all__ = [
    "AgentCatalog",
    "AgentExit",
    "AgentSession",
    "Agents",
    "Change",
    "CheckResult",
    "CheckRun",
    "Checks",
    "Clock",
    "CodeAgents",
    "CommitFiles",
    "CommitId",
    "Conflicted",
    "EventLog",
    "Files",
    "Integrator",
    "Json",
    "Leases",
    "LogRow",
    "MovableLog",
    "Notifier",
    "Owner",
    "Processes",
    "Project",
    "Query",
    "Recipe",
    "Record",
    "Relay",
    "Repo",
    "Repositories",
    "Request",
    "Row",
    "Scheduler",
    "SessionId",
    "Snapshot",
    "Start",
    "Tool",
    "ViewUpdate",
    "Views",
    "WorktreeStatus",
    "Worktrees",
]

T = TypeVar("T")


# Time


class Clock(Protocol):
    def now(self) -> float:
        """Unix time."""


class Scheduler(Protocol):
    """The runner's only ways to wait, so that a simulation can step it."""

    async def sleep(self, seconds: float) -> None: ...

    async def blocking(self, call: Callable[[], T]) -> T:
        """Run a blocking call without holding up the event loop, or any other such call."""


# Storage


class Leases(Protocol):
    """Heartbeats. Losing them costs at worst an attempt that is taken over early."""

    def renew(self, keys: Sequence[str], until: float) -> None: ...

    def expiries(self, prefix: str = "") -> Mapping[str, float]: ...

    def drop(self, key: str) -> None: ...

    def close(self) -> None: ...


class Files(Protocol):
    """What is too large for the log."""

    def append_transcript(self, session: SessionId, text: str) -> None:
        """Readable at once by any process. Past a bound on size, the oldest part is dropped."""

    def read_transcript(self, session: SessionId, after: int = 0) -> tuple[str, int]:
        """What was added since the position ``after``, and the position to go on from."""

    def save_artifacts(self, session: SessionId, directory: Path, paths: Sequence[str]) -> None:
        """Copy these files out of ``directory``. Refuses any that is missing or resolves outside it."""

    def artifact(self, session: SessionId, path: str) -> Path:
        """Where the copy of such a file is, or would be. The path is absolute, and has no symlink in it."""


# Processes


class Processes(Protocol):
    """This machine's processes. A ``tag`` names all that one attempt started."""

    def me(self) -> Owner: ...

    def is_gone(self, owner: Owner) -> bool:
        """True only for a process of this machine that has certainly ended. A reused pid has."""

    def end(self, tag: str) -> bool:
        """End what was started under ``tag``, by any process, and nothing else. True if none is left."""


# Git


@frozen
class Start:
    """A commit, the local branch that names it if one does, and whether its checkout has edits."""

    commit: CommitId
    branch: str | None
    uncommitted: bool


class Repositories(Protocol):
    def find(self, path: Path) -> Repo:
        """The repository around ``path``. Refuses with ``not_a_git_repo`` or ``no_identity``."""

    def start(self, repo: Repo, ref: str | None) -> Start:
        """Resolve ``ref``, or HEAD. Refuses with ``no_commit`` or ``invalid_base_ref``."""

    def tip(self, repo: Repo, branch: str) -> CommitId | None: ...

    def ensure_branch(self, repo: Repo, branch: str, at: CommitId) -> CommitId:
        """Create the branch if it is missing, and return its tip. Refuses with ``invalid_branch``."""

    def delete_branch(self, repo: Repo, branch: str, kept_in: CommitId) -> None:
        """Delete a branch of ours, unless it is checked out or has a commit that ``kept_in`` lacks."""

    def contains(self, repo: Repo, commit: CommitId, ancestor: CommitId) -> bool:
        """A missing ``ancestor`` is not contained."""

    def read(self, repo: Repo, commit: CommitId, path: str) -> bytes | None:
        """A file's content, through symlinks within the commit."""

    def changes(self, repo: Repo, old: CommitId, new: CommitId) -> Sequence[Change]:
        """What ``new`` changed since it parted from ``old``."""

    def diff(self, repo: Repo, old: CommitId, new: CommitId) -> str: ...

    def diff_of(self, repo: Repo, old: CommitId, new: CommitId, files: Sequence[Change]) -> str:
        """The part of ``diff`` for these of its ``changes``. A huge one is cut, says so, and crowds out no other."""


@runtime_checkable
class CommitFiles(Protocol):
    """What a ``Repositories`` may also offer. Without it, only instructions and settings with fixed names are found."""

    def list_files(self, repo: Repo, commit: CommitId, wanted: Callable[[str], bool]) -> Mapping[str, str | None]:
        """Map each wanted file of the commit, at any depth, to None or, if it is a symlink, to its target."""

    def read_many(self, repo: Repo, commit: CommitId, paths: Sequence[str], most_bytes: int) -> Mapping[str, bytes]:
        """Return the first ``most_bytes`` of each of these that is a file, through symlinks within the commit."""


@frozen
class WorktreeStatus:
    """``unmerged`` says in words what would be lost without a rescue ref, if anything."""

    head: CommitId
    dirty: bool
    ahead_of_base: int
    changes: tuple[Change, ...]
    unmerged: str | None


class Worktrees(Protocol):
    """Checkouts that belong to the engine's home, each known by a name. No other checkout is ever touched."""

    def path(self, name: str) -> Path: ...

    def exists(self, repo: Repo, name: str) -> bool:
        """Whether it is there, whole, and still a worktree of this repository."""

    def open(self, repo: Repo, name: str, at: CommitId, branch: str | None) -> Path:
        """Make the worktree at ``at``, on ``branch`` or detached. A whole one is left as it is.

        One that a crash left half made is made again. If the branch exists, it is used as it is.
        """

    def merge_in(
        self, repo: Repo, name: str, commit: CommitId, exclude: Sequence[str] = (), *, hooks: bool = True
    ) -> tuple[str, ...]:
        """Collect what is there, merge ``commit`` and return the conflicting paths, markers in place.

        If an earlier merge is still unresolved, nothing changes, and its paths are returned.
        """

    def collect(
        self, repo: Repo, name: str, message: str, exclude: Sequence[str] = (), *, hooks: bool = True
    ) -> CommitId:
        """Commit all that is not ignored or in ``exclude``, and return HEAD. Repeating it is harmless.

        The repository's commit hooks run, unless ``hooks`` is false.
        Refuses with ``worktree_vanished``, or ``unresolved_conflict`` if a merge left markers.
        """

    def status(self, repo: Repo, name: str, base: CommitId, kept_in: CommitId | None) -> WorktreeStatus: ...

    def remove(
        self, repo: Repo, name: str, branch: str | None, kept_in: CommitId | None, *, keep_branch: bool = False
    ) -> str | None:
        """Remove it and its branch. Work that ``kept_in`` lacks is first saved, under the ref returned.

        Repeating it, also after a crash half way, gives the same ref.
        """

    def show(self, repo: Repo, name: str, commit: CommitId) -> Path:
        """Have a read-only checkout hold this commit's files. It is made if missing, and else keeps its folder."""

    def discard(self, repo: Repo, name: str) -> None:
        """Throw away a read-only session's checkout, if it is there."""


@frozen
class Conflicted:
    files: tuple[str, ...]


class Integrator(Protocol):
    def merge(self, repo: Repo, tip: CommitId, source: CommitId, message: str) -> CommitId | Conflicted:
        """Make one merge commit, as ``git merge --no-ff`` would, moving no branch.

        Returns ``tip`` itself if it already contains ``source``.
        """

    def stage_conflict(self, repo: Repo, scene: str, tip: CommitId, source: CommitId) -> None:
        """Make a detached worktree named ``scene`` with the markers in place. Repeating it is harmless."""

    def resolution(
        self, repo: Repo, scene: str, tip: CommitId, source: CommitId, message: str, exclude: Sequence[str] = ()
    ) -> CommitId:
        """The merge commit of what is now in the scene, less ``exclude``. The scene stays open to more edits.

        Refuses with ``unresolved_conflict`` unless nothing is unmerged, no markers are left,
        and both sides are its ancestors.
        """

    def advance(self, repo: Repo, branch: str, *, old: CommitId, new: CommitId) -> bool:
        """Move the branch durably, only if it is at ``old``. Repeating a move that happened is harmless.

        A branch that is checked out moves by a fast-forward there that keeps the person's edits,
        or is refused with ``checkout_clash``.
        """

    def has_landed(self, repo: Repo, commit: CommitId, *, on: str) -> bool:
        """Answer from the repository, not from memory: a new process must get the same answer."""


# Checks


@frozen
class CheckRun:
    """Checks to run on ``commit`` of ``repo`` or, without git, in the folder ``workspace``."""

    workspace: Path
    repo: Repo | None
    commit: CommitId | None
    checks: tuple[Check, ...]
    recipe: Recipe
    tag: str
    reuse: bool = True


class Checks(Protocol):
    def run(self, run: CheckRun, stop: Stop) -> tuple[CheckResult, ...]:
        """One result for each check, from exactly that commit's files, after the recipe's setup.

        A check that is stopped, or whose setup failed, has not passed. With ``reuse``, an earlier
        pass of the same tree, command and setup stands. No process is left behind.
        """

    def set_up(self, repo: Repo, directory: Path, recipe: Recipe, tag: str, stop: Stop) -> Mapping[str, str]:
        """Apply the recipe to a worktree, once, and return the variables that work in it needs.

        Faults with ``setup_failed`` and the command's output.
        """

    def setup_files(self, repo: Repo, directory: Path) -> tuple[str, ...]:
        """What ``set_up`` put in a worktree that git would now commit: the paths to ``exclude``."""

    def forget(self, repo: Repo) -> None:
        """Remove the repository's check checkouts that are not in use."""


# Agents


@frozen
class Tool:
    """``call`` takes JSON arguments and returns a JSON object, or raises ``Refused`` with what to mend."""

    name: str
    description: str
    schema: Mapping[str, Json]
    call: Callable[[Json], Awaitable[Json]]
    result_schema: Mapping[str, Json] | None = None
    read_only: bool = False


async def _nothing(*_: object) -> None:
    pass


@frozen
class Project:
    """What an agent's program may load from the project, and what it must not. The instructions are in the prompt."""

    workspace: str = ""
    """The user's own folder."""
    settings: Mapping[str, bytes] = field(factory=dict)
    """The base commit's MCP servers, hooks and skills, by path. It is empty until the user has confirmed them."""
    edited_instructions: Callable[[], Sequence[str]] = tuple
    """Blocks, and returns the instruction files in the session's folder that no longer say what the base's do."""
    unconfirmed: bool = False
    """Whether there are settings that the user can still confirm."""


@frozen
class AgentSession:
    """All that an agent needs for one session. Its ``id`` is also the tag of its processes."""

    id: SessionId
    agent: str | None
    model: str | None
    brief: Brief
    prompt: str
    directory: Path
    writes: bool
    environment: Mapping[str, str]
    tools: Mapping[str, Tool]
    ask_permission: Callable[[PermissionRequest], Awaitable[bool]]
    """True allows that one call. The gate answers what it can at once; for the rest this waits for the person."""
    output: Callable[[str], Awaitable[None]]
    """Adds to the transcript, and counts as a sign of life."""
    report_usage: Callable[[Usage], None]
    """Adds to the tokens and cost of the session, however it ends. A negative or non-finite number is left out."""
    report_confined: Callable[[], Awaitable[None]]
    """Puts on record that the session runs in a sandbox."""
    kind: WorkerKind | None = None
    """For a worker that a coordinator delegated to. It is ``code`` only for agents that say they ``runs_code``."""
    next_prompt: Callable[[], Awaitable[str | None]] = _nothing
    """Ask when a turn has ended: the text of another turn, or None. For a coordinator it waits for one."""
    say: Callable[[str], Awaitable[None]] = _nothing
    """Takes the agent's own words, apart from its thoughts and tool calls. They go to ``output`` as well."""
    project: Project = Project()


@frozen
class AgentExit:
    """How a session ended. Whether it did its job shows only in the tools that it called.

    After a ``usage_limit`` or a provider's ``outage``, the agent's work waits and is charged no attempt: until
    ``resume_at``, a Unix time in seconds, or else with a backoff. A ``refusal`` is the model's, and ends the attempt.
    """

    ending: Literal["finished", "usage_limit", "outage", "refusal"] = "finished"
    detail: str = ""
    resume_at: float | None = None


class Agents(Protocol):
    async def run(self, session: AgentSession) -> AgentExit | None:
        """Run the session to its end. Cancelling the call stops it. Either way, no process is left.

        Raises ``Refused`` if the agent is unknown or cannot work, which blocks the work and charges no attempt.
        Any other error does the same, and the session counts against the budget.
        """


@runtime_checkable
class AgentCatalog(Protocol):
    """What an ``Agents`` may also offer, so that a form can list the choices."""

    def installed(self) -> Mapping[str, str | None]:
        """Where the program of each known agent is, if anywhere. Starts nothing."""


@runtime_checkable
class CodeAgents(Protocol):
    """What an ``Agents`` may also offer. Without it, a ``code`` worker runs as a ``full`` one."""

    def runs_code(self) -> bool:
        """Whether a ``code`` session gets ``run_code``, confined, in place of its agent's own tools."""


# The person


class Relay(Protocol):
    """Takes inbox items to a person. Whatever it does, an item stays in the inbox until a command settles it."""

    async def deliver(self, item: InboxItem, /) -> Command | None:
        """Show the item. Return the person's answer, or None if it will come as a command by another way.

        It is called at least once for each item, with the same id, and again if it raises.
        It is cancelled if the item is settled first.
        """

    async def withdraw(self, item_id: str, /) -> None:
        """The item is settled. The id may be one that this process never delivered."""


class Notifier(Protocol):
    def notify(self, title: str, body: str) -> None:
        """Say that something waits, or raise ``Fault``. Nothing that comes back is ever an answer."""
