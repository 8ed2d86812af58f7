"""The ``Integrator`` port: merges commits, creates conflict worktrees and advances branches."""
