import subprocess
import sys
import venv

import pytest

from tests.checks.support import write
from tests.release.packages import constrain_pip

IMPORT = "cd / && python -c 'import shop.prices as prices; print(prices.VALUE)'"

FINDER = """
import importlib.util, sys
class Finder:
    def find_spec(name, path=None, target=None):
        if name == "shop":
            return importlib.util.spec_from_file_location(name, {init!r})
sys.meta_path.append(Finder)
"""


def make_environment(path):
    """Create a virtual environment, and return its site-packages folder."""
    venv.create(path, symlinks=True)
    return next(path.glob("lib/*/site-packages"))


def package(folder, value="1"):
    return {f"{folder}/__init__.py": "", f"{folder}/prices.py": f"VALUE = {value}"}


def assert_that_only_the_commit_counts(bench, folder):
    valid = bench.commit({f"{folder}/prices.py": "VALUE = 2"})
    broken = bench.commit({f"{folder}/prices.py": "VALUE = ("})
    deleted = bench.commit({f"{folder}/prices.py": None})
    gone = bench.commit({f"{folder}/__init__.py": None})
    write(bench.user, package(folder))
    assert bench.passes(IMPORT, at=valid).output == "2\n"
    assert "SyntaxError" in bench.check(IMPORT, at=broken).output
    assert "ModuleNotFoundError" in bench.check(IMPORT, at=deleted).output
    assert "ModuleNotFoundError" in bench.check(IMPORT, at=gone).output


@pytest.mark.parametrize(("folder", "root"), [("shop", "."), ("src/shop", "src"), ("shop", None), ("lib", None)])
def test_a_module_that_an_agent_broke_or_deleted_fails_despite_an_editable_install(bench, folder, root):
    bench.commit(package(folder))
    finder = {"shop.pth": "import finder", "finder.py": FINDER.format(init=str(bench.user / folder / "__init__.py"))}
    write(make_environment(bench.user / ".venv"), {"shop.pth": str(bench.user / root)} if root else finder)
    assert_that_only_the_commit_counts(bench, folder)


@pytest.mark.full
@pytest.mark.parametrize("bench", ["required"], indirect=True)
@pytest.mark.parametrize(
    ("backend", "folder", "settings", "options"),
    [
        ("setuptools", "shop", "", []),
        ("setuptools", "src/shop", "", []),
        ("setuptools", "lib", "[tool.setuptools]\npackages = ['shop']\npackage-dir = {shop = 'lib'}", []),
        ("setuptools", "src/shop", "", ["--config-settings=editable_mode=strict"]),
        ("hatchling", "src/shop", "", []),
        ("hatchling", "shop", "[tool.hatch.build]\ndev-mode-exact = true", []),
    ],
)
def test_a_broken_or_deleted_module_fails_with_the_editable_installs_of_real_build_backends(
    bench, monkeypatch, backend, folder, settings, options
):
    constrain_pip(monkeypatch)
    module = {"setuptools": "setuptools.build_meta", "hatchling": "hatchling.build"}[backend]
    system = f"[build-system]\nrequires = ['{backend}']\nbuild-backend = '{module}'"
    project = f"{system}\n[project]\nname = 'shop'\nversion = '1'\n{settings}"
    bench.commit({**package(folder), "pyproject.toml": project, ".gitignore": ".venv\nbuild\n*.egg-info\n*.pyc\n"})
    make_environment(bench.user / ".venv")
    pip = [sys.executable, "-m", "pip", "--python", bench.user / ".venv/bin/python"]
    subprocess.run([*pip, "install", "-q", "-e", bench.user, *options], check=True)
    assert_that_only_the_commit_counts(bench, folder)


def test_a_session_imports_its_worktrees_code_and_the_environments_packages(bench):
    bench.commit({"src/space/old.py": ""})
    packages = make_environment(bench.user / ".venv")
    write(packages, {"installed.py": "", "shop.pth": str(bench.user / "src")})
    directory = bench.worktree("w1")
    write(directory, {"src/new.py": "", "src/space/new.py": ""})
    environment = bench.processes.environment("x1", bench.set_up(directory))
    code = "import installed, new, space.new, space.old; print(space.old.__file__)"
    *_, origin = subprocess.check_output(["python", "-c", code], env=environment, text=True).splitlines()
    assert origin == str(directory / "src/space/old.py")


def test_a_sitecustomize_of_the_users_own_still_runs(bench, monkeypatch):
    write(bench.root, {"site/sitecustomize.py": "print('theirs')"})
    monkeypatch.setenv("PYTHONPATH", str(bench.root / "site"))
    assert bench.passes(f"{sys.executable} -c pass").output == "theirs\n"


def test_a_script_in_the_users_checkout_keeps_the_modules_beside_it(bench):
    environment = bench.processes.environment("x1", bench.set_up(bench.worktree("w1")))
    write(bench.user, {"agent.py": "import beside", "beside.py": "print('found')"})
    assert subprocess.check_output([sys.executable, bench.user / "agent.py"], env=environment) == b"found\n"


def test_the_repositorys_environment_comes_before_the_active_one_unless_there_is_a_setup(bench, monkeypatch):
    which = "python -c 'import which'"
    write(make_environment(bench.root / "active"), {"which.py": "print('active')"})
    monkeypatch.setenv("VIRTUAL_ENV", str(bench.root / "active"))
    assert bench.passes(which).output == "active\n"
    write(make_environment(bench.user / ".venv"), {"which.py": "print('own')"})
    for in_git in (True, False):
        assert bench.passes(which, in_git=in_git).output == "own\n"
    assert bench.passes(which, setup=("true",)).output == "active\n"


def test_a_pass_is_not_reused_once_the_environment_has_other_packages(bench):
    packages = make_environment(bench.user / ".venv")
    write(packages, {"needed.py": ""})
    bench.passes("python -B -c 'import needed'")
    write(packages, {"needed.py": None})
    assert bench.check("python -B -c 'import needed'").outcome == "failed"
