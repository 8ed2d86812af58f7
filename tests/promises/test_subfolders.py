"""A task that is created in a subfolder, or that names one, on real git."""

import asyncio
import json
import os
import shutil
import subprocess
import venv

import pytest

import worksworn as ww
from tests.coordinator.support import Host, job, until
from tests.promises.in_process import land, work
from tests.sandbox.install import put_on_path
from tests.support import Cli, commit, git, make_repo, refused, write
from worksworn.domain.value_objects.folders import script_in
from worksworn.ports import CheckResult
from worksworn.testing.fakes import FakeChecks

API = "packages/api"
FILES = {
    f"{API}/test.sh": "grep -q fixed api.txt\n",
    f"{API}/api.txt": "broken\n",
    "packages/web/test.sh": "true\n",
    "packages/it's $a b/test.sh": "true\n",
    ".gitignore": "build/\n.venv/\n",
}
FIX = {"Fix": f"echo fixed > {API}/api.txt"}


@pytest.fixture
def repo(tmp_path):
    return make_repo(tmp_path / "repo", FILES)


@pytest.fixture
def cli(tmp_path, repo):
    cli = Cli(tmp_path / "home", repo / API)
    cli.script(FIX)
    yield cli
    cli.end_what_it_started()


@pytest.fixture
def engine(cli):
    with cli.engine() as engine:
        yield engine


def create(engine, where, **options):
    return engine.task(engine.send(ww.CreateTask("Fix", workspace=where and str(where), **options)).id)


def warnings(task):
    return {flag.code: flag.detail for flag in task.start_warnings}


def run(cli, *options, code=0):
    return cli("run", "Fix", "--no-plan", "--yes", *options, code=code)


def outcomes(task):
    return {check["name"]: check["outcome"] for check in task["checks"]}


def test_a_task_at_the_top_with_nothing_amiss_has_no_warning(engine, repo):
    commit(repo, {"worksworn.toml": f'[checks]\napi = {{ run = "true", folder = "{API}" }}\n'})

    assert create(engine, repo, checks=("true",)).flags == ()
    assert create(engine, repo / API).flags == ()


@pytest.mark.parametrize("options", [(), ("--yes",), ("--json",)])
def test_add_says_that_a_check_runs_at_the_top(cli, options):
    process = cli.start("add", "Fix", "--check", "sh test.sh", *options)
    out, err = process.communicate(timeout=120)

    said = err if "--json" in options else out
    assert f"`sh test.sh` runs at the top of the repository, not in {API}" in said
    assert f"--folder {API}" in said
    if "--json" in options:
        assert [flag["code"] for flag in json.loads(out)["flags"]] == ["checks_at_top"]


def test_run_warns_before_an_agent_starts_and_still_runs_the_check_at_the_top(cli, tmp_path):
    errors = tmp_path / "errors"
    cli.script({"Fix": f"grep -q 'at the top' {errors}; touch done"})
    with errors.open("w") as file:
        process = cli.start("run", "Fix", "--no-plan", "--yes", "--json", "--check", "test -d packages", stderr=file)
        task = json.loads(process.communicate(timeout=120)[0])

    assert (task["status"], outcomes(task)) == ("review", {"test -d packages": "passed"})
    assert [flag["code"] for flag in task["flags"]] == ["checks_at_top"]
    assert f"may have meant one for `{API}`" in cli.text("transcript", task["sessions"][0]["id"])


def test_a_task_with_a_folder_is_checked_there_until_it_lands_and_every_role_is_told(cli, repo, tmp_path):
    keep = f'cat "$WORKSWORN_BRIEF" > {tmp_path}/brief-$$.json'
    cli.script(
        {"plan": {"Fix": []}, "Fix": f"{FIX['Fix']}; {keep}", "before planner": keep, "before final-check": keep}
    )

    task = cli("run", "Fix", "--yes", "--check", "sh test.sh", "--folder", ".")

    assert (task["folder"], task["flags"], outcomes(task)) == (API, [], {"sh test.sh": "passed"})
    briefs = [json.loads(path.read_text()) for path in tmp_path.glob("brief-*.json")]
    assert sorted((b["role"], b["started_in"], b["folder"]) for b in briefs) == [
        (role, API, API) for role in ("final-check", "planner", "worker")
    ]
    with cli.engine() as engine:
        for session in task["sessions"]:
            prompt = engine.transcript(session["id"])[0]
            assert f"The user was in `{API}`" in prompt
            assert f"- `cd {API} && sh test.sh`" in prompt
    land(cli, task["id"])
    assert (repo / API / "api.txt").read_text() == "fixed\n"


def test_a_failing_base_names_the_cause_and_edit_moves_the_check(cli, engine):
    commit(cli.folder, {"exec.sh": "true\n"})
    task = run(cli, "--check", "exec ./exec.sh", code=3)
    assert task["blocked_code"] == "base_failing"
    assert f"worksworn edit {task['id']} --folder {API}" in task["blocked_reason"]

    edited = cli("edit", task["id"], "--folder", ".", "--check", "sh test.sh")
    assert (edited["folder"], edited["flags"], edited["confirmation"]) == (API, [], None)
    engine.send(ww.RetryBlocked(task["id"]))
    work(engine, task["id"])

    done = cli("show", task["id"])
    assert (done["folder"], done["started_in"], outcomes(done)) == (API, API, {"sh test.sh": "passed"})


@pytest.mark.parametrize(
    ("start", "named", "folder"),
    [
        (API, ".", API),
        (API, API, API),
        (API, "../web/", "packages/web"),
        (API, "../..", "."),
        (API, "new", f"{API}/new"),
        ("", f"./{API}//", API),
        ("", f"{{repo}}/{API}", API),
        ("", "link", API),
        ("", "packages/it's $a b", "packages/it's $a b"),
    ],
)
def test_a_folder_has_one_name_however_it_is_spelled(engine, repo, start, named, folder):
    (repo / "link").symlink_to(API)

    task = create(engine, repo / start, folder=named.format(repo=repo), checks=("true",))

    assert task.folder == folder
    assert "checks_at_top" not in warnings(task)


@pytest.mark.parametrize("named", ["..", "/", "out", "out/new", ".gitignore", ".git/hooks", "a\0b", "packages\\api"])
def test_what_is_no_folder_of_the_repository_is_refused(engine, repo, tmp_path, named):
    (repo / "out").symlink_to(tmp_path)

    assert "folder" in refused("invalid_task", create, engine, repo, folder=named)


@pytest.mark.parametrize("folder", ["/tmp", "../other", "a/../..", "", "packages\\api"])
def test_a_check_cannot_name_a_folder_outside_the_repository(engine, repo, folder):
    refused("invalid_task", create, engine, repo, checks=(ww.Check("a", "true", folder=folder),))
    commit(repo, {"worksworn.toml": f"[checks]\na = {{ run = 'true', folder = '{folder}' }}\n"})

    assert "`checks.a.folder`" in refused("invalid_config", create, engine, repo)


def test_a_folder_that_the_base_lacks_is_named(engine, repo, tmp_path):
    library = make_repo(tmp_path / "library", {"src/a": ""})
    git(repo, "-c", "protocol.file.allow=always", "submodule", "add", str(library), "vendor")
    commit(repo, {})
    write(repo, {"build/out": ""})

    assert "untracked, ignored" in warnings(create(engine, repo / "build"))["folder_missing"]
    assert "does not exist" in warnings(create(engine, repo, folder="packages/ap"))["folder_missing"]
    assert warnings(create(engine, repo, folder="vendor/src")) == {}


def test_a_task_can_be_created_in_a_folder_whose_name_is_not_text(cli, repo):
    cli.folder = repo / os.fsdecode(b"caf\xe9")
    cli.folder.mkdir()

    assert "runs at the top" in cli.text("run", "Fix", "--no-plan", "--yes", "--check", "true")


def test_the_work_may_create_the_folder(cli):
    cli.script({"Fix": "mkdir packages/new; echo true > packages/new/test.sh"})

    task = run(cli, "--check", "sh test.sh", "--folder", "../new")

    assert [flag["code"] for flag in task["start_warnings"]] == ["folder_missing"]
    assert (task["flags"], outcomes(task)) == ([], {"sh test.sh": "passed"})


@pytest.mark.parametrize("then", ["true", "ln -s {repo}/packages/web packages/web"])
def test_a_check_fails_if_the_work_removes_its_folder_or_links_it_elsewhere(cli, repo, then):
    cli.script({"Fix": f"rm -rf packages/web; {then.format(repo=repo)}"}, "max_attempts = 1")

    task = run(cli, "--check", "true", "--folder", "../web", code=3)

    assert "no such folder inside this checkout" in task["subtasks"][0]["blocked_reason"]


@pytest.mark.parametrize("folder", ["$(touch ran)", "`touch ran`", "a'; touch ran; '", "a\ntouch ran", "-", "~"])
def test_a_folders_name_is_never_run_as_a_command(tmp_path, folder):
    script = ["/bin/sh", "-c", script_in(folder, "touch here")]
    assert subprocess.run(script, cwd=tmp_path, capture_output=True).returncode == 1

    (tmp_path / folder).mkdir()
    subprocess.run(script, cwd=tmp_path, check=True)

    assert (tmp_path / folder / "here").exists()
    assert not list(tmp_path.rglob("ran"))


def test_a_pass_in_one_folder_is_not_reused_for_another(cli, repo):
    entries = {"web": "./packages/web/", "odd": "packages/it's $a b", "api": API}
    checks = "".join(f'{name} = {{ run = "sh test.sh", folder = "{folder}" }}\n' for name, folder in entries.items())
    commit(repo, {"worksworn.toml": f"[checks]\n{checks}"})

    assert outcomes(run(cli, code=3)) == {"web": "passed", "odd": "passed", "api": "failed"}


@pytest.mark.parametrize("sandbox", ["off", pytest.param("required", marks=pytest.mark.full)])
def test_a_package_has_its_own_environment_and_instructions(cli, repo, monkeypatch, sandbox):
    if sandbox == "required":
        put_on_path(monkeypatch)
    for folder, module in (repo, "of_top"), (repo / API, "of_api"):
        venv.create(folder / ".venv", symlinks=True)
        write(next(folder.glob(".venv/lib/*/site-packages")), {f"{module}.py": "", "own.pth": str(folder / "src")})
    config = """[checks]\ntop = "python -c 'import of_top'"\n"""
    commit(repo, {"worksworn.toml": config, f"{API}/src/api.py": "", f"{API}/AGENTS.md": "Use tabs in the API."})
    cli.script({"Fix": f"python -c 'import of_api'; echo FIXED = 1 > {API}/src/api.py"}, sandbox=sandbox)
    check = "python -c 'import of_api; from api import FIXED' && test -f api.txt"

    task = run(cli, "--folder", ".", "--check", check)

    assert outcomes(task) == {"top": "passed", check: "passed"}
    assert "Use tabs in the API." in cli.text("transcript", task["sessions"][0]["id"])


def test_a_manual_merge_runs_a_check_in_its_folder_and_a_new_folder_is_confirmed_again(engine, repo):
    config = '[checks]\ntests = {{ run = "sh test.sh", folder = "{}" }}\n'.format
    commit(repo, {"worksworn.toml": config("packages/web")})
    worktree = engine.worktrees.create("one", repo=repo, into="main")
    write(worktree.path, {"one": ""})
    assert engine.worktrees.merge(worktree.id, confirm=True).state == "succeeded"

    commit(repo, {"worksworn.toml": config(API)})
    worktree = engine.worktrees.create("two", repo=repo, into="main")
    write(worktree.path, {"two": ""})
    assert f"cd {API} && sh test.sh" in refused("unconfirmed", engine.worktrees.merge, worktree.id)
    assert engine.worktrees.merge(worktree.id, confirm=True).state == "failed"


def test_a_task_without_git_can_name_a_folder(cli, repo):
    task = run(cli, "--no-git", "--repo", repo, "--folder", API, "--check", "sh test.sh")

    assert (task["flags"], outcomes(task)) == ([], {"sh test.sh": "passed"})


def test_a_follow_up_inherits_the_folder_and_cannot_move_its_parents_check(cli, engine):
    parent = run(cli, "--check", "sh test.sh", "--folder", ".")["id"]
    engine.send(ww.ApproveTask(parent))

    child = create(engine, None, parents=(parent,), planner=False, confirm=True, auto_start=False)
    assert (child.folder, child.started_in) == (API, API)
    engine.send(ww.UpdateContract(child.id, folder="packages/web"))
    engine.send(ww.StartImplementation(child.id))
    checks = work(engine, child.id).checks
    assert [(check.name, check.outcome) for check in checks] == [(f"sh test.sh (in {API})", "passed")]

    other = run(cli, "--based-on", parent, "--folder", "../web", "--check", "sh test.sh")
    assert outcomes(other) == {f"sh test.sh (in {API})": "passed", "sh test.sh": "passed"}


@pytest.mark.parametrize("committed", [True, False])
@pytest.mark.parametrize("folder", ["packages", API])
def test_a_configuration_in_a_subfolder_is_named(engine, repo, folder, committed):
    (commit if committed else write)(repo, {f"{folder}/worksworn.toml": "[checks]\na = 'false'\n"})

    for task in create(engine, repo / API), create(engine, repo, folder=API):
        assert f"{folder}/worksworn.toml is not used" in warnings(task)["config_not_used"]
    assert "config_not_used" not in warnings(create(engine, repo))


def test_an_uncommitted_configuration_is_named_even_if_git_status_hides_it(engine, repo):
    write(repo, {"worksworn.toml": "[checks]\na = 'true'\n", ".git/info/exclude": "worksworn.toml\n"})
    assert "is not in the base commit" in warnings(create(engine, repo))["config_not_used"]

    git(repo, "add", "--force", "worksworn.toml")
    commit(repo, {})
    git(repo, "branch", "older")
    commit(repo, {"worksworn.toml": "[checks]\nb = 'true'\n"})
    assert warnings(create(engine, repo, base_ref="older")) == {}

    write(repo, {"worksworn.toml": "[checks"})
    assert "uncommitted changes are not used" in warnings(create(engine, repo))["config_not_used"]


def test_init_and_doctor_know_the_subfolder(cli, repo):
    package = {f"{API}/package.json": '{"scripts": {"test": "test -d ."}}', f"{API}/package-lock.json": "{}"}
    commit(repo, {**package, f"{API}/worksworn.toml": ""})

    assert "git add ../../worksworn.toml" in cli.text("init")
    commit(repo, {})

    assert cli("add", "Fix")["confirmation"]["commands"] == [f"cd {API} && npm ci", f"cd {API} && npm test"]
    assert f"{API}/worksworn.toml is not used" in json.dumps(cli("doctor", code=0 if shutil.which("npm") else 1))


def test_a_coordinator_and_its_workers_are_told_where_the_user_was(engine, repo):
    write(repo, {f"{API}/worksworn.toml": ""})
    host = Host(engine, workspace=repo / API)
    assert [flag.code for flag in host.conversation.start_warnings()] == ["config_not_used"]

    task_id = asyncio.run(host("delegate", **job("one")))["task_id"]

    assert f"The user was in `{API}`" in host.conversation.instructions
    assert engine.task(task_id).started_in == API


def test_an_adapter_that_knows_no_folder_still_runs_a_check_there(cli, repo):
    class PlainShell(FakeChecks):
        def run(self, run, stop):
            codes = {check.name: subprocess.call(check.run, shell=True, cwd=run.workspace) for check in run.checks}
            return tuple(CheckResult(name, "failed" if code else "passed") for name, code in codes.items())

    async def checked(engine):
        async with engine.runner():
            return await until(lambda: engine.task(task.id).checks)

    with ww.open_engine(cli.home, ww.load_config(cli.home / "config.toml"), checks=PlainShell(None)) as engine:
        task = create(engine, repo, folder=API, checks=("test -f api.txt",), git=False, planner=False, confirm=True)

        assert [check.outcome for check in asyncio.run(checked(engine))] == ["passed"]
