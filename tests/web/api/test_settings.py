import asyncio
import sys

import pytest

import worksworn as ww
from tests.engine.agents import hang, settle, step
from tests.support import eventually, refused


def test_raising_the_cap_starts_work_at_once_in_another_engine_and_lowering_it_stops_nothing(
    serve, start, agents, create
):
    agents.acts = dict.fromkeys("abcd", hang)
    runner, api = start(max_sessions=1), serve(start(max_sessions=1))
    task = create(runner, *map(step, "abcd"), git=False, max_sessions=9)

    def steer():
        eventually(lambda: len(agents.sessions) == 1)
        assert runner.claims.take("host") is None
        assert api.done("PUT", "/api/settings", {"max_sessions": 3})["max_sessions"] == 3
        eventually(lambda: len(agents.sessions) == 3)
        assert api.done("PUT", "/api/settings", {"max_sessions": None})["max_sessions"] == 1
        assert runner.claims.take("host") is None
        assert [session.ending for session in runner.task(task).sessions] == [None] * 3

    async def work():
        async with runner.runner():
            await asyncio.to_thread(steer)

    asyncio.run(work())


def test_a_stored_agent_or_model_overrides_the_configured_one_and_a_task_overrides_both(serve, start, agents, create):
    def chosen(**pins):
        agents.sessions.clear()
        create(engine, git=False, **pins)
        settle(engine)
        return {session.brief.role: (session.agent, session.model) for session in agents.sessions}

    roles = {role: ww.RoleConfig(model="usual") for role in ("planner", "worker", "final-check")}
    engine, api = start(default_agent="one", roles=roles), serve(start(default_agent="one", roles=roles))
    stored = {"planner": {"agent": None, "model": "large"}, "worker": {"agent": "two", "model": None}}

    settings = api.done("PUT", "/api/settings", {"roles": stored})

    assert (settings["stored"]["roles"], settings["configured"]["roles"]["worker"]["agent"]) == (stored, "one")
    assert chosen() == {"planner": ("one", "large"), "worker": ("two", None), "final-check": ("one", "usual")}
    assert set(chosen(agent="three", model="pinned").values()) == {("three", "pinned")}
    api.done("PUT", "/api/settings", {})
    assert set(chosen().values()) == {("one", "usual")}
    assert [(model["agent"], model["model"]) for model in api.get("/api/models")["models"]] == [
        ("one", "large"),
        ("one", "usual"),
        ("three", "pinned"),
    ]


def test_agents_are_listed_with_whether_they_are_installed(serve, tmp_path):
    configured = {
        "here": ww.AgentConfig(kind="command", command=(sys.executable,), model="small"),
        "gone": ww.AgentConfig(kind="command", command=(str(tmp_path / "missing"),)),
    }
    with ww.open_engine(tmp_path / "home", ww.Config(agents=configured, default_agent="here")) as engine:
        api = serve(engine)
        listed = {agent.pop("name"): agent for agent in api.get("/api/agents")["agents"]}
        assert api.get("/api/models", agent="gone")["models"] == []

    assert listed["here"] == {"installed": True, "default": True, "models": ["small"]}
    assert listed["gone"] == {"installed": False, "default": False, "models": []}
    assert "opencode" in listed


def test_templates_are_stored_for_every_process_and_can_be_reset(api, start):
    built_in = api.get("/api/templates")["templates"]
    assert [template["capability"] for template in built_in] == ["bugfix", "feature", "research", "cleanup"]

    api.done("PUT", "/api/templates", {"templates": [*built_in, *({"name": str(number)} for number in range(46))]})

    assert [template.name for template in start().templates()][3:5] == ["Clean up", "0"]
    assert api.done("PUT", "/api/templates", {"templates": []})["templates"] == []
    assert api.done("PUT", "/api/templates", {"templates": None})["templates"] == built_in


def test_what_was_fetched_can_be_changed_and_put_back(api, engine):
    api.done("PUT", "/api/settings", {**api.get("/api/settings"), "max_sessions": 7})
    fetched = api.get("/api/templates")
    fetched["templates"].append({"name": "Mine"})
    api.done("PUT", "/api/templates", fetched)

    assert (engine.settings().max_sessions, engine.templates()[-1].name) == (7, "Mine")


@pytest.mark.parametrize(
    ("route", "body", "code"),
    [
        ("settings", {"max_sessions": 0}, "invalid_settings"),
        ("settings", {"roles": {"worker": {"model": " "}}}, "invalid_settings"),
        ("settings", {"max_sessions": "2"}, "invalid_body"),
        ("settings", {"roles": {"manager": {}}}, "invalid_body"),
        ("settings", {"roles": {"worker": {"keep": ["shell"]}}}, "invalid_body"),
        ("settings", {"sandbox": "off"}, "invalid_body"),
        ("templates", {"templates": [{"name": str(number)} for number in range(51)]}, "invalid_templates"),
        ("templates", {"templates": [{"name": "twin"}] * 2}, "invalid_templates"),
        ("templates", {"templates": [{"name": "T", "checks": ["true"]}]}, "invalid_body"),
        ("templates", {}, "invalid_body"),
    ],
)
def test_bad_settings_and_templates_are_not_stored(api, engine, route, body, code):
    assert api.refusal("PUT", f"/api/{route}", body) == (400, code)
    assert engine.position == 0


def test_only_the_user_changes_settings_and_templates(engine):
    for command in ww.ChangeSettings(max_sessions=9), ww.ChangeTemplates(()):
        refused("forbidden", engine.send, command, actor=ww.Actor("agent", "x1"))
