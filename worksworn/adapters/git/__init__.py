"""Adapters that implement ``Repositories``, ``Worktrees`` and ``Integrator`` by running the ``git`` program."""

from worksworn.adapters.git.command import Git
from worksworn.adapters.git.isolation.lender import GitIsolation
from worksworn.adapters.git.merge.integrator import GitIntegrator
from worksworn.adapters.git.repositories import GitRepositories
from worksworn.adapters.git.worktree.disposable_checkouts import GitCheckouts
from worksworn.adapters.git.worktree.worktrees import GitWorktrees

__all__ = ["Git", "GitCheckouts", "GitIntegrator", "GitIsolation", "GitRepositories", "GitWorktrees"]
