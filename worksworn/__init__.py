"""An event-sourced engine for work done by coding agents. Start with ``open_engine``."""

from importlib import import_module
from typing import TYPE_CHECKING

# The public names are imported on first use, so that a short command such as `worksworn tool` skips the engine.
if TYPE_CHECKING:
    from worksworn.public import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        # `from worksworn import ports` calls this first. Loading the engine then would be a circular import.
        if name[:1].isupper() or name in ("open_engine", "load_config", "prove", "__all__"):
            return getattr(import_module("worksworn.public"), name)
        raise AttributeError(f"module 'worksworn' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*globals(), *__getattr__("__all__")]
