"""The command gate: it decides which shell commands and file edits need the user's permission.

The gate is a safeguard against accidents, not a sandbox. It analyses a command as text and never runs it. Importing
this package does not load the engine.
"""

from worksworn.gate.gate import Gate, Ruling

__all__ = ["Gate", "Ruling"]
