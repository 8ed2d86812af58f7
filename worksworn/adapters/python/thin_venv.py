"""A virtual environment that is layered on the user's: it has their packages and commands, and takes every install.

It is written by hand, because the user's Python may not be ours, and starting it would take longer than all the rest.
"""

import os
import re
import shlex
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from attrs import frozen

from worksworn.adapters.git.disk import delete, read_line
from worksworn.adapters.private_files import make_folder
from worksworn.adapters.python.editables import import_folders, listed_folders
from worksworn.adapters.python.environments import is_conda, is_environment, site_packages
from worksworn.adapters.python.launchers import write_launchers
from worksworn.adapters.python.own_code import HOOK, OwnCode

# Installers prefer these to VIRTUAL_ENV and PATH.
_NAME_AN_ENVIRONMENT = ("UV_PYTHON", "PIP_PYTHON", "PIP_PREFIX", "PIP_TARGET")


@frozen
class ThinVenv:
    """The environment at ``path``, which is layered on the user's environment ``base``.

    A ``base`` that has commands but no Python takes no installs, so it is used as it is.
    """

    path: Path
    base: Path

    def exists(self) -> bool:
        """Return whether there is a finished environment on this base, or one that a tool made in its place."""
        other_base = os.path.isfile(self._marker) and read_line(self._marker) != str(self.base)
        return os.path.isfile(self.path / "pyvenv.cfg") and not other_base

    def create(self, own_code: OwnCode | None = None) -> None:
        """Replace whatever is at ``path`` with a new environment. With ``own_code``, it redirects imports."""
        delete(self.path)
        if not is_environment(self.base):
            return
        make_folder(self.path / "bin")
        self._marker.write_bytes(os.fsencode(self.base))
        self._link_interpreter()
        for packages in site_packages(self.base):
            _write_layer(self.path / packages.relative_to(self.base), packages, own_code)
        (self.path / "lib64").symlink_to("lib")
        (self.path / ".gitignore").write_text("*\n")
        # With conda, `source activate NAME` must find conda's own script on PATH.
        if not is_conda(self.base):
            activate = f'export VIRTUAL_ENV={shlex.quote(str(self.path))}\nexport PATH="$VIRTUAL_ENV/bin:$PATH"\n'
            (self.path / "bin/activate").write_bytes(os.fsencode(activate))
        write_launchers(self.path / "bin", self.base / "bin")
        # This comes last, so that an unfinished environment is made again.
        (self.path / "pyvenv.cfg").write_bytes(os.fsencode(f"{self._settings()}\n"))

    def variables(self, search_path: str | None) -> dict[str, str]:
        """Return the variables that activate this environment, given the value that ``PATH`` would otherwise have."""
        if not is_environment(self.base):
            return _activation_variables(self.base, search_path)
        named = {name: self._instead_of(os.environ[name]) for name in _NAME_AN_ENVIRONMENT if name in os.environ}
        if is_conda(self.base):
            # Otherwise `conda run` and `conda activate` put their environment in place of the base, behind this one.
            named["CONDA_SHLVL"] = "0"
        return named | uv_variables(self.path) | _activation_variables(self.path, search_path)

    @property
    def _marker(self) -> Path:
        return self.path / "layered-on"

    def _instead_of(self, value: str) -> str:
        for base in (self.base, self.base.resolve()):
            if Path(value).is_relative_to(base):
                return str(self.path / Path(value).relative_to(base))
        return value

    def _settings(self) -> str:
        for_conda = f"home = {(self.base / 'bin/python').resolve().parent}\ninclude-system-site-packages = true"
        return read_line(self.base / "pyvenv.cfg") or for_conda

    def _link_interpreter(self) -> None:
        python, settings = (self.base / "bin/python").resolve(), self._settings()
        # An environment that was made with --copies has its own interpreter, from which no other can be made.
        if python.is_relative_to(self.base.resolve()) and (found := re.search(r"^executable = (.*)", settings, re.M)):
            python = Path(shutil.which(found[1]) or python)
        (self.path / "bin/python").symlink_to(python)
        for name in os.listdir(self.base / "bin"):
            if name != "python" and re.fullmatch(r"(python|pypy)[\d.]*t?", name):
                (self.path / "bin" / name).symlink_to("python")


def variables_in_place(writable: Path | None, base: Path | None, thin_path: Path) -> dict[str, str]:
    """Return the variables for work in the user's own folder, after creating an environment at ``thin_path`` if needed.

    An environment inside the ``writable`` folder is used directly: it is part of what the task was told to change.
    """
    if base is None:
        return {}
    if writable and base.resolve().is_relative_to(writable.resolve()):
        return _activation_variables(base, os.environ.get("PATH"))
    venv = ThinVenv(thin_path, base)
    venv.create()
    return venv.variables(os.environ.get("PATH"))


def uv_variables(environment: Path) -> dict[str, str]:
    """If the user told ``uv sync`` to use one fixed environment for every project, give it this one instead."""
    is_fixed = os.path.isabs(os.environ.get("UV_PROJECT_ENVIRONMENT", ""))
    return {"UV_PROJECT_ENVIRONMENT": str(environment)} if is_fixed else {}


def _activation_variables(environment: Path, search_path: str | None) -> dict[str, str]:
    return {"VIRTUAL_ENV": str(environment), "PATH": f"{environment / 'bin'}{os.pathsep}{search_path or os.defpath}"}


def _write_layer(folder: Path, packages: Path, own_code: OwnCode | None) -> None:
    """Make the site-packages ``folder`` include ``packages``. Python reads a .pth file even with ``-I`` or ``-E``."""
    make_folder(folder)
    lines = [*_as_path_lines([packages]), f"import site; site.addsitedir({str(packages)!a})"]
    if own_code:
        shutil.copyfile(HOOK, folder / "_worksworn_own_code.py")
        arguments = f"{str(own_code.checkout)!a}, {list(map(str, own_code.others))!a}"
        redirect = f"import _worksworn_own_code; _worksworn_own_code.prefer_own_code({arguments})"
        lines += _as_path_lines(own_code.counterpart(each) or each for each in listed_folders(packages))
        # Before, for the .pth files that import the project, and after, for those that add a path or an import hook.
        lines = [redirect, *_for_hidden_originals(packages, own_code), *lines, redirect]
    # The name sorts last, so that an editable install in this environment comes before the user's packages.
    (folder / "zz_worksworn.pth").write_text("".join(f"{line}\n" for line in lines))


def _as_path_lines(folders: Iterable[str | Path]) -> list[str]:
    """Return lines for the tools that read a .pth file without running it, such as type checkers."""
    # Python decodes the file in the locale's encoding, and would not start if it could not.
    return [line for line in map(str, folders) if line.isascii() and line.isprintable()]


def _for_hidden_originals(packages: Path, own_code: OwnCode) -> Iterator[str]:
    """Yield lines that add our counterpart of an editable install, if the sandbox hides the checkout that it names."""
    for folder in import_folders(packages):
        if ours := own_code.counterpart(folder):
            yield f"import os, sys; os.path.exists({folder!a}) or sys.path.append({str(ours)!a})"
