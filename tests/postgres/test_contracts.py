"""The PostgreSQL adapters pass the contract tests of their ports."""

from functools import cache
from itertools import count

import pytest

from worksworn.adapters.log.postgres import PostgresLog
from worksworn.adapters.postgres import Database, PostgresFiles, PostgresLeases
from worksworn.testing import contracts

pytestmark = pytest.mark.full


@pytest.fixture
def database(postgres, database_url):
    url_of = cache(lambda name: database_url if name == "main" else postgres.new_database())
    return lambda name: Database(url_of(name))


def prepared(database):
    PostgresLog(database)
    return database


class TestPostgresLog(contracts.EventLogContract):
    @pytest.fixture
    def open_store(self, database):
        return lambda name: PostgresLog(database(name))


class TestPostgresLeases(contracts.LeasesContract):
    @pytest.fixture
    def open_store(self, database):
        return lambda name: PostgresLeases(prepared(database(name)))


class TestPostgresFiles(contracts.FilesContract):
    @pytest.fixture
    def open_store(self, database, tmp_path):
        # Each handle has a home of its own, as on another machine.
        homes = (tmp_path / f"home-{number}" for number in count())
        return lambda name: PostgresFiles(prepared(database(name)), next(homes))
