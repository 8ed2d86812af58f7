"""How the command line shows provider failures and the final check's findings, using an ACP agent."""

import json
import sys

from tests.support import ROOT, eventually


def with_acp_agent(cli, *steps, config=""):
    """Configure two agents: ``small`` performs these steps in every session, and ``scripted`` always succeeds."""
    command = [sys.executable, str(ROOT / "tests/agents/small_acp_agent.py"), json.dumps({"turns": [steps]})]
    cli.script({}, f'{config}\n[agents.small]\nkind = "acp"\ncommand = {json.dumps(command)}\n')


def run(cli, *more, code):
    screen = cli.text("run", "Export", "--no-plan", "--agent", "small", "--yes", *more, code=code)
    (item,) = cli("inbox")["items"]
    return " ".join(screen.split()), item


def test_a_limit_of_six_days_stops_the_run_with_the_ways_out_and_the_task_moves_to_another_agent(cli):
    with_acp_agent(cli, ["fail", -32603, "You've hit your usage limit. Try again in 6 days."])
    screen, item = run(cli, code=3)
    task = item["task_id"]
    assert "Agent 'small' is at its usage limit, and will be tried again at" in screen
    assert f"worksworn edit {task} --agent NAME" in screen
    assert item["next"] == f"worksworn retry {task}"

    assert cli("edit", task, "--agent", "scripted", "--yes")["status"] == "in-progress"
    assert cli("work", task, "--until-idle")["status"] == "review"


def test_an_outage_is_shown_while_it_is_waited_out_and_a_retry_ends_the_wait(cli):
    with_acp_agent(cli, ["fail", 503, "Overloaded"], config="usage_backoff_s = 3000")
    task = cli("add", "Export", "--no-plan", "--agent", "small", "--yes")["id"]
    runner = cli.start("work")
    with cli.engine() as engine:

        def endings():
            return [session.ending for session in engine.task(task).sessions]

        eventually(lambda: endings() == ["outage"])
        screen = cli.text("show", task)
        assert "Waiting for small until" in screen
        assert "waiting for its agent's provider" in screen
        assert "Waiting for small until" in next(
            filter(str.strip, cli.start("run", "Another", "--agent", "small").stdout)
        )
        cli("retry", task)
        eventually(lambda: endings() == ["outage", "outage"])
    expected = "the provider failed. The work will resume later, without using up an attempt. Overloaded"
    assert any(expected in line for line in runner.stdout)
    assert next(runner.stdout).split()[:2] == ["Waiting", "until"]


def test_no_credit_blocks_the_first_session_with_the_cause(cli):
    with_acp_agent(cli, ["fail", -32603, "Credit balance is too low", {"errorKind": "billing_error"}])
    screen, item = run(cli, code=3)

    task = cli("show", item["task_id"])
    assert (len(task["sessions"]), task["subtasks"][0]["attempt"], task["spent"]["sessions"]) == (1, 1, 0)
    assert "has no credit or quota left with its provider. Check the account" in screen


def test_the_user_sees_a_refusal(cli):
    with_acp_agent(cli, ["say", "I will not write that."], ["stop", "refusal"], config="max_attempts = 1")
    screen, item = run(cli, code=3)

    assert "Export: the model refused to do the work" in screen
    assert "It said: I will not write that." in screen
    assert "I will not write that." in item["summary"]


def test_the_review_has_the_users_words_and_explains_a_failed_verification(cli):
    plan = {
        "task_acceptance": [{"id": "a1", "text": "get_bool exists"}],
        "subtasks": [{"title": "Write it", "acceptance": [{"text": "it is written"}]}],
    }
    evidence = {
        "changes_summary": "Looked.",
        "verification": [{"label": "read cli.py", "output": "First line.\n" * 60 + "It ignores off.", "passed": False}],
        "self_check": [{"acceptance_id": "a1", "verdict": "pass"}],
    }
    roles = 'default_agent = "scripted"\nroles.planner.agent = "small"\nroles.final-check.agent = "small"'
    with_acp_agent(cli, ["call", "submit_plan", plan], ["call", "submit_evidence", evidence], config=roles)

    screen = cli.text("run", "Add get_bool", "--accept", "get_bool treats 'off' as False", "--yes")

    assert "a1  pass  get_bool treats 'off' as False" in screen
    assert "verification_failed" in screen
    assert "It ignores off." in screen.partition("failed  read cli.py")[2]
