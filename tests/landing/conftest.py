from tests.engine.conftest import agents, create, engine, start  # noqa: F401
