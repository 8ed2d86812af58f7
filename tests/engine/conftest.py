import attrs
import pytest

import worksworn as ww
from tests.engine.agents import Agents


@pytest.fixture
def agents():
    return Agents()


@pytest.fixture
def start(tmp_path, agents, request):
    """Return a function that opens an engine on the test's home. Its log is verified when the test ends."""
    opened = []
    # Its log is in the home, unless the test has a database.
    database_url = request.getfixturevalue("database_url") if "database_url" in request.fixturenames else None

    def start(**given):
        settings = {name: given.pop(name) for name in attrs.fields_dict(ww.Config) if name in given}
        settings.setdefault("database_url", database_url)
        opened.append(
            ww.open_engine(
                tmp_path / "home", ww.Config(**{"sandbox": "off", **settings}), **{"agents": agents, **given}
            )
        )
        return opened[-1]

    yield start
    audit = start().verify()
    for engine in opened:
        engine.close()
    assert audit.problems == ()


@pytest.fixture
def engine(start):
    return start()


@pytest.fixture
def create(project):
    def create(engine, *steps, title="The task", **options):
        command = ww.CreateTask(title, **{"workspace": str(project), "confirm": True, "subtasks": steps, **options})
        return engine.send(command).id

    return create
