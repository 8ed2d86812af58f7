"""A task with a clash, from its review to one commit on the user's branch."""

import worksworn as ww
from tests.engine.agents import settle, step
from tests.promises.landing_support import land
from tests.support import commit, git


def test_a_clash_costs_one_repair_and_lands_as_one_commit(engine, create, agents, project):
    commit(project, {"CHANGES": "old\n"})
    agents.acts |= {"one": {"CHANGES": "ours\nold\n", "one.txt": "1\n"}, "repair": {"CHANGES": "ours\ntheirs\nold\n"}}
    task = create(engine, step("one"), step("two"))
    settle(engine)
    assert engine.landing(task).state == "current"
    tip = commit(project, {"CHANGES": "theirs\nold\n", "other.txt": "theirs\n"})
    assert (engine.landing(task).state, engine.landing(task).conflicts) == ("conflicts", ("CHANGES",))
    engine.send(ww.ApproveTask(task))
    assert land(engine, task, style="squash", message="feat: add one and two").error.code == "conflict"
    before = len(agents.sessions)

    engine.send(ww.UpdateTask(task))
    settle(engine)

    assert engine.task(task).status == "review"
    assert [session.brief.role for session in agents.sessions[before:]] == ["repair"]
    assert [change.path for change in engine.changes(task, since_update=True).files] == ["CHANGES"]
    assert [change.path for change in engine.changes(task).files] == ["CHANGES", "one.txt", "two.txt"]
    engine.send(ww.ApproveTask(task))
    assert land(engine, task).state == "succeeded"
    assert git(project, "log", "--format=%P%n%B", f"{tip}..main").splitlines() == [
        tip,
        "feat: add one and two",
        "",
        f"Worksworn-Task: {task}",
    ]
    assert engine.verify().problems == ()
