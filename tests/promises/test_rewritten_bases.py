"""Only the reviewed change lands, in the files and in the history, whatever happened to the commit it was built on."""

import subprocess

import pytest

import worksworn as ww
from tests.engine.agents import settle
from tests.engine.conftest import agents, create, engine, start  # noqa: F401
from tests.promises.landing_support import advice, approved, land, shell
from tests.support import commit, files_at, git, write
from worksworn.adapters.git import Git, GitIntegrator

# ruff: noqa: F811


@pytest.fixture
def oops(project):
    """A commit that the user will regret."""
    return commit(project, {"oops.env": "KEY=1\n", "shared": "first\n"}, "Oops")


def landed_files(engine, project, task, branch="main"):
    """Land the task, and return the files that this changed, after checking that it took one merge commit."""
    before, preview = git(project, "rev-parse", branch), engine.landing(task, into=branch)
    assert preview.state in ("current", "merges") if preview else engine.task(task).landed_commit
    job = land(engine, task, into=branch)
    assert job.state == "succeeded", job.error
    assert git(project, "rev-list", "--parents", "-1", branch).split()[1:-1] == [before]
    return git(project, "diff", "--name-only", "--no-renames", before, branch).split()


def assert_never_had(project, path, branch="main"):
    assert git(project, "log", "--full-history", "--format=%h %s", branch, "--", path) == ""


def amend_away(project, path="oops.env"):
    git(project, "rm", "--quiet", path)
    git(project, "commit", "--amend", "--allow-empty", "--message", "Amended")


REWRITES = {
    "reset": "git reset --hard HEAD~1; git commit --allow-empty -m Other",
    "reset alone": "git reset --hard HEAD~1",
    "amend": "git rm oops.env; git commit --amend -m Amended",
    "rebase": "echo a >later; git add .; git commit -m Later; git rebase --onto HEAD~2 HEAD~1",
    "squash": "git rm oops.env; git commit -m Remove; git reset --soft HEAD~2; git commit -m Squashed",
    "recreate": "git switch --detach HEAD~1; git branch -D main; git switch -c main",
    "unrelated": "git checkout --orphan new; git rm -f oops.env; git commit -m New; git branch -M main",
    "forget": "git reset --hard HEAD~1; git reflog expire --expire=now --all; git gc --prune=now",
}


@pytest.mark.parametrize("rewrite", REWRITES)
def test_a_commit_that_the_user_dropped_does_not_come_back(engine, create, project, oops, rewrite):
    task = approved(engine, create)
    shell(REWRITES[rewrite], project)

    assert landed_files(engine, project, task) == ["one.txt"]
    assert_never_had(project, "oops.env")
    assert (engine.inbox(), git(project, "status", "--porcelain")) == ([], "")


def test_work_whose_base_is_intact_lands_with_its_own_commits(engine, create, project, oops):
    task = approved(engine, create)
    commit(project, {"later": ""})

    assert landed_files(engine, project, task) == ["one.txt"]
    assert git(project, "rev-parse", "main^2") == engine.task(task).commit


def test_a_reset_during_the_checks_of_the_landing_is_noticed(engine, create, project, oops, tmp_path):
    armed = tmp_path / "armed"
    reset = f"cd {project}; env -i PATH=$PATH git reset --hard {oops}~1"
    task = approved(engine, create, checks=(f"if rm {armed}; then {reset}; fi",))
    commit(project, {"later": ""})
    armed.touch()

    assert land(engine, task).state == "succeeded"
    assert sorted(files_at(project, "main")) == ["README.md", "one.txt"]
    assert_never_had(project, "oops.env")


def test_what_is_carried_over_must_pass_the_checks(engine, create, project, oops):
    task = approved(engine, create, checks=("test -e oops.env",))
    amend_away(project)

    assert land(engine, task).error.code == "checks_failed"


@pytest.mark.parametrize("base_ref", [None, "main~0"])
def test_landing_on_another_branch_leaves_the_first_ones_commits_behind(engine, create, project, oops, base_ref):
    git(project, "branch", "release", "main~1")
    task = approved(engine, create, base_ref=base_ref)

    assert landed_files(engine, project, task, "release") == ["one.txt"]
    assert_never_had(project, "oops.env", "release")


def followed_up(engine, create, project, parent):
    assert engine.inbox()[0].next == f"worksworn update {parent}"
    follow_up = create(engine, title="Update", parents=(parent,), planner=False, final_check=False)
    git(project, "gc", "--prune=now")
    settle(engine)
    engine.send(ww.ApproveTask(follow_up))
    return follow_up


def test_after_a_conflict_the_follow_up_lands_without_the_dropped_commit(engine, create, agents, project, oops):
    agents.acts = {"one": {"shared": "task\n", "one.txt": ""}, "Update": {"shared": "both\n"}}
    task = approved(engine, create)
    write(project, {"shared": "user\n"})
    git(project, "add", "shared")
    amend_away(project)
    assert engine.landing(task).conflicts == land(engine, task).conflict_files == ("shared",)

    follow_up = followed_up(engine, create, project, task)

    assert "oops.env" not in engine.diff(follow_up)
    assert landed_files(engine, project, follow_up) == ["one.txt", "shared"]
    assert_never_had(project, "oops.env")
    assert (engine.inbox(), (project / "shared").read_text()) == ([], "both\n")
    for each in task, follow_up:
        engine.send(ww.ArchiveTask(each))
        engine.tidy(each)
    assert git(project, "for-each-ref", "--format=%(refname)") == "refs/heads/main"


def test_a_follow_up_brings_its_approved_parent_and_nothing_else(engine, create, agents, project, oops):
    parent = approved(engine, create)
    child = approved(engine, create, "two", parents=(parent,))
    amend_away(project)

    assert landed_files(engine, project, child) == ["one.txt", "two.txt"]
    assert_never_had(project, "oops.env")
    tip = git(project, "rev-parse", "main")
    assert (engine.task(parent).landed_commit, land(engine, parent).integrated_commit) == (tip, tip)


def test_a_follow_up_can_change_what_its_parent_carried_over(engine, create, agents, project, oops):
    agents.acts["two"] = {"one.txt": "changed"}
    parent = approved(engine, create)
    child = approved(engine, create, "two", parents=(parent,))
    amend_away(project)
    land(engine, parent)

    assert landed_files(engine, project, child) == ["one.txt"]
    assert_never_had(project, "oops.env")


def test_a_follow_up_does_not_bring_back_a_landing_that_was_reset_away_after_it_began(engine, create, project):
    parent = approved(engine, create)
    land(engine, parent)
    child = approved(engine, create, "two", parents=(parent,))
    git(project, "reset", "--hard", "HEAD~1")

    assert landed_files(engine, project, child) == ["two.txt"]
    assert_never_had(project, "one.txt")


def test_a_follow_up_of_a_landing_that_was_reset_away_shows_that_work_for_review(engine, create, project, oops):
    parent = approved(engine, create)
    land(engine, parent)
    git(project, "reset", "--hard", f"{oops}~1")
    child = approved(engine, create, "two", parents=(parent,))

    assert "one.txt" in engine.diff(child)
    assert landed_files(engine, project, child) == ["one.txt", "two.txt"]
    assert_never_had(project, "oops.env")


def merging_main(project, files, *options):
    """Return a worker during whose session the user commits ``files``, and which then merges that commit."""

    def worker(session):
        git(session.directory, "merge", *options, commit(project, files))
        return {"one.txt": ""}

    return worker


def test_a_commit_that_the_agent_merged_and_the_user_dropped_needs_a_new_review(engine, create, agents, project):
    agents.acts = {"one": merging_main(project, {"regretted": "x"}, "--no-ff"), "Update": {}}
    task = approved(engine, create)
    git(project, "reset", "--hard", "HEAD~1")

    assert land(engine, task).error.code == "base_rewritten"
    assert landed_files(engine, project, followed_up(engine, create, project, task)) == ["one.txt"]
    assert_never_had(project, "regretted")


def test_a_commit_that_the_agent_merged_and_the_user_reworded_stays_out(engine, create, agents, project):
    agents.acts["one"] = merging_main(project, {"mine": ""}, "--no-ff")
    task = approved(engine, create)
    git(project, "commit", "--amend", "--message", "Reworded")

    assert landed_files(engine, project, task) == ["one.txt"]
    assert git(project, "log", "--format=%s", "--full-history", "main", "--", "mine") == "Reworded"


def test_an_agent_that_merges_the_target_and_discards_its_change_does_not_undo_it(engine, create, agents, project):
    agents.acts["one"] = merging_main(project, {"mine": ""}, "--no-ff", "--strategy=ours")
    task = approved(engine, create)

    assert "mine" not in engine.diff(task)
    assert landed_files(engine, project, task) == ["one.txt"]


@pytest.mark.parametrize("reverted", [False, True])
def test_an_agent_that_merges_the_target_cannot_undo_one_line_unseen(engine, create, agents, project, reverted):
    def lines(first, middle, last):
        return {"shared": "\n-\n-\n".join((first, middle, last))}

    def worker(session):
        git(session.directory, "merge", commit(project, lines("user", "user", "old")))
        return lines("old", "user", "agent")

    commit(project, lines("old", "old", "old"))
    agents.acts["one"] = worker
    task = approved(engine, create)
    middle = "old" if reverted else "user"
    commit(project, {**lines("user", middle, "old"), "later": ""})

    assert landed_files(engine, project, task) == ["shared"]
    assert (project / "shared").read_text() == lines("user", middle, "agent")["shared"]


def test_a_follow_up_can_change_what_its_parent_landed_before_a_squash(engine, create, agents, project):
    agents.acts["two"] = {"one.txt": "changed"}
    parent = approved(engine, create)
    child = approved(engine, create, "two", parents=(parent,))
    land(engine, parent)
    shell("git reset --soft HEAD~1; git commit -m Squashed", project)

    assert landed_files(engine, project, child) == ["one.txt"]


@pytest.mark.parametrize("undo", ["reset --hard HEAD~1", "revert --no-edit -m 1 HEAD"])
@pytest.mark.parametrize("rewritten", [False, True])
def test_a_landing_that_was_undone_lands_again_once(engine, create, project, oops, undo, rewritten):
    task = approved(engine, create)
    if rewritten:
        amend_away(project)
    land(engine, task)
    git(project, *undo.split())

    assert landed_files(engine, project, task) == ["one.txt"]
    tip = commit(project, {"one.txt": "edited since"})
    assert (land(engine, task).state, git(project, "rev-parse", "main")) == ("succeeded", tip)


def test_a_commit_on_the_tasks_branch_after_review_is_neither_landed_nor_deleted(engine, create, project, oops):
    task = approved(engine, create)
    branch = engine.task(task).integration_branch
    git(project, "switch", branch)
    late = commit(project, {"late": ""})
    git(project, "switch", "main")
    amend_away(project)

    assert landed_files(engine, project, task) == ["one.txt"]
    engine.send(ww.ArchiveTask(task))
    engine.tidy(task)
    assert git(project, "rev-parse", branch) == late


class ReleasedIntegrator:
    """An adapter that has only the methods of ``Integrator``."""

    def __init__(self, home):
        real = GitIntegrator(Git(home, ww.Config()))
        for name in "merge", "stage_conflict", "resolution", "advance", "has_landed":
            setattr(self, name, getattr(real, name))


def test_an_adapter_that_cannot_carry_lands_as_before_or_refuses_with_a_way_out(start, create, project, oops, tmp_path):
    engine = start(integrator=ReleasedIntegrator(tmp_path / "home"))
    first, second = approved(engine, create), approved(engine, create, "two")
    assert landed_files(engine, project, first) == ["one.txt"]
    git(project, "reset", "--hard", f"{oops}~1")

    error = land(engine, second).error
    shell(advice(error.message), project)

    assert (error.code, git(project, "status", "--porcelain")) == ("carry_unsupported", "A  two.txt")


@pytest.mark.parametrize("into", ["main", "release"])
def test_a_manual_worktree_merges_only_its_own_changes_each_time(engine, project, oops, into):
    git(project, "branch", "release", "main~1")
    worktree = engine.worktrees.create("mine", repo=project, into=into)
    amend_away(project)

    for text in "first", "second":
        write(worktree.path, {"mine": text})
        assert engine.worktrees.merge(worktree.id).state == "succeeded"
        assert files_at(project, into)["mine"] == text

    assert_never_had(project, "oops.env", into)
    assert engine.worktrees.cleanup(worktree.id).rescue_ref is None


def test_a_manual_worktree_still_brings_the_commits_that_its_branch_has(engine, project):
    git(project, "branch", "release")
    commit(project, {"wanted": ""})
    worktree = engine.worktrees.create("mine", repo=project, into="release")
    write(worktree.path, {"mine": ""})
    engine.worktrees.merge(worktree.id)

    assert sorted(files_at(project, "release")) == ["README.md", "mine", "wanted"]


def test_a_manual_worktree_that_needs_the_dropped_commit_is_told_how_to_rebase(engine, project, oops):
    worktree = engine.worktrees.create("mine", repo=project, into="main")
    write(worktree.path, {"shared": "mine\n"})
    git(project, "reset", "--hard", "HEAD~1")

    error = engine.worktrees.merge(worktree.id).error
    assert error.code == "base_rewritten"
    with pytest.raises(subprocess.CalledProcessError):
        shell(advice(error.message), worktree.path)
    shell("git add shared; GIT_EDITOR=: git rebase --continue", worktree.path)

    assert engine.worktrees.merge(worktree.id).state == "succeeded"
    assert_never_had(project, "oops.env")


def test_a_conflict_that_was_resolved_against_a_dropped_commit_does_not_bring_it_back(engine, project):
    worktree = engine.worktrees.create("mine", repo=project, into="main")
    write(worktree.path, {"README.md": "mine\n"})
    commit(project, {"README.md": "theirs\n", "oops.env": "KEY=1"})
    job = engine.worktrees.merge(worktree.id)
    amend_away(project)
    write(job.integration_worktree, {"README.md": "both\n"})

    engine.send(ww.ResolveJob(job.job_id))

    assert (engine.queue.finish(job.job_id).state, files_at(project, "main")) == ("resolved", {"README.md": "both"})
    assert_never_had(project, "oops.env")


def test_the_default_target_follows_a_rewrite_while_it_has_no_work_of_its_own(engine, project, oops):
    first = engine.worktrees.create("first", repo=project)
    amend_away(project)
    second = engine.worktrees.create("second", repo=project)

    for worktree in first, second:
        write(worktree.path, {worktree.id: ""})
        assert engine.worktrees.merge(worktree.id).state == "succeeded"

    assert_never_had(project, "oops.env", "worksworn/integration")


def test_each_further_worktree_of_a_batch_takes_two_git_calls(engine, project, monkeypatch):
    calls, run = [], Git.run
    monkeypatch.setattr(Git, "run", lambda git, *args, **options: calls.append(args) or run(git, *args, **options))

    def calls_to_merge(*names):
        for name in names:
            worktree = engine.worktrees.create(name, repo=project)
            write(worktree.path, {name: ""})
            engine.worktrees.merge(worktree.id, drain=False)
        calls.clear()
        engine.queue.drain()
        return len(calls)

    assert calls_to_merge("a", "b", "c") - calls_to_merge("d") == 4
