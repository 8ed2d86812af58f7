"""Settings that the user changes at run time. They are stored in the log, so every process sees them immediately."""

from typing import ClassVar

import attrs
from attrs import frozen

from worksworn.domain.aggregates.work_claim import Role
from worksworn.domain.config import AgentChoice, Policy, RoleConfig
from worksworn.domain.events import Event

SETTINGS = "all"


@frozen
class StoredSettings:
    """The user's overrides of the configuration. None means that the configured value applies."""

    STREAM: ClassVar[str] = "settings"

    max_sessions: int | None = None
    roles: tuple[tuple[Role, AgentChoice], ...] = ()


@frozen
class SettingsChanged(Event):
    """The user replaced the stored session cap and the stored agents and models of the roles."""

    STREAM = StoredSettings.STREAM
    NAME = "settings.changed"
    settings: StoredSettings


def evolve(_: StoredSettings | None, event: Event) -> StoredSettings:
    assert isinstance(event, SettingsChanged)
    return event.settings


def effective_policy(configured: Policy, stored: StoredSettings | None) -> Policy:
    """Return the effective policy: the configuration, overridden by the stored settings."""
    if stored is None:
        return configured
    roles = dict(configured.roles)
    for role, choice in stored.roles:
        usual = roles.get(role, RoleConfig())
        # A model belongs to its agent, so another agent does not inherit it.
        same_agent = choice.agent in (None, usual.agent or configured.default_agent)
        model = choice.model or (usual.model if same_agent else None)
        roles[role] = attrs.evolve(usual, agent=choice.agent or usual.agent, model=model)
    return attrs.evolve(configured, max_sessions=stored.max_sessions or configured.max_sessions, roles=roles)
