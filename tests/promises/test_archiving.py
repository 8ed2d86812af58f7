"""Git, not the log, decides whether a task's work may be deleted, and the user is told where it stays."""

import pytest

import worksworn as ww
from tests.engine.agents import settle, step
from tests.engine.conftest import agents, create, engine, start  # noqa: F401
from tests.promises.landing_support import approved, land, shell
from tests.support import commit, files_at, git, refused, write

# ruff: noqa: F811


def collect_garbage(project):
    git(project, "reflog", "expire", "--expire=now", "--all")
    git(project, "gc", "--prune=now")


def archive(engine, task):
    engine.send(ww.ArchiveTask(task))
    engine.tidy(task)
    return engine.task(task)


UNDOINGS = {
    "reset": "git reset --hard HEAD~1",
    "force": "git switch --detach; git branch -f main HEAD~1",
    "delete": "git switch --detach HEAD~1; git branch -D main",
    "rewrite": "git reset --soft HEAD~1; git rm -f one.txt; git commit --allow-empty -m Other",
    "reset and delete ours": "git reset --hard HEAD~1; git branch -D $(git branch --list 'worksworn/*')",
}


@pytest.mark.parametrize("undoing", UNDOINGS)
def test_work_that_its_target_has_lost_stays_on_its_branch(engine, create, project, undoing):
    task = approved(engine, create)
    land(engine, task)
    shell(UNDOINGS[undoing], project)
    collect_garbage(project)

    view = archive(engine, task)
    collect_garbage(project)

    assert git(project, "rev-parse", view.integration_branch) == view.commit
    assert [view.integration_branch in flag.detail for flag in view.flags if flag.code == "landing_undone"] == [True]


def test_git_is_asked_again_just_before_the_branch_is_deleted(engine, create, project):
    task = approved(engine, create)
    land(engine, task)
    engine.send(ww.ArchiveTask(task))
    git(project, "reset", "--hard", "HEAD~1")
    engine.tidy(task)

    assert "one.txt" in files_at(project, engine.task(task).integration_branch)


@pytest.mark.parametrize("into", ["main", "release"])
def test_work_that_git_shows_to_have_landed_leaves_no_ref_behind(engine, create, project, into):
    git(project, "branch", "release")
    commit(project, {"only on main": ""})
    task = approved(engine, create)
    land(engine, task, into=into)

    assert "landing_undone" not in [flag.code for flag in archive(engine, task).flags]
    assert git(project, "for-each-ref", "--format=%(refname:short)").split() == ["main", "release"]


def test_a_parent_that_landed_with_its_follow_up_is_kept_after_a_reset(engine, create, project):
    parent = approved(engine, create)
    land(engine, approved(engine, create, "two", parents=(parent,)))
    git(project, "reset", "--hard", "HEAD~1")

    assert "one.txt" in files_at(project, archive(engine, parent).integration_branch)


@pytest.mark.parametrize("then", ["land", "reject", "cancel"])
def test_work_outlives_the_deletion_of_its_branch_and_a_garbage_collection(engine, create, agents, project, then):
    agents.acts["one"] = lambda session: {f"round {session.brief.round}": ""}
    task = create(engine, step("one"), final_check=False)
    settle(engine)
    git(project, "branch", "-D", branch := engine.task(task).integration_branch)
    collect_garbage(project)

    if then == "land":
        engine.send(ww.ApproveTask(task))
        land(engine, task)
    elif then == "reject":
        engine.send(ww.RejectTask(task, "More."))
        settle(engine)
    else:
        engine.send(ww.CancelTask(task))
        archive(engine, task)

    assert "round 1" in files_at(project, "main" if then == "land" else branch)


def test_work_whose_branch_the_user_moved_back_is_kept_under_a_hidden_ref(engine, create, project):
    task = approved(engine, create)
    git(project, "branch", "--force", engine.task(task).integration_branch, "main")

    archive(engine, task)
    collect_garbage(project)

    assert "one.txt" in files_at(project, f"refs/worksworn/held/{task}")


@pytest.mark.parametrize("rewritten", [False, True])
def test_a_worktree_whose_merge_was_reset_away_is_protected(engine, project, rewritten):
    commit(project, {"a": ""})
    worktree = engine.worktrees.create("mine", repo=project, into="main")
    if rewritten:
        git(project, "commit", "--amend", "--message", "Reworded")
    write(worktree.path, {"mine": ""})
    engine.worktrees.merge(worktree.id)
    git(project, "reset", "--hard", "HEAD~1")

    refused("cleanup_protected", engine.worktrees.cleanup, worktree.id)
    assert "mine" in files_at(project, engine.worktrees.cleanup(worktree.id, force=True, acknowledge=True).rescue_ref)


def test_the_command_line_says_where_the_work_is(engine, create, project, cli):
    task = approved(engine, create)
    land(engine, task)
    git(project, "reset", "--hard", "HEAD~1")

    assert f"stays on the branch {engine.task(task).integration_branch}" in " ".join(cli.text("archive", task).split())


def flag_codes(view):
    return [flag.code for flag in view.flags]


KEEPINGS = {
    "rebase": "git switch -c upstream HEAD~1; git commit --allow-empty -m Theirs; git rebase upstream main",
    "squash": "git reset --soft HEAD~1; git commit -m Squashed",
}


@pytest.mark.parametrize("keeping", KEEPINGS)
def test_work_that_survived_a_rewrite_of_its_target_has_still_landed(engine, create, project, keeping):
    task = approved(engine, create)
    land(engine, task)
    shell(KEEPINGS[keeping], project)
    tip = commit(project, {"later": ""})

    assert (land(engine, task).state, git(project, "rev-parse", "main")) == ("succeeded", tip)
    assert "landing_undone" not in flag_codes(archive(engine, task))
    assert "worksworn" not in git(project, "for-each-ref")


def test_a_parent_that_landed_elsewhere_with_its_follow_up_has_landed(engine, create, project):
    git(project, "branch", "release")
    parent = approved(engine, create)
    land(engine, approved(engine, create, "two", parents=(parent,)), into="release")

    view = archive(engine, parent)

    assert ("landing_undone" in flag_codes(view), git(project, "branch", "--list", view.integration_branch)) == (
        False,
        "",
    )


@pytest.mark.parametrize("landed", [False, True])
def test_a_task_whose_commits_are_gone_for_good_can_be_tidied(engine, create, project, landed):
    task = approved(engine, create)
    if landed:
        land(engine, task)
        shell("git reset --hard HEAD~1; git update-ref -d ORIG_HEAD", project)
    # An earlier release had no hidden refs.
    shell("git for-each-ref --format='delete %(refname)' | grep worksworn | git update-ref --stdin", project)
    collect_garbage(project)

    archive(engine, task)

    assert not engine.needs_runner(task)
    assert [event for event in engine.events() if event.data.get("ending") == "failed"] == []


def test_asking_whether_work_is_still_there_needs_no_signing_key(engine, create, project):
    task = approved(engine, create)
    land(engine, task)
    shell("git reset --hard HEAD~1; git config commit.gpgsign true; git config gpg.program false", project)

    assert "landing_undone" in flag_codes(archive(engine, task))
