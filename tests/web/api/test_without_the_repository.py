"""A server that shares the log, on a machine that has no clone of the repository."""

import worksworn as ww
from tests.engine.agents import settle, step
from tests.support import commit, make_repo
from tests.web.browser.board import TABS
from worksworn.adapters.log import SqliteLog
from worksworn.interfaces.web import pages


def test_all_but_the_diff_is_shown_and_a_review_can_be_decided(serve, engine, create, project, tmp_path):
    task = create(engine, step("one"), final_check=False)
    settle(engine)
    for tree in [engine.worktrees.create(name, repo=project) for name in "ab"]:
        commit(tree.path, {"same": tree.id})
        conflict = engine.worktrees.merge(tree.id)
    project.rename(tmp_path / "out-of-reach")
    config = ww.Config(clones={"other": ww.Clone(path=str(make_repo(tmp_path / "other")), exchange="unused")})

    with ww.open_engine(tmp_path / "board", config, log=SqliteLog(tmp_path / "home")) as elsewhere:
        api = serve(elsewhere, tmp_path, pages=pages.routes(elsewhere, tmp_path))
        paths = "/?select=1", "/inbox", "/queue", "/new", *(f"/tasks/{task}/{tab}" for tab in TABS)
        shown = {path: api.open("GET", path) for path in paths}

        assert {response.status for response in shown.values()} == {200}
        assert b"The repository is not on this machine" in shown[f"/tasks/{task}/changes"].read()
        assert conflict.integration_worktree
        assert b"The conflict worktree is not on this machine" in shown["/queue"].read()
        for route in "changes", "diff?path=one.txt":
            assert api.refusal("GET", f"/api/tasks/{task}/{route}") == (409, "repo_unreachable")
        api.act("approve_task", task_id=task)
        assert engine.queue.job(api.act("land_task", task_id=task)["job_id"]).state == "queued"
