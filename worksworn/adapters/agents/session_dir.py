"""A session's private folder.

It holds the brief, the agent's generated settings, and a ``worksworn`` script that runs this same installation.
"""

import json
import os
import shlex
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

import attrs

from worksworn.adapters.private_files import as_storage_fault
from worksworn.domain.brief import Brief
from worksworn.domain.errors import StorageFault


class SessionDir:
    """The paths in one session's private folder."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._brief = path / "brief.json"
        # Put this folder on PATH, not our environment's bin, whose `python` would shadow the project's.
        self._bin = path / "bin"
        self.settings = path / "repository"
        """The folder with a copy of the repository's confirmed settings and skills."""
        self.venv = path / "venv"
        """The thin virtual environment of a session that has no checkout."""
        self.empty = path / "empty"
        """An empty file, which the sandbox mounts over files that the agent must not read."""

    def create(self, brief: Brief, settings: Mapping[Path, str], confirmed: Mapping[str, bytes]) -> None:
        try:
            for folder in (self.path.parent, self.path, self._bin):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            _write(self._brief, json.dumps(attrs.asdict(brief), indent=2), 0o600)
            _write(self._bin / "worksworn", _shim(), 0o700)
            for path, text in {**settings, self.empty: ""}.items():
                _write(path, text, 0o600)
            for name, content in confirmed.items():
                # Executable, because any of these files may be a script.
                _write(self.settings / name, content, 0o700)
        except OSError as error:
            raise StorageFault(
                "storage_failed",
                f"Cannot write the session's brief and settings: {error}. Check the free space and permissions of"
                f" {self.path.parent}.",
            ) from error

    def confirmed_copy(self, name: str) -> Path:
        """Return the confirmed copy of a repository folder. The copy is empty if no file in it is confirmed."""
        with as_storage_fault(f"create the confirmed copy of {name}"):
            (self.settings / name).mkdir(parents=True, exist_ok=True)
        return self.settings / name

    def added_to(self, environment: Mapping[str, str]) -> dict[str, str]:
        """Return the environment with this folder's variables added, and its ``worksworn`` script first on PATH."""
        path = f"{self._bin}{os.pathsep}{environment.get('PATH') or os.defpath}"
        ours = {"PATH": path, "WORKSWORN_BRIEF": str(self._brief), "WORKSWORN_SETTINGS": str(self.settings)}
        return {**environment, **ours}

    def remove(self) -> None:
        # Leftover files are harmless, and an error here must not replace the session's outcome.
        shutil.rmtree(self.path, ignore_errors=True)


def _write(path: Path, text: str | bytes, mode: int) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(mode)
    path.write_bytes(os.fsencode(text))


def _shim() -> str:
    """Return a shell script that runs this installation's command line."""
    # -I ignores the agent's working directory and PYTHON* variables. It also hides a --user or PYTHONPATH installation,
    # so pass our own import path explicitly.
    roots = [os.path.abspath(entry) for entry in sys.path if entry]
    ours = str(Path(__file__).parents[3])
    roots = roots if ours in roots else [ours, *roots]
    code = f"import runpy, sys; sys.path[:] = {roots!r}; runpy.run_module('worksworn', run_name='__main__')"
    return f'#!/bin/sh\nexec {shlex.join([sys.executable, "-I", "-c", code])} "$@"\n'
