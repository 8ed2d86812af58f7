"""Small JSON files in which the checks keep state that processes share. Each write replaces a file atomically."""

import json
from hashlib import sha256
from pathlib import Path
from typing import Any

from worksworn.adapters.private_files import atomic_write


def read_state(path: Path) -> dict[str, Any]:
    """Return the file's content, or an empty dict if the file is missing or was corrupted by a power failure."""
    try:
        return dict(json.loads(path.read_bytes()))
    except (FileNotFoundError, ValueError):
        return {}


def write_state(path: Path, state: dict[str, Any]) -> None:
    with atomic_write(path) as file:
        file.write(json.dumps(state).encode())


def digest(*parts: object) -> str:
    return sha256(json.dumps(parts, default=str).encode()).hexdigest()
