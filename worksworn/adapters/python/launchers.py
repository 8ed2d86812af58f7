"""Gives a thin virtual environment the commands of the user's, so that they run with the thin one's Python.

None is a symlink, through which an installer could overwrite the user's file.
"""

import os
import re
import shlex
import shutil
from pathlib import Path

from worksworn.adapters.python.environments import is_conda

_SCRIPT_BYTES = 1024 * 1024
_SHEBANG_BYTES = 127
# Installers write the second form where a path is too long for a #! line, or has a space.
_PYTHON_HEADER = re.compile(rb"#![^\n]*/(python|pypy)[^/\n]*\n|#!/bin/sh\n'''exec' [^\n]*\n' '''\n")
# These are left to the rest of PATH: conda finds its environments from its Python, and a forwarder cannot be sourced.
_CONDAS_OWN = re.compile(r"conda(-.*)?|mamba|(de)?activate")


def write_launchers(folder: Path, originals: Path) -> None:
    """Write a command in ``folder`` for each one in ``originals`` that it lacks, and for ``pip``."""
    for original in originals.iterdir():
        is_command = os.path.isfile(original) and os.access(original, os.R_OK | os.X_OK)
        if is_command and not (is_conda(originals.parent) and _CONDAS_OWN.fullmatch(original.name)):
            _write_if_missing(folder / original.name, _launcher(original, folder / "python"))
    # An environment that uv made has no pip, and the next one on PATH would install into its own environment.
    if pip := shutil.which("pip") or shutil.which("pip3"):
        for name in ("pip", "pip3"):
            _write_if_missing(folder / name, _forwarder(os.path.abspath(pip), "--python", folder / "python"))


def _launcher(original: Path, python: Path) -> bytes:
    with original.open("rb") as file:
        content = file.read(_SCRIPT_BYTES) if file.peek(2).startswith(b"#!") else b""
    header = _PYTHON_HEADER.match(content)
    # A link to a tool in another environment needs that environment's Python.
    if header is None or not original.resolve().is_relative_to(original.parents[1].resolve()):
        return _forwarder(original)
    if len(content) == _SCRIPT_BYTES:
        return _forwarder(python, original)
    return _header(python) + content[header.end() :]


def _header(python: Path) -> bytes:
    plain = os.fsencode(f"#!{python}\n")
    if len(plain) <= _SHEBANG_BYTES and len(plain.split()) == 1:
        return plain
    return os.fsencode(f"#!/bin/sh\n'''exec' {shlex.quote(str(python))} \"$0\" \"$@\"\n' '''\n")


def _forwarder(*command: str | Path) -> bytes:
    return os.fsencode(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n')


def _write_if_missing(path: Path, content: bytes) -> None:
    if not os.path.lexists(path):
        path.write_bytes(content)
        path.chmod(0o700)
