"""Runs a task to its landing while the disk is full for a while. ``test_full_disk.py`` starts it on a small disk.

Usage: ``python -m tests.promises.full_disk_scenario FOLDER COMMAND MOMENT``. MOMENT is a place that asks for the disk
to be filled, or else the position in the log after which it is.
"""

import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import worksworn as ww
from tests.support import Cli, eventually, files_at, git, make_repo

FULL_S = 2


def fill_for_a_while(disk, signals, is_due):
    eventually(is_due, 120)
    until = time.monotonic() + FULL_S
    with open(disk / "filler", "wb", buffering=0) as filler:
        while time.monotonic() < until:
            with suppress(OSError):
                while True:
                    filler.write(bytes(1 << 16))
            (signals / "full").touch()
            time.sleep(0.01)
    (disk / "filler").unlink()
    (signals / "freed").touch()


def main(disk, command, moment, signals):
    def at(place):
        wait = f"touch {signals}/asked; until [ -e {signals}/full ]; do sleep 0.02; done"
        return wait if place == moment else "true"

    project = make_repo(disk / "project", {"README.md": "A project.\n"})
    hook = project / ".git/hooks/pre-commit"
    hook.write_text(f"#!/bin/sh\n{at('commit')}\n")
    hook.chmod(0o755)
    cli = Cli(disk / "home", project)
    work = f"seq 5000 > a.txt; {at('writing')}; seq 9000 > b.txt; {at('talking')}; seq 3000"
    cli.script({"plan": {"A": []}, "A": work}, "max_attempts = 1")
    check = f"if [ -e a.txt ]; then {at('check')}; seq 9000 > scratch.out; fi"
    task = cli("add", "Task", "--yes", "--check", check)["id"]
    with cli.engine() as engine, open(disk / "output", "w") as output:
        is_due = (lambda: engine.position >= int(moment)) if moment.isdigit() else (signals / "asked").exists
        threading.Thread(target=fill_for_a_while, args=(disk, signals, is_due), daemon=True).start()
        runner = cli.start(*command.split(), stdout=output, stderr=output)
        try:
            follow(engine, task, runner, signals)
            assert runner.poll() is None
            check_result(engine, task, project)
        finally:
            cli.end_what_it_started()
            print((disk / "output").read_text())


def follow(engine, task, runner, signals):
    def step():
        assert runner.poll() is None, "the runner has exited"
        with suppress(ww.Fault):
            view = engine.task(task)
            assert view.status != "blocked", (view.blocked_reason, view.subtasks)
            assert view.flags == (), view.flags
            if view.status == "review":
                engine.send(ww.ApproveTask(task))
            if view.status == "done":
                engine.send(ww.LandTask(task), request_id="land")
            return view.landed_commit and (signals / "freed").exists()

    eventually(step, 90)


def check_result(engine, task, project):
    assert files_at(project, "main")["a.txt"].split() == [str(number) for number in range(1, 5001)]
    assert git(project, "status", "--porcelain") == ""
    assert engine.verify().problems == ()
    sessions = [event for event in engine.events() if event.type == "session.started"]
    worker = [event.subject for event in sessions if event.data["spec"]["role"] == "worker"][-1]
    assert "\n".join(map(str, range(1, 3001))) in engine.transcript(worker)[0]
    ends = [event.data for event in engine.events() if event.type == "work.ended"]
    print("Interrupted:", [end for end in ends if end["ending"] != "finished"], "of", engine.position, "events")


if __name__ == "__main__":
    with TemporaryDirectory() as elsewhere:
        main(Path(sys.argv[1]), sys.argv[2], sys.argv[3], Path(elsewhere))
