"""Stores heartbeats as rows. A renewal is one statement, so a frozen process cannot block other heartbeats."""

from collections.abc import Mapping, Sequence

from worksworn.adapters.leases import KEEP_EXPIRED_S
from worksworn.adapters.postgres.database import Database

_RENEW = """
    INSERT INTO worksworn.leases SELECT unnest(%s::text[]), %s, now()
    ON CONFLICT (key) DO UPDATE SET until = excluded.until, renewed = excluded.renewed
"""
_DROP = """
    DELETE FROM worksworn.leases WHERE key = %s
        OR greatest(until, extract(epoch FROM renewed)) < extract(epoch FROM now()) - %s
"""


class PostgresLeases:
    """Implements ``Leases`` in a database whose tables a ``PostgresLog`` has created."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def renew(self, keys: Sequence[str], until: float) -> None:
        if keys:
            # Sort the keys, so that two renewals lock their rows in the same order and cannot deadlock.
            self._database.execute(_RENEW, sorted(set(keys)), float(until))

    def expiries(self, prefix: str = "") -> Mapping[str, float]:
        return dict(self._database.execute("SELECT key, until FROM worksworn.leases WHERE key ^@ %s", prefix))

    def drop(self, key: str) -> None:
        """Delete the heartbeat, and any long-expired heartbeats that dead processes left behind."""
        self._database.execute(_DROP, key, KEEP_EXPIRED_S)

    def close(self) -> None:
        self._database.close()
