"""Choosing the default agent over HTTP, and the notices about the server."""

import sys

import worksworn as ww
from tests.support import eventually
from worksworn.interfaces.pull_request_polling import polling
from worksworn.interfaces.web import pages

PATH = "/api/default-agent"
AGENTS = "".join(
    f'[agents.{name}]\nkind = "command"\ncommand = ["{program}"]\n'
    for name, program in {"one": sys.executable, "two": sys.executable, "gone": "/no/program"}.items()
)


def test_only_an_installed_agent_is_saved_and_only_once(serve, api, tmp_path):
    assert api.refusal("PUT", PATH, {"name": "one"}) == (400, "invalid_config")
    file = tmp_path / "config.toml"
    file.write_text(AGENTS)
    with ww.open_engine(tmp_path, ww.ConfigFile(file)) as engine:
        api = serve(engine)
        for name in "gone", "", 'one"\nsandbox = "off':
            assert api.refusal("PUT", PATH, {"name": name}) == (409, "agent_unavailable")
        file.write_text(f"{AGENTS}[")
        assert api.refusal("PUT", PATH, {"name": "one"}) == (400, "invalid_config")
        file.write_text(AGENTS)

        for _ in range(2):
            agents = api.done("PUT", PATH, {"name": "one"})["agents"]
            assert [agent["name"] for agent in agents if agent["default"]] == ["one"]
        assert api.refusal("PUT", PATH, {"name": "two"}) == (400, "invalid_config")
    assert file.read_text() == f'default_agent = "one"\n\n{AGENTS}'


def test_a_page_says_that_no_runner_is_alive_and_that_syncs_fail(serve, engine, create, project, monkeypatch):
    def fail(**_):
        raise ww.Fault("host_unreachable", "The <host> is down.")

    monkeypatch.setattr(engine, "sync_pull_requests", fail)
    with polling(engine, lambda _: None) as problems:
        api = serve(engine, pages=pages.routes(engine, project, sync_problems=problems))
        eventually(problems)
        idle = api.open("GET", "/inbox").read().decode()
        create(engine)

        assert ("The &lt;host&gt; is down." in idle, "No runner is active" in idle) == (True, False)
        assert b"No runner is active" in api.open("GET", "/inbox").read()
