"""Real runners that are killed, frozen and told to stop."""

import os
import random
import signal
import time

import psutil
import pytest

from tests.support import eventually, files_at, git
from worksworn.engine.maintenance.verify import Audit

PLAN = {"one": [], "two": [], "three": ["one", "two"]}
WORK = {"one": "echo $ROUND > one", "two": "echo $ROUND > two", "three": "cat one two > three"}
COMMENT = "First line.\n\n  Indented, with é, 漢字 and </unreviewed>.\n" + "x" * 7000


def stalling(marker):
    """The first session to get here notes its pid and stays; later ones go on."""
    return f"if [ ! -e {marker} ]; then echo $$ > {marker}.new; mv {marker}.new {marker}; sleep 600; fi"


def kill_at(cli, marker):
    runner = cli.start("work")
    eventually(marker.exists)
    stalled = psutil.Process(int(marker.read_text()))
    runner.kill()
    runner.wait()
    return stalled


def is_over(process):
    return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE


@pytest.mark.parametrize("role", ["planner", "triage", "final-check"])
def test_a_task_goes_on_after_a_kill_in_each_read_only_role(cli, tmp_path, project, role):
    script = {"plan": PLAN, **WORK, "triage": ["two"]}
    cli.script(script, "max_sessions = 1")
    task = cli("add", "Count", "--yes")["id"]
    if role == "triage":
        cli("work", "--until-idle")
        cli("reject", task, "-m", COMMENT)
    cli.script({**script, f"before {role}": stalling(tmp_path / "here")}, "max_sessions = 1")

    stalled = kill_at(cli, tmp_path / "here")
    view = cli("work", task, "--until-idle")

    assert view["status"] == "review"
    assert is_over(stalled)
    assert [s["ending"] for s in view["sessions"] if s["role"] == role][-2:] == ["lost", "finished"]
    assert list((cli.home / "worktrees").iterdir()) == []
    if role == "triage":
        assert files_at(project, view["commit"])["three"] == "1\n2"
        assert COMMENT in cli("transcript", view["subtasks"][1]["session_ids"][-1])["text"]
    assert cli("verify")["ok"]


def test_a_kill_while_blocked_with_a_sibling_running_leaks_no_slot(cli, tmp_path):
    marker = tmp_path / "here"
    blocker = """echo '{"reason": "Which currency?"}' | worksworn tool report_blocker; exit 1"""
    one = f'[ -n "$FEEDBACK" ] || {{ until [ -e {marker} ]; do sleep 0.05; done; {blocker}; }}; echo "$FEEDBACK" > one'
    cli.script({"plan": PLAN, **WORK, "one": one, "two": f"{stalling(marker)}; echo 2 > two"}, "max_sessions = 2")
    task = cli("add", "Count", "--yes")["id"]
    runner = cli.start("work")
    with cli.engine() as engine:
        eventually(lambda: engine.task(task).status == "blocked")
    runner.kill()
    runner.wait()

    view = cli("work", task, "--until-idle")
    assert (view["status"], [s for s in view["sessions"] if s["ending"] is None]) == ("blocked", [])
    assert "Which currency?" in cli("inbox")["items"][0]["summary"]

    cli("retry", task, "-m", "Euros.")
    view = cli("work", task, "--until-idle")
    assert "Euros." in files_at(cli.folder, view["commit"])["three"]
    assert cli("verify")["ok"]


def test_a_frozen_runner_is_taken_over_and_its_outcome_refused_when_it_wakes(cli, tmp_path, project):
    marker = tmp_path / "here"
    cli.script({"Count": f"echo draft > early; {stalling(marker)}; echo 1 > one"}, "lease_s = 1")
    task = cli("add", "Count", "--no-plan", "--yes")["id"]
    frozen = cli.start("work")
    eventually(marker.exists)
    with cli.engine() as engine:
        # With the views caught up it has nothing to write, so it freezes holding no lock.
        engine.inbox()
        frozen.send_signal(signal.SIGSTOP)
        try:
            view = cli("work", task, "--until-idle")
        finally:
            frozen.send_signal(signal.SIGCONT)
        position = engine.position
        frozen.terminate()
        frozen.wait(60)

        assert (view["status"], view["subtasks"][0]["attempt"]) == ("review", 1)
        assert engine.position == position
        assert [job.state for job in engine.queue.list().jobs] == ["succeeded"]
    (rescued,) = git(project, "for-each-ref", "--format=%(refname)", "refs/worksworn/rescue").split()
    assert files_at(project, rescued)["early"] == "draft"
    assert cli("verify")["ok"]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_runner_that_is_told_to_stop_ends_its_sessions_and_charges_no_attempt(cli, tmp_path, how):
    marker = tmp_path / "here"
    cli.script({"Count": f"echo draft > early; {stalling(marker)}; echo 1 > one"})
    task = cli("add", "Count", "--no-plan", "--yes")["id"]
    runner = cli.start("work")
    eventually(marker.exists)
    stalled = psutil.Process(int(marker.read_text()))

    runner.send_signal(how)

    assert runner.wait(60) == 130
    assert "Traceback" not in runner.stderr.read()
    assert is_over(stalled)
    view = cli("work", task, "--until-idle")
    assert view["subtasks"][0]["attempt"] == 1
    assert files_at(cli.folder, view["commit"])["early"] == "draft"


@pytest.mark.parametrize("seed", range(int(os.environ.get("KILL_SEEDS", "3"))))
def test_a_runner_killed_at_random_moments_always_reaches_the_same_review(cli, project, seed):
    chance = random.Random(seed)
    cli.script({"plan": PLAN, **WORK}, "max_lost_claims = 100")
    task = cli("add", "Count", "--check", "test -f README.md", "--yes")["id"]
    kills = 0
    with cli.engine() as engine:
        while engine.task(task).status != "review":
            # Counted in events and then in time, the moments spread over the whole task on any machine.
            goal, delay_s = engine.position + chance.randint(1, 40), chance.uniform(0, 0.08)
            runner = cli.start("work", "--until-idle")
            eventually(lambda: engine.position >= goal or runner.poll() is not None)  # noqa: B023
            time.sleep(delay_s)
            kills += runner.poll() is None
            runner.kill()
            runner.wait()
            assert engine.task(task).status != "blocked", engine.task(task).blocked_reason
        cli("work", "--until-idle")
        view, audit = engine.task(task), engine.verify()

    assert kills >= 3
    assert files_at(project, view.commit) == {"README.md": "A project.", "one": "1", "two": "1", "three": "1\n1"}
    assert git(project, "rev-list", "--count", "--first-parent", f"main..{view.integration_branch}") == "3"
    assert [subtask.attempt for subtask in view.subtasks] == [1, 1, 1]
    assert audit == Audit(True, audit.events, ())
