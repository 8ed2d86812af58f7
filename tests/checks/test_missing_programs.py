"""``doctor`` looks for the programs of the setup and the checks as their shell would, and runs none of them."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.support import commit, git, make_repo, write
from worksworn.config import Config
from worksworn.doctor import diagnose
from worksworn.domain.value_objects.checks import Check, Recipe
from worksworn.missing_programs import missing_programs
from worksworn.project_guess import Project

SCRIPT = '#!/bin/sh\ntouch "$0.ran"\n'
SCRIPTS = {"test": "vitest run", "all": "npm test && npm run all", "odd": "absent", "types": "tsc", "lint": "eslint"}
ON_PATH = (
    "npm",
    "npx",
    "pnpm",
    "yarn",
    "bun",
    "uv",
    "poetry",
    "pip",
    "make",
    "sh",
    "bash",
    "env",
    "timeout",
    "tee",
    "node",
)
COMMITTED = {
    ".gitignore": ".venv\nnode_modules\n",
    "package.json": json.dumps({"scripts": SCRIPTS, "devDependencies": {"vitest": "3", "typescript": "5"}}),
    "package-lock.json": "{}",
    "pyproject.toml": '[dependency-groups]\ndev = ["nox", "pdm"]\n[tool.tasks]\nlint = "absent ."',
    "requirements.txt": "-r more.txt",
    "more.txt": "tox==4",
    "Makefile": "test: all\nbuild/%.o: %.c\nunit:\n\t@absent -q\n\t$(OTHER)\n",
    "bin/check": SCRIPT,
    "bin/plain": SCRIPT,
    "bin/windows": SCRIPT.replace("\n", "\r\n"),
    "bin/moved": "#!/gone/python\n",
    "api/run.sh": SCRIPT,
    "api/package.json": '{"scripts": {"test": "echo \\"Error: no test specified\\" && exit 1"}}',
    "broken/package.json": "{",
    "web/package.json": '{"scripts": {"prepare": "tsc"}}',
    "both/package.json": '{"scripts": {"postinstall": "cd ../web && yarn"}}',
    "own.py": "",
}
THE_USERS = {
    "untracked.sh": SCRIPT,
    "node_modules/.bin/eslint": SCRIPT,
    ".venv/pyvenv.cfg": "",
    ".venv/bin/python": SCRIPT,
    ".venv/bin/mytool": SCRIPT,
    ".venv/lib/python3.11/site-packages/there/__init__.py": "",
}


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    """A user's checkout, and a folder for PATH. Each program leaves a file if it is started."""
    top, programs = tmp_path_factory.mktemp("checkout"), tmp_path_factory.mktemp("programs")
    write(top, COMMITTED | THE_USERS)
    write(programs, dict.fromkeys(ON_PATH, SCRIPT))
    for file in *programs.iterdir(), *(top / name for name in COMMITTED | THE_USERS if name != "bin/plain"):
        file.chmod(0o700)
    yield top, programs
    assert [*top.rglob("*.ran"), *programs.glob("*.ran")] == []


@pytest.fixture
def look(machine, monkeypatch):
    top, programs = machine
    monkeypatch.setenv("PATH", str(programs))
    monkeypatch.delenv("UV_PROJECT_ENVIRONMENT", raising=False)

    def look(run, setup=(), copy=(), folder=None):
        recipe = Recipe((Check("it", run, folder=folder),), setup, copy)
        found = missing_programs(recipe, Project(COMMITTED, lambda path: COMMITTED[path].encode()), top)
        return "\n".join(each.detail for each in found)

    return look


@pytest.mark.parametrize(
    ("run", "settings"),
    [
        ("mytool -q && python -m there && python -m unittest && python -m own", {}),
        ('A=1 B="x y" timeout 5 mytool | tee "$LOG"', {}),
        ("cd api && ./run.sh && cd .. && bin/check && sh bin/plain", {}),
        ("./run.sh", {"folder": "api"}),
        ('PATH="$PWD/bin:$PATH" check; env PATH=bin check; export PATH=bin; check', {}),
        ("${TOOL:-mytool}; run() { true; }; run; jobs", {}),
        ("bash -c 'function run { builtin true; }; run' && yarn npm audit", {}),
        ("make test build/a.o V=1 -j 2", {}),
        ("npm test && npm run types && npx vitest && yarn vitest", {"setup": ("npm ci",)}),
        ("node_modules/.bin/vitest && node node_modules/vitest/cli.js", {"setup": ("yarn",)}),
        ("npm run lint", {"copy": ("node_modules",)}),
        (".venv/bin/mytool", {"copy": (".venv",)}),
        ("uv run nox && uv run --with ruff python -m ruff", {}),
        ("poetry run nox", {"setup": ("poetry install",)}),
        ("tox", {"setup": ("pip install -r requirements.txt",)}),
        (". env/bin/activate && python -m tox", {"setup": ("uv venv env", "env/bin/pip install tox")}),
        ("bun test && pnpm run /^test:/", {}),
    ],
)
def test_what_the_shell_would_find_is_not_reported(look, run, settings):
    assert look(run, **settings) == ""


@pytest.mark.parametrize(
    ("run", "settings", "said"),
    [
        ("absent -q", {}, "the program `absent` was not found on PATH"),
        ("A=1 timeout 5 absent || exit 1", {}, "`absent`"),
        ("mytool | absent", {}, "`absent`"),
        ('echo "$(absent)"', {}, "`absent`"),
        ("bash -c 'cd api; absent'", {}, "`absent`"),
        ("PATH=bin true; check", {}, "`check`"),
        ("cd api && bin/check", {}, "bin/check does not exist (looked for api/bin/check)"),
        ("cd nowhere && ./run.sh", {}, "the folder nowhere does not exist"),
        ("sh absent.sh", {}, "absent.sh does not exist"),
        ("./untracked.sh", {}, "is not committed"),
        ("bin/plain", {}, "chmod +x"),
        ("bin/windows", {}, "Windows line endings"),
        ("bin/moved", {}, "/gone/python, which does not exist"),
        ("python -m absent.cli", {}, "has no module `absent`"),
        (".venv/bin/mytool", {}, 'copy = [".venv"]'),
        ("mytool", {"setup": ("echo ready",)}, "because .venv/bin is not on PATH"),
        ("make unit", {}, "`absent`"),
        ("absent; absent -q", {}, "`absent`"),
        ("make lint", {}, "Makefile has no target `lint`"),
        ("npm run absent", {"setup": ("npm ci",)}, "package.json has no script `absent`"),
        ("npm --prefix api test", {}, "npm's placeholder"),
        ("npm test", {"folder": "broken"}, "broken/package.json is not valid JSON"),
        ("npm test", {}, "`vitest` was not found on PATH; install the project's packages in `setup`"),
        ("npm run lint", {}, 'copy = ["node_modules"]'),
        ("vitest", {"setup": ("npm ci",)}, "write `npx vitest`"),
        ("absent", {"setup": ("npm ci", "uv sync")}, "`absent`"),
    ],
)
def test_what_is_sure_to_be_missing_is_named(look, run, settings, said):
    (line,) = look(run, **settings).splitlines()
    assert line.startswith("the check it cannot run: ")
    assert said in line


@pytest.mark.parametrize(
    ("run", "settings", "said"),
    [
        ("absent", {"setup": ("bin/check",)}, "unless `bin/check` installs it"),
        ("make test && ./built", {}, "only if `make test` creates it"),
        ("if command -v absent; then absent; fi", {}, "has a condition"),
        ("[ -x local.sh ] && ./local.sh; true", {}, "has a condition"),
        ("bin/check && /nowhere/built", {}, "only if `bin/check` creates it"),
        ("make test && PATH=build:$PATH built", {}, "unless `make test` puts it on PATH"),
        ("npm i -g absent && absent", {}, "unless `npm i -g absent` installs it"),
        ("node web/dist/test.js", {"setup": ("cd web && yarn",)}, "only if `yarn` creates it"),
        ("npm test", {"setup": ("cd both && yarn",)}, "unless `yarn` installs it"),
        ("PYTHONPATH=$(pwd)/src python -m absent", {}, "only a run would show"),
        (". bin/plain && python -m absent", {}, "only a run would show"),
        ("export $(bin/check) && absent", {}, "in the known part of PATH"),
        ("make own", {}, "has no target `own`"),
        ("npm run odd", {"setup": ("npm ci",)}, "no package of that name"),
        ("npm run all", {"setup": ("npm ci",)}, "nested too deeply"),
        ("uv run absent", {}, "no package of that name"),
        ("npx absent", {}, "would download it"),
        ("$UNSET_TOOL -q", {}, "comes from a variable"),
        ("echo 'open", {}, "could not be read"),
    ],
)
def test_what_only_a_run_would_show_is_not_called_a_failure(look, run, settings, said):
    (line,) = look(run, **settings).splitlines()
    assert line.startswith("the check it may not run: ")
    assert said in line


def test_a_missing_installer_is_not_expected_to_install_itself(look):
    lines = look("pdm run nox", setup=("pdm sync",)).splitlines()

    assert [line.partition(": ")[2] for line in lines] == 2 * [
        "the program `pdm` was not found on PATH; install it, or correct the command"
    ]


def test_what_a_command_evaluates_may_change_the_path(look):
    assert "cannot run" not in look('eval "$(bin/check)"; absent')


def test_a_shim_of_pyenv_counts_only_if_the_chosen_version_has_the_program(look, tmp_path, monkeypatch):
    files = ("shims/python3", "shims/tox", "versions/3.11.7/bin/tox", "versions/3.12.1/bin/python3")
    write(tmp_path, {**dict.fromkeys(files, SCRIPT), "version": "3.12\n"})
    (tmp_path / "shims/tox").chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path / "shims"))
    monkeypatch.delenv("PYENV_VERSION", raising=False)

    assert "the program `tox` was not found" in look("tox")
    assert look("PYENV_VERSION=3.12:3.11 tox") == ""


def test_a_plain_python_is_asked_for_its_folders_and_imports_nothing_of_the_repository(tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/python3").symlink_to(os.path.realpath(sys.executable))
    write(tmp_path / "top", {"sitecustomize.py": f"open({str(tmp_path / 'ran')!r}, 'w')"})
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "top"))
    monkeypatch.chdir(tmp_path / "top")

    (found,) = missing_programs(Recipe((Check("it", "python3 -m absent"),)), Project((), bytes), tmp_path / "top")

    assert (found.is_certain, "has no module `absent`" in found.detail) == (True, True)
    assert not (tmp_path / "ran").exists()


def test_doctor_agrees_with_the_shell_and_says_ok_only_once_everything_is_there(tmp_path):
    file = 'setup = ["absent-installer"]\n[checks]\nfine = "git --version"\ntests = "vendor/tool.sh"\n'
    repo, vendor = make_repo(tmp_path / "repo", {"worksworn.toml": file}), make_repo(tmp_path / "vendor")

    def findings():
        found = diagnose(tmp_path / "home", Config(sandbox="off"), repo)
        return [(each.name, each.level) for each in found if each.name in ("setup", "checks")]

    assert subprocess.run([shutil.which("sh"), "-c", "absent-installer"], capture_output=True).returncode == 127
    assert findings() == [("setup", "problem"), ("checks", "note")]
    commit(repo, {"worksworn.toml": file.partition("\n")[2]})
    assert findings() == [("checks", "problem")]

    write(vendor, {"tool.sh": SCRIPT})
    (vendor / "tool.sh").chmod(0o700)
    commit(vendor, {})
    git(repo, "-c", "protocol.file.allow=always", "submodule", "add", str(vendor), "vendor")
    commit(repo, {})
    assert findings() == [("checks", "ok")]
    assert list(repo.rglob("*.ran")) == []
