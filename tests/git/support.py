"""A scratch repository with the git adapters on it, and plain git commands to prepare tests and check their results."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from worksworn.adapters.git import Git, GitCheckouts, GitIntegrator, GitRepositories, GitWorktrees
from worksworn.config import Config
from worksworn.domain.errors import Fault, Refused

ODD_NAMES = ["a b.txt", "été.txt", "日本語.txt", 'it\'s "so".txt', "two\nlines.txt", "-rf", "*", ":(top)x", "tab\there"]
LINES = "".join(f"line {number}\n" for number in range(20))


def git(directory, *args, check=True, stdin=None):
    done = subprocess.run(["git", "-C", directory, *args], capture_output=True, input=stdin)
    assert not (check and done.returncode), done.stderr
    return os.fsdecode(done.stdout).removesuffix("\n")


def write(directory, files):
    """Write the files. None deletes a file, and a script is made executable."""
    for name, content in files.items():
        file = directory / name
        if content is None:
            file.unlink()
            continue
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        if content[:2] == "#!":
            file.chmod(0o755)


def commit(directory, files, message="change"):
    write(directory, files)
    git(directory, "add", "-A")
    git(directory, "commit", "-q", "--allow-empty", "-m", message)
    return git(directory, "rev-parse", "HEAD")


def new_repository(directory, files, *options):
    directory.mkdir(parents=True, exist_ok=True)
    git(directory, "init", "-q", "-b", "main", *options)
    return commit(directory, files, "start")


@contextmanager
def _raises(kind, code, words):
    with pytest.raises(kind) as caught:
        yield
    assert caught.value.code == code
    assert all(word in caught.value.message for word in words), caught.value.message


def refused(code, *words):
    return _raises(Refused, code, words)


def fault(*words, code="git_operation_failed"):
    return _raises(Fault, code, words)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Project:
    def __init__(self, path, home, **limits):
        self.path, self.home = Path(path), Path(home)
        self.runner = Git(self.home, Config(**limits))
        self.repositories = GitRepositories(self.runner)
        self.worktrees = GitWorktrees(self.runner)
        self.integrator = GitIntegrator(self.runner)
        self.checkouts = GitCheckouts(self.runner)
        self.repo = self.repositories.find(self.path)
        self.base = self.git("rev-parse", "HEAD")

    def limited(self, **limits):
        return Project(self.path, self.home, **limits)

    def git(self, *args, **options):
        return git(self.path, *args, **options)

    def commit(self, files):
        return commit(self.path, files)

    def side(self, files, on=None):
        """Create a commit that is on no branch, and return its id."""
        self.git("checkout", "-q", "--detach", on or self.base)
        made = self.commit(files)
        self.git("checkout", "-q", "-")
        return made

    def files(self, revision):
        return set(self.git("ls-tree", "-rz", "--name-only", revision).split("\0")) - {""}

    def show(self, revision, path):
        return self.git("show", f"{revision}:{path}")

    def hook(self, name, script):
        write(self.path, {f".git/hooks/{name}": f"#!/bin/sh\n{script}\n"})

    def open(self, name="w"):
        return self.worktrees.open(self.repo, name, self.base, f"worksworn/{name}")

    def collect(self, name="w", **options):
        return self.worktrees.collect(self.repo, name, "work", **options)

    def status(self, name="w", kept_in=None):
        return self.worktrees.status(self.repo, name, self.base, kept_in or self.base)

    def remove(self, name="w", kept_in=None, **options):
        return self.worktrees.remove(self.repo, name, f"worksworn/{name}", kept_in or self.base, **options)

    def merge(self, tip, source):
        return self.integrator.merge(self.repo, tip, source, "merge")

    def advance(self, branch, old, new):
        return self.integrator.advance(self.repo, branch, old=old, new=new)

    def branches(self):
        return set(self.git("branch", "--format=%(refname:lstrip=2)").split())

    def worktree_count(self):
        return self.git("worktree", "list", "--porcelain", "-z").count("\0\0")

    def spawn(self, code, **options):
        """Run ``code`` in another process, where this project is ``p``."""
        prelude = "import sys; from tests.git.support import *; p = Project(*sys.argv[1:])\n"
        command = [sys.executable, "-c", prelude + code, self.path, self.home]
        return subprocess.Popen(command, cwd=Path(__file__).parents[2], **options)
