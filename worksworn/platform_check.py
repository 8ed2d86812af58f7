"""Tells a user on Windows what to do, before an import fails with less to say."""

from worksworn.domain.errors import Refused


class UnsupportedSystem(Refused, ImportError):
    """An ``ImportError`` too, for a program that treats worksworn as optional."""


def require_posix() -> None:
    """Refuses with ``unsupported_system``."""
    try:
        import fcntl  # noqa: F401
    except ImportError:
        raise UnsupportedSystem(
            "unsupported_system",
            "worksworn cannot run on Windows itself, where Python has no fcntl. Set up WSL with `wsl --install`, "
            "then install worksworn and your agent inside it, and keep your repositories there too.",
        ) from None
