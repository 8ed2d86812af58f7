from tests.engine.conftest import agents, create, engine, start  # noqa: F401
from tests.sandbox.conftest import bubblewrap  # noqa: F401
