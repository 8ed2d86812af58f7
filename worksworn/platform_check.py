"""Tells a user on Windows to use WSL, before an import fails with a less helpful error."""

from worksworn.domain.errors import Refused


class UnsupportedSystem(Refused, ImportError):
    """The operating system is not supported. It is also an ``ImportError``, so that an optional import can catch it."""


def require_posix() -> None:
    """Refuse with ``unsupported_system`` if Python has no ``fcntl`` module, as on Windows."""
    try:
        import fcntl  # noqa: F401
    except ImportError:
        raise UnsupportedSystem(
            "unsupported_system",
            "Cannot run on native Windows, where Python has no fcntl module. Set up WSL with `wsl --install`, "
            "then install worksworn and your agent inside it, and keep your repositories there too.",
        ) from None
