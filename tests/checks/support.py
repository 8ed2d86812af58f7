"""A scratch repository with the checks adapter on a scratch home."""

import os
import subprocess
import sys
import time
from itertools import count
from pathlib import Path
from threading import Event

from tests.sandbox.support import working_in
from worksworn.adapters.checks import ShellChecks
from worksworn.adapters.git import Git, GitCheckouts
from worksworn.adapters.git.repo_context import context_at
from worksworn.adapters.processes import LocalProcesses
from worksworn.config import Config
from worksworn.domain.value_objects.checks import Check, Recipe
from worksworn.domain.value_objects.git_facts import Repo
from worksworn.ports import CheckRun

_numbers = count()


def git(directory, *args):
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "protocol.file.allow=always")
    return subprocess.check_output(["git", *identity, *args], cwd=directory, text=True, stderr=subprocess.PIPE).strip()


def write(directory, files):
    """Write the files. None deletes a file."""
    for name, text in files.items():
        path = directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink() if text is None else path.write_text(text)


def commit(directory, files):
    if not (directory / ".git").exists():
        directory.mkdir(parents=True, exist_ok=True)
        git(directory, "init", "-q", "-b", "main")
    write(directory, files)
    git(directory, "add", "-A")
    git(directory, "commit", "-q", "--allow-empty", "-m", "Change")
    return git(directory, "rev-parse", "HEAD")


def until(condition):
    deadline = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
    return value


class Bench:
    """A repository and a home under ``root``. Commands can write to ``root``, which they get as ``$OUT``."""

    def __init__(self, root, sandbox):
        self.sandbox = sandbox
        self.root, self.home, self.user = root, root / "home", root / "the user's repo"
        if not self.user.exists():
            commit(self.user, {".gitignore": ".env\n.venv\nbuild/\ndeps/\n__pycache__/\n", "app.txt": "one"})
        self.repo = Repo(context_at(Git(self.home, Config()), self.user).repo_id, str(self.user))
        self.configure()

    def configure(self, **settings):
        config = Config(**{"sandbox": self.sandbox, "sandbox_writable": (str(self.root),), **settings})
        self.processes = LocalProcesses(self.home)
        self.checks = ShellChecks(self.home, config, GitCheckouts(Git(self.home, config)), self.processes)

    def commit(self, files):
        return commit(self.user, files)

    def run(
        self, *checks, at=None, reuse=True, stop=None, tag=None, in_git=True, trial=None, set_up_at=None, **repo_config
    ):
        checks = tuple(check if isinstance(check, Check) else Check(check, check) for check in checks)
        source = (self.repo, at or git(self.user, "rev-parse", "HEAD")) if in_git else (None, None)
        run = CheckRun(self.user, *source, checks, Recipe(**repo_config), tag or _tag(), reuse, trial, set_up_at)
        return self.checks.run(run, stop or Event())

    def check(self, check, **options):
        (result,) = self.run(check, **options)
        return result

    def passes(self, check, **options):
        result = self.check(check, **options)
        assert result.passed, result.output
        return result

    def cases(self, check, **options):
        """Run the check, and return each test's result by its id."""
        result = self.check(check, **options)
        assert result.report, result.output
        assert result.report.state == "read", result.report.problem
        return {case.id: case for case in self.checks.case_results(result.report)}

    def outcomes(self, check, **options):
        return {name: case.outcome for name, case in self.cases(check, **options).items()}

    def worktree(self, name):
        path = self.home / "worktrees" / name
        git(self.user, "worktree", "add", "-q", "--detach", path)
        return path

    def set_up(self, directory, stop=None, **repo_config):
        return self.checks.set_up(self.repo, directory, Recipe(**repo_config), _tag(), stop or Event())

    def running(self):
        return working_in(self.home)

    def lines(self, name):
        path = self.root / name
        return path.read_text().splitlines() if path.exists() else []

    def in_another_process(self, call):
        bench = f"Bench(pathlib.Path({str(self.root)!r}), {self.sandbox!r})"
        code = f"import pathlib; from tests.checks.support import Bench; bench = {bench}"
        return subprocess.Popen([sys.executable, "-c", f"{code}; {call}"], cwd=Path(__file__).parents[2])


def _tag():
    return f"x{os.getpid()}-{next(_numbers)}"
