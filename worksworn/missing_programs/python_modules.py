"""Finds the module of ``python -m MODULE``, without importing it and without starting a Python of the repository."""

import os
import sys
from functools import cache
from importlib.machinery import PathFinder
from pathlib import Path
from posixpath import dirname, join
from subprocess import DEVNULL, SubprocessError, check_output

from worksworn.adapters.git.disk import read_line
from worksworn.adapters.python.editables import import_folders
from worksworn.adapters.python.environments import is_environment, site_packages
from worksworn.gate.syntax import UNKNOWN
from worksworn.missing_programs.checkout_model import CheckoutModel
from worksworn.missing_programs.shell_state import Gap, ShellState, inside_checkout

_START_TIMEOUT_S = 20
# The first entry is the current folder. `sys` is built in, so that no file there is imported.
_PRINT_PATH = "import sys; print(*sys.path[1:], sep='\\n')"


def module_gap(module: str, python: str, shell: ShellState, checkout: CheckoutModel) -> Gap | None:
    """Return why the interpreter at the path ``python`` would not find the module."""
    name, commands = module.partition(".")[0], dirname(python)
    own = (join(folder, name) for folder in (shell.folder, *shell.search_path("PYTHONPATH")))
    if (
        UNKNOWN in name
        or name in sys.stdlib_module_names
        or any(checkout.has(p) or checkout.has(f"{p}.py") for p in own)
    ):
        return None
    is_new = commands in checkout.installed and inside_checkout(commands) is not None
    if checkout.declares(commands, name) or (is_new and name == "pip"):
        return None
    file = checkout.original(python)
    folders = _import_path(file, checkout.top)
    if folders is not None and PathFinder.find_spec(name, folders):
        return None
    if commands in checkout.installed:
        return Gap(f"no package named `{name}` is among those that are installed first", False)
    if folders is None or any(UNKNOWN in folder for folder in (*shell.search_path(), *shell.search_path("PYTHONPATH"))):
        return Gap(f"only a run would show whether {file} has the module `{name}`", False)
    gap = checkout.unless_installed(f"{file} has no module `{name}`", "install it there, or in `setup`")
    # A version manager chooses the interpreter by the current folder.
    return Gap(gap.detail, False) if file.parent.name == "shims" and checkout.project.has(".python-version") else gap


@cache
def _import_path(python: Path, top: Path) -> list[str] | None:
    """Return the folders with the interpreter's packages, or None if they are not known."""
    environment = python.parent.parent
    if is_environment(environment):
        packages = site_packages(environment)
        own = [*map(str, packages), *(folder for each in packages for folder in import_folders(each))]
        if "include-system-site-packages = true" not in read_line(environment / "pyvenv.cfg"):
            return own
        base = None if is_environment(python.resolve().parent.parent) else _import_path(python.resolve(), top)
        return base and [*own, *base]
    if python.is_relative_to(top) or python.resolve().is_relative_to(top.resolve()):
        return None
    try:
        printed = check_output(
            [python, "-E", "-c", _PRINT_PATH], cwd="/", stdin=DEVNULL, stderr=DEVNULL, timeout=_START_TIMEOUT_S
        )
    except (OSError, SubprocessError):
        return None
    return os.fsdecode(printed).splitlines()
