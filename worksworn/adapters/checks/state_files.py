"""What the checks remember between processes: small JSON files, each replaced whole."""

import json
from hashlib import sha256
from pathlib import Path
from typing import Any

from worksworn.adapters.transcripts_and_artifacts import replacing


def read_state(path: Path) -> dict[str, Any]:
    """Empty if the note is missing, or was torn by a loss of power."""
    try:
        return dict(json.loads(path.read_bytes()))
    except (FileNotFoundError, ValueError):
        return {}


def write_state(path: Path, state: dict[str, Any]) -> None:
    with replacing(path) as file:
        file.write(json.dumps(state).encode())


def digest(*parts: object) -> str:
    return sha256(json.dumps(parts, default=str).encode()).hexdigest()
