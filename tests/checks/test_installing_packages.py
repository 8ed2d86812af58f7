"""Whatever a session, a setup command or a check installs, the user's environment and the next check do not get it."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path
from zipfile import ZipFile

import pytest

from tests.checks.support import write
from tests.checks.test_python_environments import make_environment, package
from tests.release.packages import constrain_pip
from tests.sandbox import tools
from worksworn.adapters.python.environments import is_environment

SITE = """$(python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')"""
PROJECT = """
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"
[project]
name = "shop"
version = "1"
"""


def contents(folder):
    files = (path for path in folder.rglob("*") if "__pycache__" not in path.parts and not path.is_dir())
    return {path: (path.lstat().st_mtime_ns, path.lstat().st_size) for path in files}


def wheel(folder, name, version):
    """Write a wheel with a module and a command that print the version, and return its path."""
    info, path = f"{name}-{version}.dist-info", folder / f"{name}-{version}-py3-none-any.whl"
    files = {
        f"{name}.py": f"def main(): print({version})",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/entry_points.txt": f"[console_scripts]\n{name} = {name}:main\n",
    }
    with ZipFile(path, "w") as archive:
        for file, text in {**files, f"{info}/RECORD": "".join(f"{file},,\n" for file in files)}.items():
            archive.writestr(file, text)
    return path


def activate(monkeypatch, environment, variable="VIRTUAL_ENV"):
    monkeypatch.setenv(variable, str(environment))
    monkeypatch.setenv("PATH", f"{environment / 'bin'}{os.pathsep}{os.environ['PATH']}")


@pytest.mark.parametrize("setup", [(), (f'touch "{SITE}/from_setup.py"; echo >>$OUT/setups',)], ids=["plain", "setup"])
def test_what_a_check_installs_is_gone_before_the_next(bench, monkeypatch, setup):
    packages = make_environment(bench.user / ".venv")
    activate(monkeypatch, bench.user / ".venv")
    install, use = f'touch "{SITE}/added.py"; python -c "import added"', "python -c 'import added'"
    assert [result.outcome for result in bench.run(install, use, setup=setup)] == ["passed", "failed"]
    assert bench.check(use, setup=setup).outcome == "failed"
    assert (list(packages.iterdir()), len(bench.lines("setups"))) == ([], len(setup))


def test_setup_runs_again_if_a_check_removed_what_it_installed(bench, monkeypatch):
    make_environment(bench.root / "active")
    activate(monkeypatch, bench.root / "active")
    setup = (f'touch "{SITE}/needed.py"',)
    results = bench.run(f'rm "{SITE}/needed.py"', "python -c 'import needed'", setup=setup)
    assert [result.outcome for result in results] == ["passed", "passed"]


def test_an_environment_that_setup_links_becomes_a_thin_one(bench):
    packages = make_environment(bench.user / ".venv")
    setup = (f'ln -s "{bench.user}/.venv"', f'. .venv/bin/activate; touch "{SITE}/added.py"')
    bench.passes(".venv/bin/python -c 'import added'", setup=setup)
    assert list(packages.iterdir()) == []


def test_a_worktree_keeps_its_installs_between_sessions_and_shares_them_with_no_other(bench):
    make_environment(bench.user / ".venv")

    def session(directory, command):
        environment = bench.processes.environment("x1", bench.set_up(directory))
        return subprocess.run(command, shell=True, env=environment, stderr=subprocess.DEVNULL).returncode

    first, second, use = bench.worktree("w1"), bench.worktree("w2"), "python -c 'import added'"
    assert [session(first, f'touch "{SITE}/added.py"'), session(first, use), session(second, use)] == [0, 0, 1]
    assert bench.check(use).outcome == "failed"


def test_a_type_checker_that_runs_no_python_finds_the_users_packages_and_the_checkouts_code(bench):
    bench.commit(package("src/shop"))
    write(packages := make_environment(bench.user / ".venv"), {"shop.pth": f"{bench.user}/src\n{bench.root}\n"})
    checkout, *listed = bench.passes(f'pwd; grep -h ^/ "{SITE}"/*.pth').output.splitlines()
    assert listed == [str(packages), f"{checkout}/src", str(bench.root)]
    bench.passes("python -c 'import sys; assert len(sys.path) == len(set(sys.path))'")


def test_the_environment_of_a_check_checkout_is_removed_with_it(bench):
    make_environment(bench.user / ".venv")
    thin = bench.passes("printf %s $VIRTUAL_ENV").output
    assert os.path.isdir(thin)
    bench.checks.forget(bench.repo)
    assert not os.path.lexists(thin)


@pytest.mark.parametrize("has_python", [True, False])
def test_a_compiled_command_of_the_users_environment_still_runs(bench, has_python):
    make_environment(bench.user / ".venv") if has_python else (bench.user / ".venv/bin").mkdir(parents=True)
    shutil.copy(shutil.which("echo"), bench.user / ".venv/bin/say")
    assert bench.passes("say 'two  words'").output == "two  words\n"


@pytest.mark.full
@pytest.mark.parametrize(
    ("bench", "installer"), [("off", "pip"), ("required", "python -m pip"), ("off", "uv pip")], indirect=["bench"]
)
def test_real_installers_change_only_the_thin_environment(bench, monkeypatch, installer):
    tools.put_on_path(monkeypatch)
    constrain_pip(monkeypatch)
    bench.commit({**package("src/shop"), "pyproject.toml": PROJECT})
    venv.create(theirs := bench.user / ".venv", symlinks=True, with_pip=True)
    old, new = wheel(bench.root, "greet", 1), wheel(bench.root, "greet", 2)
    subprocess.run([theirs / "bin/pip", "install", "-q", old, "-e", bench.user], check=True)
    activate(monkeypatch, theirs)
    before, yes = contents(theirs), "" if installer == "uv pip" else "-y"
    setup = (f"{installer} install -e .", f"{installer} uninstall {yes} greet; greet", f"{installer} install {new}")
    assert bench.passes("greet; python -I -c 'import shop'", setup=setup).output == "2\n"
    assert bench.passes("greet").output == "1\n"
    assert contents(theirs) == before


@pytest.mark.full
def test_uv_tests_the_commits_code_and_leaves_the_users_environment_alone(bench, monkeypatch):
    tools.put_on_path(monkeypatch)
    monkeypatch.setenv("UV_CACHE_DIR", str(bench.root / "uv"))
    monkeypatch.setenv("UV_PROJECT_ENVIRONMENT", str(theirs := bench.user / ".venv"))
    bench.commit({**package("src/shop"), "pyproject.toml": PROJECT})
    subprocess.run(["uv", "sync", "--quiet", "--python", sys.executable], cwd=bench.user, check=True)
    changed, before = bench.commit(package("src/shop", "2")), contents(theirs)
    write(bench.user, package("src/shop"))
    show = "python -I -c 'import shop.prices as prices; print(prices.VALUE)'"
    commands = (f"uv run -q {show}", f"uv run -q --no-sync {show}", f"uv sync -q --active && {show}")
    assert [result.output for result in bench.run(*commands, at=changed)] == ["2\n"] * 3
    assert bench.passes(f"uv run -q {show}", at=changed, setup=("uv sync",)).output == "2\n"
    assert contents(theirs) == before


@pytest.mark.full
def test_pip_installs_into_the_thin_environment_although_the_users_has_no_pip(bench, monkeypatch):
    make_environment(bench.user / ".venv")
    venv.create(other := bench.root / "other", symlinks=True, with_pip=True)
    activate(monkeypatch, other)
    before = contents(other)
    assert bench.passes(f"pip install {wheel(bench.root, 'greet', 1)} >/dev/null 2>&1; greet").output == "1\n"
    assert contents(other) == before


@pytest.fixture
def conda(bench, monkeypatch):
    conda, library = bench.root / "conda", f"lib/python{sysconfig.get_python_version()}"
    write(conda, {"conda-meta/history": "", f"{library}/site-packages/installed.py": ""})
    (conda / "bin").mkdir()
    (conda / "bin/python").symlink_to(os.path.realpath(sys.executable))
    activate(monkeypatch, conda, "CONDA_PREFIX")
    monkeypatch.setenv("CONDA_SHLVL", "1")
    return conda


def test_conda_can_still_choose_another_environment(bench, conda):
    write(conda, {"bin/conda": f"#!{conda}/bin/python\n", "bin/activate": "echo conda\n"})
    for name in ("conda", "activate"):
        (conda / "bin" / name).chmod(0o755)
    # Conda puts an environment first on PATH only if it believes that none is active.
    shown = bench.passes("command -v conda; bash -c '. activate'; echo $CONDA_SHLVL").output
    assert shown.splitlines() == [f"{conda}/bin/conda", "conda", "0"]


def test_an_installation_that_conda_marked_is_layered_too(bench, conda):
    before = contents(conda)
    assert bench.passes("python -c 'import installed, sys; print(sys.prefix)'").output.startswith(str(bench.home))
    assert contents(conda) == before


@pytest.mark.full
@pytest.mark.parametrize(("bench", "setup"), [("off", ()), ("off", ("true",))], indirect=["bench"])
def test_without_an_environment_an_agents_pip_leaves_the_plain_python_alone(bench, monkeypatch, setup):
    monkeypatch.setenv("PATH", os.pathsep.join(entry for entry in os.get_exec_path() if not _has_environment(entry)))
    monkeypatch.delenv("PIP_REQUIRE_VIRTUALENV", raising=False)
    environment = bench.processes.environment("x1", bench.set_up(bench.worktree("w1"), setup=setup))
    venv.create(bench.root / "has-pip", symlinks=True, with_pip=True)
    pip = next(bench.root.glob("has-pip/lib/*/site-packages/pip"))
    command = [sys._base_executable, pip, "install", "--target", bench.root / "plain", wheel(bench.root, "greet", 1)]

    assert "virtualenv" in subprocess.run(command, env=environment, capture_output=True, text=True).stderr
    assert not (bench.root / "plain").exists()
    bench.passes('test -z "$PIP_REQUIRE_VIRTUALENV"', setup=setup)


def _has_environment(entry):
    return is_environment(Path(entry).parent)
