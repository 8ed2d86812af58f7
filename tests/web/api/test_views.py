import json
import os
import tracemalloc

import attrs
import pytest

import worksworn as ww
from tests.engine.agents import evidence, finish, settle, step
from tests.support import commit, git, write
from tests.web.client import address


def approved(engine, create, title, *parents):
    task = create(engine, step("one"), title=title, git=False, final_check=False, parents=parents)
    finish(engine, engine.claims.take("host", task=task))
    engine.send(ww.ApproveTask(task))
    return task


def declaring(prepare, *paths):
    async def act(session):
        prepare(session.directory)
        claims = attrs.evolve(evidence(session.brief), artifacts=tuple(ww.Artifact(path, "Made") for path in paths))
        await session.tools["submit_evidence"].call(claims)

    return act


def preview(task, path, **more):
    return address("/api/artifact/preview", task_id=task, path=path, **more)


def test_the_board_and_the_inbox_are_paged_and_filtered(api, engine, create, project):
    tasks = [create(engine, title=f"Task {number}", git=False, auto_decompose=False) for number in range(5)]

    def cards(**query):
        return [card["id"] for card in api.get("/api/state", **query)["columns"][0]["cards"]]

    assert cards(limit=2) + cards(offset=2) == tasks[::-1] == cards(workspace=".", status="draft", search="")
    assert (cards(search="TASK 3"), cards(status="ready"), cards(workspace="..")) == ([tasks[3]], [], [])
    inbox = api.get("/api/inbox", limit=2, offset=1)
    assert (inbox["total"], [item["task_id"] for item in inbox["items"]]) == (5, tasks[1:3])
    assert (inbox["revision"], api.get("/api/state")["inbox_total"]) == (engine.position, 5)
    assert api.get("/api/inbox", task_id=tasks[0])["total"] == 1


@pytest.mark.parametrize("query", ["limit=201", "limit=-1", "limit=1.5", "limit=1&limit=2", "status=late", "page=2"])
def test_a_bad_query_is_refused(api, query):
    assert api.refusal("GET", f"/api/state?{query}") == (400, "invalid_query")


def test_the_flow_has_longest_path_layers_whose_nodes_open_their_timelines(api, engine, create):
    def layers():
        return api.get(f"/api/tasks/{task}/flow")["layers"]

    def states():
        return [node["state"] for layer in layers() for node in layer]

    steps = step("d", "a", "c"), step("a"), step("b"), step("c", "b")
    task = create(engine, *steps, git=False, auto_start=False)
    titles = [[node["title"] for node in layer] for layer in layers()]
    assert titles == [["Plan"], ["a", "b"], ["c"], ["d"], ["Final check"], ["Review"]]
    assert layers()[-2][0]["after"] == [layers()[-3][0]["id"]]
    assert states() == ["needs-person", *["pending"] * 6]
    engine.send(ww.StartImplementation(task))
    lease = engine.claims.take("host")
    assert states() == ["done", "active", *["pending"] * 5]
    finish(engine, lease)
    settle(engine)
    assert states() == [*["done"] * 6, "needs-person"]
    for node in (node for layer in layers()[1:-1] for node in layer):
        events = api.get("/api/timeline", subject=node["subject"])["events"]
        assert [event["subject"] for event in events if event["type"] == "session.started"] == node["session_ids"] != []
    engine.send(ww.RejectTask(task, "Again"))
    assert states()[-2:] == ["pending", "active"]
    engine.send(ww.CancelTask(task))
    assert states()[-2:] == ["cancelled", "cancelled"]


def test_a_timeline_and_a_transcript_go_on_from_where_they_stopped(api, engine, agents, create):
    async def talk(session):
        await session.output("I cannot plan this")

    agents.acts["planner"] = talk
    task = create(engine, git=False)
    settle(engine)
    plan = api.get(f"/api/tasks/{task}/flow")["layers"][0][0]
    said = api.get(route := f"/api/sessions/{plan['session_ids'][0]}/transcript")
    first = api.get("/api/timeline", subject=task, limit=3)
    rest = api.get("/api/timeline", subject=task, after=first["events"][-1]["position"])

    assert (plan["state"], said["text"], api.get(route, after=said["after"])["text"]) == (
        "blocked",
        "I cannot plan this",
        "",
    )
    assert [event["position"] for event in first["events"] + rest["events"]] == [
        e.position for e in engine.events(task)
    ]
    assert (first["more"], rest["more"]) == (True, False)


def test_lineage_is_by_depth_and_the_same_in_a_process_that_comes_later(api, serve, start, engine, create):
    def titles(client, **query):
        return [[node["title"] for node in layer] for layer in client.get("/api/lineage", **query)["layers"]]

    assert titles(api) == []
    a, b, alone, other = (approved(engine, create, title) for title in ("a", "b", "alone", "other"))
    c = approved(engine, create, "c", a)
    d = approved(engine, create, "d", c, b)
    approved(engine, create, "e", other)
    engine.send(ww.ArchiveTask(d))

    for client in api, serve(start()):
        assert titles(client) == [["a", "b", "other"], ["c", "e"], ["d"]]
        assert titles(client, task_id=b) == [["a", "b"], ["c"], ["d"]]
        assert (titles(client, task_id=alone), titles(client, limit=2)) == ([["alone"]], [["e"], ["d"]])
        marks = client.get("/api/state")["lineage"]
        assert (marks[c], alone in marks) == ({"parents": [a], "follow_ups": [d]}, False)
    assert api.refusal("GET", "/api/lineage?task_id=nothing") == (404, "task_not_found")


def test_a_diff_of_5000_files_with_one_of_50_mb_is_paged_in_bounded_memory(api, engine, agents, create):
    for number in range(1000):
        create(engine, title=f"Old {number}", git=False, auto_decompose=False)
    small = {f"src/{number:04}.txt": "new\n" for number in range(4999)}
    agents.acts["one"] = {"big.txt": ("x" * 999 + "\n") * 50_000, **small}
    task = create(engine, step("one"), final_check=False)
    settle(engine)
    api.get("/api/state")

    tracemalloc.start()
    try:
        first, last = (api.get(f"/api/tasks/{task}/changes", limit=20, offset=offset) for offset in (0, 4990))
        patch = api.get(f"/api/tasks/{task}/diff", path=[file["path"] for file in first["files"]])["patch"]
        board = api.get("/api/state")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()

    assert first["stat"] == {"files": 5000, "insertions": 54_999, "deletions": 0}
    assert (first["files"][0]["insertions"], len(first["files"]), len(last["files"])) == (50_000, 20, 10)
    assert (patch.count("diff --git"), patch.count("\n+new\n"), patch.count("is cut here")) == (20, 19, 1)
    assert len(patch) < 300_000
    assert (board["columns"][0]["total"], len(board["columns"][0]["cards"])) == (1000, 50)
    assert peak < 30_000_000


def test_a_diff_names_its_files_literally_and_can_start_at_the_rejection(api, engine, agents, create, project):
    def work(session):
        if session.brief.round == 2:
            return {"later": "later\n"}
        git(session.directory, "mv", "old", "new")
        return dict.fromkeys(("*", ":(exclude)new", "-p", os.fsdecode(b"caf\xe9"), "a b\n"), "odd\n")

    def patch(*paths, **query):
        return api.get(f"/api/tasks/{task}/diff", path=paths, **query)["patch"]

    commit(project, {"old": "kept\n" * 20})
    agents.acts["one"] = work
    task = create(engine, step("one"))
    settle(engine)
    paths = [file["path"] for file in api.get(f"/api/tasks/{task}/changes")["files"]]
    assert [patch(path).count("diff --git") for path in paths] == [1] * 6
    assert ("rename from old" in patch("new"), patch("README.md"), patch(*paths)) == (True, "", engine.diff(task))
    assert api.refusal("GET", f"/api/tasks/{task}/changes?since_rejection=true") == (409, "never_rejected")
    assert api.refusal("GET", address(f"/api/tasks/{task}/diff", path=range(201))) == (400, "invalid_paths")
    engine.send(ww.RejectTask(task, "More"))
    settle(engine)
    assert [file["path"] for file in api.get(f"/api/tasks/{task}/changes", since_rejection="true")["files"]] == [
        "later"
    ]
    assert patch("later", "new", since_rejection="true").count("diff --git") == 1


def test_only_a_declared_text_file_is_previewed_and_only_its_start(api, engine, agents, create):
    files = {"report.md": "# Done\n", "long.txt": "x" + "é" * 200_000, "image.png": "\x89PNG\0", "private": "no"}
    agents.acts["one"] = declaring(lambda folder: write(folder, files), "report.md", "long.txt", "image.png")
    agents.acts["final-check"] = declaring(lambda folder: None, "README.md", "report.md")
    task = create(engine, step("one"))
    settle(engine)
    one = engine.task(task).subtasks[0].id

    report, long = (api.done("GET", preview(task, path)) for path in ("report.md", "long.txt"))
    assert (report["text"], report["truncated"], report["subtask_id"]) == ("# Done\n", False, None)
    assert (long["text"], long["truncated"], long["size_bytes"]) == (files["long.txt"][:131_072], True, 400_001)
    assert api.done("GET", preview(task, "report.md", subtask_id=one))["subtask_id"] == one
    assert api.refusal("GET", preview(task, "image.png")) == (415, "artifact_binary")
    for path in "private", "../report.md", "../../config.toml":
        assert api.refusal("GET", preview(task, path)) == (404, "artifact_not_found")
    assert api.refusal("GET", preview(create(engine), "report.md")) == (404, "artifact_not_found")


def test_an_artifact_that_is_a_symlink_out_of_the_workspace_is_not_served(
    api, engine, agents, create, project, tmp_path
):
    outside = tmp_path / "outside.txt"
    outside.write_text("not for the board")
    (project / "link").symlink_to(outside)

    def relink(path):
        path.unlink()
        path.symlink_to(outside)

    # Evidence from a host is not checked against any folder, so these paths are stored.
    hosted, paths = create(engine, step("one"), git=False, final_check=False), ("link", str(outside), "a\0b", "x" * 300)
    lease = engine.claims.take("host")
    claims = attrs.evolve(evidence(lease.brief), artifacts=tuple(map(ww.Artifact, paths)))
    engine.send(ww.SubmitEvidence(lease.ticket, claims))
    engine.send(ww.EndWork(lease.ticket))
    for path in paths:
        assert api.refusal("GET", preview(hosted, path)) == (404, "artifact_not_found")

    agents.acts["one"] = declaring(lambda folder: write(folder, {"report.md": "as declared"}), "report.md")
    task = create(engine, step("one"), git=False)
    settle(engine)
    relink(project / "report.md")
    assert api.done("GET", preview(task, "report.md"))["text"] == "as declared"
    relink(*(tmp_path / "home/artifacts").glob("*/report.md"))
    assert api.refusal("GET", preview(task, "report.md")) == (404, "artifact_not_found")


def test_dirs_lists_200_visible_subfolders_within_the_roots(api, project, tmp_path):
    for name in ".hidden", "b/.git", *(f"A/{number:03}" for number in range(201)):
        (project / name).mkdir(parents=True)
    for name, target in ("out", tmp_path), ("in", project / "b"), ("loop", project / "loop"):
        (project / name).symlink_to(target)

    top, many = api.get("/api/dirs"), api.get("/api/dirs", path=str(project / "A"))

    assert [(folder["name"], folder["is_repository"]) for folder in top["dirs"]] == [
        ("A", False),
        ("b", True),
        ("in", True),
    ]
    assert (top["parent"], top["roots"], top["truncated"]) == (None, [str(project)], False)
    assert (len(many["dirs"]), many["truncated"], many["parent"]) == (200, True, str(project))
    for path in "..", "out", "/":
        assert api.refusal("GET", address("/api/dirs", path=path)) == (403, "outside_roots")
    for path in "missing", "README.md":
        assert api.refusal("GET", address("/api/dirs", path=path)) == (404, "folder_not_found")


def test_the_openapi_document_has_every_action_and_no_loose_reference(api):
    document = api.get("/api/openapi.json")

    actions = document["paths"]["/api/action"]["post"]["requestBody"]["content"]["application/json"]["schema"]["oneOf"]
    reject = next(action for action in actions if action["title"] == "reject_task")
    assert (len(actions), reject["required"]) == (30, ["type", "task_id", "comment"])
    assert set(reject["properties"]) == {"type", "request_id", "task_id", "comment", "subtask_ids", "seen"}
    references = {text.rpartition("/")[2] for text in json.dumps(document).split('"') if text.startswith("#/")}
    assert references <= set(document["components"]["schemas"])
