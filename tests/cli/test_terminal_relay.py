"""An ACP agent's permission requests reach the user, at the terminal or through the inbox."""

import json
import os
import pty
import select
import subprocess
import sys
import time

import psutil

import worksworn as ww
from tests.support import ROOT, eventually, files_at

EVIDENCE = {
    "changes_summary": "Done.",
    "verification": [{"label": "looked", "output": "", "passed": True}],
    "self_check": [{"acceptance_id": "a1", "verdict": "pass"}],
}


def asks(*commands):
    calls = ({"toolCallId": c, "kind": "execute", "title": "Run", "rawInput": {"command": c}} for c in commands)
    return [["ask", call] for call in calls]


def acp_agent(name, *steps):
    command = [sys.executable, str(ROOT / "tests/agents/small_acp_agent.py"), json.dumps({"turns": [steps]})]
    return f'[agents.{name}]\nkind = "acp"\ncommand = {json.dumps(command)}\n'


def configure(cli, *commands):
    """Configure a worker that asks permission for these commands, and records the answers in a file."""
    agent = acp_agent("asker", *asks(*commands), ["call", "submit_evidence", EVIDENCE])
    cli.script({}, f'default_agent = "scripted"\n[roles.worker]\nagent = "asker"\n{agent}')


def answers_heard(cli, task):
    heard = map(json.loads, files_at(cli.folder, cli("show", task)["commit"])["heard"].splitlines())
    return [what[1] for what in heard if what[0] == "answer"]


class Terminal:
    def __init__(self, cli, *arguments):
        self._ours, theirs = pty.openpty()
        self.process = cli.start(*arguments, stdin=theirs, stdout=theirs, stderr=theirs)
        os.close(theirs)
        self._unread = b""

    def type(self, text):
        os.write(self._ours, text.encode())

    def until(self, text):
        while text.encode() not in self._unread:
            assert select.select([self._ours], [], [], 60)[0], self._unread
            self._unread += os.read(self._ours, 65536)
        before, _, self._unread = self._unread.partition(text.encode())
        return before.decode()


def test_the_user_answers_at_the_terminal_and_what_they_typed_earlier_is_no_answer(cli):
    configure(cli, "ls -l", "git push origin one", "git push origin two", "git push origin three")
    task = cli("add", "Count", "--no-plan", "--yes")["id"]
    terminal = Terminal(cli, "work", task, "--until-idle")
    terminal.type("y\n")

    question = terminal.until("[y/n]")
    terminal.type("n\n")
    terminal.until("[y/n]")
    terminal.type("maybe\n")
    terminal.until("[y/n]")
    terminal.type("y\n")
    terminal.until("[y/n]")
    cli("deny", cli("inbox")["items"][0]["id"])
    terminal.until("no longer needs an answer")
    terminal.until("worksworn reject")

    assert terminal.process.wait(60) == 0
    assert all(
        part in question for part in ("The worker", "| git push origin one", "Where:", "Why it needs permission")
    )
    assert answers_heard(cli, task) == ["allow_once", "reject_once", "allow_once", "reject_once"]


def test_without_a_terminal_run_waits_for_an_answer_from_another_process(cli):
    configure(cli, "git push")
    runner = cli.start("run", "Count", "--no-plan", "--yes", "--json")

    (item,) = eventually(lambda: cli("inbox")["items"])
    assert (item["kind"], item["request"]["command"], runner.poll()) == ("approval", "git push", None)
    screen = cli.text("show", item["task_id"])
    assert ("| git push" in screen, f"worksworn deny {item['id']}" in screen) == (True, True)
    assert cli("allow", item["id"][:8]) == {"id": item["id"], "status": "allowed"}
    out, err = runner.communicate(timeout=60)

    assert (json.loads(out)["status"], item["next"] in err) == ("review", True)
    assert answers_heard(cli, item["task_id"]) == ["allow_once"]
    cli.refused("approval_settled", "deny", item["id"])


def test_twenty_agents_that_print_a_megabyte_a_second_hold_up_no_command_and_fill_no_memory(cli):
    flood = "while :; do yes 123456789 | head -c 500000; sleep 0.5; done"
    loud = f'[agents.loud]\nkind = "command"\ncommand = ["sh", "-c", "{flood}"]\n'
    cli.script({}, f'default_agent = "scripted"\nmax_sessions = 20\n{loud}')
    reviewed = cli("run", "Quiet", "--no-plan", "--yes")["id"]
    with cli.engine() as engine:
        create = ww.CreateTask("Loud", workspace=cli.folder, agent="loud", planner=False, confirm=True)
        tasks = [engine.send(create).id for _ in range(20)]
        runner = cli.start("work", "--until-idle", stdout=subprocess.DEVNULL)
        eventually(lambda: all(engine.task(task).sessions for task in tasks))
        sessions = [engine.task(task).sessions[0].id for task in tasks]

        assert cli("approve", reviewed)["status"] == "done"
        assert cli("cancel", tasks[0], "--yes")["status"] == "cancelled"
        # After this, the agents' combined output exceeds the memory that the runner is allowed.
        for session in sessions[1:]:
            eventually(lambda: time.sleep(0.2) or engine.transcript(session)[1] > 10_000_000, 200)  # noqa: B023
        assert psutil.Process(runner.pid).memory_info().rss < 180_000_000
        assert max(file.stat().st_size for file in (cli.home / "transcripts").iterdir()) < 9_000_000

        for task in tasks[1:]:
            engine.send(ww.CancelTask(task))
        assert (runner.wait(120), runner.stderr.read()) == (0, "")


def test_a_transcript_is_followed_live_until_its_session_ends(cli, tmp_path):
    cli.script({"Count": f"echo first; until [ -e {tmp_path}/go ]; do sleep 0.05; done; echo second"})
    task = cli("add", "Count", "--no-plan", "--yes")["id"]
    cli.start("work", "--until-idle", stdout=subprocess.DEVNULL)
    (session,) = eventually(lambda: cli("show", task)["subtasks"][0]["session_ids"])
    follower = cli.start("transcript", session, "--follow")

    assert "first\n" in iter(follower.stdout.readline, "")
    (tmp_path / "go").touch()

    assert follower.stdout.read().startswith("second\n")
    assert follower.wait(60) == 0


def test_a_description_typed_at_the_terminal_is_followed_by_the_confirmation(cli):
    terminal = Terminal(cli, "add", "Count", "--file", "-")
    terminal.type("Count them.\n\x04")

    terminal.until("Go ahead?")
    terminal.type("y\n")

    assert "confirmation" not in terminal.until("Next")
