"""If a home's path contains a space, as the default does on macOS, checkouts go to a path without one."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import worksworn as ww
from tests.checks.support import Bench
from tests.git.support import Project
from tests.sandbox.install import put_on_path
from tests.support import commit, files_at, git, refused, write
from worksworn.adapters import checkout_root as module
from worksworn.adapters.checkout_root import checkout_root
from worksworn.adapters.checks import ShellChecks
from worksworn.adapters.git import Git, GitCheckouts
from worksworn.adapters.git.locks import ADDING
from worksworn.adapters.processes import LocalProcesses
from worksworn.config import Config
from worksworn.gate import Gate

MAKEFILE = "all: $(CURDIR)/README.md\n\tcd $(CURDIR) && test -f README.md\n"


@pytest.fixture(autouse=True)
def user(tmp_path, monkeypatch):
    """Set ``HOME`` to a new folder, and return it."""
    (folder := tmp_path / "user").mkdir()
    monkeypatch.setenv("HOME", str(folder))
    return folder


@pytest.fixture
def home(user, cli):
    cli.home = user / "Library/Application Support/worksworn"
    cli.home.parent.mkdir(parents=True)
    return cli.home


@pytest.fixture
def as_first_release(monkeypatch):
    """Return a wrapper that calls a function with every checkout kept in the home, as the first release did."""

    def call(function, *arguments):
        with monkeypatch.context() as patch:
            patch.setattr(module, "needs_quotes", lambda path: False)
            return function(*arguments)

    return call


def registered(project):
    lines = git(project, "worktree", "list", "--porcelain").splitlines()
    return [Path(line.removeprefix("worktree ")) for line in lines if line.startswith("worktree ")][1:]


def finding(cli):
    (found,) = (found for found in cli("doctor")["findings"] if found["name"] == "checkouts")
    return found["level"], found["detail"]


@pytest.mark.parametrize("sandbox", ["off", pytest.param("required", marks=pytest.mark.full)])
def test_make_works_in_every_session_setup_and_check(cli, home, project, monkeypatch, sandbox):
    if sandbox == "required":
        put_on_path(monkeypatch)
    commit(project, {"Makefile": MAKEFILE, "worksworn.toml": 'setup = ["make"]\n[checks]\nbuild = "make"\n'})
    script = {"plan": {"one": []}, "before planner": "make", "one": "make; touch one", "before final-check": "make"}
    cli.script(script, sandbox=sandbox)

    task = cli("run", "Count", "--yes")
    cli("approve", task["id"], "--land")
    cli("work", "--until-idle")

    assert "one" in files_at(project, "main")
    assert [session["role"] for session in task["sessions"]] == ["planner", "worker", "final-check"]
    assert list((checkout_root(home) / "worktrees").iterdir()) == []
    assert not {"worktrees", "checkouts"} & {path.name for path in home.iterdir()}


@pytest.mark.parametrize("name", ["a b", "a\tb", "o'brien", "(old)", "a&b", "a:b", "a;b", "a$b"])
def test_make_fails_in_such_a_home_and_passes_in_its_checkouts(tmp_path, as_first_release, name):
    bench = Bench(tmp_path, "off")
    bench.commit({"Makefile": MAKEFILE, "README.md": ""})
    home, config = tmp_path / name, Config(sandbox="off")
    bench.checks = ShellChecks(home, config, GitCheckouts(Git(home, config)), LocalProcesses(home))

    assert as_first_release(bench.check, "make").outcome == "failed"
    bench.passes("make")
    assert [path.parents[1] for path in registered(bench.user)] == [checkout_root(home)]
    assert list((home / "checkouts").iterdir()) == []


def test_setup_runs_again_in_a_check_checkout_that_has_moved(tmp_path, home, as_first_release):
    bench, config = Bench(tmp_path, "off"), Config(sandbox="off")
    bench.checks = ShellChecks(home, config, GitCheckouts(Git(home, config)), LocalProcesses(home))

    def check():
        bench.passes('test "$(cat deps/at)" = "$PWD"', setup=("mkdir deps; pwd > deps/at",), reuse=False)

    as_first_release(check)
    check()


def test_a_conflict_and_a_merge_driver_get_such_a_path_too(cli, home, project):
    git(project, "config", "merge.built.driver", "make && cp %B %A")
    commit(project, {"Makefile": MAKEFILE, ".gitattributes": "built merge=built\n", "built": "0"})
    worktree = cli("worktree", "create", "one", "--into", "main")
    write(worktree["path"], {"README.md": "Ours.", "built": "1"})
    commit(project, {"README.md": "Theirs.", "built": "2"})

    cli("worktree", "merge", worktree["id"], code=3)

    (job,) = cli("queue", "list")["jobs"]
    assert git(job["integration_worktree"], "diff", "--name-only", "--diff-filter=U") == "README.md"
    assert sorted(path.relative_to(checkout_root(home)).parts[0] for path in registered(project)) == [
        "merging",
        "worktrees",
        "worktrees",
    ]
    write(job["integration_worktree"], {"README.md": "Both."})
    cli("queue", "resolve", job["job_id"])
    assert files_at(project, "main")["built"] == "1"


def test_a_plain_home_keeps_its_checkouts_and_makes_nothing_elsewhere(cli, user):
    cli.script({})
    assert Path(cli("worktree", "create", "one")["path"]).parent == cli.home / "worktrees"
    assert finding(cli) == ("ok", str(cli.home))
    assert list(user.iterdir()) == []


def test_a_plain_link_to_such_a_home_is_no_way_around(cli, home, tmp_path):
    home.mkdir()
    cli.home = tmp_path / "link"
    cli.home.symlink_to(home)
    assert " " not in str(Path(cli("worktree", "create", "one")["path"]).resolve())


def test_the_place_is_private_and_in_the_users_own_folder(cli, home, user):
    cli.script({})
    root = Path(cli("worktree", "create", "one")["path"]).parents[1]

    assert root.parent == user / ".worksworn-checkouts"
    assert {folder.stat().st_mode & 0o777 for folder in (root.parent, root, root / "worktrees")} == {0o700}
    level, detail = finding(cli)
    assert (level, str(root) in detail) == ("ok", True)


def test_each_home_has_its_own_place_and_so_has_a_copy(home, user):
    first = checkout_root(home)
    copy = shutil.copytree(home, user / "a copy", symlinks=True)
    assert len({first, checkout_root(copy), checkout_root(user / "another home")} - {home, copy}) == 3


def test_a_process_with_another_user_folder_finds_the_same_worktree(cli, home, tmp_path):
    made = cli("worktree", "create", "one")
    cli.env = {"HOME": str(tmp_path / "elsewhere")}

    assert [(found["path"], found["state"]) for found in cli("worktree", "list")["worktrees"]] == [
        (made["path"], made["state"])
    ]
    assert not (tmp_path / "elsewhere").exists()


def test_all_that_ask_at_once_get_one_place(home):
    with ThreadPoolExecutor(8) as pool:
        (root,) = set(pool.map(checkout_root, [home] * 32))
    assert root != home


@pytest.mark.parametrize("folder", ["Jo Smith", "temporary/user", "a-file/user"])
def test_with_no_lasting_plain_place_they_stay_in_the_home_and_doctor_says_so(cli, home, tmp_path, folder):
    write(tmp_path, {"a-file": "", "temporary/user/.keep": ""})
    cli.env = {"HOME": str(tmp_path / folder), "TMPDIR": str(tmp_path / "temporary")}
    cli.script({})

    assert Path(cli("worktree", "create", "one")["path"]).parent == home / "worktrees"
    level, detail = finding(cli)
    assert (level, "`make`" in detail, "WORKSWORN_HOME" in detail) == ("note", True, True)


def test_a_user_folder_with_a_space_can_link_to_a_plain_one(tmp_path, monkeypatch):
    user, plain = tmp_path / "Jo Smith", tmp_path / "plain"
    for folder in user, plain:
        folder.mkdir()
    (user / ".worksworn-checkouts").symlink_to(plain)
    monkeypatch.setenv("HOME", str(user))
    assert checkout_root(user / "state").parent == plain


def test_a_place_that_was_deleted_is_made_again_and_one_that_cannot_be_is_a_problem(cli, home):
    cli.script({})
    root = checkout_root(home)
    shutil.rmtree(root.parent)
    assert Path(cli("worktree", "create", "one")["path"]).parents[1] == root

    shutil.rmtree(root)
    root.touch()
    (problem,) = (found for found in cli("doctor", code=1)["findings"] if found["level"] == "problem")
    assert (problem["name"], str(root) in problem["detail"]) == ("checkouts", True)


@pytest.fixture
def worktree_in_home(cli, home, project, as_first_release):
    """Return a worktree that is stored in the home and has uncommitted work."""
    cli.script({})
    with cli.engine() as engine:
        made = as_first_release(lambda: engine.worktrees.create("old", repo=project, into="main"))
    assert Path(made.path).parent == home / "worktrees"
    write(made.path, {"draft": "work"})
    return made


def test_a_worktree_left_in_the_home_is_found_merged_and_cleaned(cli, worktree_in_home, project):
    new = cli("worktree", "create", "new")
    assert {found["path"] for found in cli("worktree", "list")["worktrees"]} == {worktree_in_home.path, new["path"]}
    cli.refused("cleanup_protected", "worktree", "cleanup", worktree_in_home.path)

    cli("worktree", "merge", worktree_in_home.id)
    cli("worktree", "cleanup", worktree_in_home.path)

    assert files_at(project, "main")["draft"] == "work"
    assert (registered(project), Path(worktree_in_home.path).exists()) == ([Path(new["path"])], False)
    assert not git(project, "branch", "--list", worktree_in_home.branch)


@pytest.mark.parametrize("detached", [True, False])
def test_one_that_vanished_from_the_home_has_its_commits_saved_and_its_branch_removed(
    cli, worktree_in_home, project, detached
):
    if detached:
        git(worktree_in_home.path, "switch", "--detach")
    commit(worktree_in_home.path, {})
    shutil.rmtree(worktree_in_home.path)

    gone = cli("worktree", "cleanup", worktree_in_home.id, "--force", "--acknowledge")

    assert files_at(project, gone["rescue_ref"])["draft"] == "work"
    assert (registered(project), git(project, "branch", "--list", worktree_in_home.branch)) == ([], "")


def test_a_cleanup_that_was_killed_in_the_home_is_finished(cli, worktree_in_home, home, project):
    Path(worktree_in_home.path).rename(home / f"worktrees/.{worktree_in_home.id}.deleted")
    cli("worktree", "cleanup", worktree_in_home.id, "--force", "--acknowledge")
    assert (registered(project), list((home / "worktrees").iterdir())) == ([], [])


def test_a_conflict_left_in_the_home_is_resolved_there(cli, worktree_in_home, home, project, as_first_release):
    commit(project, {"draft": "theirs"})
    with cli.engine() as engine:
        job = as_first_release(engine.worktrees.merge, worktree_in_home.id)
    assert Path(job.integration_worktree).parent == home / "worktrees"

    write(job.integration_worktree, {"draft": "both"})
    cli("queue", "resolve", job.job_id)

    assert files_at(project, "main")["draft"] == "both"


def test_a_worker_resumes_on_the_files_that_it_left_in_the_home(cli, home, project, tmp_path):
    cli.script({"Count": "test -e draft || { echo first > draft; exit 1; }"}, "max_attempts = 1")
    cli.env = {"HOME": str(tmp_path / "no plain place")}
    task = cli("run", "Count", "--no-plan", "--yes", code=3)["id"]
    (draft,) = home.glob("worktrees/*/draft")
    draft.write_text("kept")

    cli.env = {}
    cli("retry", task)

    assert files_at(project, cli("work", task, "--until-idle")["commit"])["draft"] == "kept"
    assert checkout_root(home) != home
    assert not draft.parent.exists()


def test_a_session_can_start_no_conversation_in_either_place(cli, home, project, as_first_release):
    cli.script({})
    adapters = Project(project, home)
    with cli.engine() as engine:
        for folder in as_first_release(adapters.open, "old"), adapters.open("new"):
            refused("forbidden", engine.conversation, folder)


def test_a_worktree_that_was_killed_while_git_added_it_is_cleared_away(home, project):
    adapters = Project(project, home)
    half = adapters.worktrees.path("half")
    git(project, "worktree", "add", "--detach", "--no-checkout", "--lock", f"--reason={ADDING}{half}", half)

    whole = adapters.open()

    assert (registered(project), half.exists()) == ([whole], False)


def test_the_gate_asks_about_the_home_and_other_checkouts_even_in_the_temporary_folder(tmp_path, project, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    adapters = Project(project, home := tmp_path / "my home")
    mine, other = adapters.open("mine"), adapters.open("other")

    def decision(path):
        return Gate().edit([path], workspace=mine).decision

    assert not mine.is_relative_to(home)
    assert [decision(path) for path in (mine / "a", tmp_path / "scratch/a")] == ["allow", "allow"]
    assert [decision(path) for path in (other / "a", home / "config.toml")] == ["ask", "ask"]


@pytest.mark.full
def test_the_sandbox_hides_other_checkouts_in_both_places_and_git_works(
    cli, worktree_in_home, home, project, user, monkeypatch
):
    put_on_path(monkeypatch)
    other = Path(cli("worktree", "create", "other")["path"])
    hidden = (other, Path(worktree_in_home.path), home / "log.sqlite", checkout_root(home) / "engine-home/log.sqlite")
    looks = "".join(f"test ! -e '{path}'; " for path in hidden)
    plant = f"if mkdir '{other.parent}/planted' || mv '{checkout_root(home).parent}' ~/moved; then exit 1; fi"
    cli.script({"Count": f"{looks}{plant}; git status; touch one"}, f'sandbox_writable = ["{user}"]', "required")

    task = cli("run", "Count", "--no-plan", "--yes")

    assert all(path.exists() for path in hidden)
    assert "one" in files_at(project, task["commit"])


def test_an_embedded_engine_gets_the_same_place(home, project):
    with ww.open_engine(home) as engine:
        assert Path(engine.worktrees.create("one", repo=project).path).parents[1] == checkout_root(home) != home
