"""The ports: the interfaces through which the engine uses git, storage, processes, agents and the user.

To replace an adapter, implement its port and pass it to ``open_engine``. Each docstring of a port is a guarantee that
crash recovery relies on, and ``worksworn.testing.contracts`` has a test suite for each port.

Every method is thread-safe, and synchronous unless it is declared ``async``. A method raises ``Refused`` if the
caller's input is wrong and ``Fault`` if something external fails. It never lets another library's exception escape.
Every wait has a timeout.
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
    """The source of the current time."""

    def now(self) -> float:
        """Return the current Unix time in seconds."""


class Scheduler(Protocol):
    """The only ways in which the runner waits, so that a simulation can control the order of its actions."""

    async def sleep(self, seconds: float) -> None:
        """Wait for ``seconds`` without blocking the event loop."""

    async def blocking(self, call: Callable[[], T]) -> T:
        """Run a blocking call and return its result, without delaying the event loop or any other such call."""


# Storage


class Leases(Protocol):
    """Stores heartbeats: for each key, the time until which its owner counts as alive.

    Heartbeats need not be durable. If they are lost, the worst outcome is that an attempt is taken over early.
    """

    def renew(self, keys: Sequence[str], until: float) -> None:
        """Set the expiry of each key to the Unix time ``until``, creating the keys that are missing."""

    def expiries(self, prefix: str = "") -> Mapping[str, float]:
        """Return the expiry of each key that starts with ``prefix``."""

    def drop(self, key: str) -> None:
        """Delete the key, if it exists."""

    def close(self) -> None:
        """Release this object's resources, such as connections."""


class Files(Protocol):
    """Stores what is too large for the log: the transcripts and artifacts of sessions."""

    def append_transcript(self, session: SessionId, text: str) -> None:
        """Append text to the session's transcript, where any process can read it immediately.

        When a transcript grows past a size limit, its oldest part is dropped.
        """

    def read_transcript(self, session: SessionId, after: int = 0) -> tuple[str, int]:
        """Return the text appended since the position ``after``, and the position to pass to the next call."""

    def save_artifacts(self, session: SessionId, directory: Path, paths: Sequence[str]) -> None:
        """Save copies of the files at ``paths``, which are relative to ``directory``.

        Refuses with ``invalid_artifact`` if a file is missing or resolves to a place outside ``directory``.
        """

    def artifact(self, session: SessionId, path: str) -> Path:
        """Return where the saved copy of an artifact is, or would be. The path is absolute and has no symlink in it."""


# Processes


class Processes(Protocol):
    """Inspects and ends this machine's processes. A ``tag`` identifies all processes that one attempt started."""

    def me(self) -> Owner:
        """Return the identity of the calling process."""

    def is_gone(self, owner: Owner) -> bool:
        """Return True only if ``owner`` is a process of this machine that has certainly ended.

        A process whose pid has been reused by another counts as ended.
        """

    def end(self, tag: str) -> bool:
        """End every process started under ``tag``, and no other. Return True if none is left.

        This also ends those that another engine process started.
        """


# Git


@frozen
class Start:
    """The commit that a ref resolves to, from which work can start."""

    commit: CommitId
    branch: str | None
    """The local branch that the ref names, if it names one."""
    uncommitted: bool
    """Whether the checkout of that ref has uncommitted changes."""


class Repositories(Protocol):
    """Reads git repositories, and creates and deletes branches in them."""

    def find(self, path: Path) -> Repo:
        """Return the repository that contains ``path``. Refuses with ``not_a_git_repo`` or ``no_identity``."""

    def start(self, repo: Repo, ref: str | None) -> Start:
        """Resolve ``ref``, or HEAD if it is None. Refuses with ``no_commit`` or ``invalid_base_ref``."""

    def tip(self, repo: Repo, branch: str) -> CommitId | None:
        """Return the commit that the branch points to, or None if there is no such branch."""

    def ensure_branch(self, repo: Repo, branch: str, at: CommitId) -> CommitId:
        """Create the branch at ``at`` if it is missing, and return its tip. Refuses with ``invalid_branch``."""

    def delete_branch(self, repo: Repo, branch: str, kept_in: CommitId) -> None:
        """Delete a branch that worksworn made, unless it is checked out or has a commit that ``kept_in`` lacks."""

    def contains(self, repo: Repo, commit: CommitId, ancestor: CommitId) -> bool:
        """Return whether ``ancestor`` is ``commit`` or in its history. Return False if ``ancestor`` does not exist."""

    def read(self, repo: Repo, commit: CommitId, path: str) -> bytes | None:
        """Return a file's content in the commit, or None if it is missing. Symlinks within the commit are followed."""

    def changes(self, repo: Repo, old: CommitId, new: CommitId) -> Sequence[Change]:
        """Return the files that ``new`` has changed since its merge base with ``old``."""

    def diff(self, repo: Repo, old: CommitId, new: CommitId) -> str:
        """Return the patch of the files that ``changes`` returns."""

    def diff_of(self, repo: Repo, old: CommitId, new: CommitId, files: Sequence[Change]) -> str:
        """Return the part of ``diff`` for ``files``, which come from ``changes``.

        A very large file's patch is truncated with a note that says so, and never displaces another file's patch.
        """


@runtime_checkable
class CommitFiles(Protocol):
    """Optional methods of a ``Repositories`` adapter, for listing and reading many files of a commit.

    Without them, the engine finds only the instruction files and agent settings that have fixed paths.
    """

    def list_files(self, repo: Repo, commit: CommitId, wanted: Callable[[str], bool]) -> Mapping[str, str | None]:
        """Return each path in the commit, at any depth, that ``wanted`` accepts.

        A symlink maps to its target, and any other file to None.
        """

    def read_many(self, repo: Repo, commit: CommitId, paths: Sequence[str], most_bytes: int) -> Mapping[str, bytes]:
        """Return the first ``most_bytes`` of each path that is a file. Symlinks within the commit are followed."""


@frozen
class WorktreeStatus:
    """The state of a worktree, compared with its base."""

    head: CommitId
    dirty: bool
    """Whether it has uncommitted changes."""
    ahead_of_base: int
    """How many commits it has that its base lacks."""
    changes: tuple[Change, ...]
    unmerged: str | None
    """A description of the work that would be lost without a rescue ref, or None if there is none."""


class Worktrees(Protocol):
    """Manages the checkouts that belong to the engine's home, each identified by a name.

    An adapter never touches any other checkout.
    """

    def path(self, name: str) -> Path:
        """Return the folder of the worktree with this name, whether or not it exists."""

    def exists(self, repo: Repo, name: str) -> bool:
        """Return whether the worktree exists, is complete, and still belongs to this repository."""

    def open(self, repo: Repo, name: str, at: CommitId, branch: str | None) -> Path:
        """Create the worktree at the commit ``at``, on ``branch`` or else detached, and return its folder.

        A complete worktree is left unchanged, and one that a crash left incomplete is created again. If the branch
        already exists, it is used without being moved.
        """

    def merge_in(
        self, repo: Repo, name: str, commit: CommitId, exclude: Sequence[str] = (), *, hooks: bool = True
    ) -> tuple[str, ...]:
        """Commit the worktree's changes as ``collect`` does, merge ``commit``, and return the conflicting paths.

        Conflict markers are left in those files. If an earlier merge is still unresolved, nothing changes, and the
        conflicting paths of that merge are returned.
        """

    def collect(
        self, repo: Repo, name: str, message: str, exclude: Sequence[str] = (), *, hooks: bool = True
    ) -> CommitId:
        """Commit every change that is neither ignored nor in ``exclude``, and return HEAD. This is idempotent.

        The repository's commit hooks run unless ``hooks`` is false. Refuses with ``worktree_vanished``, or with
        ``unresolved_conflict`` if a merge left conflict markers.
        """

    def status(self, repo: Repo, name: str, base: CommitId, kept_in: CommitId | None) -> WorktreeStatus:
        """Compare the worktree with ``base``. Work that ``kept_in`` contains does not count as ``unmerged``."""

    def remove(
        self, repo: Repo, name: str, branch: str | None, kept_in: CommitId | None, *, keep_branch: bool = False
    ) -> str | None:
        """Remove the worktree and, unless ``keep_branch`` is set, its branch.

        Work that ``kept_in`` lacks is first saved under a rescue ref. Return that ref, or None if there was nothing to
        save. A repeated call returns the same ref, even if the first call crashed halfway.
        """

    def show(self, repo: Repo, name: str, commit: CommitId) -> Path:
        """Make a read-only session's checkout hold the files of ``commit``, and return its folder.

        A missing checkout is created. An existing one keeps its folder.
        """

    def discard(self, repo: Repo, name: str) -> None:
        """Delete a read-only session's checkout, if it exists, without saving anything."""


@frozen
class Conflicted:
    """The result of a merge that has conflicts."""

    files: tuple[str, ...]
    """The paths that conflict."""


class Integrator(Protocol):
    """Makes merge commits and moves branches for the merge queue.

    The argument ``scene`` is the name of a conflict worktree: a worktree in which a conflict waits to be resolved.
    """

    def merge(self, repo: Repo, tip: CommitId, source: CommitId, message: str) -> CommitId | Conflicted:
        """Make and return one merge commit, as ``git merge --no-ff`` would, without moving any branch.

        Return ``tip`` itself if it already contains ``source``, and ``Conflicted`` if the merge has conflicts.
        """

    def stage_conflict(self, repo: Repo, scene: str, tip: CommitId, source: CommitId) -> None:
        """Create the detached worktree ``scene``, with the conflict markers of this merge. This is idempotent."""

    def resolution(
        self, repo: Repo, scene: str, tip: CommitId, source: CommitId, message: str, exclude: Sequence[str] = ()
    ) -> CommitId:
        """Return a merge commit of the current files in the worktree ``scene``, leaving out the paths in ``exclude``.

        The worktree can still be edited afterwards. Refuses with ``unresolved_conflict`` if a path is unmerged, if
        conflict markers are left, or if ``tip`` or ``source`` would not be an ancestor of the commit.
        """

    def advance(self, repo: Repo, branch: str, *, old: CommitId, new: CommitId) -> bool:
        """Durably move the branch to ``new``, only if it is at ``old``. Repeating a completed call is harmless.

        Return whether ``new`` has landed. A branch that is checked out is fast-forwarded in that checkout,
        keeping the user's uncommitted changes. If that is not possible, the call is refused with ``checkout_clash``.
        """

    def has_landed(self, repo: Repo, commit: CommitId, *, on: str) -> bool:
        """Return whether the branch ``on`` contains ``commit``.

        The answer comes from the repository, not from memory, because a new process must get the same answer.
        """


# Checks


@frozen
class CheckRun:
    """A request to run checks on ``commit`` of ``repo`` or, for a task without git, in the folder ``workspace``."""

    workspace: Path
    repo: Repo | None
    commit: CommitId | None
    checks: tuple[Check, ...]
    recipe: Recipe
    """The repository configuration, whose setup runs before the checks."""
    tag: str
    """The tag of every process that the run starts. See ``Processes``."""
    reuse: bool = True
    """Whether an earlier pass may be returned instead of running a check again."""


class Checks(Protocol):
    """Runs a repository's setup and check commands. Setting the ``stop`` event interrupts a call."""

    def run(self, run: CheckRun, stop: Stop) -> tuple[CheckResult, ...]:
        """Run the setup and then the checks on exactly the files of the commit, and return one result for each check.

        A check that was stopped, or whose setup failed, has not passed. With ``reuse``, an earlier pass of the same
        tree, command and setup counts as a pass. No process is left running.
        """

    def set_up(self, repo: Repo, directory: Path, recipe: Recipe, tag: str, stop: Stop) -> Mapping[str, str]:
        """Apply the repository configuration to a worktree, once, and return the environment variables for work in it.

        Raises ``Fault`` with the code ``setup_failed`` and the output of the command that failed.
        """

    def setup_files(self, repo: Repo, directory: Path) -> tuple[str, ...]:
        """Return the paths that ``set_up`` put in the worktree and that git would commit, to pass as ``exclude``."""

    def forget(self, repo: Repo) -> None:
        """Remove the checkouts that were kept for this repository's checks, except those in use."""


# Agents


@frozen
class Tool:
    """A tool that the engine offers to an agent."""

    name: str
    description: str
    schema: Mapping[str, Json]
    """The JSON Schema of its arguments."""
    call: Callable[[Json], Awaitable[Json]]
    """Takes the JSON arguments and returns a JSON object. Raises ``Refused`` with a message that says what to fix."""
    result_schema: Mapping[str, Json] | None = None
    """The JSON Schema of its result, if it declares one."""
    read_only: bool = False
    """Whether a call changes nothing."""


async def _do_nothing(*_: object) -> None:
    pass


@frozen
class Project:
    """What an agent program may and may not load from the project. The instruction files are already in the prompt."""

    workspace: str = ""
    """The user's own folder, as opposed to the session's."""
    settings: Mapping[str, bytes] = field(factory=dict)
    """The files of the base commit's MCP servers, hooks and skills, by path. Empty until the user confirms them."""
    edited_instructions: Callable[[], Sequence[str]] = tuple
    """Returns the instruction files in the session's folder that differ from the base commit's. The call blocks."""
    unconfirmed: bool = False
    """Whether the repository has settings that the user can still confirm."""


@frozen
class AgentSession:
    """Everything that an ``Agents`` adapter needs to run one session."""

    id: SessionId
    """The session's id, which is also the tag of its processes."""
    agent: str | None
    """The name of the agent to run, or None if no agent is chosen."""
    model: str | None
    """The model to use, or None to leave the choice to the agent."""
    brief: Brief
    """What the session is told, as data."""
    prompt: str
    """The text of the first turn."""
    directory: Path
    """The folder to work in."""
    writes: bool
    """Whether the agent may change files."""
    environment: Mapping[str, str]
    """Environment variables to add for the agent's processes."""
    tools: Mapping[str, Tool]
    """The engine's tools for this session, by name."""
    ask_permission: Callable[[PermissionRequest], Awaitable[bool]]
    """Submits a permission request, and returns True if that one call is allowed.

    The gate answers immediately if it can. Otherwise the call waits for the user.
    """
    output: Callable[[str], Awaitable[None]]
    """Appends text to the transcript. Each call also restarts the session's silence timeout."""
    report_usage: Callable[[Usage], None]
    """Adds to the session's tokens and cost, however the session ends. A negative or non-finite number is ignored."""
    report_confined: Callable[[], Awaitable[None]]
    """Records that the session runs in a sandbox."""
    kind: WorkerKind | None = None
    """The kind of a worker that a coordinator delegated to. It is ``code`` only if ``CodeAgents.runs_code`` is true."""
    next_prompt: Callable[[], Awaitable[str | None]] = _do_nothing
    """Call this when a turn has ended. Returns the text of the next turn, or None if there is none.

    In a coordinator's session, the call waits for the next turn.
    """
    say: Callable[[str], Awaitable[None]] = _do_nothing
    """Receives the agent's own messages, without its thoughts and tool calls. Pass them to ``output`` as well."""
    project: Project = Project()
    """What the agent program may load from the project."""


@frozen
class AgentExit:
    """How a session ended. The engine judges whether the session did its job only by the tools that it called."""

    ending: Literal["finished", "usage_limit", "outage", "refusal"] = "finished"
    """After ``usage_limit``, or a provider's ``outage``, the agent's work waits and no attempt is charged.

    ``refusal`` means that the model refused the job, which ends the attempt.
    """
    detail: str = ""
    """An explanation for the user."""
    resume_at: float | None = None
    """The Unix time in seconds at which the wait ends. If it is None, the engine backs off exponentially."""


class Agents(Protocol):
    """Runs agent sessions."""

    async def run(self, session: AgentSession) -> AgentExit | None:
        """Run the session to its end, and return how it ended. None stands for ``AgentExit()``.

        Cancelling the call stops the session. Whether it ends or is cancelled, no process is left running.

        Raise ``Refused`` if the agent is unknown or cannot work: the work is then blocked, and no attempt is charged.
        Any other exception has the same effect, but the session also counts against the task's budget.
        """


@runtime_checkable
class AgentCatalog(Protocol):
    """An optional method of an ``Agents`` adapter, which lets a form list the agents to choose from."""

    def installed(self) -> Mapping[str, str | None]:
        """Return the path of each known agent's program, or None if it is not installed. No program is started."""


@runtime_checkable
class CodeAgents(Protocol):
    """An optional method of an ``Agents`` adapter. Without it, a ``code`` worker runs as a ``full`` one."""

    def runs_code(self) -> bool:
        """Return whether a ``code`` session gets the sandboxed tool ``run_code`` instead of its agent's own tools."""


# The user


class Relay(Protocol):
    """Delivers inbox items to the user. An item stays in the inbox until a command settles it, even if delivered."""

    async def deliver(self, item: InboxItem, /) -> Command | None:
        """Show the item, and return the user's answer, or None if the answer will be sent as a command some other way.

        The runner calls this at least once for each item, always with the same item id, and calls it again if it
        raises. The call is cancelled if the item is settled first.
        """

    async def withdraw(self, item_id: str, /) -> None:
        """Stop showing an item, because it has been settled. This process may never have delivered that item."""


class Notifier(Protocol):
    """Sends one-way notifications to the user."""

    def notify(self, title: str, body: str) -> None:
        """Tell the user that an inbox item is waiting, or raise ``Fault``. A reply is never treated as an answer."""
