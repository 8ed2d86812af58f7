import asyncio
import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import worksworn as ww
from tests.engine.agents import hand_in, settle, step
from tests.support import commit, eventually, files_at, make_repo
from tests.web.client import Client
from worksworn.adapters.log import SqliteLog
from worksworn.interfaces.web import openapi

ONE = [{"title": "one", "acceptance": [{"text": "it works"}]}]


def test_a_task_goes_from_a_draft_through_a_rejection_to_the_archive(api, engine, project):
    def status():
        settle(engine)
        return api.get(f"/api/tasks/{task}")["status"]

    task = api.act("create_task", title="Export", auto_decompose=False, auto_start=False, max_rounds=1)["task_id"]
    api.act("update_contract", task_id=task, acceptance=[{"text": "It exports"}])
    api.act("start_decompose", task_id=task)
    assert status() == "ready"
    one, two = (subtask.id for subtask in engine.task(task).subtasks)
    api.act("edit_subtasks", task_id=task, change=[{"subtask_id": two, "deps": ["one"]}])
    assert api.refused_act("start_implementation", task_id=task) == (409, "unconfirmed")
    api.act("confirm_permission", task_id=task, question_id=api.get("/api/inbox")["items"][0]["id"])
    api.act("start_implementation", task_id=task)
    api.act("raise_budget", task_id=task, budget={"sessions": 200})
    api.act("raise_max_rounds", task_id=task, max_rounds=3)
    assert status() == "review"
    first = api.get(f"/api/tasks/{task}")
    assert api.act("approve_subtask", subtask_id=one)["task_id"] == task
    api.act("reject_subtask", subtask_id=two, comment="Again")
    assert status() == "review"
    api.act("reject_task", task_id=task, comment="And again", subtask_ids=[two])
    assert status() == "review"
    api.act("generate_task_evidence", task_id=task)
    assert status() == "review"
    assert api.refused_act("approve_task", task_id=task, commit=first["commit"]) == (409, "stale_approval")
    api.act("approve_task", task_id=task, commit=engine.task(task).commit)
    landing = api.act("land_task", task_id=task)
    assert status() == "done"
    api.act("archive_task", task_id=task)

    assert (landing["task_id"], engine.queue.job(landing["job_id"]).state) == (task, "succeeded")
    assert (status(), files_at(project, "main")["two.txt"]) == ("archived", "round 3")
    assert api.get(f"/api/tasks/{task}", at=first["revision"]) == {**first, "revision": engine.position}
    assert api.get("/api/stats")["mean_rounds"] == 3


def test_a_blocked_subtask_is_retried_and_waived_and_its_task_cancelled(api, engine, agents):
    async def give_up(session):
        await session.tools["report_blocker"].call({"reason": "Which format?"})

    agents.acts["one"] = give_up
    task = api.act("create_task", title="Export", subtasks=ONE, confirm=True, git=False)["task_id"]
    settle(engine)
    api.act("retry_blocked", task_id=task, note="CSV")
    settle(engine)
    api.act("waive_subtask", subtask_id=engine.task(task).subtasks[0].id, reason="Not needed")
    api.act("cancel_task", task_id=task)

    assert "CSV" in agents.of("one")[1].prompt
    assert (engine.task(task).status, engine.task(task).subtasks[0].delivery) == ("cancelled", "waived")


def test_a_permission_request_is_answered_and_the_flow_shows_who_waits(api, engine, agents, create):
    answers = []

    async def ask(session):
        answers.append(await session.ask_permission(ww.PermissionRequest("Push", command="git push --force")))
        await hand_in(session)

    async def work():
        async with engine.runner(), asyncio.timeout(60):
            await asyncio.to_thread(eventually, engine.inbox)
            assert api.get(f"/api/tasks/{task}/flow")["layers"][1][0]["state"] == "needs-person"
            (item,) = api.get("/api/inbox")["items"]
            assert api.act("decide_approval", approval_id=item["id"], allow=True)["task_id"] == task
            await engine.wait_for(task, "review", "blocked")

    agents.acts["one"] = ask
    task = create(engine, step("one"), git=False)
    asyncio.run(work())

    assert answers == [True]


def test_the_queue_is_paged_and_its_jobs_are_cancelled_retried_and_abandoned(api, engine, project):
    def queued(name):
        commit(trees[name].path, {"same": name})
        return engine.worktrees.merge(trees[name].id, drain=False).job_id

    def listed(**query):
        return [(job["job_id"], job["state"]) for job in api.get("/api/queue", **query)["jobs"]]

    trees = {name: engine.worktrees.create(name, repo=project) for name in "abc"}
    a, b, c = map(queued, "abc")
    engine.queue.drain()
    page = api.get("/api/queue", limit=1)
    assert (page["total"], page["waiting"], [holder["job_id"] for holder in page["holders"]]) == (3, 2, [b])
    assert listed(limit=2) + listed(offset=2) == [(b, "conflicted"), (c, "queued"), (a, "succeeded")]
    assert listed(limit=2, offset=1) == listed()[1:]
    assert api.refused_act("resolve_job", job_id=b) == (409, "unresolved_conflict")
    assert api.refused_act("cancel_job", job_id=b) == (409, "invalid_job_state")
    assert api.act("cancel_job", job_id=c)["task_id"] is None
    api.act("retry_job", job_id=b)
    engine.queue.drain()
    assert api.act("abandon_job", job_id=b)["job_id"] == b
    assert listed() == [(b, "abandoned"), (c, "cancelled"), (a, "succeeded")]


def test_one_request_id_from_five_clients_has_one_effect(api):
    def send(_):
        return Client(api.url).act("create_task", request_id="r1", title="Export")

    with ThreadPoolExecutor(5) as pool:
        first, *others = pool.map(send, range(5))
    api.act("create_task", title="Another")

    assert [*others, send(0)] == [first] * 5
    assert api.refused_act("create_task", request_id="r1", title="Else") == (409, "request_id_reused")
    assert sum(column["total"] for column in api.get("/api/state")["columns"]) == 2


@pytest.mark.parametrize(
    ("body", "code", "named"),
    [
        ({"type": "create_task", "title": "T", "checks": ["true"]}, "invalid_action", r"unknown key\W+checks"),
        ({"type": "update_contract", "task_id": "t", "checks": ["true"]}, "invalid_action", r"unknown key\W+checks"),
        ({"type": "create_task", "title": "T", "base": {}}, "invalid_action", r"unknown key\W+base"),
        ({"type": "retry_blocked", "task_id": "t", "base": None}, "invalid_action", r"unknown key\W+base"),
        ({"type": "create_task", "title": "T", "actor": "system"}, "invalid_action", r"unknown key\W+actor"),
        ({"type": "create_task", "title": 7}, "invalid_action", r"title\W+must be text"),
        ({"type": "create_task", "title": "T", "acceptance": "one"}, "invalid_action", "must be a list"),
        ({"type": "decide_approval", "approval_id": "a", "allow": "false"}, "invalid_action", "true or false"),
        ({"type": "reject_task", "task_id": "t"}, "invalid_action", r"comment\W+is missing"),
        ({"type": "submit_evidence"}, "invalid_action", "create_task"),
        ({"type": ["create_task"]}, "invalid_action", "create_task"),
        ([], "invalid_action", "an object"),
        ({"type": "create_task", "title": "x" * 121}, "invalid_task", "title.* 120"),
        ({"type": "create_task", "title": "T", "workspace": "a\0b"}, "invalid_path", "folder"),
        ({"type": "create_task", "title": "T", "workspace": "x" * 300}, "invalid_path", "folder"),
        ({"type": "create_task", "title": "T", "budget": {"tokens": 10**400}}, "invalid_json", "over the limit"),
        (b'{"type": "create_task", "title": "T", "budget": {"cost": NaN}}', "invalid_json", "NaN"),
        (b"", "invalid_json", "Cannot parse"),
        (b'"\xff"', "invalid_json", "Cannot parse"),
        pytest.param(b"[" * 60_000, "invalid_json", "Cannot parse", id="deep"),
    ],
)
def test_a_malformed_action_is_named_and_changes_nothing(api, engine, body, code, named):
    status, document = api.call("POST", "/api/action", body)

    assert (status, document["error"]["code"], engine.position) == (400, code, 0)
    assert re.search(named, document["error"]["message"])


def keys_of(schema, schemas):
    schema = schemas.get(schema.get("$ref", "").rpartition("/")[2], schema)
    fields = {name: part for name, part in schema.get("properties", {}).items() if not part.get("readOnly")}
    within = *schema.get("anyOf", ()), *schema.get("oneOf", ()), schema.get("items"), schema.get("additionalProperties")
    return set(fields).union(*(keys_of(part, schemas) for part in (*fields.values(), *within) if part))


def test_no_input_of_any_route_can_hold_a_command_line():
    """A new field of a command is accepted over HTTP too. Before you list it here, check that it is never executed."""
    harmless = """
        type request_id task_id subtask_id subtask_ids approval_id question_id job_id id parents commit
        title description objective acceptance text detail deps comment note reason name override_checks goals
        workspace git base_ref into agent model permission approval_policy confirm allow capability origin
        correlation_id subtasks add change remove open_plan planner final_check triage auto_decompose auto_start
        max_sessions max_rounds budget sessions agent_time_s tokens cost roles templates folder message style
        interrupt for_task issue remote fork draft squash new allow_secrets allow_unpushed authors comment_ids seen
    """
    document = openapi.document()
    operations = (operation for methods in document["paths"].values() for operation in methods.values())
    bodies = [one["requestBody"]["content"]["application/json"]["schema"] for one in operations if "requestBody" in one]

    assert keys_of({"anyOf": bodies}, document["components"]["schemas"]) == set(harmless.split())


def test_a_workspace_stays_within_the_roots(serve, start, project, tmp_path):
    outside = make_repo(tmp_path / "project-2", {"inner/file": ""})
    allowed = make_repo(tmp_path / "allowed/repo", {})
    (project / "link").symlink_to(outside)
    engine = start(allowed_roots=(str(allowed.parent), str(outside / "inner")))
    api = serve(engine)
    task = api.act("create_task", title="Here")["task_id"]

    # The last path is an allowed root, but the top of its checkout is outside the roots.
    for path in str(outside), "../project-2", "link", "/", str(tmp_path / "missing"), str(outside / "inner"):
        assert api.refused_act("create_task", title="T", workspace=path) == (403, "outside_roots"), path
        assert api.refused_act("update_contract", task_id=task, workspace=path) == (403, "outside_roots"), path
    assert engine.task(task).contract.pins.workspace == str(project)
    api.act("update_contract", task_id=task, workspace=str(allowed))
    assert engine.task(task).contract.pins.workspace == str(allowed)


def test_what_does_not_exist_is_404_and_a_wrong_method_405(api):
    assert api.refused_act("cancel_task", task_id="nothing") == (404, "task_not_found")
    assert api.refusal("GET", "/api/tasks/nothing") == (404, "task_not_found")
    assert api.refusal("GET", "/api/nothing") == (404, "route_not_found")
    assert api.refusal("GET", "/api/action") == (405, "method_not_allowed")


class Log(SqliteLog):
    """The real log, except that it calls ``before`` before each write."""

    def append(self, *arguments):
        self.before()
        return super().append(*arguments)


def test_a_storage_fault_is_5xx_and_the_same_request_works_afterwards(serve, start, tmp_path):
    def full():
        raise ww.StorageFault("storage_failed", "the disk is full")

    log = Log(tmp_path / "home")
    api = serve(start(log=log))
    log.before = full
    assert api.refused_act("create_task", request_id="r1", title="Export") == (500, "storage_failed")
    log.before = lambda: None
    assert api.act("create_task", request_id="r1", title="Export")["task_id"]


def test_a_write_that_hangs_holds_up_no_other_request(serve, start, tmp_path):
    entered, freed = threading.Event(), threading.Event()
    log = Log(tmp_path / "home")
    log.before = lambda: (entered.set(), freed.wait(90))
    api = serve(start(log=log))

    with ThreadPoolExecutor() as pool:
        writing = pool.submit(Client(api.url).act, "create_task", title="Export")
        entered.wait(60)
        assert api.get("/api/state")["revision"] == 0
        freed.set()
    assert writing.result()["revision"] > 0


def test_markup_and_terminal_escapes_come_back_as_json_text(api, engine, agents):
    text = "<script>alert(1)</script> [x](javascript:alert(1)) \x1b[2J\r\n\ndata: x\u2028\udc80"
    listener = api.listen()
    steps = [{"title": text, "detail": text, "acceptance": [{"text": text}]}]
    task = api.act("create_task", title=text, description=text, acceptance=[text], subtasks=steps)["task_id"]

    for path in f"/api/tasks/{task}", f"/api/tasks/{task}/flow", "/api/state", "/api/inbox", "/api/timeline":
        response = api.open("GET", path)
        raw = response.read().decode("ascii")
        assert (response.headers["Content-Type"], raw.isprintable()) == ("application/json", True)
        assert json.dumps(text)[1:-1] in raw, path
    assert listener.take(1)[0]["data"]["title"] == text


EDGE_CASES = {
    "string": ["", "a\0b", "\ud800", "\udc80", "--help", "../..", "x" * 5000],
    "integer": [-1, 0, 2**53],
    "number": [-1, 1e308],
    "boolean": [True, False],
    "null": [],
}


def variants(schema, schemas):
    """Return values that match the schema, each with an edge case in one field."""
    schema = schemas.get(schema.get("$ref", "").rpartition("/")[2], schema)
    if "anyOf" in schema:
        return [value for option in schema["anyOf"] for value in variants(option, schemas)]
    if "properties" in schema:
        options = {name: variants(part, schemas) for name, part in schema["properties"].items()}
        least = {name: options[name][-1] for name in schema["required"]}
        return [{**least, name: value} for name, values in options.items() for value in values]
    if "items" in schema:
        return [[value] for value in variants(schema["items"], schemas)]
    return schema.get("enum") or ([schema["const"]] if "const" in schema else EDGE_CASES[schema["type"]])


def test_no_edge_case_in_any_field_of_any_action_makes_the_server_fail(api, engine, create):
    document = openapi.document()
    actions = document["paths"]["/api/action"]["post"]["requestBody"]["content"]["application/json"]["schema"]["oneOf"]
    reviewed, approved = (create(engine, step("one"), final_check=False) for _ in range(2))
    settle(engine)
    engine.send(ww.ApproveTask(approved))
    ready = create(engine, step("one"), auto_start=False)
    targets = {"land_task": approved, "approve_task": reviewed, "reject_task": reviewed}
    failures = []

    for action in actions:
        usual = {"title": "T", "comment": "C", "task_id": targets.get(action["title"], ready)}
        for body in variants(action, document["components"]["schemas"]):
            # `variants` fills each other required text field with the longest text. Replace that with a valid value.
            body |= {name: usual[name] for name in usual if body.get(name) == EDGE_CASES["string"][-1]}
            status, code = api.refusal("POST", "/api/action", body)
            failures += [(code, json.dumps(body)[:200])] * (status >= 500)

    assert failures == []
    assert engine.task(ready).status == "archived"
