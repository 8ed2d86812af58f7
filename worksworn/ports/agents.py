"""The port that runs an agent's session, and what a session is given."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path
from typing import Literal, Protocol, runtime_checkable

from attrs import field, frozen

from worksworn.domain.aggregates.permission_request import PermissionRequest
from worksworn.domain.brief import Brief
from worksworn.domain.value_objects.budget import Usage
from worksworn.domain.value_objects.delegation import WorkerKind
from worksworn.domain.value_objects.ids import SessionId
from worksworn.storage_ports import Json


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
class Context:
    """A conversation between an agent and its model, which the agent's program has stored and can resume."""

    id: str
    """The program's own id for it, of at most 500 characters."""
    prompted: bool = False
    """Whether the model has begun to answer the session's prompt. Until then, the program may not have stored that."""
    cost: float = 0.0
    """The program's running total of the conversation's cost, all of which has been reported as usage."""


@frozen
class Resumption:
    """An earlier session's context, which a session may continue. An adapter that cannot do so ignores it."""

    context: Context
    prompt: str
    """What is new since then. Send it in place of the session's own prompt if ``context.prompted`` is true."""
    same_folder: bool
    """Whether the session has the folder that the earlier one had."""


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
    """Environment variables to add for the agent's processes.

    Each variable with a code host's token that the agent must not inherit is here too, with an empty value.
    """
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
    resumption: Resumption | None = None
    """The context to continue, if an earlier session at the same job reported one."""
    report_context: Callable[[Context], None] = lambda _: None
    """Records the session's context for a later session. Call this when it is opened, and whenever it changes."""
    untrusted: bool = False
    """True if a stranger's text has reached the task. Then give the agent no code host's token or credential file."""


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
    context_lost: bool = False
    """True if the ``resumption`` failed. The session is then run again without it, and no attempt is charged."""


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
class ModelCatalog(Protocol):
    """Optional methods of an ``Agents`` adapter, which let a form list the models that an agent offers."""

    def offered_models(self, agent: str) -> Sequence[str] | None:
        """Return the agent's models, or None if they are not known yet. No program is started."""

    async def ask_for_models(self, agent: str) -> None:
        """Bring ``offered_models`` up to date. This may start the agent, but calls no model. Refuses like ``run``."""


@runtime_checkable
class CodeAgents(Protocol):
    """An optional method of an ``Agents`` adapter. Without it, a ``code`` worker runs as a ``full`` one."""

    def runs_code(self) -> bool:
        """Return whether a ``code`` session gets the sandboxed tool ``run_code`` instead of its agent's own tools."""
