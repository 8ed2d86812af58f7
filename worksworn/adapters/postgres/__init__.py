"""What several machines share on PostgreSQL, besides the log. It needs the extra ``postgres``."""

from worksworn.adapters.postgres.database import Database
from worksworn.adapters.postgres.leases import PostgresLeases
from worksworn.adapters.postgres.transcripts_and_artifacts import PostgresFiles

__all__ = ["Database", "PostgresFiles", "PostgresLeases"]
