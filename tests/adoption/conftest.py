import pytest

from tests.engine.agents import settle, step
from tests.engine.conftest import agents, create, engine, start  # noqa: F401


@pytest.fixture
def reviewed(engine, create):  # noqa: F811
    """Return a function that brings a task with one subtask, which writes one.txt, to review."""

    def reviewed(**options):
        task = create(engine, step("one"), **{"final_check": False, **options})
        settle(engine)
        assert engine.task(task).status == "review"
        return task

    return reviewed
