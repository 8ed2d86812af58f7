"""Adapters that implement ``Repositories``, ``Worktrees`` and ``Integrator`` by running the ``git`` program."""

from importlib import import_module
from typing import TYPE_CHECKING

from worksworn.adapters.git.command import Git

# The adapters are imported on first use, so that shell completion can use `whereabouts` without loading the domain.
if TYPE_CHECKING:
    from worksworn.adapters.git.isolation.lender import GitIsolation
    from worksworn.adapters.git.merge.integrator import GitIntegrator
    from worksworn.adapters.git.repositories import GitRepositories
    from worksworn.adapters.git.worktree.disposable_checkouts import GitCheckouts
    from worksworn.adapters.git.worktree.worktrees import GitWorktrees
else:
    _MODULES = {
        "GitCheckouts": "worktree.disposable_checkouts",
        "GitIntegrator": "merge.integrator",
        "GitIsolation": "isolation.lender",
        "GitRepositories": "repositories",
        "GitWorktrees": "worktree.worktrees",
    }

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


__all__ = ["Git", "GitCheckouts", "GitIntegrator", "GitIsolation", "GitRepositories", "GitWorktrees"]
