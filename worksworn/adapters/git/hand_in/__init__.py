"""Sorts a worktree's files into work, which is committed, and the rest, which is saved outside git."""
