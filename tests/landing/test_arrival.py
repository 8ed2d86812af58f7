"""Approved work that reached its branch by another way has landed, and nothing of it is left after archiving."""

import pytest

import worksworn as ww
from tests.engine.agents import settle, step
from tests.promises.landing_support import advice, approved, land, shell
from tests.promises.test_archiving import archive, collect_garbage, flag_codes
from tests.support import commit, files_at, git, refused, write
from worksworn.adapters.git import Git
from worksworn.engine.work import branch_watch


def squash_by_hand(engine, project, task):
    shell(f"git merge --squash {engine.task(task).integration_branch}; git commit -m Mine", project)
    return git(project, "rev-parse", "HEAD")


def refs(project):
    return git(project, "for-each-ref", "--format=%(refname:short)").split()


def landed_files(engine, project, task):
    job = land(engine, task, style="squash")
    assert job.state == "succeeded", job.error
    return git(project, "diff", "--name-only", "main~1", "main").split()


def test_every_reader_notices_an_arrival_and_its_loss(engine, create, project, cli, monkeypatch):
    task = approved(engine, create)
    for notices in ["inbox"], ["board"], ["show", task], None:
        arrived = squash_by_hand(engine, project, task)
        commit(project, {"one.txt": "edited since"})
        assert engine.landing(task).state == "present"
        cli.text(*notices) if notices else settle(engine)
        assert (engine.task(task).landed_commit, engine.inbox()) == (arrived, [])

        git(project, "reset", "--hard", "HEAD~2")
        engine.notice_landings()
        assert [item.next for item in engine.inbox()] == [f"worksworn land {task}"]

    calls, run = [], Git.run
    engine.notice_landings()
    monkeypatch.setattr(Git, "run", lambda *args, **options: calls.append(args[2]) or run(*args, **options))
    engine.notice_landings()
    assert calls == ["for-each-ref"]
    (project / ".git").rename(project.with_name("elsewhere"))
    assert task in cli.text("inbox")


def test_a_renamed_branch_is_watched_and_a_timeout_leaves_tasks_to_the_next_look(engine, create, project, monkeypatch):
    # An unlanded task is watched however many tasks have finished since.
    monkeypatch.setattr(branch_watch, "MOST_FINISHED", 0)
    tasks = [approved(engine, create, name) for name in ("one", "two")]
    git(project, "branch", "--move", "trunk")
    engine.notice_landings()
    for task in tasks:
        squash_by_hand(engine, project, task)

    engine.notice_landings(timeout_s=0)
    assert len(engine.inbox()) == 1
    for _ in tasks:
        engine.notice_landings(timeout_s=0)
    assert engine.inbox() == []


def test_commands_notice_an_arrival_and_archiving_leaves_nothing(engine, create, project):
    task = approved(engine, create)
    branch = engine.task(task).integration_branch
    shell(f"git switch {branch}; echo 1 >mine; git add mine; git commit -m Mine; git switch main", project)
    shell(f"git commit --allow-empty -m Other; git cherry-pick main..{branch} --no-merges", project)
    arrived, tip = git(project, "rev-parse", "HEAD~1", "HEAD").split()

    refused("illegal_move", engine.send, ww.UpdateTask(task))
    assert (land(engine, task).state, git(project, "rev-parse", "main")) == ("succeeded", tip)
    git(project, "branch", "--move", "trunk")
    view = archive(engine, task)
    collect_garbage(project)

    assert (view.landed_commit, flag_codes(view), refs(project)) == (arrived, [], ["trunk"])
    assert [change.path for change in engine.changes(task).files] == ["one.txt"]


def test_a_renamed_branch_is_named_and_a_revert_does_not_nag(engine, create, project):
    task = approved(engine, create)
    git(project, "branch", "--move", "trunk")
    assert engine.landing(task).detail == "main was renamed to trunk"
    with pytest.raises(ww.Refused) as refusal:
        land(engine, task)
    assert advice(refusal.value.message) == f"worksworn land {task} --into trunk"

    land(engine, task, into="trunk", style="squash")
    shell("git revert --no-edit HEAD; git switch -c up HEAD~2; git commit --allow-empty -m Up", project)
    git(project, "rebase", "up", "trunk")
    engine.notice_landings()
    assert (engine.inbox(), engine.task(task).landed_commit) == ([], git(project, "rev-parse", "trunk~1"))


def test_follow_ups_outlive_their_squashed_parents_commits(engine, create, agents, project):
    agents.acts |= {"two": {"one.txt": "second"}, "three": {"one.txt": "third"}}
    first = approved(engine, create)
    second = create(engine, step("two"), final_check=False, parents=(first,))
    land(engine, first, style="squash")
    archive(engine, first)
    collect_garbage(project)
    settle(engine)
    engine.send(ww.ApproveTask(second))
    third = approved(engine, create, "three", parents=(second,))

    assert landed_files(engine, project, third) == ["one.txt"]
    shell("git switch -c up HEAD~2; git commit --allow-empty -m Up; git rebase up main; git branch -D up", project)
    commit(project, {"one.txt": "the user's"})
    assert [flag_codes(archive(engine, task)) for task in (second, third)] == [[], []]
    collect_garbage(project)
    assert refs(project) == ["main"]
    assert "+third" in engine.diff(third)
    assert create(engine, parents=(first,))


@pytest.mark.parametrize("style", ["squash", "merge"])
def test_a_follow_up_that_was_updated_before_its_parent_landed_adds_only_its_own(
    engine, create, agents, project, style
):
    agents.acts["two"] = {"one.txt": "changed"}
    parent = approved(engine, create)
    child = approved(engine, create, "two", parents=(parent,))

    def update():
        engine.send(ww.UpdateTask(child))
        settle(engine)
        engine.send(ww.ApproveTask(child))

    commit(project, {"theirs": ""})
    update()
    land(engine, parent, style=style)
    assert engine.landing(child).state == "merges"
    if style == "squash":
        update()
        assert engine.landing(child).state == "current"

    assert landed_files(engine, project, child) == ["one.txt"]
    assert [flag_codes(archive(engine, task)) for task in (parent, child)] == [[], []]
    assert refs(project) == ["main"]


def test_work_that_was_merged_and_reverted_survives_updates_and_a_follow_up(engine, create, project):
    task = approved(engine, create)
    shell(f"git merge --no-ff {engine.task(task).integration_branch}; git revert --no-edit -m 1 HEAD", project)
    for name in "ab":
        commit(project, {name: ""})
        engine.send(ww.UpdateTask(task))
        settle(engine)
        engine.send(ww.ApproveTask(task))
        assert [change.path for change in engine.changes(task).files] == ["one.txt"]

    assert landed_files(engine, project, approved(engine, create, "two", parents=(task,))) == ["one.txt", "two.txt"]


@pytest.mark.parametrize("into", ["main", None])
def test_only_changes_that_have_not_arrived_protect_a_worktree(engine, project, into):
    worktree = engine.worktrees.create("mine", repo=project, into=into)
    first, second = (commit(worktree.path, {name: name}) for name in "ab")
    shell(f"git commit --allow-empty -m Other; git cherry-pick {first}", project)
    refused("cleanup_protected", engine.worktrees.cleanup, worktree.id)
    git(project, "cherry-pick", second)
    commit(project, {"a": "edited since"})
    write(worktree.path, {"b": "uncommitted"})
    assert engine.worktrees.status(worktree.id).unmerged == "uncommitted changes"
    git(worktree.path, "restore", "b")

    assert engine.worktrees.cleanup(worktree.id).rescue_ref is None
    assert (worktree.branch in refs(project), "b" in files_at(project, "main")) == (False, True)
