import json
from contextlib import ExitStack

import pytest

from tests.engine.conftest import agents, create, engine, start  # noqa: F401
from tests.web.client import TOKEN, Client, served
from worksworn.interfaces.web.app import create_app


@pytest.fixture
def serve(project, start):  # noqa: F811
    """Serve an engine without a runner. This depends on ``start`` so that the server stops before the engines close."""
    with ExitStack() as stack:

        def serve(engine, workspace=project, **options):
            return stack.enter_context(served(create_app(engine, workspace, token=TOKEN, **options)))

        yield serve


@pytest.fixture
def api(serve, engine):  # noqa: F811
    return serve(engine)


@pytest.fixture
def launch(cli):
    """Yield a function that starts the real `worksworn serve` and returns its process, its JSON output and a client."""
    clients = []

    def launch():
        process = cli.start("serve", "--port", "0", "--json")
        output = json.loads(process.stdout.readline() or pytest.fail(process.stderr.read()))
        clients.append(Client(output["url"], output["token"]))
        return process, output, clients[-1]

    yield launch
    for client in clients:
        client.close()
