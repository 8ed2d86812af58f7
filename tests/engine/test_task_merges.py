"""A task's work in the queue: checks, goals, repairs and landing, on real repositories."""

import shutil
from pathlib import Path

import pytest

import worksworn as ww
from tests.engine.agents import hand_in, settle, step, titled
from tests.support import commit, files_at, git, make_repo, refused, write

CLASH = {"one": {"same": "one\n"}, "two": {"same": "two\n"}}


def land(engine, task):
    engine.send(ww.ApproveTask(task))
    return engine.queue.finish(engine.send(ww.LandTask(task)).id)


def test_a_failed_check_goes_back_to_its_culprit_which_finds_its_files_and_the_tip(engine, create, agents, project):
    seen = []

    def worker(session):
        seen.append(sorted(path.name for path in session.directory.glob("[!.]*")))
        return {"broken": None} if session.brief.feedback else {"broken": "", "kept": ""}

    agents.acts["two"] = worker
    task = create(engine, step("one"), step("two"), checks=("test ! -e broken || { echo it broke; false; }",))
    settle(engine, kinds=["check-base", "worker", "collect"])
    settle(engine, kinds=["merge"])
    settle(engine)

    assert seen == [["README.md"], ["README.md", "broken", "kept", "one.txt"]]
    assert "it broke" in agents.of("two")[1].brief.feedback[0]
    assert len(agents.of("one")) == 1
    assert sorted(files_at(project, engine.task(task).commit)) == ["README.md", "kept", "one.txt"]


def test_a_given_check_that_fails_on_the_base_is_a_goal_that_gates_once_it_has_passed(engine, create, agents):
    agents.acts["three"] = lambda session: {"two.txt": "back" if session.brief.feedback else None}
    task = create(engine, step("one"), step("two", "one"), step("three", "two"), checks=("test -e two.txt",))
    settle(engine)

    view = engine.task(task)
    assert ([subtask.attempt for subtask in view.subtasks], view.checks[0].passed) == ([1, 1, 2], True)


@pytest.mark.parametrize("answer", ["mend", "goal"])
def test_a_failing_check_of_the_repository_blocks_before_any_worker(engine, create, agents, project, answer):
    commit(project, {"worksworn.toml": '[checks]\ntests = "cat one.txt"'})
    task = create(engine, step("one"))
    settle(engine)
    assert ("one.txt" in engine.task(task).blocked_reason, agents.sessions) == (True, [])

    if answer == "mend":
        commit(project, {"one.txt": "mended"})
    engine.send(ww.RetryBlocked(task, goals=("tests",) * (answer == "goal")))
    settle(engine)

    assert (engine.task(task).status, engine.task(task).subtasks[0].attempt) == ("review", 1)


def test_a_check_whose_program_is_missing_blocks_and_is_no_goal(engine, create, agents):
    task = create(engine, step("one"), checks=("no-such-program -q",))
    settle(engine)

    assert ("no-such-program" in engine.task(task).blocked_reason, agents.sessions) == (True, [])


def test_the_checks_of_the_base_run_and_review_flags_deleted_tests_and_an_edited_recipe(
    engine, create, agents, project
):
    commit(project, {"worksworn.toml": '[checks]\ntests = "echo of the base"', "tests/test_hard.py": ""})
    agents.acts["one"] = {"tests/test_hard.py": None, "worksworn.toml": '[checks]\ntests = "echo of the agent"'}
    task = create(engine, step("one"))
    settle(engine)

    view = engine.task(task)
    assert view.checks[0].output.strip() == "of the base"
    assert [flag.code for flag in view.flags] == ["tests_deleted", "config_edited"]


def test_a_conflict_is_repaired_in_its_own_worktree_without_what_setup_made(engine, create, agents, project):
    commit(project, {"worksworn.toml": 'copy = [".env"]\nsetup = ["touch made"]', ".gitignore": ".env"})
    write(project, {".env": "secret"})
    agents.acts = {**CLASH, "repair": lambda session: {"same": (session.directory / ".env").read_text()[:1]}}
    task = create(engine, step("one"), step("two"))
    settle(engine, kinds=["worker", "collect"])
    settle(engine)

    files = files_at(project, engine.task(task).commit)
    assert (files["same"], {".env", "made"} & set(files)) == ("s", set())
    assert "same" in agents.of("repair")[0].brief.feedback[0]
    assert engine.worktrees.list() == []


@pytest.fixture
def stuck(engine, create, agents):
    """A task whose second job conflicts, and whose repairs left the markers in, twice."""
    agents.acts = {**CLASH, "repair": {}}
    task = create(engine, step("one"), step("two"), step("three"), max_sessions=1)
    settle(engine, kinds=["worker", "collect"])
    settle(engine)
    assert (len(agents.of("repair")), [item.kind for item in engine.inbox()]) == (2, ["conflict"])
    assert "markers" in agents.of("repair")[1].brief.feedback[1]
    return engine.task(task)


@pytest.mark.parametrize(("answer", "same"), [("retry", "redone"), ("waive", "one"), ("cancel", "one")])
def test_after_two_failed_repairs_the_lane_moves_on_and_the_old_work_never_lands(
    engine, stuck, agents, project, answer, same
):
    two = titled(stuck, "two")
    agents.acts["two"] = {"same": "redone"}
    answers = {
        "retry": ww.RetryBlocked(stuck.id),
        "waive": ww.WaiveSubtask(two.id, "Not needed."),
        "cancel": ww.CancelTask(stuck.id),
    }

    engine.send(answers[answer])
    settle(engine)

    assert engine.task(stuck.id).status == ("cancelled" if answer == "cancel" else "review")
    assert (engine.queue.list().holders, engine.queue.job(two.job_id).state) == ((), "abandoned")
    assert files_at(project, stuck.integration_branch)["same"] == same
    refused("invalid_job_state", engine.send, ww.RetryJob(two.job_id))


def test_the_users_resolution_unblocks_the_task(engine, stuck, project):
    job = engine.queue.job(titled(stuck, "two").job_id)
    write(job.integration_worktree, {"same": "by hand"})

    engine.send(ww.ResolveJob(job.job_id))
    settle(engine)

    assert files_at(project, engine.task(stuck.id).commit)["same"] == "by hand"


def test_a_task_that_cannot_land_frees_the_lane_and_its_follow_up_merges_the_target(engine, create, agents, project):
    agents.acts = {**CLASH, "Merge main": {"same": "both\n"}}
    first, second = create(engine, step("one")), create(engine, step("two"))
    settle(engine)
    assert land(engine, first).state == "succeeded"

    job = land(engine, second)

    assert (job.state, job.conflict_files, engine.queue.list().holders) == ("failed", ("same",), ())
    assert agents.of("repair") == []
    assert engine.inbox()[0].next == f"worksworn update {second}"

    follow_up = create(engine, title="Merge main", parents=(second,), planner=False)
    settle(engine)

    assert "same" in agents.of("Merge main")[0].brief.feedback[0]
    assert land(engine, follow_up).state == "succeeded"
    assert ((project / "same").read_text(), engine.inbox()) == ("both\n", [])


def test_landing_runs_the_checks_on_the_merge_with_what_the_user_did_meanwhile(engine, create, project):
    task = create(engine, step("one"), checks=(ww.Check("slow", "test ! -e mine -o ! -e one.txt", when="final"),))
    settle(engine)
    tip = commit(project, {"mine": ""})

    assert (land(engine, task).error.code, git(project, "rev-parse", "main")) == ("checks_failed", tip)
    job = engine.queue.finish(engine.send(ww.LandTask(task, override_checks="They can coexist.")).id)
    assert job.state == "succeeded"


def test_what_lands_is_the_approved_commit_whatever_happens_to_its_branch(engine, create, project):
    task = create(engine, step("one"))
    settle(engine)
    git(project, "switch", engine.task(task).integration_branch)
    sneaked = commit(project, {"sneaked": ""})
    git(project, "switch", "main")

    refused("stale_approval", engine.send, ww.ApproveTask(task, sneaked))
    land(engine, task)

    assert sorted(files_at(project, "main")) == ["README.md", "one.txt"]


@pytest.mark.parametrize("lost", ["folder", ".git"])
def test_a_worktree_that_is_damaged_during_a_run_fails_the_attempt_by_name(engine, create, agents, project, lost):
    # A folder with no `.git` file would resolve to this repository around the home.
    around = project.parent
    git(around, "init")

    async def worker(session):
        write(session.directory, {"work": str(session.brief.attempt)})
        if session.brief.attempt == 1:
            shutil.rmtree(session.directory) if lost == "folder" else (session.directory / ".git").unlink()
        await hand_in(session)

    agents.acts["one"] = worker
    task = create(engine, step("one"))
    settle(engine)

    assert str(agents.sessions[0].directory) in agents.of("one")[1].brief.feedback[0]
    assert files_at(project, engine.task(task).commit)["work"] == "2"
    assert (git(around, "ls-files"), git(project, "status", "--porcelain")) == ("", "")


def test_a_hook_that_fails_and_says_conflict_blocks_with_its_words_and_keeps_the_work(engine, create, project):
    hook = project / ".git/hooks/pre-commit"
    hook.write_text("#!/bin/sh\necho 'CONFLICT with the style guide' >&2\nexit 1\n")
    hook.chmod(0o755)
    task = create(engine, step("one"))
    settle(engine)

    assert "style guide" in engine.task(task).blocked_reason
    assert Path(engine.worktrees.list()[0].path, "one.txt").exists()
    hook.unlink()
    engine.send(ww.RetryBlocked(task))
    settle(engine)
    assert engine.task(task).status == "review"


NAMES = ["a b", "é漢字", '"it\'s"', "new\nline", "-dash"]


@pytest.mark.parametrize("kind", ["sha1", "sha256", "linked"])
@pytest.mark.parametrize("title", ["-漢" * 60, '--force "it\'s"\n..@{.lock'])
def test_any_title_and_file_name_lands_in_any_kind_of_repository(engine, create, agents, tmp_path, kind, title):
    repo = make_repo(tmp_path / "a répo", {"a": "a"}, f"--object-format={'sha256' if kind == 'sha256' else 'sha1'}")
    if kind == "linked":
        git(repo, "worktree", "add", "-b", "mine", str(repo := tmp_path / "linked"))
    agents.acts = {title: dict.fromkeys(NAMES, "one\n"), "two": dict.fromkeys(NAMES, "two\n")}
    agents.acts["repair"] = dict.fromkeys(NAMES, "both\n")
    task = create(engine, step(title), step("two"), title=title, workspace=repo, checks=("true",))
    settle(engine, kinds=["check-base", "worker", "collect"])
    settle(engine)

    assert land(engine, task).state == "succeeded"
    assert [(repo / name).read_text() for name in NAMES] == ["both\n"] * len(NAMES)
    assert {job.conflict_files for job in engine.queue.list().jobs} == {(), tuple(sorted(NAMES))}


@pytest.mark.parametrize("whose", ["given", "the repository's"])
def test_a_follow_up_answers_to_the_checks_that_kept_its_parent_from_landing(engine, create, agents, project, whose):
    check = "test ! -e one.txt -o ! -e mine"
    if whose != "given":
        commit(project, {"worksworn.toml": f'[checks]\nt = "{check}"'})
    agents.acts = {"one": {"one.txt": "", "worksworn.toml": ""}, "Merge main": {}}
    parent = create(engine, step("one"), checks=(check,) * (whose == "given"))
    settle(engine)
    commit(project, {"mine": ""})
    assert land(engine, parent).error.code == "checks_failed"

    follow_up = create(engine, title="Merge main", parents=(parent,), planner=False)
    settle(engine)
    assert engine.task(follow_up).status == "blocked"

    agents.acts["Merge main"] = {"mine": None}
    engine.send(ww.RetryBlocked(follow_up))
    settle(engine)
    assert land(engine, follow_up).state == "succeeded"
    assert "landing_failed" not in [flag.code for flag in engine.task(parent).flags]


def test_naming_the_workspace_of_a_follow_up_again_keeps_its_parents_work(engine, create, project, tmp_path):
    parent = create(engine, step("one"))
    settle(engine)
    engine.send(ww.ApproveTask(parent))
    child = create(engine, parents=(parent,))
    git(project, "worktree", "add", "--detach", str(tmp_path / "linked"))

    for workspace in project, tmp_path / "linked":
        engine.send(ww.UpdateContract(child, workspace=workspace))
        assert engine.task(child).base_commit == engine.task(parent).commit


def test_a_retry_takes_up_the_fixed_target_and_not_whatever_head_is_by_then(engine, create, project):
    commit(project, {"worksworn.toml": '[checks]\nt = "test -e one.txt"'})
    task = create(engine, step("one"), base_ref="HEAD")
    settle(engine)
    git(project, "switch", "--create", "experiment")
    commit(project, {"unfinished": ""})

    engine.send(ww.RetryBlocked(task, goals=("t",)))

    assert engine.task(task).base_commit == git(project, "rev-parse", "main")


def test_a_mistyped_check_is_corrected_before_any_worker_and_never_after(engine, create):
    task = create(engine, step("one"), checks=("tesst ! -e one.txt",))
    settle(engine)

    engine.send(ww.UpdateContract(task, checks=("test ! -e one.txt",)))
    engine.send(ww.RetryBlocked(task))
    settle(engine)

    assert "'test ! -e one.txt' failed" in engine.task(task).blocked_reason
    assert "has already started" in refused("illegal_move", engine.send, ww.UpdateContract(task, checks=()))


def test_a_waiver_says_so_when_an_earlier_round_stays_in(engine, create, agents):
    async def gives_up(session):
        await session.tools["report_blocker"].call({"reason": "I cannot."})

    task = create(engine, step("one"))
    settle(engine)
    agents.acts["one"] = gives_up
    engine.send(ww.RejectTask(task, "It is dangerous."))
    settle(engine)
    engine.send(ww.WaiveSubtask(engine.task(task).subtasks[0].id, "Never mind."))

    assert "earlier round is still in" in engine.task(task).flags[0].detail


def test_an_integration_branch_that_was_moved_back_blocks_until_it_is_restored(engine, create, project):
    task = create(engine, step("one"))
    for kinds in ["worker", "collect"], ["merge"]:
        settle(engine, kinds=kinds)
    git(project, "branch", "--force", engine.task(task).integration_branch, "main")
    settle(engine)

    git(project, *engine.task(task).blocked_reason.split("`")[1].split()[1:])
    engine.send(ww.RetryBlocked(task))
    settle(engine)

    assert "one.txt" in files_at(project, engine.task(task).commit)


def test_landing_is_repeated_only_if_the_user_undid_it(engine, create, project):
    task = create(engine, step("one"))
    settle(engine)
    first = land(engine, task)
    assert engine.send(ww.LandTask(task)).id == first.job_id
    git(project, "reset", "--hard", "HEAD~1")
    commit(project, {})

    engine.queue.finish(engine.send(ww.LandTask(task)).id)

    assert ((project / "one.txt").exists(), engine.task(task).landed_commit) == (
        True,
        git(project, "rev-parse", "main"),
    )
