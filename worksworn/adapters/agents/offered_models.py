"""Remembers the models that each agent announced last, so that a form can list them without starting the agent."""

import hashlib
import json
import logging
from collections.abc import Iterable
from pathlib import Path

from worksworn.adapters.agents.catalog import Agent
from worksworn.adapters.private_files import atomic_write

MAX_MODELS = 1000
MAX_NAME_CHARS = 200

_log = logging.getLogger("worksworn")


class OfferedModels:
    """One agent's list. It is only a cache, so no session fails because its file cannot be read or written."""

    def __init__(self, home: Path, agent: Agent) -> None:
        # Another command under the same name is another program, with its own models.
        key = hashlib.sha256(ascii((agent.name, agent.command)).encode()).hexdigest()[:16]
        self._file = home / "models" / f"{key}.json"

    def read(self) -> tuple[str, ...] | None:
        """Return the models in the agent's own order, or None if it has never announced them."""
        try:
            stored = json.loads(self._file.read_bytes())
        except (OSError, ValueError):
            return None
        return _names(stored) if isinstance(stored, list) else None

    def record(self, models: Iterable[object]) -> None:
        names = _names(models)
        if names == self.read():
            return
        try:
            with atomic_write(self._file) as file:
                file.write(json.dumps(names).encode())
        except OSError as error:
            _log.warning("Cannot save the list of an agent's models: %s", error)


def _names(models: Iterable[object]) -> tuple[str, ...]:
    # A chosen name can become an argument of the agent's program, where it must not read as an option.
    names = (name for name in models if isinstance(name, str) and name.isprintable() and not name.startswith("-"))
    return tuple(dict.fromkeys(name for name in names if 0 < len(name) <= MAX_NAME_CHARS))[:MAX_MODELS]
