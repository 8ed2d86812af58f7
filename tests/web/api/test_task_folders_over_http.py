"""A task's folder and its warnings, through the HTTP API and on the board."""

from tests.support import commit, write
from tests.web.client import WEBHOOK_TOKEN
from worksworn.interfaces.web.pages import routes


def test_an_action_and_the_webhook_name_a_folder(serve, engine, project):
    commit(project, {"api/a": "", "web/a": ""})
    api = serve(engine, webhook_token=WEBHOOK_TOKEN)

    task_id = api.act("create_task", title="T", folder="api")["task_id"]
    assert engine.task(task_id).folder == "api"
    api.act("update_contract", task_id=task_id, folder="")
    assert engine.task(task_id).folder is None
    assert api.refused_act("create_task", title="T", folder="..")[1] == "invalid_task"

    hooked = api.done(
        "POST", "/api/hook", {"title": "T", "folder": "web"}, {"Authorization": f"Bearer {WEBHOOK_TOKEN}"}
    )
    assert engine.task(hooked["task_id"]).folder == "web"


def test_the_board_shows_the_warnings_with_the_confirmation(serve, engine, project):
    api = serve(engine, pages=routes(engine, project))
    write(project, {"worksworn.toml": "[checks]\na = 'true'\n"})
    task_id = api.act("create_task", title="T", permission="workspace-write", auto_decompose=False)["task_id"]

    for page in f"/tasks/{task_id}/contract", "/inbox":
        assert "counts only once it is committed" in api.open("GET", page).read().decode()
    assert "counts only once it is committed" in engine.inbox()[0].summary
    assert 'name="folder"' in api.open("GET", "/new").read().decode()
