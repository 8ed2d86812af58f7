"""Many threads and processes on one log."""

import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor

import worksworn as ww
from tests.engine.agents import Clock, evidence, finish, step
from tests.support import refused

processes = multiprocessing.get_context("spawn")


def test_one_request_id_from_five_threads_and_after_a_restart_has_one_effect(start, project):
    engines, barrier = [start() for _ in range(3)], threading.Barrier(5)
    command = ww.CreateTask("Once", workspace=str(project))

    def send(number):
        barrier.wait()
        return engines[number % 3].send(command, request_id="r1")

    with ThreadPoolExecutor(5) as pool:
        receipts = set(pool.map(send, range(5)))
    restarted = start()

    assert receipts == {restarted.send(command, request_id="r1")}
    assert [event.type for event in restarted.events()].count("task.created") == 1


def test_a_repeat_is_answered_even_when_the_command_would_now_be_refused(engine, create):
    task = create(engine)
    first = engine.send(ww.CancelTask(task), request_id="stop")

    assert engine.send(ww.CancelTask(task), request_id="stop") == first
    refused("illegal_move", engine.send, ww.CancelTask(task), request_id="stop again")


def test_a_repeat_is_answered_though_its_repository_has_gone(engine, project):
    command = ww.CreateTask("Once", workspace=str(project))
    first = engine.send(command, request_id="r1")
    project.rename(project.with_name("moved"))

    assert engine.send(command, request_id="r1") == first


def test_a_request_id_with_another_body_is_refused(engine, project):
    engine.send(ww.CreateTask("One", workspace=str(project)), request_id="r1")

    refused("request_id_reused", engine.send, ww.CreateTask("Two", workspace=str(project)), request_id="r1")


def test_a_refusal_does_not_use_up_its_request_id(engine, create):
    task = create(engine)
    refused("illegal_move", engine.send, ww.ArchiveTask(task), request_id="r1")
    engine.send(ww.CancelTask(task))

    assert engine.send(ww.ArchiveTask(task), request_id="r1").id == task


def _claim_in_rounds(home, url, name, barrier, wins, rounds):
    with ww.open_engine(home, ww.Config(database_url=url)) as engine:
        for number in range(rounds):
            barrier.wait(120)
            lease = engine.claims.take(name)
            barrier.wait(120)
            if lease:
                wins.put(number)
                engine.claims.release(lease.ticket)


def test_of_eight_processes_that_claim_one_subtask_exactly_one_wins_each_time(engine, create, tmp_path):
    create(engine, step("one"), git=False, max_sessions=4, budget=ww.Budget(sessions=1000))
    barrier, wins = processes.Barrier(8), processes.SimpleQueue()

    place = tmp_path / "home", engine.config.database_url
    _run_all((_claim_in_rounds, (*place, f"host {n}", barrier, wins, 100)) for n in range(8))

    assert [wins.get() for _ in range(100)] == list(range(100))
    assert wins.empty()


def _claim_each(home, url, tasks, barrier):
    with ww.open_engine(home, ww.Config(max_sessions=100, lease_s=600, database_url=url)) as engine:
        for task in tasks:
            barrier.wait(120)
            engine.claims.take("host", task=task)


def test_no_subtask_runs_under_a_task_that_another_process_cancels(engine, create, tmp_path):
    tasks, barrier = [create(engine, step("one"), git=False) for _ in range(40)], processes.Barrier(2)
    claimer = _started(_claim_each, (tmp_path / "home", engine.config.database_url, tasks, barrier))
    for number, task in enumerate(tasks):
        barrier.wait(120)
        # Reads of growing length spread the cancellation over the whole of the other's claim.
        for _ in range(number * 3):
            engine.task(task)
        engine.send(ww.CancelTask(task))
    claimer.join(120)

    assert claimer.exitcode == 0
    assert {engine.task(task).subtasks[0].status for task in tasks} == {"cancelled"}
    assert not any(engine.claims.renew(lease.ticket) for lease in engine.claims.held("host"))


def test_a_claim_decided_before_a_cancellation_is_not_stored_after_it(start, create):
    """The same race, with the cancellation put exactly between the claim's reading and its writing."""
    other = start()
    task = create(other, step("one"), git=False)

    class CancelsAtTheWorstMoment:
        def __getattr__(self, name):
            return getattr(log, name)

        def append(self, *transaction):
            if other.task(task).status != "cancelled":
                other.send(ww.CancelTask(task))
            return log.append(*transaction)

    log = start()._deps.log

    assert start(log=CancelsAtTheWorstMoment()).claims.take("host") is None
    assert other.task(task).sessions == ()


def test_the_session_cap_holds_over_all_engines(start, create):
    engines = [start(max_sessions=3) for _ in range(6)]
    for _ in range(12):
        create(engines[0], step("one"), git=False)

    with ThreadPoolExecutor(6) as pool:
        leases = list(pool.map(lambda engine: engine.claims.take("host"), engines * 2))

    assert len([lease for lease in leases if lease]) == 3


def test_a_host_that_lets_its_lease_run_out_is_taken_over_and_its_outcome_refused(start, create):
    clock = Clock()
    engine = start(clock=clock)
    task = create(engine, step("one"), git=False, final_check=False)
    frozen = engine.claims.take("first")
    clock.time += 20
    assert engine.claims.renew(frozen.ticket)
    clock.time += 20
    assert engine.claims.take("second") is None
    clock.time += 20

    taken_over = engine.claims.take("second")

    assert not engine.claims.renew(frozen.ticket)
    refused("stale_attempt", engine.send, ww.SubmitEvidence(frozen.ticket, evidence(frozen.brief)))
    finish(engine, taken_over)
    assert (engine.task(task).status, taken_over.brief.attempt) == ("review", 1)


def test_a_host_takes_its_claim_up_again_after_a_restart(start, create):
    task = create(start(), step("one"), git=False, final_check=False)
    lease = start().claims.take("host")
    restarted = start()

    assert restarted.claims.held("host") == [lease]
    assert restarted.claims.held("another") == []
    finish(restarted, lease)
    assert restarted.task(task).status == "review"


def _started(target, arguments):
    process = processes.Process(target=target, args=arguments, daemon=True)
    process.start()
    return process


def _run_all(jobs):
    started = [_started(*job) for job in jobs]
    for process in started:
        process.join(240)
    assert [process.exitcode for process in started] == [0] * len(started)


def test_a_request_id_from_another_folder_is_another_request(engine, project, tmp_path, monkeypatch):
    monkeypatch.chdir(project)
    engine.send(ww.CreateTask("Once", git=False), request_id="r1")
    monkeypatch.chdir(tmp_path)

    refused("request_id_reused", engine.send, ww.CreateTask("Once", git=False), request_id="r1")


def test_live_sessions_and_lost_ones_count_against_the_budget_for_agent_time(start, create):
    clock = Clock()
    engine = start(clock=clock)
    steps = step("one"), step("two"), step("three")
    task = create(engine, *steps, git=False, max_sessions=3, budget=ww.Budget(agent_time_s=20))
    assert engine.claims.take("host")
    assert engine.claims.take("host")
    clock.time += 10
    assert engine.claims.take("host") is None
    clock.time += 3600

    assert engine.claims.take("host") is None
    assert (engine.task(task).spent.agent_time_s, engine.task(task).blocked_code) == (60, "budget_spent")
