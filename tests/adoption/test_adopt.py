"""Taking the user's edits into a task, on real git and on the fakes."""

import pytest

import worksworn as ww
from tests.adoption.steps import adopt, commit_on_branch, flags, next_round, paths, tried
from tests.cluster.in_process_machine import Worker
from tests.engine.agents import hand_in, settle, step, while_running
from tests.promises.in_process import run as run_task
from tests.promises.landing_support import land
from tests.support import commit, files_at, git, make_repo, refused, write
from worksworn.adapters.git import GitIntegrator
from worksworn.engine.write.ledger import Ledger
from worksworn.testing import fakes


def test_adopting_withdraws_the_approval_and_returns_to_review_without_a_worker(engine, reviewed, agents, project):
    task = reviewed(final_check=True, checks=(ww.Check("clean", "! test -e broken"),))
    engine.send(ww.ApproveTask(task))
    on_branch = commit_on_branch(engine, task, project, {"broken": "yes\n"})
    edits = engine.edits(task)
    assert (paths(edits), edits.folder, edits.obstacle) == (["broken"], None, "")
    refused("forbidden", engine.send, ww.AdoptEdits(task), actor=ww.Actor("agent", "s"))

    view = adopt(engine, task)

    assert (view.status, view.commit, view.round, view.checks[0].passed) == ("review", on_branch, 1, False)
    assert (len(agents.of("one")), len(agents.of("final-check"))) == (1, 2)
    assert "+yes" in engine.adopted_diff(task, on_branch)
    assert engine.edits(task) is None
    refused("illegal_move", engine.send, ww.LandTask(task))

    tried(engine, task, {"broken": None, "fixed": ""})
    view = adopt(engine, task)
    assert (view.checks[0].passed, flags(view), len(view.adopted)) == (True, [], 2)
    assert git(project, "log", "-1", "--format=%an", view.integration_branch) == "Test"

    engine.send(ww.ApproveTask(task))
    job = engine.send(ww.LandTask(task)).id
    refused("task_busy", engine.send, ww.AdoptEdits(task))
    assert engine.queue.finish(job).state == "succeeded"
    assert sorted(files_at(project, "main")) == ["README.md", "fixed", "one.txt"]
    refused("illegal_move", engine.send, ww.AdoptEdits(task))


def test_recheck_reject_and_update_mark_the_commits_that_they_pick_up(engine, reviewed, agents, project):
    task = reviewed()
    commands = {"a": ww.GenerateTaskEvidence(task), "b": ww.RejectTask(task, "Again."), "c": ww.UpdateTask(task)}
    commit(project, {"later": ""})
    for name, command in commands.items():
        commit_on_branch(engine, task, project, {name: ""})
        engine.send(command)
        assert paths(engine.task(task).adopted[-1]) == [name]
        settle(engine)

    async def confined(session):
        await session.report_confined()
        write(session.directory, {"one.txt": "confined"})
        await hand_in(session)

    agents.acts["one"] = confined
    # These come while the task is at work: before a merge, and before the last checks.
    for name, command in ("d", commands["b"]), ("e", commands["a"]):
        engine.send(command)
        commit_on_branch(engine, task, project, {name: ""})
        settle(engine)

    view = engine.task(task)
    assert (view.status, [paths(each) for each in view.adopted]) == ("review", [[name] for name in "abcde"])
    assert engine.edits(task) is None


def test_what_an_unconfined_agent_pushes_to_the_branch_is_flagged_and_is_not_the_users(cli, project):
    branch = f"$(git -C {project} for-each-ref --format='%(refname)' 'refs/heads/worksworn/work-*')"
    cli.script({"Work": f"touch a; git add a; git commit -qm A; git push -q {project} HEAD:{branch}"})
    view = run_task(cli, final_check=False)
    task = view.id

    with cli.engine() as engine:
        # The worker had nothing left to merge, so no merge has moved the branch past its commit.
        for command in ww.WaiveSubtask(view.subtasks[0].id, "It is there."), ww.GenerateTaskEvidence(task):
            engine.send(command)
            settle(engine)
        view = engine.task(task)

    assert (view.status, view.adopted, flags(view)) == ("review", (), ["repository_changed", "waived"])
    assert "a" in files_at(project, view.commit)


def test_a_branch_that_was_amended_and_rebased_is_adopted_as_it_is(engine, reviewed, project):
    task = reviewed(max_rounds=1)
    assert next_round(engine, task).blocked_code == "round_limit"
    commit(project, {"later": ""})
    git(project, "switch", engine.task(task).integration_branch)
    git(project, "rebase", "main")
    write(project, {"one.txt": "amended"})
    git(project, "commit", "--all", "--amend", "--no-edit")
    assert paths(engine.edits(task)) == ["one.txt"]

    view = adopt(engine, task)

    assert (view.status, paths(view.adopted[0]), paths(engine.changes(task))) == ("review", ["one.txt"], ["one.txt"])
    assert (git(project, "rev-parse", "HEAD"), git(project, "status", "--porcelain")) == (view.commit, "")
    git(project, "switch", "main")
    engine.send(ww.ApproveTask(task))
    assert land(engine, task).state == "succeeded"
    assert files_at(project, "main") == {"README.md": "A project.", "later": "", "one.txt": "amended"}


def test_a_recheck_of_an_amended_branch_says_how_to_keep_the_amendment(engine, reviewed, project):
    task = reviewed()
    git(project, "switch", engine.task(task).integration_branch)
    write(project, {"one.txt": "amended"})
    git(project, "commit", "--all", "--amend", "--no-edit")
    engine.send(ww.GenerateTaskEvidence(task))
    settle(engine)

    git(project, *engine.task(task).blocked_reason.split("`")[3].split()[1:])
    engine.send(ww.RetryBlocked(task))
    settle(engine)

    view = engine.task(task)
    assert (files_at(project, view.commit)["one.txt"], paths(view.adopted[0])) == ("amended", ["one.txt"])


def test_a_checkout_of_the_branch_keeps_its_own_changes(engine, reviewed, project):
    task = reviewed()
    tried(engine, task, {"one.txt": "from try"})
    git(project, "switch", engine.task(task).integration_branch)
    write(project, {"one.txt": "uncommitted"})

    view = adopt(engine, task)

    assert (view.status, (project / "one.txt").read_text()) == ("blocked", "uncommitted")
    git(project, "stash")
    engine.send(ww.RetryBlocked(task))
    settle(engine)
    assert (engine.task(task).status, (project / "one.txt").read_text()) == ("review", "from try")


class Killed(BaseException):
    pass


def test_a_kill_before_or_after_the_record_loses_nothing(engine, reviewed, project, monkeypatch):
    def killed_in(owner, method):
        def die(*_, **__):
            raise Killed

        with monkeypatch.context() as patch, pytest.raises(Killed):  # noqa: PT012
            patch.setattr(owner, method, die)
            engine.send(ww.AdoptEdits(task))

    task = reviewed()
    folder = tried(engine, task, {"one.txt": "mine"})
    killed_in(Ledger, "_commit")
    assert (engine.task(task).status, paths(engine.edits(task))) == ("review", ["one.txt"])

    write(folder, {"one.txt": "mine, again"})
    killed_in(GitIntegrator, "advance")
    commit_on_branch(engine, task, project, {"meanwhile": ""})
    git(project, "gc", "--prune=now")
    settle(engine)

    view = engine.task(task)
    assert (view.status, [paths(each) for each in view.adopted]) == ("review", [["one.txt"], ["meanwhile"]])
    assert (files_at(project, view.commit)["one.txt"], engine.edits(task)) == ("mine, again", None)


def test_only_the_primary_machine_takes_edits_and_the_others_get_them(tmp_path):
    make_repo(tmp_path / "origin", {"README.md": ""})
    make_repo(tmp_path / "exchange", None, "--bare")
    primary, secondary = Worker(tmp_path, "home"), Worker(tmp_path, "helper")
    with primary.engine, secondary.engine:
        task = primary.add(step("one"))
        primary.until(task, "review")
        refused("not_home", tried, secondary.engine, task)
        refused("not_home", secondary.engine.send, ww.AdoptEdits(task))
        tried(primary.engine, task, {"mine": "edit"})
        assert secondary.engine.edits(task) is None

        primary.engine.send(ww.AdoptEdits(task))

        assert "+edit" in secondary.engine.diff(task)
        primary.until(task, "review")
        secondary.engine.send(ww.RejectTask(task, "Again."))
        secondary.agents.acts["one"] = lambda session: {"seen": (session.directory / "mine").read_text()}
        while_running(secondary.engine, lambda: len(secondary.seen("job.queued")) == 2)
        assert files_at(primary.clone, primary.until(task, "review").commit)["seen"] == "edit"


def test_the_fakes_keep_merge_and_refuse_edits_as_git_does(tmp_path):
    fake = fakes.FakeGit()
    repo = fake.init(tmp_path, {"README.md": ""})
    with fakes.fake_engine(git=fake) as engine:
        task = engine.send(ww.CreateTask("Work", workspace=str(tmp_path), confirm=True, subtasks=(step("one"),))).id
        settle(engine)
        branch = engine.task(task).integration_branch
        with engine.try_out(task) as checkout:
            fake.write(checkout.path, {"a": "from try"})
        fake.commit(repo, branch, {"b": "from the branch"})
        assert paths(engine.edits(task)) == ["a", "b"]

        view = adopt(engine, task)

        assert (view.status, fake.tip(repo, branch), engine.edits(task)) == ("review", view.commit, None)
        assert fake.read_files(checkout.path) == fake.files(repo, branch)
        fake.write(checkout.path, {"a": "ours"})
        fake.commit(repo, branch, {"a": "theirs"})
        refused("edits_conflict", engine.send, ww.AdoptEdits(task))
        engine.send(ww.CancelTask(task))
        engine.send(ww.ArchiveTask(task))
        settle(engine)
        assert (fake.read_files(checkout.path)["a"], fake.files(repo, branch)["a"]) == ("ours", "theirs")
        assert engine.verify().problems == ()
