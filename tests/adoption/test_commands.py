"""``try``, ``adopt`` and the warnings about edits, at the command line."""

import json
import os
import pty
import signal
import subprocess
import sys
import venv

import pytest

from tests.adoption.steps import tried
from tests.promises.in_process import run as run_task
from tests.support import commit, files_at, refused, write
from worksworn.interfaces.cli import app


@pytest.fixture
def run(cli, capsys, monkeypatch):
    """Return a function that runs a command in this process, asserts its exit code, and returns both streams."""
    monkeypatch.setenv("WORKSWORN_HOME", str(cli.home))
    monkeypatch.chdir(cli.folder)

    def run(*arguments, code=0):
        assert app.run(list(arguments)) == code
        return capsys.readouterr()

    return run


def test_a_command_imports_the_tasks_code_and_owns_the_streams_the_exit_code_and_ctrl_c(cli, project):
    commit(project, {".gitignore": ".venv\n", "src/shop.py": "VALUE = 1\n"})
    venv.create(project / ".venv", symlinks=True)
    write(next(project.glob(".venv/lib/*/site-packages")), {"shop.pth": str(project / "src")})
    cli.script({"Work": "echo 'VALUE = 2' >src/shop.py"})
    task = run_task(cli, final_check=False).id
    program = (
        "import shop, sys, signal\n"
        "signal.signal(signal.SIGINT, lambda *_: sys.exit(7))\n"
        "print(shop.VALUE, input(), sys.argv[1], flush=True)\n"
        "print('to stderr', file=sys.stderr, flush=True)\n"
        "input()"
    )

    process = cli.start("try", task, "--", "python", "-c", program, "--json", stdin=subprocess.PIPE)
    print("typed", file=process.stdin, flush=True)

    assert (process.stdout.readline(), process.stderr.readline()) == ("2 typed --json\n", "to stderr\n")
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 7
    assert "sh -c" in cli.text("try", task, "--", "no such program", code=127)


def test_a_command_without_dashes_and_an_adoption_without_edits_get_a_hint(run):
    assert "put `--` before it" in refused("task_not_found", run, "try", "npm", "test")
    assert "has edits to adopt" in run("adopt", code=2).err


def test_an_agent_can_neither_try_nor_adopt(run, monkeypatch):
    monkeypatch.setenv("WORKSWORN_SESSION", "s1")
    for command in "try", "adopt":
        refused("forbidden", run, command, "t1")


def test_adopting_from_the_shell_checks_the_work_without_the_shells_packages(cli, project, monkeypatch):
    commit(project, {"worksworn.toml": 'setup = ["true"]\n[checks]\nplain = "! python -c \'import only_in_try\'"'})
    venv.create(project.parent / "outer", symlinks=True)
    monkeypatch.setenv("VIRTUAL_ENV", str(project.parent / "outer"))
    cli.script({"Work": "touch work.txt"})
    task = run_task(cli, final_check=False).id
    cli.env["SHELL"] = "/bin/sh"
    typed = f"""
        touch "$(echo "$VIRTUAL_ENV"/lib/*/site-packages)/only_in_try.py" && python -c 'import only_in_try' || exit 9
        kill -INT $PPID
        echo mine >mine.txt && git add mine.txt && git commit -qm Mine
        {sys.executable} -m worksworn adopt --json
        echo later >later.txt
        exit 5
    """

    process = cli.start("try", stdin=subprocess.PIPE)
    out, err = process.communicate(typed, timeout=240)

    adopted = json.loads(out)
    assert (process.returncode, adopted["status"], adopted["checks"][0]["passed"]) == (5, "review", True)
    assert "repository_changed" not in [flag["code"] for flag in adopted["flags"]]
    assert files_at(project, adopted["commit"])["mine.txt"] == "mine"
    assert "later.txt" in err
    assert f"worksworn adopt {task}" in err.splitlines()[-1]


def test_each_command_that_leaves_edits_behind_says_so(cli, run, monkeypatch):
    cli.script({"Work": "touch work.txt"})
    task = run_task(cli, final_check=False).id
    with cli.engine() as engine:
        folder = tried(engine, task, {"first\x1b[2J": ""})
        shown = run("show", task).out
        assert ("edits to adopt" in shown, "\x1b" in shown) == (True, False)
        assert json.loads(run("adopt", "--no-wait", "--json").out)["status"] == "in-progress"
        assert "Edited by you" in run("adopt").out
        assert (engine.task(task).status, len(engine.task(task).adopted)) == ("review", 1)

        write(folder, {"second": ""})
        ours, theirs = pty.openpty()
        with open(ours, "w", buffering=1) as keys, open(theirs) as typed, monkeypatch.context() as terminal:
            terminal.setattr(sys, "stdin", typed)
            for stream in sys.stdout, sys.stderr:
                terminal.setattr(stream, "isatty", lambda: True)
            print("n", file=keys)
            declined = run("approve", "--land", code=3)
        assert ("without your edits?" in declined.err, engine.task(task).status) == (True, "review")

    landed = run("approve", "--land", "--json")
    assert json.loads(landed.out)["landed_commit"]
    assert "edits to adopt, and the task lands without them" in landed.err
    assert "worksworn adopt" not in landed.err
    assert f"are kept: second (+0 -0), in {folder}" in run("archive").out
    assert os.path.exists(folder / "second")
