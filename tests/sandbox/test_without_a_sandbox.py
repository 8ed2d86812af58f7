"""How the settings ``off``, ``auto`` and ``required`` behave if bubblewrap is missing or cannot start."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.checks.support import Bench
from tests.support import refused
from worksworn.adapters.sandbox import Sandbox
from worksworn.config import Config

UNUSABLE = pytest.mark.parametrize(
    ("machine", "cause"), [("no_bubblewrap", "not installed"), ("broken_bubblewrap", "uid map: Permission denied")]
)


def confine(folder, sandbox):
    return Sandbox(folder / "home", Config(sandbox=sandbox)).confine(["true"], directory=folder, writes=True)


def test_off_does_not_even_try_bubblewrap(tmp_path, broken_bubblewrap):
    assert confine(tmp_path, "off") is None
    assert not broken_bubblewrap.exists()


@pytest.mark.usefixtures("no_bubblewrap")
def test_auto_falls_back_quietly_if_it_is_not_installed(tmp_path, caplog):
    assert confine(tmp_path, "auto") is None
    assert caplog.messages == []


def test_a_broken_one_is_probed_once_and_warned_of_once(tmp_path, broken_bubblewrap, caplog):
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda _: confine(tmp_path, "auto"), range(8))) == [None] * 8
    (warning,) = caplog.messages
    assert "unconfined" in warning
    assert "uid map: Permission denied" in warning
    assert broken_bubblewrap.read_text() == "\n"


@UNUSABLE
def test_required_runs_no_check_and_no_setup_and_gives_no_result(tmp_path, request, machine, cause):
    request.getfixturevalue(machine)
    bench, command = Bench(tmp_path, "required"), f"touch {tmp_path}/ran"
    for message in (
        refused("sandbox_unavailable", bench.check, command),
        refused("sandbox_unavailable", bench.check, command, in_git=False),
        refused("sandbox_unavailable", bench.set_up, bench.worktree("w1"), setup=(command,)),
    ):
        assert cause in message
        assert 'sandbox = "auto"' in message
    assert not (tmp_path / "ran").exists()


@UNUSABLE
@pytest.mark.parametrize(("sandbox", "level"), [("auto", "note"), ("required", "problem")])
def test_doctor_gives_the_cause(cli, request, machine, cause, sandbox, level):
    request.getfixturevalue(machine)
    cli.script({}, sandbox=sandbox)
    findings = cli("doctor", code=int(level == "problem"))["findings"]
    (found,) = (finding for finding in findings if finding["name"] == "sandbox")
    assert found["level"] == level
    assert cause in found["detail"]


@pytest.mark.parametrize(("machine", "warnings"), [("no_bubblewrap", 0), ("broken_bubblewrap", 1)])
def test_under_auto_a_task_runs_and_its_sessions_are_on_record_as_unconfined(cli, request, machine, warnings):
    request.getfixturevalue(machine)
    cli.script({"Count": "touch one"}, sandbox="auto")

    assert cli.text("run", "Count", "--no-plan", "--check", "true", "--yes").count("run unconfined") == warnings

    task = cli("show", cli("inbox")["items"][0]["task_id"])
    assert (task["status"], [session["confined"] for session in task["sessions"]]) == ("review", [False, False])


@UNUSABLE
@pytest.mark.parametrize("options", [(), ("--check", "true")], ids=["at a session", "at a check"])
def test_under_required_a_task_blocks_with_the_cause_and_no_attempt_is_charged(cli, request, machine, cause, options):
    request.getfixturevalue(machine)
    cli.script({"Count": f"touch {cli.folder}/ran"}, sandbox="required")

    task = cli("run", "Count", "--no-plan", *options, "--yes", code=3)

    assert (task["status"], task["checks"]) == ("blocked", [])
    assert cause in task["blocked_reason"]
    assert not (cli.folder / "ran").exists()
    cli.script({"Count": 'test "$ATTEMPT$FEEDBACK" = 1'}, sandbox="auto")
    cli("retry", task["id"])
    assert cli("work", task["id"], "--until-idle")["status"] == "review"
