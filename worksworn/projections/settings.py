"""The views of the settings, and of the agents that the user can choose from."""

from collections.abc import Mapping

from attrs import frozen

from worksworn.domain.aggregates.settings import SETTINGS, StoredSettings, effective_policy
from worksworn.domain.aggregates.work_claim import ROLES, Role
from worksworn.domain.config import AgentChoice, Policy, RoleConfig
from worksworn.domain.world import World


@frozen
class AgentOption:
    """An agent that the user can choose."""

    name: str
    installed: bool | None
    """Whether its program is installed, or None if the host runs its own agents and does not report that."""
    default: bool
    """True if this agent is used when no other is chosen."""
    models: tuple[str, ...]
    """The models that it offers, and then any others that the settings name or recent sessions used."""


@frozen
class Settings:
    """A session cap, and each role's agent and model."""

    max_sessions: int | None
    roles: Mapping[Role, AgentChoice]


@frozen
class SettingsView:
    """The session cap and each role's agent and model: as in effect, as stored and as configured.

    The value in effect is the ``stored`` one or, where that is None, the ``configured`` one.
    """

    max_sessions: int
    roles: Mapping[Role, AgentChoice]
    stored: Settings
    configured: Settings


def settings_view(config: Policy, world: World) -> SettingsView:
    stored = world.find(StoredSettings, SETTINGS) or StoredSettings()
    policy = effective_policy(config, stored)
    layers = Settings(stored.max_sessions, dict(stored.roles)), Settings(config.max_sessions, _roles(config))
    return SettingsView(policy.max_sessions, _roles(policy), *layers)


def _roles(policy: Policy) -> dict[Role, AgentChoice]:
    chosen = {role: policy.roles.get(role, RoleConfig()) for role in ROLES}
    return {role: AgentChoice(given.agent or policy.default_agent, given.model) for role, given in chosen.items()}
