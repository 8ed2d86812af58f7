"""Setting up a real program: ``doctor``, a login that the sandbox hides, and Codex as an MCP client."""

import json
import os
import re
import shutil
import subprocess
import sys
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

import psutil
import pytest

from tests.agents.support import RecordedSession
from tests.agents.test_whole_flow import CliUser
from tests.git.support import write
from tests.real_agents import install
from tests.real_agents.namespace import ROOT, isolated
from tests.real_agents.programs import PROGRAMS, each_program
from tests.real_agents.scripted_model import KEY, scripted_model
from tests.sandbox.install import put_on_path
from tests.sandbox.support import working_in
from tests.support import refused

DECLARED = {"claude": ">=22", "codex": None, "gemini": ">=20", "qwen": ">=22.0.0"}


def only(name):
    return pytest.mark.parametrize("program", [PROGRAMS[name]] if name in install.chosen() else [], ids=lambda _: name)


@each_program
@isolated
def test_doctor_starts_it_confined_and_the_model_gets_no_request(tmp_path, project, monkeypatch, program):
    # Count raw HTTP requests, because the scripted model's own list omits side requests.
    requests, parse = [], BaseHTTPRequestHandler.parse_request
    monkeypatch.setattr(BaseHTTPRequestHandler, "parse_request", lambda it: requests.append(it) or parse(it))
    with scripted_model(lambda prompt: []) as model:
        user = CliUser(project, home := tmp_path / "home", program.set_up(model), monkeypatch)
        found = {
            finding["name"]: (finding["level"], finding["detail"]) for finding in user.run_cli("doctor")["findings"]
        }
        assert [request.raw_requestline for request in requests] == []
        with pytest.raises(HTTPError):
            urlopen(model.origin)
        assert len(requests) == 1

    level, detail = found[f"start of {program.name}"]
    assert (level, "in the sandbox" in detail) == ("ok", True)
    assert (f"Node.js of {program.name}" in found) == (program.name in DECLARED)
    if program.name in DECLARED:
        needs, (level, detail) = DECLARED[program.name], found[f"Node.js of {program.name}"]
        version = subprocess.check_output(["node", "-p", "process.versions.node"], text=True).strip()
        too_old = needs and int(version.split(".")[0]) < int(needs[2:4])
        assert level == ("note" if too_old else "ok")
        assert detail.startswith(f"{shutil.which('node')} is {version}, and the program requires {needs or 'no'}")
    assert (psutil.Process().children(recursive=True), working_in(home)) == ([], [])
    assert [path for name in ("scratch", "agents", "processes") for path in (home / name).iterdir()] == []
    assert program.changed_files() == []


@only("gemini")
@isolated
def test_a_confined_gemini_that_finds_no_key_is_refused_with_the_keyring_and_a_variable_fixes_it(
    tmp_path, monkeypatch, program
):
    put_on_path(monkeypatch)
    with scripted_model(lambda prompt: [program.ours("update_progress", {"note": "in"})]) as model:
        session = RecordedSession(tmp_path, program.set_up(model), sandbox="required")
        (Path.home() / ".gemini/.env").unlink()
        message = refused("login_required", session.run)
        monkeypatch.setenv("GEMINI_API_KEY", KEY)
        session.run()

    assert ("keyring" in message, "GEMINI_API_KEY" in message, session.notes) == (True, True, ["in"])


@only("codex")
@isolated
def test_codex_gives_our_server_the_home_and_the_keys_only_with_the_documented_entry(tmp_path, project, program):
    page = (ROOT / "docs/how-to/delegate-from-a-chat.md").read_text()
    (add,), (entry,) = re.findall(r"^codex (mcp add [^#]+)", page, re.M), re.findall(r"\[mcp_servers\.[^`]+", page)
    seen, settings = tmp_path / "seen", Path.home() / ".codex/config.toml"
    write(tmp_path, {"bin/worksworn": f'#!/bin/sh\nenv > {seen}\nexec {sys.executable} -m worksworn "$@"\n'})
    names = json.loads(entry.partition("env_vars = ")[2])
    ours = {**dict.fromkeys(names, KEY), "WORKSWORN_HOME": str(tmp_path / "home"), "XDG_DATA_HOME": str(tmp_path)}
    variables = {**os.environ, **ours, "PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}

    def codex(*arguments):
        command = [install.program("codex").with_name("codex"), *arguments]
        options = {"cwd": project, "env": variables, "stdin": subprocess.DEVNULL, "timeout": 120}
        done = subprocess.run(command, capture_output=True, text=True, **options)
        assert done.returncode == 0, done.stderr

    def passed():
        codex("exec", "-c", "mcp_servers.worksworn.required=true", "Hello.")
        return {name for name in names if f"{name}={ours[name]}" in seen.read_text().splitlines()}

    with scripted_model(lambda prompt: []) as model:
        program.set_up(model)
        before = settings.read_text()
        codex(*add.split())
        assert entry.partition("env_vars")[0] in settings.read_text()
        assert (passed(), (tmp_path / "home").exists()) == (set(), False)

        settings.write_text(f"{before}\n{entry}")
        assert (passed(), (tmp_path / "home/log.sqlite").exists()) == (set(names), True)
