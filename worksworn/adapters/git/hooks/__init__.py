"""What git does around a commit hook: finding it, staging the commit that it sees, and taking its edits."""
