"""The configurable numbers that rules depend on."""

import re
from collections.abc import Mapping

from attrs import field, frozen
from attrs.validators import ge, gt

from worksworn.domain.aggregates.work_claim import AnyRole, Role
from worksworn.domain.errors import Refused
from worksworn.domain.events import Actor
from worksworn.domain.value_objects.contract import ApprovalPolicy, Permission, Pins
from worksworn.domain.value_objects.delegation import WorkerKind
from worksworn.domain.value_objects.ids import OUR_BRANCHES


@frozen
class AgentChoice:
    agent: str | None = None
    model: str | None = None


def _server_names(_: object, __: object, names: tuple[str, ...]) -> None:
    for name in names:
        if name == "worksworn" or not re.fullmatch(r"\w[\w .:@/-]*", name):
            raise ValueError(f"mcp_servers: {name!r} cannot be turned on; give the name of one of your own servers")


@frozen(kw_only=True)
class RoleConfig:
    """``keep`` adds the agent's own tools to the role's allow-list; ``extra_deny`` takes from it, and wins."""

    agent: str | None = None
    model: str | None = None
    keep: tuple[str, ...] = ()
    extra_deny: tuple[str, ...] = ()
    mcp_servers: tuple[str, ...] = field(default=(), validator=_server_names)
    """Servers from the user's own settings for the agent program."""
    skills: tuple[str, ...] = ()
    """The user's own skills, by name or by a pattern such as ``*``."""


@frozen(kw_only=True)
class Policy:
    default_agent: str | None = None
    roles: Mapping[AnyRole, RoleConfig] = field(factory=dict)
    workers: Mapping[WorkerKind, AgentChoice] = field(factory=dict)
    """For each kind of worker that a coordinator delegates to."""
    permission: Permission = "read-only"
    """The loosest permission that needs no confirmation."""
    approval_policy: ApprovalPolicy = "ask"
    auto_decompose: bool = True
    auto_start: bool = True
    max_sessions: int = field(default=4, validator=ge(1))
    max_attempts: int = field(default=2, validator=ge(1))
    max_repair_attempts: int = field(default=2, validator=ge(0))
    max_lost_claims: int = field(default=5, validator=ge(1))
    max_worktrees: int = field(default=16, validator=ge(1))
    agent_branches: tuple[str, ...] = ()
    """Branches besides our own that an agent may merge its worktrees into."""
    budget_sessions: int = field(default=100, validator=ge(1))
    check_batch_size: int = field(default=8, validator=ge(1))
    lease_s: float = field(default=30, validator=gt(0))
    approval_timeout_s: float = field(default=1800, validator=gt(0))
    usage_backoff_s: float = field(default=30, validator=gt(0))

    def is_for_agents(self, branch: str) -> bool:
        return branch.startswith(OUR_BRANCHES) or branch in self.agent_branches

    def require_target(self, actor: Actor, branch: str) -> None:
        if actor.kind == "agent" and not self.is_for_agents(branch):
            raise Refused("forbidden", f"an agent may merge only into branches under {OUR_BRANCHES}, not {branch}")

    def agent_for(self, role: Role, pins: Pins, kind: WorkerKind | None = None) -> tuple[str | None, str | None]:
        """The agent and the model: the task's, else the worker kind's, else the role's, else the default."""
        return self.choose(role, *([self.workers[kind]] if kind and kind in self.workers else ()), pins)

    def choose(self, role: AnyRole, *overrides: AgentChoice | Pins) -> tuple[str | None, str | None]:
        """Each override outranks those before it. A model belongs to its agent, and goes when that changes."""
        usual = self.roles.get(role, RoleConfig())
        agent, model = usual.agent or self.default_agent, usual.model
        for choice in overrides:
            agent, model = choice.agent or agent, choice.model or (model if choice.agent in (None, agent) else None)
        return agent, model
