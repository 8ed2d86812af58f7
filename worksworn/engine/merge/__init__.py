"""The merge queue: merges a batch of jobs, checks it, and moves the branch."""
