"""From a landed commit back to its task."""

import pytest

import worksworn as ww
from tests.engine.agents import settle
from tests.promises.landing_support import approved, land
from tests.support import commit, git, refused


@pytest.mark.parametrize("style", ["squash", "merge"])
def test_a_landed_hash_finds_its_task_from_anywhere_even_after_archiving(engine, create, project, tmp_path, style):
    task = approved(engine, create)
    landed = land(engine, task, style=style).integrated_commit
    engine.send(ww.ArchiveTask(task))
    settle(engine)

    assert [engine.find("task", name) for name in (landed, landed[:4], landed[:9].upper())] == [task] * 3
    assert [engine.find("task", landed[:7], repo=folder) for folder in (project, tmp_path)] == [task] * 2
    assert "in its repository" in refused("task_not_found", engine.find, "task", "0" * 12)
    refused("task_not_found", engine.find, "task", landed[:3])


def test_any_revision_and_any_copy_finds_its_task_through_the_trailer(engine, create, project, tmp_path):
    base, task = git(project, "rev-parse", "HEAD"), approved(engine, create)
    landed = land(engine, task, style="squash").integrated_commit
    commit(project, {"sub/mine.txt": ""})
    git(project, "worktree", "add", "--detach", str(linked := tmp_path / "linked"), base)
    git(linked, "cherry-pick", "-x", landed)

    assert engine.find("task", "main~1", repo=project / "sub") == task
    assert engine.find("task", "HEAD", repo=linked) == task
    git(linked, "commit", "--amend", "-m", f"Add one (#7)\n\nWorksworn-Task: {task}\n\n---\n\nCo-authored-by: A <a@a>")
    assert engine.find("task", git(linked, "rev-parse", "--short", "HEAD"), repo=project) == task

    assert "has no Worksworn-Task trailer" in refused("task_not_found", engine.find, "task", "HEAD", repo=project)
    commit(project, {}, f"From another home\n\nWorksworn-Task: {task[:6]}")
    assert "not in this home's log" in refused("task_not_found", engine.find, "task", "HEAD", repo=project)
    for name in "", "--all", "no-such-branch", "main..HEAD", "HEAD:sub", "HEAD@{99}", "a\0b", "\udcff":
        assert "There is no task" in refused("task_not_found", engine.find, "task", name, repo=project)
    refused("task_not_found", engine.find, "task", "main~2")


def test_a_commit_that_landed_a_follow_up_with_its_parent_finds_the_follow_up(engine, create, project):
    parent = approved(engine, create, title="Add one")
    follow_up = approved(engine, create, "two", title="Add two", parents=(parent,))
    landed = land(engine, follow_up, style="squash").integrated_commit

    assert engine.find("task", landed) == engine.find("task", "HEAD", repo=project) == follow_up
    assert git(project, "log", "-1", "--format=%B") == (
        "Add two\n\nThis includes the earlier work that it builds on:\n- Add one\n\n"
        f"Worksworn-Task: {follow_up}\nWorksworn-Includes: {parent}"
    )


def test_a_commit_made_by_hand_finds_the_task_that_it_brought_or_names_all_of_them(engine, create, project):
    one, two, three = (approved(engine, create, name, title=f"Add {name}") for name in ("one", "two", "three"))
    for tasks in [one], [two, three]:
        git(project, "merge", "--squash", *(engine.task(task).commit for task in tasks))
        git(project, "commit", "-m", "By hand")
    engine.notice_landings()
    assert land(engine, two).added_nothing

    assert engine.find("task", "HEAD~1", repo=project) == one
    assert engine.find("task", git(project, "rev-parse", "--short", "HEAD~1")) == one
    assert ", ".join(sorted([two, three])) in refused("ambiguous_id", engine.find, "task", "HEAD", repo=project)
