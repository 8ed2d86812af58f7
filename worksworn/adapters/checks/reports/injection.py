"""Makes pytest and the built-in runner of Node.js write a report, wherever in a check they are started.

``PYTHONPATH`` leads to our pytest plugin, and ``NODE_OPTIONS`` to our reporter. A project may replace either variable,
as in ``PYTHONPATH=src pytest``. Then a wrapper on ``PATH`` adds our part again. Other programs can notice a wrapper or
``NODE_OPTIONS``, so a check gets them only if it may need them.
"""

import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from shlex import quote

from worksworn.adapters.checkout_root import venv_beside
from worksworn.adapters.private_files import atomic_write, make_folder
from worksworn.adapters.python.environments import site_packages
from worksworn.adapters.python.own_code import HOOK

_PYTEST_PLUGIN = HOOK.with_name("_worksworn_pytest.py")
_NODE_FILES = ("worksworn_preload.cjs", "worksworn_reporter.cjs")
_STARTS_PYTEST = ("pytest", "py.test", "python", "python3", "coverage", "uv", "poetry", "pdm", "pipenv")
_SCRIPTS = re.compile(r"(GNU)?[Mm]akefile|[Jj]ustfile|Taskfile\.ya?ml|package\.json|\.npmrc|\.env.*|.*\.(mk|sh|bash)")
_MOST_SCRIPTS, _SCRIPT_BYTES = 500, 256 * 1024
_NODE_RUNNER = re.compile(r"--test(?![\w-])|node:test")
_USES_PROGRAMS_FOLDER = re.compile(r"\b(dirname|readlink|realpath) .{0,20}\b(which|command -v|type -[pP]) +(node|py)")

# The wrapper leaves PATH before it starts the program, or a version manager's shim could lead back to it forever.
_WRAPPER = """\
#!/bin/sh
_own={folder} _ours={value} _rest=:$PATH:
while case $_rest in *:"$_own":*) true ;; *) false ;; esac; do _rest=${{_rest%%:"$_own":*}}:${{_rest#*:"$_own":}}; done
_rest=${{_rest#:}}
PATH=${{_rest%:}}
case ${variable} in
*"$_ours"*) ;;
*) [ -z "$WORKSWORN_REPORTS" ] || export {variable}="$_ours${{{variable}:+{separator}${variable}}}" ;;
esac
exec {program} "$@"
"""


def inject(
    command: str, checkout: Path, folder: Path, reports: Path, variables: Mapping[str, str], *, imports_node_test: bool
) -> dict[str, str]:
    """Return the variables with which a check in ``folder`` writes its reports into the empty folder ``reports``."""
    scripts = "\n".join((command, *_script_texts(command, checkout, folder)))
    path = variables.get("PATH", os.environ.get("PATH", os.defpath))
    wrappers, added = reports / "bin", {"WORKSWORN_REPORTS": str(reports)}
    _install_pytest_plugin(checkout, folder)
    # The checkout's thin environment loads the plugin without PYTHONPATH.
    if str(venv_beside(checkout)) not in path and "pytest" in scripts and _needs_wrappers(scripts, "PYTHONPATH"):
        _wrap(_STARTS_PYTEST, path, wrappers, "PYTHONPATH", str(HOOK.parent), os.pathsep)
    if (imports_node_test or _NODE_RUNNER.search(scripts)) and _can_set_node_options(scripts):
        preload = _install_node_files(reports)
        added["NODE_OPTIONS"] = f"{preload} {os.environ.get('NODE_OPTIONS', '')}".strip()
        if _needs_wrappers(scripts, "(NODE_OPTIONS|node-options)"):
            _wrap(["node"], path, wrappers, "NODE_OPTIONS", preload, " ")
    if wrappers.exists():
        added["PATH"] = f"{wrappers}{os.pathsep}{path}"
    return {**variables, **added}


def _needs_wrappers(scripts: str, variable: str) -> bool:
    """Return whether a line sets the variable without its earlier value, and none would be misled by a wrapper."""
    lines = scripts.splitlines()
    replaces = (re.search(variable, line) and not re.search(rf"\$[{{(]?{variable}", line) for line in lines)
    return any(replaces) and not any(map(_USES_PROGRAMS_FOLDER.search, lines))


def _can_set_node_options(scripts: str) -> bool:
    # Under its permission model, Node.js may refuse to read our files. And our variable would override an env file's.
    from_env_file = "--env-file" in scripts and re.search(r"^(export )?NODE_OPTIONS *=", scripts, re.MULTILINE)
    return not (from_env_file or re.search(r"--(experimental-)?permission(?![\w-])", scripts))


def _install_pytest_plugin(checkout: Path, folder: Path) -> None:
    """Make the checkout's own environments load the plugin, however they are started. The next reset removes it."""
    files = {_PYTEST_PLUGIN.name: _PYTEST_PLUGIN.read_bytes(), "zz_worksworn_pytest.pth": b"import _worksworn_pytest\n"}
    found = {settings.parent for parent in (checkout, folder) for settings in parent.glob("*/pyvenv.cfg")}
    # A folder without a Python is a sample that the project has committed.
    made_by_setup = [environment for environment in found if os.path.exists(environment / "bin/python")]
    for environment in (venv_beside(checkout), *made_by_setup):
        for packages in site_packages(environment):
            if any(map(Path(os.path.realpath(packages)).is_relative_to, (checkout, venv_beside(checkout)))):
                for name, content in files.items():
                    with suppress(OSError), atomic_write(packages / name) as file:
                        file.write(content)


def _install_node_files(reports: Path) -> str:
    """Return the option that preloads our code."""
    # Node.js leaves the files in a folder of this name out of its coverage figures.
    make_folder(folder := reports / "node_modules")
    for name in _NODE_FILES:
        shutil.copyfile(Path(__file__).with_name(name), folder / name)
    escaped = re.sub(r'["\\]', r"\\\g<0>", str(folder / _NODE_FILES[0]))
    return f'--require "{escaped}"'


def _wrap(programs: Iterable[str], path: str, folder: Path, variable: str, value: str, separator: str) -> None:
    words = {"folder": quote(str(folder)), "variable": variable, "value": quote(value), "separator": separator}
    for program in programs:
        # A wrapper for a missing program would mislead a script that looks for it.
        if shutil.which(program, path=path) and os.pathsep not in str(folder):
            with atomic_write(folder / program) as file:
                file.write(os.fsencode(_WRAPPER.format(program=program, **words)))
                os.fchmod(file.fileno(), 0o700)


def _script_texts(command: str, checkout: Path, folder: Path) -> Iterator[str]:
    """Yield the text of the files that the command names, and of the scripts and Makefiles near its folder."""
    named = (parent / word for parent in (checkout, folder) for word in re.findall(r"[\w./+@-]+", command))
    nearby = (path for parent in {checkout, folder} for path in _scripts_in(parent, depth=2))
    paths = dict.fromkeys((*named, *sorted(nearby, key=lambda path: (len(path.parts), path))))
    own = (path for path in paths if os.path.isfile(path) and Path(os.path.realpath(path)).is_relative_to(checkout))
    for path in islice(own, _MOST_SCRIPTS):
        with suppress(OSError), path.open("rb") as file:
            yield file.read(_SCRIPT_BYTES).decode(errors="replace")


def _scripts_in(folder: Path, depth: int) -> Iterator[Path]:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if _SCRIPTS.fullmatch(entry.name):
                yield Path(entry)
            elif (
                depth and entry.name != "node_modules" and entry.name[0] != "." and entry.is_dir(follow_symlinks=False)
            ):
                yield from _scripts_in(Path(entry), depth - 1)
