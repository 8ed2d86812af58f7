"""Resolves an agent's name to its program, or explains how to fix the configuration. It never picks a default."""

import json
import os
import shutil
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Literal

from attrs import frozen

from worksworn.adapters.agents.presets import PRESETS
from worksworn.adapters.agents.presets.preset import Preset
from worksworn.config import AgentConfig
from worksworn.domain.errors import Refused

NO_CHOICE = "Cannot start a session: no agent is chosen"


@frozen
class Agent:
    """A resolved agent. ``command`` starts with an absolute path, so no file in a repository can shadow the program."""

    name: str
    kind: Literal["command", "acp"]
    command: tuple[str, ...]
    model: str | None
    env: Mapping[str, str]
    preset: Preset | None


class Catalog:
    """The known agents: the built-in presets, and the entries of config.toml, which override them."""

    def __init__(self, configured: Mapping[str, AgentConfig], config_file: Path) -> None:
        presets = {name: AgentConfig(kind="acp", command=(preset.program,)) for name, preset in PRESETS.items()}
        self._entries = {**presets, **configured}
        self._file = config_file
        self._where = f"{config_file} (from Python, in `Config`)"

    def installed(self) -> dict[str, str | None]:
        """Return the path of each agent's program, or None for one that is not installed."""
        return {name: _find_program(entry) for name, entry in self._entries.items()}

    def preset(self, name: str) -> Preset | None:
        entry = self._entries.get(name)
        return PRESETS.get(entry.preset or name) if entry and entry.kind == "acp" else None

    def resolve(self, name: str | None) -> Agent:
        """Return the agent with this name. Refuses with ``agent_unavailable`` if it is unknown or cannot start."""
        if name is None:
            raise self._no_choice()
        if name not in self._entries:
            raise self._unknown_agent(name)
        entry, preset = self._entries[name], self.preset(name)
        if entry.preset and not preset:
            raise self._cannot_start(
                name, f'its `preset` is invalid. Use kind = "acp" and one of these presets: {", ".join(PRESETS)}'
            )
        program = _find_program(entry)
        if program is None:
            install = f". Install it with `{preset.install}`" if preset else ". Install it"
            raise self._cannot_start(name, f"its program {entry.command[0]!r} is missing or not executable{install}")
        return Agent(name, entry.kind, (program, *_arguments(entry, preset)), entry.model, entry.env, preset)

    def problem(self, name: str | None) -> str | None:
        """Return the message with which ``resolve`` would refuse, or None if it would not."""
        try:
            self.resolve(name)
        except Refused as refusal:
            return refusal.message
        return None

    def _no_choice(self) -> Refused:
        installed = [name for name, path in self.installed().items() if path]
        if installed:
            lines = [f"{NO_CHOICE}. Installed here: {', '.join(installed)}."]
        else:
            lines = [f"{NO_CHOICE}, and none is installed. Install one of these:"]
            lines += (f"  {name}: {preset.install}" for name, preset in PRESETS.items())
        example = json.dumps(next(iter(installed or PRESETS)), ensure_ascii=False)
        lines += (
            f"{'Put' if installed else 'Then put'} this line, with the agent that you want,",
            f"  default_agent = {example}",
            "at the top of this file:",
            f"  {self._file}",
            "For one task, give `--agent NAME`. From Python, set `default_agent` in `Config`.",
        )
        return Refused("agent_unavailable", "\n".join(lines))

    def _unknown_agent(self, name: str) -> Refused:
        known = ", ".join(each if path else f"{each} (not installed)" for each, path in self.installed().items())
        close = "".join(f" Did you mean {each!r}?" for each in get_close_matches(name.lower(), self._entries, n=1))
        return Refused(
            "agent_unavailable",
            f"Cannot start a session: there is no agent named {name!r}.{close} The known agents are: {known}. Name one"
            f" with the task's `--agent`, or as `default_agent` in {self._where}. To use another program, add it there"
            " as [agents.NAME].",
        )

    def _cannot_start(self, name: str, cause: str) -> Refused:
        return Refused(
            "agent_unavailable",
            f"Agent {name!r} cannot start: {cause}. You can also configure it under [agents.{name}] in"
            f" {self._where}, or choose another agent with `--agent NAME` or `default_agent`.",
        )


def _find_program(entry: AgentConfig) -> str | None:
    found = shutil.which(os.path.expanduser(entry.command[0]), path=entry.env.get("PATH"))
    # Do not resolve symlinks: a virtual environment's python is one, and works only through its own path.
    return os.path.abspath(found) if found else None


def _arguments(entry: AgentConfig, preset: Preset | None) -> tuple[str, ...]:
    configured = entry.command[1:]
    return (*configured, *(argument for argument in (preset.arguments if preset else ()) if argument not in configured))
