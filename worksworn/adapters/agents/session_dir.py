"""A session's private folder: its brief, its agent's settings, and a ``worksworn`` that is this very installation."""

import json
import os
import shlex
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

import attrs

from worksworn.adapters.transcripts_and_artifacts import storing
from worksworn.domain.brief import Brief
from worksworn.domain.errors import StorageFault


class SessionFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._brief = path / "brief.json"
        # A folder of its own, because our environment's `python` must not shadow the project's.
        self._bin = path / "bin"
        self.settings = path / "repository"
        """Has a copy of the repository's confirmed settings and skills."""
        self.empty = path / "empty"

    def create(self, brief: Brief, settings: Mapping[Path, str], confirmed: Mapping[str, bytes]) -> None:
        try:
            for folder in (self.path.parent, self.path, self._bin):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            _write(self._brief, json.dumps(attrs.asdict(brief), indent=2), 0o600)
            _write(self._bin / "worksworn", _shim(), 0o700)
            for path, text in {**settings, self.empty: ""}.items():
                _write(path, text, 0o600)
            for name, content in confirmed.items():
                # Any of them may be a script.
                _write(self.settings / name, content, 0o700)
        except OSError as error:
            raise StorageFault("storage_failed", f"cannot write the session's brief: {error}") from error

    def stand_in(self, name: str) -> Path:
        """Return the copy of one of the repository's folders, which is empty if nothing in it is confirmed."""
        with storing(f"make a stand-in for {name}"):
            (self.settings / name).mkdir(parents=True, exist_ok=True)
        return self.settings / name

    def added_to(self, environment: Mapping[str, str]) -> dict[str, str]:
        path = f"{self._bin}{os.pathsep}{environment.get('PATH') or os.defpath}"
        ours = {"PATH": path, "WORKSWORN_BRIEF": str(self._brief), "WORKSWORN_SETTINGS": str(self.settings)}
        return {**environment, **ours}

    def remove(self) -> None:
        # A leftover is harmless, and must not replace the session's outcome with an error.
        shutil.rmtree(self.path, ignore_errors=True)


def _write(path: Path, text: str | bytes, mode: int) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(mode)
    path.write_bytes(os.fsencode(text))


def _shim() -> str:
    # -I shuts out the agent's directory and PYTHON* variables. It also hides a --user or
    # PYTHONPATH installation, so our own import path is handed over.
    roots = [os.path.abspath(entry) for entry in sys.path if entry]
    ours = str(Path(__file__).parents[3])
    roots = roots if ours in roots else [ours, *roots]
    code = f"import runpy, sys; sys.path[:] = {roots!r}; runpy.run_module('worksworn', run_name='__main__')"
    return f'#!/bin/sh\nexec {shlex.join([sys.executable, "-I", "-c", code])} "$@"\n'
