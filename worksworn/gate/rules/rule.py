"""What a rule is made of."""

from typing import NamedTuple

from worksworn.gate.patterns import Sign


class Rule(NamedTuple):
    id: str
    reason: str
    asks: tuple[str, ...]
    """Examples, for the workspace /srv/project. Those that start with ``PS>`` are PowerShell."""
    passes: tuple[str, ...]
    signs: tuple[Sign, ...] = ()
    """Calls with ``--dry-run``, ``--help`` or ``-WhatIf`` pass before any sign is looked at."""
    in_session_only: bool = False
    host_only: bool = False
    """It does not apply inside a container."""
