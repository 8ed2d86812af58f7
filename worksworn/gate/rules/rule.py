"""What a rule is made of."""

from typing import NamedTuple

from worksworn.gate.patterns import CallPattern


class Rule(NamedTuple):
    id: str
    reason: str
    asks: tuple[str, ...]
    """Examples, for the workspace /srv/project. Those that start with ``PS>`` are PowerShell."""
    allows: tuple[str, ...]
    patterns: tuple[CallPattern, ...] = ()
    """Calls with ``--dry-run``, ``--help`` or ``-WhatIf`` pass before any sign is looked at."""
    in_session_only: bool = False
    skip_in_container: bool = False
    """It does not apply inside a container."""
