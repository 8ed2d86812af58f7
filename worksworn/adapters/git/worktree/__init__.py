"""The ``Worktrees`` port, and the disposable checkouts in which checks run."""
