"""Gets the result of each test from a run of a check."""
