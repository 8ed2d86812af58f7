"""A branch of the user's that is in the way of our branch names blocks no work."""

import pytest

from tests.support import git, write


def branches(project):
    return set(git(project, "branch", "--format=%(refname:short)").split())


def test_a_task_runs_and_lands_on_a_branch_named_worksworn(cli, project):
    git(project, "switch", "--create", "worksworn")
    cli.script({"plan": {"One": []}, "One": "echo a > a.txt"})
    task = cli("run", "Work", "--yes")
    assert (task["status"], task["integration_branch"]) == ("review", f"worksworn-work/work-{task['id']}")
    cli("approve", task["id"], "--land")
    cli("archive", task["id"])
    assert (project / "a.txt").exists()
    assert branches(project) == {"main", "worksworn"}
    assert "go under worksworn-work/" in cli.text("doctor")


@pytest.mark.parametrize("branch", ["worksworn", "worksworn/integration/x"])
def test_a_manual_worktree_gets_another_default_target(cli, project, branch):
    git(project, "branch", branch)
    cli.script({})
    with cli.engine() as engine:
        made = engine.worktrees.create("mine", repo=project)
        write(made.path, {"a.txt": "a"})
        assert engine.worktrees.merge(made.id).state == "succeeded"
        engine.worktrees.cleanup(made.id)
    assert branches(project) == {"main", branch, "worksworn-work/integration"}
    assert git(project, "show", "worksworn-work/integration:a.txt") == "a"


def test_a_name_that_cannot_be_avoided_is_refused_at_once_with_the_fix(cli, project):
    git(project, "branch", "worksworn")
    cli.script({})
    fix = "git branch -m worksworn NEW-NAME"
    assert fix in cli.refused("invalid_branch", "worktree", "create", "mine", "--into", "worksworn/next")
    git(project, "branch", "worksworn-work")
    assert fix in cli.refused("invalid_branch", "add", "Work")
    assert fix in cli.text("doctor", code=1)


def test_a_branch_that_is_created_after_the_task_stops_it_before_the_planner(cli, project, tmp_path):
    cli.script({"plan": {"One": []}, "before planner": f"touch {tmp_path}/planned", "One": "echo a > a.txt"})
    task = cli("add", "Work", "--yes")["id"]
    git(project, "branch", "worksworn")
    assert "git branch -m worksworn NEW-NAME" in " ".join(cli.text("work", "--until-idle").split())
    assert not (tmp_path / "planned").exists()

    git(project, "branch", "-m", "worksworn", "mine")
    cli("retry", task)
    cli.text("work", "--until-idle")
    assert cli("show", task)["status"] == "review"
