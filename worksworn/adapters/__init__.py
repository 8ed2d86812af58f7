"""Implementations of the ports. No adapter imports the engine."""

from worksworn.platform_check import require_posix

require_posix()
