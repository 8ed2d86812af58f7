"""The business rules, as pure functions over immutable values. Nothing here reads a clock, a file or git."""
