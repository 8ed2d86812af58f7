"""The aggregates: for each, its state, its events and any table of status transitions."""
