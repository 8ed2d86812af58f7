"""Implementations of the ports. None imports the engine."""

from worksworn.platform_check import require_posix

require_posix()
