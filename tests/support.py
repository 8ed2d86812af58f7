"""Test helpers for real git repositories and the real command line."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

import worksworn as ww

ROOT = Path(__file__).parent.parent


def git(repo, *arguments):
    done = subprocess.run(["git", *arguments], cwd=repo, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def write(folder, files):
    """Write the files under ``folder``. A text of None deletes the file."""
    for name, text in files.items():
        path = Path(folder, name)
        if text is None:
            path.unlink()
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)


def commit(repo, files, message="Change"):
    write(repo, files)
    git(repo, "add", "--all")
    git(repo, "commit", "--allow-empty", "--message", message)
    return git(repo, "rev-parse", "HEAD")


def make_repo(path, files=None, *options, branch="main"):
    path.mkdir(parents=True)
    git(path, "init", f"--initial-branch={branch}", *options)
    git(path, "config", "user.name", "Test")
    git(path, "config", "user.email", "test@example.invalid")
    if files is not None:
        commit(path, files, "Begin")
    return path


def files_at(repo, ref):
    """Return the name and stripped content of every file at a git ref."""
    names = filter(None, git(repo, "ls-tree", "-r", "-z", "--name-only", ref).split("\0"))
    return {name: git(repo, "show", f"{ref}:{name}") for name in names}


def eventually(condition, seconds=60):
    """Poll ``condition`` until it returns a true value, and return that value. Fail after ``seconds``."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"the condition was not met within {seconds} s"
        time.sleep(0.02)
    return found


def refused(code, call, *arguments, **options):
    """Assert that the call is refused with this code, and return the message."""
    with pytest.raises(ww.Refused) as caught:
        call(*arguments, **options)
    assert caught.value.code == code, caught.value.message
    return caught.value.message


class Cli:
    """Runs ``worksworn`` in a subprocess, with its own home and working folder."""

    def __init__(self, home, folder):
        self.home = home
        self.folder = folder
        self.env = {}
        self._started = []

    def script(self, script, config="", sandbox="off"):
        """Configure tests/scripted_agent.py as the agent. That file describes the keys of ``script``."""
        self.home.mkdir(0o700, exist_ok=True)
        (self.home / "script.json").write_text(json.dumps(script))
        command = [sys.executable, "-I", "-S", str(ROOT / "tests/scripted_agent.py"), str(self.home / "script.json")]
        agent = f'[agents.scripted]\nkind = "command"\ncommand = {json.dumps(command)}\n'
        (self.home / "config.toml").write_text(f'sandbox = "{sandbox}"\n{config}\n{agent}')

    def start(self, *arguments, **options):
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        process = subprocess.Popen(
            [sys.executable, "-m", "worksworn", *map(str, arguments)],
            cwd=self.folder,
            env={**os.environ, "WORKSWORN_HOME": str(self.home), **self.env},
            text=True,
            **options,
        )
        self._started.append(process)
        return process

    def text(self, *arguments, code=0):
        """Run a command, assert its exit code, and return its output (with standard error, unless ``--json``)."""
        process = self.start(*arguments)
        out, err = process.communicate(timeout=240)
        assert process.returncode == code, out + err
        assert "Traceback" not in err, err
        return out if "--json" in arguments else out + err

    def __call__(self, *arguments, code=0):
        """Run a command with ``--json``, assert its exit code, and return the parsed output."""
        return json.loads(self.text(*arguments, "--json", code=code))

    def refused(self, error, *arguments, code=1):
        """Assert that a command fails with this error code, and return the message."""
        found = self(*arguments, code=code)["error"]
        assert found["code"] == error, found
        return found["message"]

    def engine(self):
        return ww.open_engine(self.home, ww.load_config(self.home / "config.toml"))

    def end_what_it_started(self):
        for process in self._started:
            if process.poll() is None:
                process.terminate()
            process.wait(60)
            for pipe in filter(None, (process.stdin, process.stdout, process.stderr)):
                pipe.close()
