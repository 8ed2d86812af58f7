"""Reads the declared dependencies and their pins, and installs the package as a user would."""

import subprocess
import sys
import tomllib

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from tests.support import ROOT, commit, git, make_repo

CONSTRAINTS = ROOT / "constraints.txt"
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
EXTRAS = PYPROJECT["project"]["optional-dependencies"]
DECLARED = {
    canonicalize_name(requirement.name): requirement
    for lines in (PYPROJECT["project"]["dependencies"], *EXTRAS.values())
    for requirement in map(Requirement, lines)
}


def requirements_in(path):
    return [Requirement(line) for line in path.read_text().splitlines() if line and not line.startswith("#")]


def bound(requirement, operator):
    """Return the version after that operator, or None if the requirement has no such bound."""
    return next((Version(one.version) for one in requirement.specifier if one.operator == operator), None)


def pins():
    """Return the pinned version of each package for this Python."""
    applying = (pin for pin in requirements_in(CONSTRAINTS) if not pin.marker or pin.marker.evaluate())
    return {canonicalize_name(pin.name): bound(pin, "==") for pin in applying}


def constrain_pip(monkeypatch, path=CONSTRAINTS):
    """Apply the constraints to every pip that the test starts, and to the build environments that pip makes."""
    for name in "PIP_CONSTRAINT", "PIP_BUILD_CONSTRAINT":
        monkeypatch.setenv(name, path.as_uri())


def python(*arguments, cwd=ROOT):
    done = subprocess.run([sys.executable, *map(str, arguments)], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def copy_of_the_project(folder):
    """Return a new repository with the project's current files, whether or not they are committed."""
    copy = make_repo(folder)
    for name in git(ROOT, "ls-files", "--cached", "--others", "--exclude-standard").splitlines():
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            (copy / name).write_bytes((ROOT / name).read_bytes())
    commit(copy, {})
    return copy


def install(target, environment):
    """Install the target into a new virtual environment."""
    python("-m", "venv", "--without-pip", environment)
    python("-m", "pip", "--python", environment / "bin/python", "install", "--quiet", "--no-compile", target)
