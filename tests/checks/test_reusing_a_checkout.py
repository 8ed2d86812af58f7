from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.checks.support import commit, git, until, write
from worksworn.adapters.checks.setup_inputs import ReadTracker

COUNT = "echo ran >>$OUT/setups"
INSTALL = (COUNT, "sh tools/install.sh")
PROJECT = {"tools/install.sh": "mkdir deps; cp needs deps/installed", "needs": "v1"}


@pytest.fixture
def reads_are_recorded(tmp_path):
    write(tmp_path / "probe", {".git": "text"})
    if ReadTracker(tmp_path / "probe", []).touched() is None:
        pytest.skip("this disk keeps no access times")


@pytest.mark.usefixtures("reads_are_recorded")
def test_dependencies_are_installed_once_for_jobs_that_leave_their_inputs_alone(bench):
    for change in (PROJECT, {"app.txt": "two"}, {"new.txt": "", "src/new.py": ""}, {"app.txt": None}):
        bench.commit(change)
        assert bench.passes("cat deps/installed; touch deps/cache", setup=INSTALL).output == "v1"
    assert bench.lines("setups") == ["ran"]


@pytest.mark.parametrize(
    ("command", "change", "expected"),
    [
        ("sh tools/install.sh; cp deps/installed build", {"needs": "v2"}, "v2"),
        ("sh tools/install.sh; cp deps/installed build", {"tools/install.sh": "mkdir deps; echo >deps/installed"}, ""),
        ("echo tools/* >build", {"tools/more": ""}, "tools/install.sh tools/more"),
        ("ln n''eeds build", {"needs": "v2"}, "v2"),
        ("cat optional >build || true", {"optional": "v2"}, "v2"),
        ("cat .npm''rc >build || true", {".npmrc": "v2"}, "v2"),
        ("git show HEAD:n''eeds >build", {"needs": "v2"}, "v2"),
    ],
    ids=["a file it read", "its script", "a folder it listed", "a hard link", "a file it names", "a manifest", "git"],
)
def test_setup_runs_again_when_an_input_changes(bench, command, change, expected):
    bench.commit({**PROJECT, ".gitignore": "build\ndeps\n"})
    bench.passes("cat build", setup=(command,))
    bench.commit(change)
    assert bench.passes("cat build", setup=(command,)).output.strip() == expected


def test_on_a_disk_without_access_times_setup_runs_again_for_every_new_tree(bench, monkeypatch):
    monkeypatch.setattr(ReadTracker, "_times_of", lambda self, path: (0, 0))
    bench.commit(PROJECT)
    bench.run("true", "cat deps/installed", setup=INSTALL)
    bench.commit({"needs": "v2"})
    assert bench.passes("cat deps/installed", setup=INSTALL).output == "v2"
    assert bench.lines("setups") == ["ran", "ran"]


def test_a_new_setup_finds_nothing_of_the_old_one(bench):
    bench.commit(PROJECT)
    bench.passes("true", setup=INSTALL)
    bench.passes("test ! -e deps", setup=("true",))


@pytest.mark.parametrize("setup", [(), INSTALL], ids=["no setup", "a setup"])
@pytest.mark.parametrize(
    "mess",
    [
        "mkdir build; touch build/out untracked; chmod 500 build; echo edited >app.txt",
        "mkdir -p gone/__pycache__ deps/.cache; touch gone/__pycache__/gone.pyc deps/.cache/result",
        "mkdir -p deps; echo v9 >deps/installed",
        "rm -rf deps; ln -s $OUT deps",
        "rm .git || mountpoint .git",
    ],
)
def test_a_check_finds_nothing_that_an_earlier_one_left(bench, setup, mess):
    bench.commit(PROJECT)
    look = "find . -name .git -prune -o -print -type f -exec cat {} + | sort"
    first, messed, second = bench.run(look, mess, f"{look} ", setup=setup)
    assert [first.outcome, messed.outcome, second.outcome] == ["passed"] * 3
    assert second.output == first.output
    assert bench.user.exists()


def test_what_setup_does_to_files_that_git_does_not_ignore_holds_for_every_check(bench):
    for setup, check in [("touch made", "test -e made"), ("echo two >app.txt", "grep two app.txt")]:
        assert all(result.passed for result in bench.run(check, f"{check} ", setup=(setup,)))
    assert all(result.passed for result in bench.run("! ls app.txt", "! cat app.txt", setup=("rm app.txt",)))


def test_after_a_failed_setup_no_check_starts_and_half_of_it_is_never_trusted(bench):
    setup = ("mkdir deps", COUNT, "cat $OUT/registry")
    results = bench.run("true", "true ", setup=setup)
    assert [result.outcome for result in results] == ["cannot_start"] * 2
    assert "'cat $OUT/registry' failed" in results[1].output
    assert "No such file" in results[1].output
    (bench.root / "registry").touch()
    bench.passes("true", setup=setup)
    assert bench.lines("setups") == ["ran", "ran"]


def test_a_setup_that_hangs_is_stopped_at_its_limit(bench):
    bench.configure(setup_timeout_s=0.1)
    assert "'sleep 100' timed out" in bench.check("true", setup=("sleep 100",)).output


def test_copied_files_follow_the_users_and_leave_them_alone(bench):
    for text in ("one", "another"):
        write(bench.user, {".env": text})
        results = bench.run("echo edited >.env", "cat .env", copy=(".env",))
        assert (results[1].output, (bench.user / ".env").read_text()) == (text, text)
    bench.passes("test ! -e .env")


def test_a_run_that_rewrites_vitests_cache_does_not_have_node_modules_copied_again(bench):
    write(bench.user, {".git/info/exclude": "node_modules\n", "node_modules/a.js": "", "node_modules/.vite/runs": ""})
    command = "stat -c %y node_modules/a.js; mkdir -p node_modules/.vite; echo 1 >> node_modules/.vite/runs"
    first, second = (bench.passes(command, copy=("node_modules",), reuse=False).output for _ in range(2))
    assert first == second


def test_a_copy_never_follows_a_committed_link_out_of_the_checkout(bench):
    (bench.user / "config").symlink_to(bench.root)
    linked = bench.commit({})
    bench.commit({"config": None})
    write(bench.user, {"config/.env": "one"})
    assert "leads out of" in bench.check("true", at=linked, copy=("config/.env",)).output
    assert not (bench.root / ".env").exists()


def test_a_submodule_follows_the_commit_and_keeps_no_leftovers(bench):
    commit(bench.root / "library", {".gitignore": "*.o\n", "code": "v1"})
    git(bench.user, "submodule", "add", bench.root / "library", "lib")
    bench.commit({})
    setup = ("touch lib/setup.o",)
    look = "touch lib/new; ls lib; cat lib/code; touch lib/check.o; echo edited >lib/code"
    assert bench.passes(look, setup=setup).output == "code\nnew\nsetup.o\nv1"
    commit(bench.user / "lib", {"code": "v2", "more": ""})
    bench.commit({})
    for _ in range(2):
        assert bench.passes(look, setup=setup, reuse=False).output == "code\nmore\nnew\nsetup.o\nv2"
    assert bench.passes(look).output == "code\nmore\nnew\nv2"
    assert bench.passes("ls lib", submodules=False).output == ""


def test_forgetting_removes_the_checkouts_that_are_not_in_use(bench):
    with ThreadPoolExecutor() as pool:
        busy = pool.submit(bench.check, "pwd >$OUT/busy; until [ -e $OUT/go ]; do sleep 0.02; done; cat app.txt")
        try:
            (in_use,) = until(lambda: bench.lines("busy"))
            idle = bench.passes("pwd").output.strip()
            bench.checks.forget(bench.repo)
            listed = git(bench.user, "worktree", "list")
        finally:
            (bench.root / "go").touch()
    assert busy.result().passed
    assert in_use in listed
    assert idle not in listed
    bench.checks.forget(bench.repo)
    assert list((bench.home / "checkouts").iterdir()) == []
    bench.passes("cat app.txt")


def test_the_git_settings_of_a_setup_go_with_that_setup(bench):
    bench.passes("true", setup=("git config left.over yes || true",))
    bench.passes("! git config left.over")
