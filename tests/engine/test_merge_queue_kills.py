"""Draining processes that race, and that are killed. ``SOAK_KILLS=200`` makes the soak a long one."""

import multiprocessing
import os
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import worksworn as ww
from tests.engine.agents import settle, step
from tests.support import commit, eventually, files_at, git, write

TARGET = "worksworn/integration"
SOAK_KILLS, SOAK_SEED = int(os.environ.get("SOAK_KILLS", "24")), int(os.environ.get("SOAK_SEED", "1"))

# Forked from a clean server that has the engine loaded, so a kill falls in the work and not in the imports.
processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload(["worksworn.public", "worksworn.adapters.log.sqlite_recorder", "cattrs"])


def drain(home, environment, die_after=None, **settings):
    os.environ.update(environment)
    config = ww.Config(max_lost_claims=1000, sandbox="off", **settings)
    with ww.open_engine(home, config) as engine:
        if die_after:
            integrator, advance = engine._deps.integrator, engine._deps.integrator.advance

            def dying(*arguments, **options):
                if die_after == "moving":
                    advance(*arguments, **options)
                os.kill(os.getpid(), signal.SIGKILL)

            integrator.advance = dying
        engine.queue.drain()


@pytest.fixture
def drainer(tmp_path):
    def drainer(**options):
        process = processes.Process(target=drain, args=(tmp_path / "home", dict(os.environ)), kwargs=options)
        process.start()
        return process

    return drainer


def queue(engine, project, names):
    for name in names:
        worktree = engine.worktrees.create(name, repo=project)
        write(worktree.path, {name: name})
        yield engine.worktrees.merge(worktree.id, drain=False, confirm=True)


def assert_landed_once_in_order(engine, project, jobs):
    now = [engine.queue.job(job.job_id) for job in jobs]
    assert [job.state for job in now] == ["failed" if "bad" in job.title else "succeeded" for job in jobs]
    history = git(project, "log", "--first-parent", "--reverse", "--format=%H %P", f"main..{TARGET}").splitlines()
    assert [line.split()[::2] for line in history] == [
        [job.integrated_commit, job.source_commit] for job in now if job.state == "succeeded"
    ]


@pytest.mark.parametrize("moment", ["preparing", "moving"])
def test_a_kill_on_either_side_of_moving_the_branch_lands_the_job_once(engine, project, drainer, moment):
    jobs = list(queue(engine, project, ["one", "two"]))
    (killed := drainer(die_after=moment)).join()
    assert (killed.exitcode, "one" in files_at(project, TARGET)) == (-signal.SIGKILL, moment == "moving")
    assert engine.queue.job(jobs[0].job_id).state == "applying"

    engine.queue.drain()

    assert_landed_once_in_order(engine, project, jobs)


def test_two_processes_that_drain_one_lane_land_every_job_once_in_order(engine, project, drainer):
    jobs = list(queue(engine, project, map(str, range(12))))

    for process in [drainer(check_batch_size=1), drainer(check_batch_size=2)]:
        process.join()
        assert process.exitcode == 0

    assert_landed_once_in_order(engine, project, jobs)


def test_sixteen_worktrees_start_at_once_from_a_remote_tracking_base(start, project):
    git(project, "remote", "add", "origin", str(project))
    git(project, "fetch", "origin")
    engines = [start() for _ in range(16)]

    with ThreadPoolExecutor(16) as pool:
        made = list(
            pool.map(lambda n: engines[n].worktrees.create(str(n), repo=project, base="origin/main"), range(16))
        )

    branches = git(project, "branch", "--format=%(refname:short)").split()
    assert sorted(branches) == sorted(["main", TARGET, *(worktree.branch for worktree in made)])
    assert {worktree.state for worktree in engines[0].worktrees.list()} == {"active"}


def waiting(engine):
    return engine.queue.list(ended=0).jobs


def kill_two(engine, drainer, chance, most_events):
    """Kill two draining processes a few events from now, and return whether that hit the middle of a job."""
    goal = engine.position + chance.randint(1, most_events)
    pair = [drainer(check_batch_size=chance.randint(1, 3)) for _ in range(2)]
    eventually(lambda: engine.position >= goal or not waiting(engine))
    for process in pair:
        time.sleep(chance.uniform(0, 0.03))
        process.kill()
        process.join()
        assert process.exitcode in (0, -signal.SIGKILL)
    return any(job.state == "applying" for job in waiting(engine))


def test_no_job_is_lost_doubled_reordered_or_recorded_wrongly_under_kills(start, project, drainer):
    engine, chance = start(max_worktrees=100_000, max_lost_claims=1000), random.Random(SOAK_SEED)
    commit(project, {"worksworn.toml": "[checks]\nt = '! ls *bad'"})
    jobs, kills = [], 0

    while kills < SOAK_KILLS * 2 // 3:
        names = (f"{len(jobs) + n}{'bad' * (chance.random() < 0.1)}" for n in range(6 - len(waiting(engine))))
        jobs += list(queue(engine, project, names))
        kills += kill_two(engine, drainer, chance, 20)
    engine.queue.drain()

    print(f"{kills} kills over {len(jobs)} jobs")
    assert_landed_once_in_order(engine, project, jobs)


def update_and_squash(engine, create, project, name, interrupt):
    """Take a task through an update and a squash, and check that each happened once despite ``interrupt``."""
    task = create(engine, step(name), final_check=False)
    settle(engine)
    reviewed, tip = engine.task(task).commit, commit(project, {"mine": name})

    engine.send(ww.UpdateTask(task))
    interrupt()
    settle(engine)
    assert git(project, "rev-parse", f"{engine.task(task).commit}^@").split() == [reviewed, tip]

    engine.send(ww.ApproveTask(task))
    job = engine.send(ww.LandTask(task, style="squash")).id
    interrupt()
    engine.queue.drain()
    landed = git(project, "rev-list", "--parents", f"{tip}..main").split()
    assert landed == [
        engine.queue.job(job).integrated_commit,
        tip,
    ]
    assert (f"{name}.txt" in files_at(project, "main"), git(project, "status", "--porcelain")) == (True, "")
    assert engine.find("task", git(project, "rev-parse", "main")) == task


@pytest.mark.parametrize("moment", ["preparing", "moving"])
def test_a_kill_on_either_side_of_moving_the_branch_updates_and_squashes_once(engine, create, project, drainer, moment):
    def kill():
        (killed := drainer(die_after=moment)).join()
        assert (killed.exitcode, [job.state for job in waiting(engine)]) == (-signal.SIGKILL, ["applying"])

    update_and_squash(engine, create, project, "one", kill)


def test_no_update_or_squash_is_lost_or_doubled_under_kills(start, create, project, drainer):
    engine, chance, hits, tasks = start(max_lost_claims=1000), random.Random(SOAK_SEED), [], 0

    def kill():
        for _ in range(4):
            hits.append(bool(waiting(engine)) and kill_two(engine, drainer, chance, 3))

    while sum(hits) < SOAK_KILLS // 3:
        update_and_squash(engine, create, project, f"part{(tasks := tasks + 1)}", kill)

    print(f"{sum(hits)} kills over {tasks} tasks")
