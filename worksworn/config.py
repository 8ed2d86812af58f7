"""Configuration, as a value. An engine reads no file or variable to fill it."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from attrs import Attribute, field, frozen
from attrs.validators import ge, gt, min_len, optional

from worksworn.domain.config import Policy
from worksworn.domain.errors import Refused
from worksworn.domain.value_objects.contract import Capability, Permission

CoordinatorTool = Literal[
    "worktree_create",
    "worktree_list",
    "worktree_status",
    "worktree_merge",
    "worktree_queue",
    "worktree_cleanup",
    "delegate",
    "list_agents",
    "send_message",
    "interrupt_agent",
    "task_result",
    "board",
    "file_info",
]


def _regular_expressions(_: object, key: "Attribute[tuple[str, ...]]", patterns: tuple[str, ...]) -> None:
    for pattern in patterns:
        try:
            re.compile(pattern)
        except (re.error, OverflowError, RecursionError) as error:
            raise ValueError(f"{key.name}: {pattern!r} is not a regular expression ({error})") from error


@frozen(kw_only=True)
class AgentConfig:
    """An agent program. With a ``preset``, ``command`` only says where that program is."""

    kind: Literal["command", "acp"]
    command: tuple[str, ...] = field(validator=min_len(1))
    preset: str | None = None
    model: str | None = None
    env: Mapping[str, str] = field(factory=dict)


@frozen(kw_only=True)
class Schedule:
    """A task that `worksworn serve` creates at each minute that ``cron`` names, on the clocks of ``timezone``."""

    cron: str
    timezone: str
    title: str
    description: str | None = None
    objective: str | None = None
    acceptance: tuple[str, ...] = ()
    workspace: str | None = None
    git: bool = True
    capability: Capability | None = None
    agent: str | None = None
    model: str | None = None
    permission: Permission | None = None
    auto_decompose: bool | None = None
    auto_start: bool | None = None
    max_rounds: int | None = None


@frozen(kw_only=True)
class Clone:
    """This machine's clone of a repository that several serve. Exactly one of them is its ``home``."""

    path: str
    exchange: str = field(validator=min_len(1))
    """Where its commits travel through: anything that git can push to and fetch from."""
    home: bool = False


@frozen(kw_only=True)
class Config(Policy):
    agents: Mapping[str, AgentConfig] = field(factory=dict)
    silence_timeout_s: float = field(default=1800, validator=gt(0))
    closing_grace_s: float = field(default=120, validator=gt(0))
    """How long a session may go on after its closing tool."""
    check_timeout_s: float = field(default=600, validator=gt(0))
    setup_timeout_s: float = field(default=600, validator=gt(0))
    max_parallel_checks: int = field(default=2, validator=ge(1))
    git_timeout_s: float = field(default=15, validator=gt(0))
    git_merge_timeout_s: float = field(default=120, validator=gt(0))
    git_output_bytes: int = field(default=8 * 1024 * 1024, validator=ge(1024))
    clones: Mapping[str, Clone] = field(factory=dict)
    worker_sessions: int | None = field(default=None, validator=optional(ge(0)))
    """The most sessions that one runner has at once. ``max_sessions`` holds over all of them."""
    temporal_address: str | None = None
    temporal_namespace: str = "default"
    auto_collect: bool = True
    notify: tuple[str, ...] = field(default=(), repr=False)
    """Apprise addresses that are told of each new inbox item."""
    allowed_roots: tuple[str, ...] = ()
    """Folders, besides its working directory, whose repositories an agent may ask for worktrees in."""
    disabled_tools: tuple[CoordinatorTool, ...] = ()
    """What `worksworn mcp` and `worksworn chat` do not offer."""
    load_repository_settings: bool = True
    """If false, no agent gets a repository's MCP servers, hooks or skills, and nobody is asked to confirm them."""
    sandbox: Literal["auto", "required", "off"] = "auto"
    extra_danger_patterns: tuple[str, ...] = field(default=(), validator=_regular_expressions)
    """The gate also asks about a simple command in which one of these is found."""
    safe_patterns: tuple[str, ...] = field(default=(), validator=_regular_expressions)
    """The gate does not ask about a simple command that one of these matches from start to end."""
    sandbox_writable: tuple[str, ...] = ()
    """More paths that sessions, setup and checks may write to, such as caches."""
    schedules: Mapping[str, Schedule] = field(factory=dict)
    database_url: str | None = field(default=None, repr=False)
    """Keeps the log, leases, transcripts and artifacts on PostgreSQL, where several machines can share them."""
    webhook_token: str | None = field(default=None, repr=False)
    """Switches on the webhook of `worksworn serve`."""

    @property
    def chosen_agent(self) -> str | None:
        """The default, or the only agent that the person configured. One that is merely installed is never picked."""
        return self.default_agent or (next(iter(self.agents)) if len(self.agents) == 1 else None)


def load_config(path: str | Path) -> Config:
    """The configuration in a TOML file, or the defaults if there is none. Refuses with ``invalid_config``."""
    try:
        content = Path(os.path.expanduser(path)).read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return Config()
    except OSError as error:
        raise Refused("invalid_config", f"{path} cannot be read: {error.strerror}") from error
    # Imported late: with no file, there is nothing to check.
    from worksworn.validation import parse_toml

    return parse_toml(Config, content, str(path))
