"""Worktrees that users and hosts create themselves, without a task."""
