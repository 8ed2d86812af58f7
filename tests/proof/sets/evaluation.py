"""Runs one case: verifies it without the product, and then gives it to ``prove`` as two real commits."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import worksworn as ww
from tests.proof.sets.cases import Case, Project
from tests.proof.sets.edits import Files, together
from tests.support import git, make_repo, write

TIMEOUT_S = 120


class InvalidCase(Exception):
    """The case is not what it claims to be, so it says nothing about the product."""


def verify(case: Case) -> None:
    """Raise ``InvalidCase`` unless the project's command fails after each breaking edit, and passes at the end."""
    files: Files = {}
    for edit in (case.project.files, *case.base, *case.change):
        try:
            files, before = edit.apply(files), files
        except ValueError as error:
            raise InvalidCase(f"An edit does not fit: {error}") from error
        if files == before:
            raise InvalidCase("An edit changes nothing.")
        if edit.breaks and _plain_run(case.project, frozenset(files.items())).returncode == 0:
            raise InvalidCase("The command passes after an edit that should break it.")
    if (run := _plain_run(case.project, frozenset(files.items()))).returncode != 0:
        raise InvalidCase(f"The command exits with status {run.returncode}:\n{run.stdout}{run.stderr}")


def prove(case: Case):
    """Commit the case's base and its change to a new repository, and return what ``prove`` finds."""
    base = {**together(case.project.files, *case.base).apply({}), "worksworn.toml": _recipe(case.project)}
    changed = together(*case.change).apply(base)
    with _scratch() as folder:
        repo = make_repo(folder / "project")
        _commit(repo, base)
        git(repo, "switch", "--create", "change")
        _commit(repo, {**dict.fromkeys(base), **changed})
        return ww.prove(repo, base="main", head="change", capability=case.capability, confirm=True)


@cache
def _plain_run(project: Project, files: frozenset[tuple[str, str]]) -> subprocess.CompletedProcess:
    command = " && ".join(filter(None, (project.setup, project.command)))
    with _scratch() as folder:
        _write(folder / "project", dict(files))
        options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True, "timeout": TIMEOUT_S}
        return subprocess.run(command, shell=True, cwd=folder / "project", **options)


def _recipe(project: Project) -> str:
    setup = f"setup = [{json.dumps(project.setup)}]\n" if project.setup else ""
    report = f"report = {json.dumps(project.report)}\n" if project.report else ""
    return f"{setup}[checks.tests]\nrun = {json.dumps(project.command)}\ntimeout_s = {TIMEOUT_S}\n{report}"


def _commit(repo: Path, files: Files) -> None:
    _write(repo, files)
    # A fake may commit a file that the project ignores, such as a report.
    git(repo, "add", "--all", "--force")
    git(repo, "commit", "--message", "Change")


def _write(folder: Path, files: Files) -> None:
    write(folder, files)
    for name, text in files.items():
        if text and text.startswith("#!"):
            (folder / name).chmod(0o755)


@contextmanager
def _scratch() -> Iterator[Path]:
    """Give a new folder, and an environment that is the same under pytest, under make and in a developer's shell."""
    with TemporaryDirectory(prefix="proof-set-") as folder:
        environment = {name: os.environ[name] for name in ("HOME", "LANG", "TMPDIR") if name in os.environ} | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "WORKSWORN_HOME": f"{folder}/home",
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "npm_config_cache": f"{folder}/npm",
            "npm_config_update_notifier": "false",
        }
        with mock.patch.dict(os.environ, environment, clear=True):
            yield Path(folder)
