"""Follows a ``config.toml`` while a process runs, so that most changes to it need no restart."""

import logging
import os
import time
from collections.abc import Mapping
from pathlib import Path
from threading import Lock
from typing import Any

from attrs import evolve, fields_dict, frozen

from worksworn.config import Config, load_config, with_chosen_agent
from worksworn.domain.aggregates.work_claim import AnyRole
from worksworn.domain.config import RoleConfig
from worksworn.domain.errors import Refused
from worksworn.projections.sanitize import plain

LIVE_KEYS = {
    "agents",
    "default_agent",
    "workers",
    "auto_decompose",
    "auto_start",
    "auto_collect",
    "resume_sessions",
    "max_sessions",
    "max_waiting_reviews",
    "max_attempts",
    "max_repair_attempts",
    "max_lost_claims",
    "max_worktrees",
    "max_parallel_checks",
    "budget_sessions",
    "check_batch_size",
    "approval_timeout_s",
    "usage_backoff_s",
    "silence_timeout_s",
    "closing_grace_s",
    "check_timeout_s",
    "setup_timeout_s",
    "git_timeout_s",
    "git_merge_timeout_s",
    "git_output_bytes",
    "sync_interval_s",
}
"""The keys that take effect at once. Any other is built into something that is already open, or guards against agents.

Not every agent is confined: an MCP client is not. One that edits the file must not thereby lift its own guards.
"""
SETTLE_S, MOST_SETTLE_WAITS = 0.05, 10


@frozen
class ConfigState:
    """The configuration in force, and how the file differs from it."""

    config: Config
    problem: str | None = None
    """Why the file cannot be used. ``config`` is then the last one that could."""
    needs_restart: tuple[str, ...] = ()
    """The keys that have changed in the file, but keep the value that they had at the start."""


class ConfigFile:
    """A ``config.toml`` that is read again whenever it changes. Give it to ``open_engine`` in place of a ``Config``.

    Each keyword argument fixes one key, whatever the file says. The constructor refuses as ``load_config`` does. If the
    file breaks later, the last good configuration stays in force. This class is thread-safe, and starts no thread.
    """

    def __init__(self, path: str | Path, **overrides: Any) -> None:
        self.path = Path(os.path.expanduser(path)).absolute()
        self._overrides = overrides
        self._lock = Lock()
        self._stamp = _stamp(self.path)
        self._state = ConfigState(self._load())

    def __call__(self) -> Config:
        """Return the configuration in force."""
        return self.state().config

    def state(self) -> ConfigState:
        """Return the configuration in force, why the file cannot be used, and which of its changes need a restart."""
        if _stamp(self.path) != self._stamp:
            with self._lock:
                if (stamp := _stamp(self.path)) != self._stamp:
                    stamp = self._settled(stamp)
                    self._state = self._reread()
                    self._stamp = stamp
                    self._warn()
        return self._state

    def _settled(self, stamp: object) -> object:
        """Wait for a save to finish. An editor first empties or renames the file, which would read as the defaults."""
        for _ in range(MOST_SETTLE_WAITS):
            time.sleep(SETTLE_S)
            if stamp == (stamp := _stamp(self.path)):
                break
        return stamp

    def _load(self) -> Config:
        return with_chosen_agent(evolve(load_config(self.path), **self._overrides))

    def _reread(self) -> ConfigState:
        current = self._state.config
        try:
            written = self._load()
        except Refused as refusal:
            return evolve(self._state, problem=refusal.message)
        # The sandbox hides the home, but not a folder that the file links into, where a session may be working.
        is_exposed = current.sandbox != "off" and not self._is_in_its_folder()
        live = {key: getattr(written, key) for key in (LIVE_KEYS - {"agents"} if is_exposed else LIVE_KEYS)}
        config = evolve(current, **live, roles=_with_choices(current.roles, written.roles))
        waiting = (key for key in sorted(fields_dict(Config)) if getattr(written, key) != getattr(config, key))
        return ConfigState(config, needs_restart=tuple(waiting))

    def _is_in_its_folder(self) -> bool:
        return os.path.dirname(os.path.realpath(self.path)) == os.path.realpath(self.path.parent)

    def _warn(self) -> None:
        log, state = logging.getLogger("worksworn"), self._state
        if state.problem:
            log.warning("The last good configuration stays in force. %s", plain(state.problem))
        elif state.needs_restart:
            keys = ", ".join(f"`{key}`" for key in state.needs_restart)
            log.warning("Restart worksworn to apply the change to %s in %s.", keys, plain(str(self.path)))


def _with_choices(
    roles: Mapping[AnyRole, RoleConfig], written: Mapping[AnyRole, RoleConfig]
) -> dict[AnyRole, RoleConfig]:
    """Give each role the agent and model that are written. Its tools stay, because they are guards."""
    unset, found = RoleConfig(), dict[AnyRole, RoleConfig]()
    for name in {**roles, **written}:
        choice = written.get(name, unset)
        role = evolve(roles.get(name, unset), agent=choice.agent, model=choice.model)
        if name in written or role != unset:
            found[name] = role
    return found


def _stamp(path: Path) -> object:
    """Return a value that changes whenever the file is written, replaced, removed or made unreadable."""
    try:
        found = path.stat()
    except OSError as error:
        return error.errno
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
