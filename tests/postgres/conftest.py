import psycopg
import pytest

from tests.engine.conftest import agents, create, engine, start  # noqa: F401
from tests.postgres.server import Server


@pytest.fixture(scope="session")
def postgres():
    with Server() as server:
        yield server


@pytest.fixture(scope="session")
def _reused(postgres):
    return postgres.new_database()


@pytest.fixture
def database_url(postgres, _reused):
    """Return the URL of an empty database. It is reused, because emptying it is much faster than creating one."""
    postgres.start()
    with psycopg.connect(_reused, autocommit=True) as connection:
        connection.execute("DROP SCHEMA IF EXISTS worksworn, public CASCADE; CREATE SCHEMA public")
    return _reused


@pytest.fixture
def sql(database_url):
    def sql(statement):
        with psycopg.connect(database_url, autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    return sql
