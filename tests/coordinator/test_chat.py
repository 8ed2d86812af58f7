"""``worksworn chat`` in a real terminal, with small programs that speak ACP as the coordinator and its workers."""

import json
import subprocess
import sys

from tests.cli.test_terminal_relay import Terminal, asks
from tests.coordinator.support import EVIDENCE, job
from tests.engine.agents import settle
from tests.support import ROOT, eventually, files_at

HAND_IN = ["call", "submit_evidence", EVIDENCE]


def agent(name, folder, *turns):
    """Configure an agent that records its prompts in that folder."""
    command = [sys.executable, str(ROOT / "tests/agents/small_acp_agent.py"), json.dumps({"turns": turns})]
    command = ["sh", "-c", 'cd "$0" && exec "$@"', str(folder), *command]
    return f'[agents.{name}]\nkind = "acp"\ncommand = {json.dumps(command)}\n'


def configure(cli, coordinator, script=(), worker=()):
    workers = '[workers.full]\nagent = "worker"\n' if worker else ""
    roles = f'default_agent = "scripted"\n[roles.coordinator]\nagent = "lead"\n{workers}'
    cli.script(dict(script), roles + agent("lead", cli.home, *coordinator) + agent("worker", ".", *worker))


def delegates(*jobs):
    return [*(["call", "delegate", one] for one in jobs), ["say", "It is under way."]]


def prompts_heard(cli):
    heard = (cli.home / "heard").read_text().split("\n")[:-1]
    return [what[1] for what in map(json.loads, heard) if what[0] == "prompt"]


def test_a_confirmation_and_an_approval_reach_an_idle_chat_and_a_workers_end_wakes_it(cli):
    worker = [[*asks("git push origin one"), HAND_IN]]
    configure(cli, [delegates(job("push")), [["say", "It is pushed."]]], worker=worker)
    terminal = Terminal(cli, "chat")
    terminal.until("you> ")
    terminal.type("Push it.\n")

    assert "Agents may write files" in terminal.until("Go ahead? [y/n]")
    eventually(lambda: "under way" in next(cli.home.glob("transcripts/c*")).read_text())
    terminal.type("y\n")
    terminal.until("you> ")
    assert "| git push origin one" in terminal.until("Allow this one call? [y/n]")
    terminal.type("y\n")
    terminal.until("It is pushed.")
    first, woken = prompts_heard(cli)
    terminal.until("you> ")
    terminal.type("\x04")
    terminal.until("worksworn approve")

    assert terminal.process.wait(60) == 0
    assert first.endswith("The user says\nPush it.")
    assert woken.startswith("[worksworn] Worker push is done.")
    with cli.engine() as engine:
        (allowed,) = (event for event in engine.events() if event.type == "approval.allowed")
        assert (allowed.actor, engine.task(allowed.task_id).status) == ("human", "review")


def test_the_user_answers_a_workers_question_and_ctrl_c_loses_nothing(cli):
    ask = """test -n "$FEEDBACK" || { echo '{"question": "Which colour?"}' | worksworn tool ask_person; exit 1; }"""
    configure(cli, [delegates(job("paint"))], {"paint": f'{ask}\necho "$FEEDBACK" | tail -1 > colour.txt'})
    terminal = Terminal(cli, "chat", "--yes")
    terminal.type("Paint it.\n")

    shown = terminal.until("Your answer")
    terminal.type("Ultramarine\n")
    heard = eventually(lambda: "is done" in prompts_heard(cli)[-1] and prompts_heard(cli))
    terminal.process.send_signal(2)

    assert terminal.process.wait(60) == 130
    assert "| Which colour?" in shown
    assert "Go ahead" not in shown
    assert "Ultramarine" not in "".join(heard)
    with cli.engine() as engine:
        settle(engine)
        (item,) = engine.inbox()
        assert item.kind == "review"
        assert files_at(cli.folder, engine.task(item.task_id).commit)["colour.txt"] == "Ultramarine"


def test_leaving_is_no_answer_to_a_workers_question(cli):
    configure(cli, [delegates(job("paint"))], worker=[[["call", "ask_person", {"question": "Which colour?"}]]])
    terminal = Terminal(cli, "chat", "--yes")
    terminal.type("Paint it.\n")

    terminal.until("Your answer")
    terminal.type("/exit\n")
    terminal.until("-m ANSWER")

    assert terminal.process.wait(60) == 3
    with cli.engine() as engine:
        assert "subtask.retried" not in [event.type for event in engine.events()]


def test_piped_input_is_seen_through_a_fork_gets_the_conversation_and_a_message_is_the_next_turn(cli, tmp_path):
    begun, sent = str(tmp_path / "begun"), str(tmp_path / "sent")
    message = ["call", "send_message", {"key": "plain", "message": "Make it blue."}]
    lead = [*delegates(job("heir", kind="fork"), job("plain")), ["wait_for", begun], message, ["touch", sent]]
    configure(cli, [lead], worker=[[["touch", begun], ["wait_for", sent]], [HAND_IN]])
    chat = cli.start("chat", "--yes", "--json", stdin=subprocess.PIPE)

    out, err = chat.communicate("The colour is mauve.\n", timeout=240)

    task = json.loads(out)
    assert (chat.returncode, task["status"], "It is under way." in err) == (0, "review", True)
    heard = map(json.loads, files_at(cli.folder, task["commit"])["heard"].splitlines())
    prompts = [what[1] for what in heard if what[0] == "prompt"]
    assert [("Make it blue." in prompt, "mauve" in prompt) for prompt in prompts] == [(False, False), (True, False)]
    with cli.engine() as engine:
        assert "mauve" in engine.transcript(task["subtasks"][0]["session_ids"][0])[0]


def test_a_command_agent_cannot_coordinate(cli):
    cli.script({})
    chat = cli.start("chat", stdin=subprocess.PIPE)

    assert "[roles.coordinator]" in chat.communicate("Hello.\n", timeout=120)[1]
    assert (chat.returncode, list(cli.home.glob("worktrees/c*"))) == (1, [])
