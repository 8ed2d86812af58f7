"""``Policy``: the part of the configuration that the rules depend on."""

import re
from collections.abc import Mapping

from attrs import field, frozen
from attrs.validators import ge, gt, optional

from worksworn.domain.aggregates.work_claim import AnyRole, Role
from worksworn.domain.errors import Refused
from worksworn.domain.events import Actor
from worksworn.domain.value_objects.contract import ApprovalPolicy, Permission, Pins
from worksworn.domain.value_objects.delegation import WorkerKind
from worksworn.domain.value_objects.ids import OUR_BRANCHES, OUR_PREFIXES


@frozen
class AgentChoice:
    """The name of an agent and of a model. Either is None if it is not chosen here."""

    agent: str | None = None
    """The name of a preset, or of an ``[agents.NAME]`` table."""
    model: str | None = None
    """The model to ask that agent for. The default is the agent's own."""


def _server_names(_: object, __: object, names: tuple[str, ...]) -> None:
    for name in names:
        if name == "worksworn" or not re.fullmatch(r"\w[\w .:@/-]*", name):
            raise ValueError(f"mcp_servers cannot include {name!r}. Give the name of one of your own MCP servers.")


@frozen(kw_only=True)
class RoleConfig:
    """The agent, model and tools of one role."""

    agent: str | None = None
    """The agent for this role, instead of ``default_agent``. A task's own agent overrides it."""
    model: str | None = None
    """The model for this role. It is not used if a task chooses a different agent."""
    keep: tuple[str, ...] = ()
    """Tools of the agent program to add to the role's allow-list."""
    extra_deny: tuple[str, ...] = ()
    """Tools to remove from the role's allow-list. This takes precedence over ``keep``."""
    mcp_servers: tuple[str, ...] = field(default=(), validator=_server_names)
    """The MCP servers to enable, by their names in the user's own settings for the agent program."""
    skills: tuple[str, ...] = ()
    """The user's own skills to enable, by name or by a pattern such as ``*``."""


@frozen(kw_only=True)
class Policy:
    """The configuration keys that the rules depend on. ``Config`` adds the remaining keys."""

    default_agent: str | None = None
    """The agent to use when neither the task nor the role names one.

    If it is unset and exactly one ``[agents.NAME]`` table exists, that agent is used. An agent that is merely installed
    is never picked.
    """
    roles: Mapping[AnyRole, RoleConfig] = field(factory=dict)
    """The agent, model and tools of each role."""
    workers: Mapping[WorkerKind, AgentChoice] = field(factory=dict)
    """The agent and model for each kind of worker that a coordinator delegates to."""
    permission: Permission = "read-only"
    """The broadest permission that a task may have without the user's confirmation."""
    approval_policy: ApprovalPolicy = "ask"
    """How permission requests are answered by default. A task with a less strict policy needs confirmation."""
    auto_decompose: bool = True
    """Whether a new task that has a description is planned automatically."""
    auto_start: bool = True
    """Whether a planned and confirmed task starts automatically."""
    max_sessions: int = field(default=4, validator=ge(1))
    """The most agent sessions that may run at the same time, across all tasks and processes."""
    max_waiting_reviews: int | None = field(default=None, validator=optional(ge(1)), kw_only=True)
    """No new task starts while this many are in review or on their way there. By default there is no limit."""
    max_attempts: int = field(default=2, validator=ge(1))
    """The number of failed attempts after which a subtask is blocked."""
    max_repair_attempts: int = field(default=2, validator=ge(0))
    """How many repair sessions try to fix a subtask's merge conflict before the user is asked."""
    max_lost_claims: int = field(default=5, validator=ge(1))
    """A work item fails when its claim is lost this many times in a row, because its runner died or froze."""
    max_worktrees: int = field(default=16, validator=ge(1))
    """The most manual worktrees that one repository may have."""
    agent_branches: tuple[str, ...] = ()
    """The branches that an agent may merge its worktrees into, in addition to those under ``worksworn/``."""
    budget_sessions: int = field(default=100, validator=ge(1))
    """How many sessions a task may use in total, unless its own budget sets another limit."""
    check_batch_size: int = field(default=8, validator=ge(1))
    """The most merge jobs that are merged and checked together as one batch."""
    lease_s: float = field(default=30, validator=gt(0))
    """How many seconds a claim lasts without a heartbeat. After that, another runner may take over the work."""
    approval_timeout_s: float = field(default=1800, validator=gt(0))
    """How many seconds a permission request waits for an answer. After that it expires, and its work is blocked."""
    usage_backoff_s: float = field(default=30, validator=gt(0))
    """The first wait, in seconds, after a provider's outage or a usage limit with no stated reset time.

    The wait doubles each time, up to an hour.
    """

    def is_for_agents(self, branch: str) -> bool:
        """Return whether an agent may merge into ``branch``."""
        return branch.startswith(OUR_PREFIXES) or branch in self.agent_branches

    def require_target(self, actor: Actor, branch: str) -> None:
        """Refuse with ``forbidden`` if ``actor`` is an agent that may not merge into ``branch``."""
        if actor.kind == "agent" and not self.is_for_agents(branch):
            raise Refused(
                "forbidden",
                f"Cannot merge into {branch} as an agent. Choose a branch under {OUR_BRANCHES}, or ask the user to"
                " merge.",
            )

    def agent_for(self, role: Role, pins: Pins, kind: WorkerKind | None = None) -> tuple[str | None, str | None]:
        """Return the agent and model for a session: the task's, else the worker kind's, the role's or the default."""
        return self.choose(role, *([self.workers[kind]] if kind and kind in self.workers else ()), pins)

    def choose(self, role: AnyRole, *overrides: AgentChoice | Pins) -> tuple[str | None, str | None]:
        """Return a role's agent and model after applying ``overrides``, of which later ones take precedence.

        An override that changes the agent also discards the model that was chosen for the previous agent.
        """
        usual = self.roles.get(role, RoleConfig())
        agent, model = usual.agent or self.default_agent, usual.model
        for choice in overrides:
            agent, model = choice.agent or agent, choice.model or (model if choice.agent in (None, agent) else None)
        return agent, model


def hold_reason(underway: int, limit: int | None) -> str | None:
    """Return why no new task starts while so many are under way, or None if one may start."""
    if limit is None or underway < limit:
        return None
    tasks = "1 task is in review or on its" if underway == 1 else f"{underway} tasks are in review or on their"
    return f"{tasks} way there, and `max_waiting_reviews` is {limit}"
