"""Simulates Windows by hiding the modules that it lacks. These tests have not been run on Windows."""

import json
import subprocess
import sys

import pytest

WINDOWS = "import sys; sys.modules.update(dict.fromkeys(['fcntl', 'termios', 'pwd', 'grp', 'resource']))\n"


def python(program, *arguments, stdin=""):
    command = [sys.executable, "-c", WINDOWS + program, *arguments]
    return subprocess.run(command, input=stdin, capture_output=True, text=True)


def worksworn(*arguments, stdin=""):
    return python("import runpy; runpy.run_module('worksworn', run_name='__main__')", *arguments, stdin=stdin)


@pytest.mark.parametrize("command", ["", "--help", "doctor", "demo", "board", "run Count", "chat", "mcp", "nonsense"])
def test_the_command_line_points_to_wsl(command):
    done = worksworn(*command.split())
    (line,) = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (1, "")
    assert line.startswith("error (unsupported_system)")
    assert "wsl --install" in line


def test_it_does_so_in_json_too():
    assert json.loads(worksworn("board", "--json").stdout)["error"]["code"] == "unsupported_system"


@pytest.mark.parametrize(
    "use",
    [
        "import worksworn; worksworn.open_engine",
        "from worksworn import open_engine",
        "from worksworn import *",
        "import worksworn.read_only_wiring",
        "import worksworn.adapters.git",
    ],
)
def test_the_library_points_to_wsl_with_an_error_that_an_optional_import_catches(use):
    done = python(f"try:\n    {use}\nexcept ImportError as error:\n    print(error.code, error)")
    assert done.stdout.startswith("unsupported_system "), done.stderr
    assert "wsl --install" in done.stdout


def test_the_gate_still_answers():
    call = {"tool_name": "PowerShell", "tool_input": {"command": "git push --force"}}
    assert "force-push" in worksworn("gate", "--hook", stdin=json.dumps(call)).stdout
    assert worksworn("gate", "git push --force").stdout.startswith("ask (force-push)")
