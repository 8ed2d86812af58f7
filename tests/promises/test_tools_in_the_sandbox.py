"""Ordinary project tools work in the sandbox or say why not, and a review says what ran without it."""

import subprocess

import pytest

from tests.checks.support import Bench
from tests.sandbox import install, tools
from tests.support import commit, git, write
from tests.web.client import TOKEN, served
from worksworn.interfaces.web import pages
from worksworn.interfaces.web.app import create_app


@pytest.fixture
def bench(tmp_path, monkeypatch):
    install.put_on_path(monkeypatch)
    tools.put_on_path(monkeypatch)
    (tmp_path / "user").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    for name in ("PNPM_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    bench = Bench(tmp_path, "required")
    bench.configure(sandbox_writable=())
    return bench


@pytest.mark.full
@pytest.mark.usefixtures("bench")
def test_git_status_and_diff_work_once_an_lfs_file_is_touched(cli, project):
    git(project, "lfs", "install", "--local")
    git(project, "lfs", "track", "*.bin")
    commit(project, {"a.bin": "one", "b.bin": "two"})
    work = """
        touch b.bin; echo changed >a.bin
        test "$(git status --porcelain)" = " M a.bin"
        git diff | grep '^+oid sha256:'
    """
    cli.script({"Work": work}, "max_attempts = 1", "required")
    task = cli("run", "Work", "--no-plan", "--check", "touch b.bin && git diff --exit-code", "--yes")
    cli("approve", task["id"], "--land")
    assert (project / "a.bin").read_text() == "changed\n"
    assert git(project, "show", "HEAD:a.bin").startswith("version https://git-lfs")


@pytest.mark.full
@pytest.mark.parametrize("tool", ["pnpm", "yarn"])
def test_a_package_manager_installs_without_configuration(bench, tool):
    bench.commit({"package.json": '{"dependencies": {"ms": "2.1.3"}}', ".gitignore": "node_modules\n"})
    bench.passes("""node -e 'require("ms")'""", setup=(f"{tool} install",))


@pytest.mark.full
def test_a_store_that_the_user_chose_fails_with_the_key_to_set_and_works_with_it(bench):
    store = bench.root / "user/store"
    bench.commit({"package.json": '{"dependencies": {"ms": "2.1.3"}}', ".npmrc": f"store-dir={store}"})
    output = bench.check("true", setup=("pnpm install",)).output
    assert all(words in output for words in ("in the sandbox", f"write to {store}", "`sandbox_writable`"))
    store.mkdir()
    bench.configure(sandbox_writable=(str(store),))
    bench.passes("true", setup=("pnpm install",))
    assert subprocess.check_output(["find", store, "-type", "f"])


@pytest.mark.full
def test_only_a_failure_to_write_is_blamed_on_the_sandbox(bench):
    write(bench.root, {"user/.cargo/config": ""})
    commands = ("mkdir ~/.cargo/registry", "python3 -m zipfile -c ~/x.zip app.txt", "touch ~/x; true", "cat missing")
    blamed = ["sandbox_writable" in result.output for result in bench.run(*commands)]
    assert blamed == [True, True, False, False]
    assert "git folder is read-only" in bench.check("git add app.txt").output
    assert "Remove that step" in bench.check('touch "$(git rev-parse --git-path hooks)/pre-commit"').output


@pytest.mark.parametrize("sandbox", ["off", pytest.param("required", marks=pytest.mark.full)])
def test_the_review_says_what_ran_unconfined_without_raising_a_flag(cli, monkeypatch, sandbox):
    if sandbox == "required":
        install.put_on_path(monkeypatch)
    cli.script({"plan": {"Work": []}, "Work": "touch work"}, sandbox=sandbox)
    task = cli("run", "Work", "--check", "true", "--yes")
    expected = ["planner", "worker", "final-check", "checks"] if sandbox == "off" else []
    assert (task["unconfined"], task["flags"]) == (expected, [])
    assert ("ran unconfined" in cli.text("show", task["id"])) == bool(expected)
    with (
        cli.engine() as engine,
        served(create_app(engine, cli.folder, token=TOKEN, pages=pages.routes(engine, cli.folder))) as client,
    ):
        page = client.open("GET", f"/tasks/{task['id']}/review").read().decode()
    assert ("Checks run by worksworn" in page, "ran unconfined" in page) == (True, bool(expected))


@pytest.mark.full
@pytest.mark.usefixtures("bench")
def test_a_session_that_never_started_did_not_run_unconfined(cli, project):
    commit(project, {"worksworn.toml": 'setup = ["false"]'})
    cli.script({"Work": "touch work"}, sandbox="required")
    task = cli("run", "Work", "--no-plan", "--yes", code=3)
    assert ([session["confined"] for session in task["sessions"]], task["unconfined"]) == ([False], [])
