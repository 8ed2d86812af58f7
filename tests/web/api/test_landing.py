"""A task's landing and its update over HTTP, and what the board's pages ask of git for them."""

from tests.engine.agents import settle, step
from tests.support import commit, git
from worksworn.interfaces.web import pages


def test_a_conflict_is_previewed_updated_and_squashed(api, engine, create, agents, project):
    agents.acts["repair"] = {"one.txt": "both\n"}
    task = create(engine, step("one"), step("two"))
    settle(engine)
    commit(project, {"one.txt": "theirs\n"})
    path = f"/api/tasks/{task}"
    preview = api.get(f"{path}/landing?style=squash")["landing"]
    assert (preview["state"], preview["conflicts"], preview["style"]) == ("conflicts", ["one.txt"], "squash")
    assert api.get(f"{path}/landing?into=nowhere")["landing"]["state"] == "missing"
    assert api.refusal("GET", f"{path}/landing?style=rebase") == (400, "invalid_query")

    api.act("update_task", task_id=task)
    assert api.get(f"{path}/landing")["landing"] is None
    settle(engine)

    assert [file["path"] for file in api.get(f"{path}/changes?since_update=true")["files"]] == ["one.txt"]
    assert "-theirs" in api.get(f"{path}/diff?since_update=true&path=one.txt")["patch"]
    _, work, (update,), (final,), _ = api.get(f"{path}/flow")["layers"]
    assert (update["after"], final["after"]) == ([node["id"] for node in work], [update["id"]])
    assert [engine.session(session).role for session in update["session_ids"]] == ["repair"]
    api.act("approve_task", task_id=task)
    engine.queue.finish(api.act("land_task", task_id=task, style="squash", message="Add both")["job_id"])
    assert git(project, "log", "-1", "--format=%P %s").split()[1:] == ["Add", "both"]


def test_lists_and_live_updates_do_not_try_the_merge(serve, engine, create, project, monkeypatch):
    task = create(engine, step("one"))
    settle(engine)
    api, asked, landing = serve(engine, pages=pages.routes(engine, project)), [], engine.landing
    monkeypatch.setattr(engine, "landing", lambda *given, **named: asked.append(given) or landing(*given, **named))
    monkeypatch.setattr("worksworn.interfaces.web.pages.landing_panel.FRESH_S", 3600)
    review = f"/tasks/{task}/review"
    assert b"Up to date with main" in api.open("GET", review).read()
    commit(project, {"one.txt": "theirs\n"})
    asked.clear()

    for path in "/", "/inbox", "/queue", f"/tasks/{task}/flow", review:
        assert api.open("GET", path, headers={"X-Live-Update": "1"}).status == 200
    for path in "/", "/?select=1", "/inbox", "/queue":
        assert api.open("GET", path).status == 200

    assert asked == []
    assert b"Conflicts with main in one.txt" in api.open("GET", review).read()
