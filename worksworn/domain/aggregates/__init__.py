"""The aggregates: each one's state, its events and its table of status transitions."""
