"""The ``Worktrees`` port, and the checkouts in which checks run."""
