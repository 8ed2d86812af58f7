"""Which machine runs what, and which work is kept, when machines share no disk."""

import asyncio
import threading
from itertools import count

import pytest

import worksworn as ww
from tests.cluster.in_process_machine import blocker
from tests.engine.agents import Agents, hand_in, step, while_running
from tests.support import commit, eventually, files_at, git, make_repo, refused, write
from worksworn.config import Clone
from worksworn.engine.work.crash_recovery import clear_away


def together(machines, condition):
    async def work():
        async with machines[0].engine.runner(), machines[1].engine.runner(), asyncio.timeout(40):
            while not condition():  # noqa: ASYNC110
                await asyncio.sleep(0.01)

    asyncio.run(work())


def claims(machine, kind):
    return [claim for claim in machine.seen("work.claimed") if claim["ticket"]["work"]["kind"] == kind]


def test_a_later_session_waits_for_the_live_machine_that_has_its_files(machine):
    primary, secondary = machine("home"), machine("helper")
    secondary.agents.acts["one"] = blocker
    task = primary.add(step("one"))
    while_running(secondary.engine, lambda: secondary.seen("work.ended"))
    secondary.agents.acts.clear()
    primary.engine.send(ww.RetryBlocked(task, note="8080"))
    other = primary.add(step("two"))

    primary.until(other, "review")
    assert not primary.agents.of("one")
    together((primary, secondary), lambda: primary.engine.task(task).status == "review")

    assert sorted(files_at(primary.clone, primary.engine.task(task).commit)) == ["README.md", "half", "one.txt"]


def test_a_worktree_of_an_earlier_round_is_rescued_where_it_is_and_the_log_names_the_ref(machine, tmp_path):
    primary, secondary = machine("home"), machine("helper")
    task = primary.add(step("one"))
    while_running(secondary.engine, lambda: secondary.seen("job.queued"))
    (folder,) = (secondary.home / "worktrees").iterdir()
    write(folder, {"late": "edit"})
    primary.until(task, "review")
    primary.engine.send(ww.RejectTask(task, "Again."))
    primary.until(task, "review")

    together((primary, secondary), lambda: not primary.engine.worktrees.list())

    (ref,) = filter(None, (removal["rescue_ref"] for removal in primary.seen("worktree.removed")))
    (pushed,) = git(tmp_path / "exchange", "for-each-ref", "--format=%(refname)", f"{ref}-*").split()
    assert files_at(tmp_path / "exchange", pushed)["late"] == "edit"
    assert files_at(primary.clone, primary.engine.task(task).commit)["one.txt"] == "round 2"


def test_a_session_that_is_called_off_keeps_its_folder_until_it_has_stopped(machine):
    primary, turns, found = machine("home"), count(), []

    async def slow_to_stop(session):
        if (turn := next(turns)) == 2:
            found.extend(path.read_text() for path in session.directory.glob("last"))
            found.append("started")
        elif turn == 1:
            primary.engine.send(ww.RejectSubtask(primary.engine.task(task).subtasks[0].id, "Again."))
            try:
                await asyncio.Event().wait()
            finally:
                await asyncio.sleep(1.3)
                write(session.directory, {"last": str((session.directory / "README.md").exists())})

    primary.agents.acts["two"] = slow_to_stop
    task = primary.add(step("one"), step("two", "one"))
    while_running(primary.engine, lambda: "started" in found)

    assert found == ["True", "started"]


def test_clearing_away_an_old_attempt_late_leaves_the_folder_to_a_session_that_is_still_in_it(machine):
    primary, seen = machine("home"), []

    async def be_called_off(session):
        if len(primary.agents.sessions) == 2:
            primary.engine.send(ww.CancelTask(task))
            first = primary.engine._ledger.now().session(primary.agents.sessions[0].id)
            clear_away(primary.engine._deps, primary.engine._ledger, first.spec.ticket)
            seen.append((session.directory / "README.md").exists())

    primary.agents.acts["one"] = be_called_off
    task = primary.add(step("one"))
    while_running(primary.engine, lambda: seen)

    assert seen == [True]


def test_a_commit_by_hand_on_the_integration_branch_reaches_review(machine):
    primary, secondary = machine("home"), machine("helper")
    task = primary.add(step("one"))

    async def merge_only():
        async with primary.engine.runner(kinds=("worker", "collect", "merge")) as runner:
            await runner.until_idle()

    asyncio.run(merge_only())
    git(primary.clone, "switch", primary.engine.task(task).integration_branch)
    by_hand = commit(primary.clone, {"mend": ""})
    other = primary.add(step("two"))
    while_running(secondary.engine, lambda: len(secondary.seen("job.queued")) == 2)

    assert primary.until(task, "review").commit == by_hand
    assert primary.engine.task(other).status != "blocked"


def test_a_conflict_between_a_secondarys_sessions_is_repaired_on_the_primary(machine):
    primary, secondary = machine("home"), machine("helper")
    secondary.agents.acts |= {"one": {"same": "1\n"}, "two": {"same": "2\n"}}
    primary.agents.acts["repair"] = {"same": "both\n"}
    task = primary.add(step("one"), step("two"))
    while_running(secondary.engine, lambda: len(secondary.seen("job.queued")) == 2)

    together(
        (primary, secondary),
        lambda: primary.engine.task(task).status == "review" and not primary.engine.worktrees.list(),
    )

    assert "+both" in secondary.engine.diff(task)
    assert primary.engine.verify().ok


@pytest.mark.parametrize("moment", ["task.started", "subtask.evidence_submitted", "job.queued", "job.prepared"])
def test_work_resumes_by_itself_when_the_exchange_is_back(machine, tmp_path, caplog, monkeypatch, moment):
    monkeypatch.setattr("worksworn.engine.cluster.topology.EXCHANGE_RETRY_S", 0.05)
    primary, secondary = machine("home"), machine("helper")
    exchange, away = tmp_path / "exchange", tmp_path / "away"
    commit(primary.clone, {"unpushed": ""})
    check = f"test ! -e one.txt || test -e {away}.once || (touch {away}.once; mv {exchange} {away})"
    task = primary.add(step("one"), checks=(check,) if moment == "job.prepared" else ())

    async def leave(session):
        write(session.directory, {"one.txt": ""})
        exchange.rename(away)
        await hand_in(session)

    def come_back():
        eventually(lambda: "exchange of project" in caplog.text, 20)
        away.rename(exchange)

    mender = threading.Thread(target=come_back)
    mender.start()
    if moment == "task.started":
        exchange.rename(away)
    elif moment == "subtask.evidence_submitted":
        secondary.agents.acts["one"] = leave
    while_running(secondary.engine, lambda: secondary.seen("job.queued") or secondary.seen("task.blocked"))
    if moment == "job.queued":
        exchange.rename(away)
    while_running(primary.engine, lambda: primary.engine.task(task).status != "in-progress")
    mender.join()

    assert (primary.engine.task(task).status, len(claims(primary, "worker"))) == ("review", 1)


def test_an_exchange_that_stays_away_blocks_the_task_and_is_named(machine, tmp_path, monkeypatch):
    monkeypatch.setattr("worksworn.engine.cluster.topology.EXCHANGE_RETRY_S", 0.05)
    primary, secondary = machine("home"), machine("helper", lease_s=0.2, max_lost_claims=2)
    commit(primary.clone, {"unpushed": ""})
    task = primary.add(step("one"))
    (tmp_path / "exchange").rename(tmp_path / "away")

    assert "exchange of project" in secondary.until(task, "blocked").blocked_reason


def test_an_exchange_that_hangs_is_named_without_its_address(machine, tmp_path):
    primary = machine("home", git_merge_timeout_s=0.3)
    write(tmp_path / "exchange/hooks", {"pre-receive": "#!/bin/sh\nsleep 30\n"})
    (tmp_path / "exchange/hooks/pre-receive").chmod(0o755)

    with pytest.raises(ww.Fault) as caught:
        primary.add(step("one"))

    assert (caught.value.code, str(tmp_path / "exchange") in caught.value.message) == ("exchange_failed", False)


def test_landing_from_elsewhere_does_not_wait_for_a_primary_that_is_down(machine):
    primary, secondary = machine("home", lease_s=0.6), machine("helper")
    task = primary.add(step("one"))
    primary.until(task, "review")
    secondary.engine.send(ww.ApproveTask(task))
    job = secondary.engine.send(ww.LandTask(task)).id

    assert secondary.engine.queue.finish(job).state == "queued"
    assert primary.engine.queue.finish(job).integrated_commit == git(primary.clone, "rev-parse", "main")


def test_only_the_primarys_branch_says_whether_a_task_has_landed(machine):
    primary, secondary = machine("home"), machine("helper")
    task = primary.add(step("one"))
    primary.until(task, "review")
    primary.engine.send(ww.ApproveTask(task))
    for each, has_landed in (secondary, False), (primary, True):
        commit(each.clone, {"one.txt": "round 1"})
        each.engine.notice_landings()
        assert bool(each.engine.task(task).landed_commit) == has_landed

    git(secondary.clone, "reset", "--hard", "HEAD~1")
    secondary.engine.notice_landings()
    assert secondary.engine.inbox() == []


def test_a_machine_with_no_slots_leaves_shared_work_to_the_others(machine):
    primary, board = machine("home"), machine("board", worker_sessions=0)
    task = primary.add(step("one"), checks=("true",))

    together((board, primary), lambda: primary.engine.task(task).status == "review")

    assert len({claim["owner"]["name"] for claim in primary.seen("work.claimed")}) == 1
    assert "one.txt" in board.engine.diff(task)


def test_a_fixed_base_is_taken_from_the_clone_that_has_it_and_never_from_one_that_is_behind(machine):
    primary, secondary = machine("home"), machine("helper")
    broken = commit(secondary.clone, {"worksworn.toml": '[checks]\nfine = "test -e mend"\n'})
    task = secondary.add(step("one"))
    primary.until(task, "blocked")

    primary.engine.send(ww.RetryBlocked(task))
    assert primary.until(task, "blocked").base_commit == broken
    mended = commit(secondary.clone, {"mend": ""})
    secondary.engine.send(ww.RetryBlocked(task))

    assert primary.until(task, "review").base_commit == mended


def test_work_handed_in_before_the_log_was_shared_is_committed(tmp_path, project):
    def engine(**config):
        return ww.open_engine(tmp_path / "home", ww.Config(sandbox="off", **config), agents=agents)

    async def session_only():
        async with alone.runner(kinds=("worker",)) as runner:
            await runner.until_idle()

    agents, other = Agents(), make_repo(tmp_path / "other", {})
    with engine() as alone:
        create = ww.CreateTask("Count", workspace=str(project), subtasks=(step("one"),), confirm=True)
        task = alone.send(create).id
        asyncio.run(session_only())
    with engine(clones={"other": Clone(path=str(other), exchange="unused")}) as among_others:
        while_running(among_others, lambda: among_others.task(task).status == "review")

    assert len(agents.of("one")) == 1


def test_a_path_that_is_no_clone_is_refused_before_any_work_is_taken(tmp_path):
    config = ww.Config(clones={"shop": Clone(path="clones/shop", exchange="unused")})

    message = refused("invalid_config", ww.open_engine, tmp_path / "home", config)

    assert str(tmp_path / "home/clones/shop") in message
