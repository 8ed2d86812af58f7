"""Implementations of the ports. None imports the engine."""

from worksworn.systems import require_posix

require_posix()
