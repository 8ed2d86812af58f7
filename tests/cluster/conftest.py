from contextlib import ExitStack

import pytest

from tests.cluster.in_process_machine import Worker
from tests.cluster.temporal import Server
from tests.postgres.conftest import postgres
from tests.support import make_repo

__all__ = ["postgres"]


@pytest.fixture
def url(postgres):
    return postgres.new_database()


@pytest.fixture
def temporal(tmp_path):
    with Server(tmp_path / "temporal") as server:
        yield server


@pytest.fixture
def machine(tmp_path):
    make_repo(tmp_path / "origin", {"README.md": "A project.\n"})
    make_repo(tmp_path / "exchange", None, "--bare")
    with ExitStack() as stack:

        def make(name, **config):
            made = Worker(tmp_path, name, **config)
            stack.callback(made.engine.close)
            return made

        yield make
