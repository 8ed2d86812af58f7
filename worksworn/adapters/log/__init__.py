"""The event log, on SQLite or PostgreSQL. This is the only package that imports ``eventsourcing``."""

from worksworn.adapters.log.sqlite import SqliteLog

__all__ = ["SqliteLog"]
