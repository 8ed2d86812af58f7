"""Says which commands and edits a person should be asked about. A courtesy to the person, not a sandbox.

Commands are only ever read as text. Importing this package does not load the engine.
"""

from worksworn.gate.gate import Gate, Ruling

__all__ = ["Gate", "Ruling"]
