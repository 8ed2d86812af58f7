"""Immutable values that commands, events and aggregates share, with their validation."""
