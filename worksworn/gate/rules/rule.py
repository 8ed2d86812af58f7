"""The ``Rule`` record."""

from typing import NamedTuple

from worksworn.gate.patterns import CallPattern


class Rule(NamedTuple):
    """One kind of action that needs the user's permission."""

    id: str
    reason: str
    """The explanation that the user sees. The gate appends a full stop, or a colon and what matched."""
    asks: tuple[str, ...]
    """Examples that the rule matches, in the workspace /srv/project. Those that start with ``PS>`` are PowerShell."""
    allows: tuple[str, ...]
    """Similar examples that no rule matches."""
    patterns: tuple[CallPattern, ...] = ()
    """The calls to ask about. A call with ``--dry-run``, ``--help`` or ``-WhatIf`` is never compared with these."""
    in_session_only: bool = False
    """Whether the rule applies only in the engine's own agent sessions."""
    skip_in_container: bool = False
    """Whether the rule is skipped for a command that runs inside a container."""
