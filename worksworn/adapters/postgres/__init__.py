"""The PostgreSQL connection pool, and the stores other than the log that machines share.

Needs the ``postgres`` extra.
"""

from worksworn.adapters.postgres.database import Database
from worksworn.adapters.postgres.leases import PostgresLeases
from worksworn.adapters.postgres.transcripts_and_artifacts import PostgresFiles

__all__ = ["Database", "PostgresFiles", "PostgresLeases"]
