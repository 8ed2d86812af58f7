"""Finds the installed agents without starting any, and saves the user's choice in ``config.toml``."""

import json
import os
import re
import stat
from pathlib import Path

from worksworn.adapters.agents.catalog import NO_CHOICE, Catalog
from worksworn.adapters.agents.presets import PRESETS
from worksworn.adapters.private_files import atomic_write
from worksworn.config import Config
from worksworn.config_file import ConfigFile
from worksworn.domain.errors import Fault, Refused
from worksworn.validation import toml_table

_KEY = "default_agent"
# An opening comment that a blank line follows is about the whole file, and stays first.
_HEADER = re.compile(rb"(\xef\xbb\xbf)?((#.*\n)+[ \t]*\r?\n)?")
_EMPTY_SETTING = re.compile(rb"""(?m)^((?:\xef\xbb\xbf)?[ \t]*default_agent[ \t]*=[ \t]*)(?:""|'')""")


def installed_agents(config: Config, file: Path) -> dict[str, str]:
    """Return the path of each installed agent's program."""
    return {name: path for name, path in Catalog(config.agents, file).installed().items() if path}


def install_commands() -> dict[str, str]:
    """Return the command that installs each preset's program."""
    return {name: preset.install for name, preset in PRESETS.items()}


def agent_problem(config: Config, file: Path, name: str | None) -> str | None:
    """Return why the agent with this name cannot start and what to do about it, or None if it is installed."""
    return Catalog(config.agents, file).problem(name)


def tells_of_no_choice(reason: str) -> bool:
    """Return whether this reason for a block is that no agent was chosen."""
    return NO_CHOICE in reason


def choose_default_agent(file: ConfigFile | None, name: str) -> None:
    """Save an installed agent as the default, if there is none yet. Repeating a choice does nothing.

    Refuses with ``agent_unavailable`` or ``invalid_config``, and faults with ``write_failed``.
    """
    if file is None:
        raise Refused("invalid_config", "Cannot save a default agent: this engine does not follow a config.toml.")
    state = file.state()
    if state.problem:
        raise Refused("invalid_config", state.problem)
    Catalog(state.config.agents, file.path).resolve(name)
    if (chosen := state.config.default_agent) is None:
        save_default_agent(file.path, name)
    elif chosen != name:
        raise Refused("invalid_config", f"Cannot choose {name!r}: {chosen!r} is the default. Change it in {file.path}.")


def save_default_agent(file: Path, name: str) -> None:
    """Set ``default_agent``, and keep every other byte of the file. Faults with ``write_failed``."""
    # The file may be a link into a repository of settings.
    target = file.resolve()
    try:
        exists = target.exists()
        before = target.read_bytes() if exists else b""
        settings, after = toml_table(before, str(file)), _with_setting(before, name)
        if settings.get(_KEY) or (_KEY in settings and not _EMPTY_SETTING.search(before)):
            raise Fault("write_failed", f"Cannot save your choice: {file} already sets `{_KEY}`.")
        if exists and not (os.access(target, os.W_OK) and target.stat().st_mode & stat.S_IWUSR):
            raise Fault("write_failed", f"Cannot save your choice: {file} is read-only.")
        with atomic_write(target) as draft:
            draft.write(after)
            if exists:
                os.fchmod(draft.fileno(), stat.S_IMODE(target.stat().st_mode))
    except OSError as error:
        raise Fault("write_failed", f"Cannot save your choice in {file}: {error.strerror}.") from error


def _with_setting(content: bytes, name: str) -> bytes:
    value = json.dumps(name, ensure_ascii=False).encode()
    if _EMPTY_SETTING.search(content):
        return _EMPTY_SETTING.sub(lambda found: found[1] + value, content, count=1)
    # A key that follows a table's heading would belong to that table.
    header = _HEADER.match(content)
    start, newline = header.end() if header else 0, b"\r\n" if b"\r\n" in content else b"\n"
    line = f"{_KEY} = ".encode() + value + newline * (2 if content[start:].startswith((b"[", b"#")) else 1)
    return content[:start] + line + content[start:]
