"""Every package that make installs for the demo and the tests is pinned to one version."""

import re
import subprocess
from importlib.metadata import distribution

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from tests.release.packages import CONSTRAINTS, DECLARED, PYPROJECT, pins, requirements_in
from tests.support import ROOT

REQUIREMENTS = [
    *DECLARED.values(),
    *map(Requirement, [*PYPROJECT["build-system"]["requires"], "editables"]),
    *requirements_in(ROOT / "requirements-dev.txt"),
]


def with_transitive_dependencies(requirements):
    found, waiting = set(), list(requirements)
    while waiting:
        if (requirement := waiting.pop()) not in found:
            found.add(requirement)
            for need in map(Requirement, distribution(requirement.name).requires or ()):
                if not need.marker or any(need.marker.evaluate({"extra": one}) for one in ("", *requirement.extras)):
                    waiting.append(need)
    return found


def test_everything_that_is_installed_for_us_is_pinned_and_has_that_version():
    names = {canonicalize_name(requirement.name) for requirement in with_transitive_dependencies(REQUIREMENTS)}
    installed, pinned = {name: Version(distribution(name).version) for name in names}, pins()

    assert {"h11", "psycopg-pool", "trove-classifiers"} < names
    assert installed == {name: pinned.get(name) for name in names}, "Run `make pins tools`."


def test_the_pins_are_within_what_we_declare():
    pinned = pins()

    assert [str(one) for one in REQUIREMENTS if pinned[canonicalize_name(one.name)] not in one.specifier] == []


def test_a_pin_is_one_version_and_names_no_place():
    lines = [line for line in CONSTRAINTS.read_text().splitlines() if not line.startswith("#")]

    assert [line for line in lines if not re.fullmatch(r"[a-z0-9-]+==[\w.]+( ; [^/@]+)?", line)] == []


def test_make_installs_nothing_without_the_pins():
    make = ["make", "--dry-run", "--always-make", "demo", "test", "test-all", "lint", "mutants", "pins"]
    commands = subprocess.run(make, cwd=ROOT, capture_output=True, text=True, check=True).stdout.splitlines()
    installs = [command for command in commands if "pip install" in command]
    builds = [command for command in installs if "--editable" in command]

    assert builds
    assert [command for command in installs if "--constraint constraints.txt" not in command] == []
    # pip's isolated build environment would install the newest build backend.
    assert [command for command in builds if "--no-build-isolation" not in command] == []
