"""Sessions with a command agent: its input, environment, output and termination."""

import asyncio
import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import attrs
import pytest

from tests.agents.support import BRIEF, RecordedSession, runs, until
from worksworn.config import AgentConfig
from worksworn.domain.errors import Refused, StorageFault


def shell(script, **settings):
    return AgentConfig(kind="command", command=["sh", "-c", script], **settings)


def test_the_agent_starts_in_the_directory_with_the_prompt_on_its_input(tmp_path):
    session = RecordedSession(tmp_path, shell("cat > prompt"))
    prompt = "Füge CSV hinzu.\n" * 50_000
    ended = session.run(prompt=prompt)
    assert (session.directory / "prompt").read_text(encoding="utf-8") == prompt
    assert (ended.ending, ended.detail) == ("finished", "The agent exited with code 0.")


def test_an_agent_that_never_reads_a_long_prompt_still_ends(tmp_path):
    assert RecordedSession(tmp_path, shell("echo done")).run(prompt="x" * 1_000_000).detail.endswith("done")


def test_the_brief_is_a_private_file_under_the_home_that_goes_with_the_session(tmp_path):
    session = RecordedSession(tmp_path, shell('cp -p "$WORKSWORN_BRIEF" copy; printf %s "$WORKSWORN_BRIEF"'))
    session.run()
    copy = session.directory / "copy"
    assert json.loads(copy.read_text()) == json.loads(json.dumps(attrs.asdict(BRIEF)))
    assert copy.stat().st_mode & 0o777 == 0o600
    assert session.transcript.startswith(str(session.home))
    assert [path for path in session.home.rglob("*") if path.is_file()] == []


def test_the_agent_gets_its_own_and_the_sessions_variables_but_not_the_users_token(tmp_path, monkeypatch):
    monkeypatch.setenv("WORKSWORN_TOKEN", "secret")
    session = RecordedSession(tmp_path, shell('echo "$PORT $KEY ${WORKSWORN_TOKEN-unset}"', env={"KEY": "dummy"}))
    session.run(environment={"PORT": "4000"})
    assert session.transcript == "4000 dummy unset\n"


@pytest.mark.parametrize(
    ("configured", "chosen", "seen"), [(None, None, "unset"), ("small", None, "small"), ("small", "large", "large")]
)
def test_the_sessions_model_comes_before_the_agents(tmp_path, configured, chosen, seen):
    session = RecordedSession(tmp_path, shell('printf %s "${WORKSWORN_MODEL-unset}"', model=configured))
    session.run(model=chosen)
    assert session.transcript == seen


def test_only_worksworn_is_added_to_the_path(tmp_path):
    session = RecordedSession(tmp_path, shell('ls "${PATH%%:*}"; echo "${PATH#*:}"'))
    session.run(environment={"PATH": f"/project/bin:{os.defpath}"})
    assert session.transcript == f"worksworn\n/project/bin:{os.defpath}\n"


def test_both_streams_reach_the_transcript_in_order_and_the_last_of_them_the_detail(tmp_path):
    session = RecordedSession(tmp_path, shell(r"seq 5000; printf 'bad \377\n' >&2; echo last; exit 3"))
    ended = session.run()
    assert session.transcript == "".join(f"{n}\n" for n in range(1, 5001)) + "bad \ufffd\nlast\n"
    assert ended.detail.startswith("The agent exited with code 3")
    assert ended.detail.endswith("last")
    assert len(ended.detail) < 1200


def test_a_character_that_is_split_between_reads_arrives_whole(tmp_path):
    agent = AgentConfig(kind="command", command=[sys.executable, "-Xutf8", "-c", "print('€' * 100_000)"])
    session = RecordedSession(tmp_path, agent)
    session.run()
    assert session.transcript == "€" * 100_000 + "\n"


def test_exit_code_75_is_a_usage_limit(tmp_path):
    assert RecordedSession(tmp_path, shell("exit 75")).run().ending == "usage_limit"


def test_a_killed_agent_is_reported_with_its_signal(tmp_path):
    assert "signal 9" in RecordedSession(tmp_path, shell("kill -9 $$")).run().detail


def test_a_slow_transcript_holds_the_agent_back(tmp_path):
    session = RecordedSession(tmp_path, shell("head -c 8000000 /dev/zero; touch finished"))
    sizes, taken_while_running = [], []

    async def output(text):
        sizes.append(len(text))
        if not (session.directory / "finished").exists():
            taken_while_running.append(len(text))
        await asyncio.sleep(0.002)

    session.run(output=output)
    assert sum(sizes) == 8_000_000
    assert sum(taken_while_running) > 7_000_000


def test_a_transcript_that_cannot_be_written_ends_the_session_with_that_fault(tmp_path):
    session = RecordedSession(tmp_path, shell("echo $$ > pids; exec yes"))

    async def output(text):
        raise StorageFault("disk_full", "no space")

    with pytest.raises(StorageFault, match="no space"):
        session.run(output=output)
    assert not any(map(runs, session.pids()))


def test_background_children_that_hold_the_pipes_are_ended_with_the_agent(tmp_path):
    session = RecordedSession(tmp_path, shell("sleep 600 & echo $! > pids; setsid sleep 600 & echo $! >> pids"))
    assert session.run().ending == "finished"
    assert [runs(pid) for pid in session.pids()] == [False, False]


def test_a_child_that_got_away_with_the_pipes_does_not_hold_the_session(tmp_path):
    escape = "env -i setsid sh -c 'echo $$ > pids; exec sleep 600' <&3 &"
    session = RecordedSession(tmp_path, shell(f"exec 3<&0; {escape} until [ -s pids ]; do sleep 0.01; done; echo bye"))
    try:
        assert session.run(prompt="x" * 1_000_000).detail.endswith("bye")
    finally:
        for pid in filter(runs, session.pids()):
            os.kill(pid, signal.SIGKILL)


def test_cancelling_again_and_again_still_leaves_no_process_and_no_file(tmp_path):
    session = RecordedSession(tmp_path, shell("setsid sleep 600 & echo $$ $! > pids; echo ready; wait"))

    async def scenario():
        running = session.start()
        await until(lambda: "ready" in session.transcript)
        await until(lambda: not running.cancel())
        assert running.cancelled()
        assert [runs(pid) for pid in session.pids()] == [False, False]
        assert asyncio.all_tasks() == {asyncio.current_task()}

    asyncio.run(scenario())
    assert [path for path in session.home.rglob("*") if path.is_file()] == []


def test_many_sessions_run_at_once_and_are_ended_at_once_without_the_hosts_threads(tmp_path, monkeypatch):
    monkeypatch.setattr("worksworn.adapters.processes.TERM_GRACE_S", 20)
    # After its SIGTERM, each agent waits until all twelve have been signalled, and only then prints "gone".
    wait_for_all = ": > $$.signalled; until set -- *.signalled; [ $# = 12 ]; do sleep 0.05; done 2> /dev/null"
    session = RecordedSession(
        tmp_path, shell(f"trap '{wait_for_all}; echo gone; exit' TERM; echo ready; sleep 600 & wait")
    )

    async def scenario():
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
        running = [session.start() for _ in range(12)]
        await until(lambda: session.transcript.count("ready") == 12)
        for task in running:
            task.cancel()
        await asyncio.wait(running)

    asyncio.run(scenario())
    assert session.transcript.count("gone") == 12


def test_worksworn_tool_works_in_a_session_even_beside_a_package_of_that_name(tmp_path):
    calls = (
        """echo '{"note": "half"}' | worksworn tool update_progress; worksworn tool update_progress; echo "exit $?" """
    )
    session = RecordedSession(tmp_path, shell(f"echo 'raise SystemExit(9)' > worksworn.py; {calls}"))
    session.run(prompt="", environment={"PYTHONPATH": "."})
    assert session.notes == ["half"]
    assert '"noted": 1' in session.transcript
    assert "say what you did" in session.transcript
    assert session.transcript.endswith("exit 1\n")


def test_a_script_that_cannot_be_run_is_refused(tmp_path):
    script = tmp_path / "agent"
    script.write_text("no first line")
    script.chmod(0o700)
    with pytest.raises(Refused, match="#! line") as refusal:
        RecordedSession(tmp_path, AgentConfig(kind="command", command=[str(script)])).run()
    assert refusal.value.code == "agent_unavailable"


HOST = """
import logging, signal, sys
from pathlib import Path
from tests.agents.support import RecordedSession
from worksworn.config import AgentConfig

def loaded():
    return sorted({"acp", "mcp", "pydantic", "starlette", "uvicorn"} & set(sys.modules))

session = RecordedSession(Path(sys.argv[1]), AgentConfig(kind="command", command=["echo"]))
print(loaded())
async def output(text):
    print(signal.getsignal(signal.SIGTERM).name, logging.root.handlers + logging.getLogger("uvicorn").handlers)
session.run(output=output)
print(loaded())
"""


def test_a_host_gets_no_handlers_and_loads_only_the_libraries_that_a_session_needs(tmp_path, pytestconfig):
    host = subprocess.run([sys.executable, "-c", HOST, tmp_path], cwd=pytestconfig.rootpath, capture_output=True)
    assert host.stderr == b""
    assert host.stdout.decode().splitlines() == ["[]", "SIG_DFL []", "['starlette', 'uvicorn']"]
