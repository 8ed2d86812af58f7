"""An action that names an outdated fingerprint changes neither the log, nor a branch, nor the code host."""

import pytest

import worksworn as ww
from tests.engine.agents import settle, step
from tests.support import commit, files_at, git, write


@pytest.fixture
def engine(start, host, hosted):
    return start(code_hosts=host)


def test_each_decision_on_a_commit_is_refused_until_it_names_the_current_review(api, engine, create, project, host):
    task_id = create(engine, step("one"), final_check=False)

    def read():
        settle(engine)
        return api.get(f"/api/tasks/{task_id}")["fingerprint"]

    def needs(action, seen, *, not_the, **fields):
        before = engine.position, git(project, "branch", "--verbose"), host.calls.count("push")
        assert api.refused_act(action, task_id=task_id, seen=not_the, **fields) == (409, "stale_decision")
        assert (engine.position, git(project, "branch", "--verbose"), host.calls.count("push")) == before
        return api.act(action, task_id=task_id, seen=seen, **fields)

    first = read()
    engine.send(ww.GenerateTaskEvidence(task_id))
    rechecked = read()
    with engine.try_out(task_id) as checkout:
        write(checkout.path, {"mine.txt": "by hand"})
    needs("adopt_edits", rechecked, not_the=first)

    adopted = read()
    commit(project, {"newer.txt": "on main"})
    needs("update_task", adopted, not_the=rechecked)

    updated = read()
    needs("approve_task", updated, not_the=adopted)
    needs("open_pull_request", updated, not_the=adopted, allow_unpushed=True)
    assert host.calls.count("push") == 1
    needs("land_task", updated, not_the=adopted)
    settle(engine)
    assert files_at(project, "main")["mine.txt"] == "by hand"
