"""What pyproject.toml declares and what constraints.txt pins, and the means to install the package as a user would."""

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
    """The version after that operator, if the requirement has one."""
    return next((Version(one.version) for one in requirement.specifier if one.operator == operator), None)


def pins():
    """The version of each package for this Python."""
    applying = (pin for pin in requirements_in(CONSTRAINTS) if not pin.marker or pin.marker.evaluate())
    return {canonicalize_name(pin.name): bound(pin, "==") for pin in applying}


def constrain_pip(monkeypatch, path=CONSTRAINTS):
    """For every pip that the test starts, and for the build environments that it makes."""
    for name in "PIP_CONSTRAINT", "PIP_BUILD_CONSTRAINT":
        monkeypatch.setenv(name, path.as_uri())


def python(*arguments, cwd=ROOT):
    done = subprocess.run([sys.executable, *map(str, arguments)], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def copy_of_the_project(folder):
    """A repository with the files as they are now, committed or not."""
    copy = make_repo(folder)
    for name in git(ROOT, "ls-files", "--cached", "--others", "--exclude-standard").splitlines():
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            (copy / name).write_bytes((ROOT / name).read_bytes())
    commit(copy, {})
    return copy


def install(target, environment):
    """Into a new virtual environment."""
    python("-m", "venv", "--without-pip", environment)
    python("-m", "pip", "--python", environment / "bin/python", "install", "--quiet", "--no-compile", target)
