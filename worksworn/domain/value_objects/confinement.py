"""The facts from which the gate can tell that a confined session's command harms nothing."""

from collections.abc import Callable

from attrs import frozen


@frozen
class SandboxView:
    """A running sandbox, as its own processes see it."""

    root: str
    """A folder of ours that shows the sandbox's ``/``."""
    private: tuple[str, ...]
    """The temporary folders that exist only in the sandbox."""
    mounts: tuple[str, ...]
    """Every mount point. One inside a private folder shows something from outside."""
    own_processes: bool
    """Whether a signal can reach only the sandbox's own processes."""


@frozen
class WorkFiles:
    """The files of a worktree that are somebody's work, by their paths from its top."""

    paths: frozenset[str]
    ignored: frozenset[str]
    """Those of them that git ignores now, such as by a rule that the agent added."""
    base_ignores: Callable[[str], bool]
    """Returns whether the rules of the task's base commit ignore a path, which need not exist. The call blocks."""
