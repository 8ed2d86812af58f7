"""A task's path through the real runner, with real git."""

import pytest

import worksworn as ww
from tests.engine.agents import hand_in, hang, settle, step, titled, while_running
from tests.support import commit, files_at, git, make_repo, refused


def test_a_task_is_planned_worked_checked_and_landed(engine, create, project):
    task_id = create(engine, checks=("test -f README.md",))
    settle(engine)
    task = engine.task(task_id)
    assert (task.status, task.contract.acceptance_origin) == ("review", "ai-drafted")
    assert [(check.passed, check.commit) for check in task.checks] == [(True, task.commit)]
    assert sorted(files_at(project, "main")) == ["README.md"]

    engine.send(ww.ApproveTask(task_id, task.commit))
    assert [item.kind for item in engine.inbox()] == ["unlanded"]
    engine.send(ww.LandTask(task_id))
    settle(engine)

    assert (project / "one.txt").exists()
    assert git(project, "rev-parse", "main", "main^2").split() == [engine.task(task_id).landed_commit, task.commit]
    assert (engine.inbox(), engine.worktrees.list()) == ([], [])


def test_archiving_removes_a_landed_branch_and_keeps_one_that_has_not_landed(engine, create, project):
    landed, kept = create(engine, step("one")), create(engine, step("two"))
    settle(engine)
    for task in landed, kept:
        engine.send(ww.ApproveTask(task))
    engine.queue.finish(engine.send(ww.LandTask(landed)).id)
    for task in landed, kept:
        engine.send(ww.ArchiveTask(task))
    settle(engine)

    assert git(project, "branch", "--format=%(refname:short)").split() == ["main", engine.task(kept).integration_branch]
    assert len(git(project, "worktree", "list").splitlines()) <= 2


def test_nothing_is_written_or_run_before_the_confirmation(engine, create, agents, project, tmp_path):
    commit(project, {"worksworn.toml": f'setup = ["touch {tmp_path}/ran"]\n[checks]\nt = "touch {tmp_path}/ran"'})
    task = create(engine, confirm=False)
    settle(engine)
    assert [session.brief.role for session in agents.sessions] == ["planner"]
    assert not (tmp_path / "ran").exists()
    (question,) = engine.inbox()

    engine.send(ww.ConfirmPermission(task, question.id))
    settle(engine)

    assert engine.task(task).status == "review"
    assert (tmp_path / "ran").exists()
    assert engine.task(create(engine, confirm=False, permission="read-only")).confirmation is None


def test_two_subtasks_added_in_one_edit_get_distinct_ids_and_none_is_reused(engine, create):
    task = create(engine, step("one"), step("gone"), auto_start=False)
    gone = titled(engine.task(task), "gone").id
    engine.send(ww.EditSubtasks(task, remove=(gone,)))

    engine.send(ww.EditSubtasks(task, add=(step("two", "one"), step("three", "one"))))

    assert len({gone, *(subtask.id for subtask in engine.task(task).subtasks)}) == 4


def test_removing_a_subtask_that_others_depend_on_is_refused_with_their_names(engine, create):
    task = create(engine, step("one"), step("two", "one"), step("three", "one"), auto_start=False)

    message = refused("invalid_plan", engine.send, ww.EditSubtasks(task, remove=(engine.task(task).subtasks[0].id,)))

    assert "'two', 'three'" in message


def test_a_task_whose_subtasks_were_each_approved_is_redone_when_rejected(engine, create, agents, project):
    task = create(engine, step("one"), step("two"))
    settle(engine)
    for subtask in engine.task(task).subtasks:
        engine.send(ww.ApproveSubtask(subtask.id))

    engine.send(ww.RejectTask(task, "Not like this."))
    settle(engine)

    view = engine.task(task)
    assert (view.status, view.round) == ("review", 2)
    assert files_at(project, view.commit).items() >= {"one.txt": "round 2", "two.txt": "round 2"}.items()
    assert "Not like this." in agents.of("one")[1].brief.feedback
    assert "+round 2" in engine.diff(task, since_rejection=True)


@pytest.mark.parametrize(("moment", "lands"), [("merge", False), ("advance", True)])
def test_a_task_cancelled_in_mid_merge_lands_only_what_was_prepared(start, create, project, moment, lands):
    user = start()
    task, real = create(user, step("one")), user._deps.integrator

    class CancelsFirst:
        def __getattr__(self, name):
            if name == moment:
                user.send(ww.CancelTask(task))
            return getattr(real, name)

    settle(start(integrator=CancelsFirst()))

    assert ("one.txt" in files_at(project, user.task(task).integration_branch)) == lands
    assert [job.state for job in user.queue.list().jobs] == ["succeeded" if lands else "cancelled"]
    (kept,) = user.worktrees.list()
    assert "one.txt" in files_at(project, kept.branch)


def test_six_hundred_progress_reports_leave_the_first_event_in_the_history(engine, create, agents):
    async def chatty(session):
        for number in range(600):
            await session.tools["update_progress"].call({"note": f"step {number}"})
        await hand_in(session)

    agents.acts["one"] = chatty
    task = create(engine, step("one"))
    settle(engine)

    history = list(engine.events(task))
    assert history[0].type == "task.created"
    assert [e.data["note"] for e in history if e.type == "session.progress"] == [f"step {n}" for n in range(600)]
    assert next(engine.events(engine.task(task).subtasks[0].id)).type == "subtask.planned"


def test_evidence_that_fails_itself_starts_no_dependant(engine, create, agents):
    async def honest(session):
        await hand_in(session, "fail")

    agents.acts["one"] = honest
    task = create(engine, step("one"), step("two", "one"))
    settle(engine)

    assert agents.of("two") == []
    assert (engine.task(task).status, titled(engine.task(task), "two").waiting_for) == ("blocked", "one")


async def _does_nothing(session):
    return None


def test_an_agent_that_ends_having_done_nothing_fails_its_attempt(engine, create, agents):
    agents.acts["one"] = _does_nothing
    task = create(engine, step("one"))
    settle(engine)

    first, second = agents.of("one")
    assert (first.brief.attempt, second.brief.attempt) == (1, 2)
    assert "without evidence" in second.brief.feedback[0]
    assert "No attempts are left" in engine.task(task).blocked_reason


@pytest.mark.parametrize(
    ("attempts", "budget", "code"), [(6, 100, "subtask_blocked"), (100, 6, "budget_spent")], ids=["attempts", "budget"]
)
def test_limits_hold_over_a_restart_for_an_agent_that_always_fails(start, create, agents, attempts, budget, code):
    async def fails(session):
        if len(agents.sessions) == 3:
            await hang(session)

    agents.acts["one"] = fails
    task = create(start(), step("one"), budget=ww.Budget(sessions=budget, cost=5))
    while_running(start(max_attempts=attempts), lambda: len(agents.sessions) == 3)
    restarted = start(max_attempts=attempts)
    settle(restarted)

    # The session that the restart cut short counts as a session, but not as a failed attempt.
    assert len(agents.sessions) == (7 if code == "subtask_blocked" else 6)
    assert restarted.task(task).blocked_code == code


def test_subtasks_see_the_feature_branch_and_a_dependant_sees_its_dependency(engine, create, agents, project):
    git(project, "switch", "--create", "feature")
    for number in 1, 2, 3:
        commit(project, {f"{number}.md": "mine"})
    agents.acts["two"] = lambda session: {"seen": " ".join(sorted(p.name for p in session.directory.glob("[!.]*")))}
    task = create(engine, step("one"), step("two", "one"))
    settle(engine)
    engine.send(ww.ApproveTask(task))
    engine.queue.finish(engine.send(ww.LandTask(task)).id)

    assert files_at(project, "feature")["seen"] == "1.md 2.md 3.md README.md one.txt"
    assert sorted(files_at(project, "main")) == ["README.md"]


def test_a_repository_with_no_commit_is_told_to_make_one(engine, create, tmp_path):
    assert "make one" in refused("no_commit", create, engine, workspace=make_repo(tmp_path / "empty"))


def test_a_default_branch_named_trunk_works(engine, create, tmp_path):
    repo = make_repo(tmp_path / "old", {"a": "a"}, branch="trunk")
    task = create(engine, step("one"), workspace=repo)
    settle(engine)
    engine.send(ww.ApproveTask(task))
    engine.queue.finish(engine.send(ww.LandTask(task)).id)

    assert "one.txt" in files_at(repo, "trunk")


def test_a_missing_identity_is_named_before_any_agent_runs(engine, create, project):
    git(project, "config", "--remove-section", "user")
    git(project, "config", "user.useConfigOnly", "true")

    assert "user.name" in refused("no_identity", create, engine)
    assert engine.position == 0


def test_a_failing_final_check_brings_one_rework_and_then_a_flagged_review(engine, create, agents):
    task = create(engine, step("one"), checks=(ww.Check("slow", "echo broken; false", when="final"),))
    settle(engine)

    view = engine.task(task)
    assert (view.status, view.round, [flag.code for flag in view.flags]) == ("review", 1, ["checks_failing"])
    assert "broken" in agents.of("one")[1].brief.feedback[0]
    assert len(agents.of("one")) == 2


def test_a_follow_up_starts_from_its_unlanded_parent_and_lands_both(engine, create, agents, project):
    parent = create(engine, step("one"))
    settle(engine)
    engine.send(ww.ApproveTask(parent))
    child = create(engine, parents=(parent,), workspace=None)
    agents.acts["one"] = {"more.txt": "more"}
    settle(engine)
    engine.send(ww.ApproveTask(child))
    engine.queue.finish(engine.send(ww.LandTask(child)).id)

    assert "Passed: 1 of 1" in agents.of("planner")[0].prompt
    assert {"one.txt", "more.txt"} <= set(files_at(project, "main"))
    assert engine.inbox() == []


def test_an_open_plan_takes_subtasks_while_it_runs_and_reaches_review_once_closed(engine, create):
    task = create(engine, planner=False, open_plan=True)
    for title in "one", "two":
        engine.send(ww.EditSubtasks(task, add=(step(title),)))
        settle(engine)
    assert engine.task(task).status == "in-progress"

    engine.send(ww.ClosePlan(task))
    settle(engine)

    assert engine.task(task).status == "review"


def test_without_git_sessions_work_in_the_folder_itself(engine, create, tmp_path):
    (tmp_path / "plain").mkdir()
    task = create(engine, workspace=tmp_path / "plain", git=False, checks=("test -f one.txt && test -f two.txt",))
    settle(engine)

    view = engine.task(task)
    assert (view.status, view.commit, view.checks[0].passed) == ("review", None, True)


def test_a_workspace_that_has_gone_blocks_before_any_prompt(engine, create, agents, project):
    task = create(engine)
    project.rename(project.with_name("moved"))
    settle(engine)
    assert (agents.sessions, engine.task(task).blocked_code) == ([], "start_failed")

    project.with_name("moved").rename(project)
    engine.send(ww.RetryBlocked(task))
    settle(engine)

    assert engine.task(task).status == "review"


def test_the_users_comment_outlives_an_automatic_rework(engine, create, agents):
    task = create(engine, step("one"), checks=(ww.Check("slow", "! grep 'round 2' one.txt", when="final"),))
    settle(engine)
    engine.send(ww.RejectTask(task, "Never use eval."))
    settle(engine)

    assert ["Never use eval." in session.brief.feedback for session in agents.of("one")] == [False, True, True]


def test_a_note_on_a_block_of_the_whole_task_reaches_its_workers(engine, create, agents):
    task = create(engine, budget=ww.Budget(sessions=1))
    settle(engine)

    engine.send(ww.RetryBlocked(task, note="Be brief.", budget=ww.Budget(sessions=9)))
    settle(engine)

    assert agents.of("one")[0].brief.feedback == ("Be brief.",)
