"""The configuration, as an immutable value. An engine reads no file or environment variable to fill it in."""

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Literal

from attrs import Attribute, evolve, field, frozen
from attrs.validators import ge, gt, min_len, optional

from worksworn.domain.config import Policy
from worksworn.domain.errors import Refused
from worksworn.domain.value_objects.contract import Capability, Permission

GITHUB = "https://github.com"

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


def _validate_patterns(_: object, key: "Attribute[tuple[str, ...]]", patterns: tuple[str, ...]) -> None:
    for pattern in patterns:
        try:
            re.compile(pattern)
        except (re.error, OverflowError, RecursionError) as error:
            raise ValueError(f"{key.name}: {pattern!r} is not a regular expression ({error})") from error


def _validate_variable_names(_: object, key: "Attribute[tuple[str, ...]]", names: tuple[str, ...]) -> None:
    # The entry is not quoted, because it may be a token.
    if not all(re.fullmatch(r"[A-Za-z_]\w*", name) for name in names):
        raise ValueError(f"{key.name} takes only the names of environment variables, such as GH_TOKEN")


def _validate_token_variable(_: object, key: "Attribute[str | None]", name: str | None) -> None:
    # The tokens of GitHub and Gitea are valid names too.
    if name is not None and not re.fullmatch(r"(?!gh[pousr]_\w{20}|github_pat_\w{20}|[0-9a-f]{32})[A-Za-z_]\w*", name):
        raise ValueError(f"{key.name} takes the name of an environment variable, such as WORK_TOKEN, and not a token")


def _website(url: str) -> str:
    """Return a website's address in its one spelling. Raises ``ValueError``, which never quotes the address."""
    if "@" in url:
        raise ValueError("url must not have a user name or a password. Name the token's variable in token_env instead")
    found = re.fullmatch(r"(?ai)(https?)://([\w.-]+|\[[0-9a-f:.]+\])(?::([1-9]\d{0,4}))?((?:/[\w.~%+-]+)*)/*", url)
    if not found or int(found[3] or 0) > 65535:
        raise ValueError("url must be the address of the host's website, such as https://git.example")
    scheme, name, port, path = found[1].lower(), found[2].lower(), found[3], found[4]
    if re.search(r"/api(/v\d+)?$", path):
        raise ValueError("url must be the address of the host's website, not of its API. Remove /api and what follows")
    if path.endswith(".git"):
        raise ValueError("url must be the address of the host's website. Remove the repository's owner and name")
    is_usual_port = port in (None, "443" if scheme == "https" else "80")
    return f"{scheme}://{name}{'' if is_usual_port else f':{port}'}{path}"


def _validate_website(forge: "Forge", _: object, url: str) -> None:
    host = _website(url)
    if re.match(r"https?://([\w.-]+\.)?github\.com([:/]|$)", host) and (host, forge.kind) != (GITHUB, "github"):
        raise ValueError(f'github.com needs no entry. To name its token_env, use kind = "github" and url = "{GITHUB}"')


def _validate_distinct_hosts(_: object, __: object, forges: Mapping[str, "Forge"]) -> None:
    first: dict[str, str] = {}
    for name, forge in forges.items():
        # Anything else gets its message from `open_engine`, which checks the types.
        if isinstance(forge, Forge) and first.setdefault(forge.host, name) != name:
            raise ValueError(f"`forges.{first[forge.host]}` and `forges.{name}` have the same url. Remove one of them")


@frozen(kw_only=True)
class AgentConfig:
    """An agent program: one of the presets, another program that speaks ACP, or a plain command."""

    kind: Literal["command", "acp"]
    """``acp`` for a program that speaks the Agent Client Protocol, or ``command`` for any other program.

    A ``command`` agent gets its prompt on standard input, and its exit ends the session.
    """
    command: tuple[str, ...] = field(validator=min_len(1))
    """The program and its arguments. With a preset, the program is enough: the preset adds its own arguments."""
    preset: str | None = None
    """The preset to apply: ``claude``, ``codex``, ``gemini``, ``opencode`` or ``qwen``. The kind must be ``acp``.

    An ``acp`` agent that has a preset's name uses that preset by default.
    """
    model: str | None = None
    """The model to use when neither the task nor the role names one. By default the program chooses."""
    env: Mapping[str, str] = field(factory=dict)
    """Environment variables to add for the program."""


@frozen(kw_only=True)
class Schedule:
    """A recurring task, which ``worksworn serve`` creates at each minute that matches ``cron``."""

    cron: str
    """A cron expression with five fields: minute, hour, day, month and weekday."""
    timezone: str
    """The time zone of ``cron``, such as ``UTC`` or ``Europe/Berlin``."""
    title: str
    """The title of each task."""
    description: str | None = None
    """What to do. Defaults to the title."""
    objective: str | None = None
    """What the task should achieve. Defaults to the title."""
    acceptance: tuple[str, ...] = ()
    """The acceptance items. If there are none, the planner drafts them."""
    workspace: str | None = None
    """The folder to work in. Defaults to the server's workspace, where a relative path also starts."""
    folder: str | None = None
    """The part of the workspace that each task is about, such as ``packages/api``."""
    git: bool = True
    """If false, sessions work in the folder itself, without worktrees, commits or merges."""
    capability: Capability | None = None
    """The kind of work, which steers the planner."""
    agent: str | None = None
    """The agent for the task's sessions, instead of the configured ones."""
    model: str | None = None
    """The model for the task's sessions, instead of the configured ones."""
    permission: Permission | None = None
    """Whether agents may write. Defaults to ``workspace-write``.

    If this is looser than the top-level ``permission``, each task waits in the inbox for your confirmation.
    """
    auto_decompose: bool | None = None
    """Overrides the top-level ``auto_decompose`` for these tasks."""
    auto_start: bool | None = None
    """Overrides the top-level ``auto_start`` for these tasks."""
    max_rounds: int | None = None
    """Block the task when this round is rejected. By default there is no limit."""


@frozen(kw_only=True)
class Clone:
    """This machine's clone of a repository that several machines work on."""

    path: str
    """The top folder of the clone, which must not be shallow. A relative path starts at worksworn's home."""
    exchange: str = field(validator=min_len(1))
    """The repository through which the machines share commits: anything that git can push to and fetch from."""
    home: bool = False
    """Whether this is the repository's primary machine, which owns its branches. Set it on exactly one machine."""


@frozen(kw_only=True)
class Forge:
    """A code host on which worksworn reads issues and opens pull requests."""

    kind: Literal["github", "gitea"]
    """``github`` for GitHub Enterprise, or ``gitea``."""
    url: str = field(validator=_validate_website)
    """The address of the host's website, such as ``https://git.example``."""
    token_env: str | None = field(default=None, validator=_validate_token_variable)
    """The environment variable that has the host's token. If this is set, no other source of a token is tried.

    No agent, setup command or check gets the variable.
    """

    @property
    def host(self) -> str:
        """Return ``url`` with its host name in lower case, and without a default port or a final slash."""
        return _website(self.url)


@frozen(kw_only=True)
class Config(Policy):
    """An engine's configuration. Its fields are the keys of ``config.toml``, which ``load_config`` reads."""

    agents: Mapping[str, AgentConfig] = field(factory=dict)
    """Your own agent programs, by name. The presets are available without an entry."""
    silence_timeout_s: float = field(default=1800, validator=gt(0))
    """Stop a session after this many seconds without activity. Time spent waiting for you does not count."""
    resume_sessions: bool = field(default=True, kw_only=True)
    """Whether a worker's or planner's next session continues its earlier context, where the agent program can."""
    closing_grace_s: float = field(default=120, validator=gt(0))
    """How many seconds a session may keep running after it has submitted its result."""
    check_timeout_s: float = field(default=600, validator=gt(0))
    """The timeout in seconds of each check that has no ``timeout_s`` of its own."""
    setup_timeout_s: float = field(default=600, validator=gt(0))
    """The timeout in seconds of each setup command."""
    max_parallel_checks: int = field(default=2, validator=ge(1))
    """The most check runs at one time, over all processes that use this home."""
    git_timeout_s: float = field(default=15, validator=gt(0))
    """The timeout in seconds of an ordinary git command."""
    git_merge_timeout_s: float = field(default=120, validator=gt(0))
    """The timeout in seconds of a slow git command, such as a merge or a checkout."""
    git_output_bytes: int = field(default=8 * 1024 * 1024, validator=ge(1024))
    """The most output to accept from one git command, in bytes."""
    full_checkouts: bool = False
    """Whether worktrees and checks get every file, even if your own checkout is sparse."""
    clones: Mapping[str, Clone] = field(factory=dict)
    """This machine's clones of the repositories that it shares with other machines.

    A repository must have the same name on every machine.
    """
    worker_sessions: int | None = field(default=None, validator=optional(ge(0)))
    """The most sessions that one runner has at a time. ``max_sessions`` still limits the total over all runners.

    With 0, this machine can create tasks and show diffs, but takes no session or base check.
    """
    temporal_address: str | None = None
    """The ``HOST:PORT`` of a Temporal server that hands out the sessions. Needs the ``temporal`` extra.

    The connection has no TLS. Without this key, runners claim work directly from the log.
    """
    temporal_namespace: str = "default"
    """The Temporal namespace to use."""
    auto_collect: bool = True
    """Whether ``worksworn worktree merge`` commits uncommitted changes. If false, it refuses a worktree that has any.
    """
    notify: tuple[str, ...] = field(default=(), repr=False)
    """Apprise URLs to notify of each new inbox item. Needs the ``notify`` extra."""
    allowed_roots: tuple[str, ...] = ()
    """More folders, besides the working directory, in whose repositories an agent may ask for worktrees.

    ``worksworn serve`` also accepts tasks in these folders, besides its own workspace.
    """
    disabled_tools: tuple[CoordinatorTool, ...] = ()
    """The coordinator tools that ``worksworn mcp`` and ``worksworn chat`` do not offer."""
    load_repository_settings: bool = True
    """If false, no agent gets a repository's MCP servers, hooks or skills, and you are not asked to confirm them."""
    sandbox: Literal["auto", "required", "off"] = "auto"
    """Whether sessions, setup commands and checks run in a bubblewrap sandbox.

    If bubblewrap is missing or cannot start, ``auto`` runs them unconfined, and ``required`` does not run them. ``off``
    never uses it.
    """
    extra_danger_patterns: tuple[str, ...] = field(default=(), validator=_validate_patterns)
    """Python regular expressions. The gate also asks about any simple command that contains a match."""
    safe_patterns: tuple[str, ...] = field(default=(), validator=_validate_patterns)
    """Python regular expressions. The gate does not ask about a simple command that one of them matches in full."""
    sandbox_writable: tuple[str, ...] = ()
    """More paths that sandboxed sessions, setup commands and checks may write to, such as caches.

    Each must start with ``/`` or ``~``, and is ignored if it does not exist.
    """
    sandbox_readable: tuple[str, ...] = ()
    """Paths that sandboxed commands may read although they would be hidden, such as ``~/.aws`` or ``~/.ssh/config``.

    Each must start with ``/`` or ``~``. Nothing in worksworn's home can be shown.
    """
    forges: Mapping[str, Forge] = field(factory=dict, validator=_validate_distinct_hosts)
    """The code hosts that your repositories' remotes lead to, by name. github.com needs no entry."""
    allowed_tokens: tuple[str, ...] = field(default=(), validator=_validate_variable_names)
    """The names of the variables with a code host's token, such as ``GH_TOKEN``, that agents inherit nevertheless."""
    hide_credentials_from_checks: bool = False
    """Whether setup commands and checks also lose the tokens and credential files that agents do not get."""
    sync_interval_s: float = field(default=60, validator=ge(0))
    """How many seconds ``worksworn serve`` waits between syncs of the pull requests. With 0, it does not sync."""
    schedules: Mapping[str, Schedule] = field(factory=dict)
    """Recurring tasks, by name. ``worksworn serve`` reads them when it starts."""
    database_url: str | None = field(default=None, repr=False)
    """The URL of a PostgreSQL database for the log, heartbeats, transcripts and artifacts.

    Several machines can share it. Needs the ``postgres`` extra. Without this key, all of these are kept in the home.
    """
    webhook_token: str | None = field(default=None, repr=False)
    """The bearer token that enables the webhook of ``worksworn serve``. It must differ from the board's token."""

    @property
    def chosen_agent(self) -> str | None:
        """Return ``default_agent``, or else the only configured agent. One that is merely installed is not used."""
        return self.default_agent or (next(iter(self.agents)) if len(self.agents) == 1 else None)


def with_chosen_agent(config: Config) -> Config:
    """Return the configuration with ``default_agent`` set to ``chosen_agent``, as the rules expect it."""
    return evolve(config, default_agent=config.chosen_agent)


ConfigSource = Callable[[], Config]
"""Returns the configuration in force. Whatever outlives one command calls this at each use, and keeps no copy."""


def source_of(config: Config | ConfigSource) -> ConfigSource:
    return config if callable(config) else lambda: config


def load_config(path: str | Path) -> Config:
    """Return the configuration in a TOML file, or the defaults if the file does not exist.

    Refuses with ``invalid_config`` if the file cannot be read, or has an unknown key or an invalid value.
    """
    try:
        content = Path(os.path.expanduser(path)).read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return Config()
    except OSError as error:
        raise Refused(
            "invalid_config", f"Cannot read {path}: {error.strerror}. Check that it is a readable file."
        ) from error
    # Imported late to save start-up time when there is no file to validate.
    from worksworn.validation import parse_toml

    return parse_toml(Config, content, str(path))
