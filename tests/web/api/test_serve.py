import json
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import worksworn as ww
from tests.support import ROOT, eventually, files_at
from tests.web.client import Client

SCHEDULES = """
[schedules.often]
cron = "* * * * *"
timezone = "Europe/Berlin"
title = "Look around"
auto_decompose = false

[schedules.wrong]
cron = "every day"
timezone = "UTC"
title = "Never"
"""


def test_serve_runs_a_task_to_its_landing_and_a_session_gets_no_way_in(cli, launch, project, tmp_path):
    inside = f"""
        env > {tmp_path}/env
        worksworn serve --port 0 --json > {tmp_path}/serve || true
        touch {tmp_path}/started; until [ -e {tmp_path}/go ]; do sleep 0.05; done; echo done > file
    """
    cli.script({"Export": inside})
    cli.env = {"WORKSWORN_TOKEN": "given-token", "WORKSWORN_WEBHOOK_TOKEN": "hook-token"}
    _, output, api = launch()
    assert output["link"] == f"{output['url']}/?token=given-token"

    task = api.act("create_task", title="Export", confirm=True, planner=False, final_check=False)["task_id"]
    eventually((tmp_path / "started").exists)
    variables = (tmp_path / "env").read_text()
    session = Client(api.url, variables.partition("WORKSWORN_TOOLS_TOKEN=")[2].split()[0])
    assert session.refusal("GET", "/api/state") == (401, "unauthorized")
    assert session.refused_act("cancel_task", task_id=task) == (401, "unauthorized")
    assert session.refusal("POST", "/api/hook", {"title": "T"}) == (401, "unauthorized")
    assert ("given-token" in variables, "hook-token" in variables) == (False, False)
    assert '"code": "forbidden"' in (tmp_path / "serve").read_text()

    (tmp_path / "go").touch()
    eventually(lambda: api.get(f"/api/tasks/{task}")["status"] == "review")
    api.act("approve_task", task_id=task)
    api.act("land_task", task_id=task)
    eventually(lambda: api.get(f"/api/tasks/{task}")["landed_commit"])
    assert files_at(project, "main")["file"] == "done"
    assert b"Export" in api.open("GET", "/").read()


def test_serve_stops_cleanly_under_a_listener_that_never_reads(cli, launch, project):
    with cli.engine() as engine:
        for _ in range(60):
            engine.send(
                ww.CreateTask("T", description="é" * 32_000, workspace=str(project), git=False, auto_decompose=False)
            )
    process, output, api = launch()
    api.listen("/api/events?after=0")
    api.listen()

    process.send_signal(signal.SIGTERM)

    assert (*process.communicate(timeout=60), process.returncode) == ("", "", 0)
    assert len(output["token"]) > 40


def test_serve_stops_cleanly_and_ends_an_agent_that_never_lists_its_models(cli, launch, its_processes, tmp_path):
    script = json.dumps({"start": [["touch", str(tmp_path / "asked")], ["hang"]]})
    command = json.dumps([sys.executable, str(ROOT / "tests/agents/small_acp_agent.py"), script])
    cli.script({}, f'[agents.mute]\nkind = "acp"\ncommand = {command}')
    process, _, api = launch()
    with ThreadPoolExecutor() as pool:
        pool.submit(api.call, "POST", "/api/models", {"agent": "mute"})
        eventually((tmp_path / "asked").exists)
        started = its_processes()

        process.send_signal(signal.SIGTERM)

        # The agent has a minute to answer.
        assert (*process.communicate(timeout=40), process.returncode) == ("", "", 0)
    assert [each for each in started if each.is_running() and each.status() != "zombie"] == []


def test_serve_fires_its_schedules_and_warns_of_a_bad_one(cli, launch):
    cli.script({}, f'webhook_token = "from-the-file"\n{SCHEDULES}')
    process, output, api = launch()

    (card, *_) = eventually(lambda: api.get("/api/state")["columns"][0]["cards"])

    assert (card["title"], output["schedules"]) == ("Look around", ["often"])
    assert "'wrong' will not run" in process.stderr.readline()
    Client(api.url, "from-the-file").done("POST", "/api/hook", {"title": "T", "auto_decompose": False})


def test_a_port_that_is_taken_is_a_clear_refusal(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in cli.refused("address_unavailable", "serve", "--port", taken.getsockname()[1])


def test_no_other_command_loads_a_web_library():
    program = """
import sys
from worksworn.interfaces.cli.app import run
run(["serve", "--help"]), run(["board"])
assert not {"starlette", "uvicorn", "jinja2", "cronsim", "worksworn.interfaces.web"} & set(sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
