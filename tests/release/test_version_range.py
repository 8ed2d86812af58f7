"""The built wheel works with both the newest and the lowest dependency versions that pyproject.toml allows."""

import asyncio
import json
import shutil
import socketserver
import sys
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler
from importlib.metadata import distributions

import pytest
from mcp import Client, StdioServerParameters
from packaging.requirements import Requirement
from packaging.version import Version

from tests.cli.test_terminal_relay import EVIDENCE, Terminal
from tests.cluster import temporal
from tests.coordinator.test_chat import agent
from tests.postgres import server as postgres
from tests.release.packages import (
    DECLARED,
    EXTRAS,
    PYPROJECT,
    bound,
    constrain_pip,
    copy_of_the_project,
    install,
    python,
)
from tests.support import ROOT, eventually, files_at
from tests.web import client as web

pytestmark = pytest.mark.full

TOKENS_PER_TURN = 30
BACKEND = Requirement(*PYPROJECT["build-system"]["requires"])
LOWEST = {one.name: bound(one, ">=") for one in (BACKEND, *DECLARED.values())}
# A call that the newest version deprecates will break in a later one.
NO_DEPRECATED_CALLS = "import warnings; warnings.filterwarnings('error', '', DeprecationWarning, 'worksworn')"
IMPORT_ALL = """
import importlib, pkgutil, worksworn
for module in pkgutil.walk_packages(worksworn.__path__, "worksworn."):
    if module.name != "worksworn.__main__":
        importlib.import_module(module.name)
print(worksworn.__file__)
"""
STATE_MACHINE = """
from hypothesis import settings
from worksworn.testing.machine import EngineMachine
TestEngine = EngineMachine.TestCase
TestEngine.settings = settings(max_examples=2, stateful_step_count=5, deadline=None, derandomize=True, database=None)
"""


@pytest.fixture(params=["newest", "lowest"])
def installed(request, tmp_path, monkeypatch):
    """Install the wheel, make every program that the test starts use it, and return its site-packages folder."""
    wanted = LOWEST if request.param == "lowest" else {}
    (tmp_path / "constraints.txt").write_text("".join(f"{name}=={version}\n" for name, version in wanted.items()))
    constrain_pip(monkeypatch, tmp_path / "constraints.txt")
    python("-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, copy_of_the_project(tmp_path / "source"))
    (wheel,) = tmp_path.glob("*.whl")
    install(f"{wheel}[{','.join(EXTRAS)}]", tmp_path / "env")
    (packages,) = tmp_path.glob("env/lib/*/site-packages")
    (packages / "strict.pth").write_text(NO_DEPRECATED_CALLS)
    monkeypatch.setattr(sys, "executable", str(tmp_path / "env/bin/python"))
    for name in "PYTHONPATH", "PYTHONDONTWRITEBYTECODE":
        monkeypatch.delenv(name, raising=False)

    found = {one.name.lower(): Version(one.version) for one in distributions(path=[str(packages)])}
    built_by = next(packages.glob("worksworn-*/WHEEL")).read_text().partition(f"Generator: {BACKEND.name} ")[2]
    found[BACKEND.name] = Version(built_by.split()[0])
    print("Installed:", *(f"{name}=={version}" for name, version in sorted(found.items())))
    assert wanted.items() <= found.items()
    return packages


def configure(cli, settings=""):
    evidence = {**EVIDENCE, "artifacts": [{"path": "README.md"}]}
    worker = agent("worker", ".", [["say", "Working."], ["mcp", ["submit_evidence", evidence]]])
    lead = agent("lead", cli.home, *([["mcp"], ["say", f"Reply {number}."]] for number in (1, 2, 3)))
    roles = 'default_agent = "scripted"\n[roles.worker]\nagent = "worker"\n[roles.coordinator]\nagent = "lead"\n'
    cli.script({}, settings + roles + worker + lead)


def run_a_task(cli):
    task = cli("run", "Export", "--accept", "it is so", "--check", "true", "--no-plan", "--yes")

    assert (task["status"], task["spent"]["tokens"]) == ("review", TOKENS_PER_TURN)
    assert "submit_evidence" in files_at(cli.folder, task["commit"])["heard"]
    assert "Export" in cli.text("show", task["id"])
    assert "0 problems" in cli.text("verify")


def chat(cli):
    terminal = Terminal(cli, "chat")
    for number in 1, 2, 3:
        terminal.until("you> ")
        terminal.type("Go on.\n")
        terminal.until(f"Reply {number}.")
    terminal.until("you> ")
    terminal.type("\x04")

    assert terminal.process.wait(60) == 0


async def ask_over_mcp(cli):
    arguments, variables = ["-m", "worksworn", "mcp"], {"WORKSWORN_HOME": str(cli.home)}
    server = StdioServerParameters(command=sys.executable, args=arguments, env=variables, cwd=cli.folder)
    async with Client(server) as host:
        assert "delegate" in [tool.name for tool in (await host.list_tools()).tools]
        assert (await host.call_tool("file_info", {"paths": ["README.md"]})).structured_content["total_bytes"] == 11


@contextmanager
def notifications():
    """Yield a URL for Apprise, and the list of the titles that arrive there."""
    arrived = []

    class Recipient(BaseHTTPRequestHandler):
        def do_POST(self):
            arrived.append(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["title"])
            self.send_response(200)
            self.end_headers()

    with socketserver.TCPServer(("127.0.0.1", 0), Recipient) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"json://127.0.0.1:{server.server_address[1]}", arrived
        finally:
            server.shutdown()


def land_a_task_from_the_board(cli, notified):
    process = cli.start("serve", "--port", 0, "--json")
    announced = json.loads(process.stdout.readline() or pytest.fail(process.stderr.read()))
    with closing(web.Client(announced["url"], announced["token"])) as api:
        contract = {"title": "Import", "acceptance": ["it is so"]}
        task = api.act("create_task", **contract, confirm=True, planner=False, final_check=False)["task_id"]
        eventually(lambda: api.get(f"/api/tasks/{task}")["status"] in ("review", "blocked"), 120)
        assert api.get(f"/api/tasks/{task}")["spent"]["tokens"] == TOKENS_PER_TURN
        assert eventually(lambda: notified) == ["worksworn: review"]
        pages = {"/": "Import", f"/tasks/{task}/artifacts": "<p>A project.</p>", f"/tasks/{task}/changes": "heard"}
        assert [path for path, text in pages.items() if text not in api.open("GET", path).read().decode()] == []
        assert api.open("GET", "/static/base.css").headers["Cache-Control"] == "no-cache"
        api.act("approve_task", task_id=task)
        api.act("land_task", task_id=task)
        eventually(lambda: api.get(f"/api/tasks/{task}")["landed_commit"])
    process.terminate()

    assert (process.communicate(timeout=60)[1], process.returncode) == ("", 0)
    assert "heard" in files_at(cli.folder, "main")


def serve_with_every_extra(cli, folder):
    cli.home, cli.env = folder / "shared-home", {"no_proxy": "127.0.0.1"}
    with postgres.Server() as log, temporal.Server(folder / "temporal") as executor, notifications() as (to, notified):
        settings = {"database_url": log.new_database(), "temporal_address": executor.start().address, "notify": [to]}
        schedule = 'schedules.leap = {cron = "0 0 29 2 *", timezone = "UTC", title = "Leap"}\n'
        configure(cli, "".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items()) + schedule)
        try:
            land_a_task_from_the_board(cli, notified)
        finally:
            cli.end_what_it_started()


def use_the_test_kit(folder):
    folder.mkdir()
    shutil.copy(ROOT / "examples/verify_my_adapter.py", folder / "test_adapter.py")
    (folder / "test_machine.py").write_text(STATE_MACHINE)

    assert " passed" in python("-m", "pytest", "--quiet", cwd=folder)


# One test for each installation, because each parallel pytest process would repeat a shared installation.
@pytest.mark.timeout(900)
def test_the_wheel_works_at_this_end_of_the_range(installed, cli, tmp_path):
    assert python("-c", IMPORT_ALL, cwd=tmp_path).startswith(str(installed))
    configure(cli)

    run_a_task(cli)
    chat(cli)
    asyncio.run(ask_over_mcp(cli))
    serve_with_every_extra(cli, tmp_path)
    use_the_test_kit(tmp_path / "kit")
