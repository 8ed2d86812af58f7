import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.checks.support import commit, git, until, write
from worksworn.adapters.checks import port_ranges
from worksworn.adapters.git import Git, GitWorktrees
from worksworn.config import Config
from worksworn.domain.errors import Fault, Refused

COUNT = "echo ran >>$OUT/setups"


def test_four_worktrees_at_once_each_get_a_submodule_the_env_file_and_ports(bench):
    commit(bench.root / "library", {"code": "library "})
    git(bench.user, "submodule", "add", bench.root / "library", "lib")
    bench.commit({})
    write(bench.user, {".env": "settings"})
    worktrees = [bench.worktree(f"w{number}") for number in range(4)]
    with ThreadPoolExecutor(4) as pool:
        variables = list(pool.map(lambda directory: bench.set_up(directory, copy=(".env",)), worktrees))
    ranges = [(each["WORKSWORN_PORT"], each["WORKSWORN_PORT_LAST"]) for each in variables]
    ranges.append(bench.passes("echo $PORT $WORKSWORN_PORT_LAST").output.split())
    assert len({port for first, last in ranges for port in range(int(first), int(last) + 1)}) == 5 * 20
    for directory in worktrees:
        assert (directory / "lib/code").read_text() + (directory / ".env").read_text() == "library settings"
        assert git(directory, "status", "--porcelain") == ""

    write(worktrees[0], {"lib/code": "work", ".env": "work"})
    assert bench.set_up(worktrees[0], copy=(".env",), setup=("true",))["PORT"] == variables[0]["PORT"]
    assert (worktrees[0] / "lib/code").read_text() + (worktrees[0] / ".env").read_text() == "workwork"


def test_ports_run_out_with_a_way_out_and_come_back_with_a_cleanup(bench, monkeypatch):
    monkeypatch.setattr(port_ranges, "FIRST_PORTS", [20_000])
    first, second = bench.worktree("w1"), bench.worktree("w2")
    bench.set_up(first)
    with pytest.raises(Fault, match="Clean up") as fault:
        bench.set_up(second)
    assert fault.value.code == "no_free_ports"
    git(bench.user, "worktree", "remove", first)
    assert bench.set_up(second)["PORT"] == "20000"


def test_setup_runs_once_and_a_repeat_starts_no_program(bench, monkeypatch):
    directory = bench.worktree("w1")
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: bench.set_up(directory, setup=(COUNT,)), range(2))
    bench.configure()
    monkeypatch.delattr(subprocess.Popen, "_execute_child")
    assert bench.set_up(directory, setup=(COUNT,)) == first == second
    assert bench.lines("setups") == ["ran"]


def test_a_worktree_that_is_made_again_is_set_up_again(bench):
    directory = bench.worktree("w1")
    bench.set_up(directory, setup=("touch made",))
    git(bench.user, "worktree", "remove", "--force", directory)
    with pytest.raises(Refused) as refusal:
        bench.set_up(directory)
    assert refusal.value.code == "worktree_vanished"
    bench.set_up(bench.worktree("w1"), setup=("touch made",))
    assert (directory / "made").exists()


def test_a_failed_setup_faults_with_its_output_and_work_done_before_the_retry_stays_work(bench):
    directory, setup = bench.worktree("w1"), ("touch made; cat $OUT/registry",)
    with pytest.raises(Fault, match="No such file") as fault:
        bench.set_up(directory, setup=setup)
    assert fault.value.code == "setup_failed"
    write(directory, {"work.txt": ""})
    (bench.root / "registry").touch()
    bench.set_up(directory, setup=setup)
    assert bench.checks.setup_files(bench.repo, directory) == ("made",)


def test_another_process_finishes_a_setup_that_a_crash_cut_short(bench):
    directory = bench.worktree("w1")
    setup = ("if [ -e $OUT/began ]; then touch second; else touch first; echo $$ >$OUT/began; sleep 100; fi",)
    with bench.in_another_process(f"bench.set_up(bench.home / 'worktrees/w1', setup={setup!r})") as engine:
        until(lambda: bench.lines("began"))
        assert bench.running()
        engine.kill()
    bench.set_up(directory, setup=setup)
    assert not bench.running()
    assert bench.checks.setup_files(bench.repo, directory) == ("first", "second")


def test_the_setups_files_are_named_apart_from_an_agents_work(bench):
    bench.commit({"lock": "", "other-lock": ""})
    write(bench.user, {".env": "settings"})
    directory = bench.worktree("w1")
    setup = ("mkdir deps vendor shared; touch -- deps/a vendor/a shared/a '-a *'; echo new | tee lock other-lock",)
    bench.set_up(directory, copy=(".env",), setup=setup)
    write(directory, {"shared/work": "", "app.txt": "work", "other-lock": "an agent's edit", "-a *": "edited"})
    assert bench.checks.setup_files(bench.repo, directory) == ("-a *", "lock", "shared/a", "vendor")
    write(directory, {".gitignore": None})
    assert bench.checks.setup_files(bench.repo, directory) == ("-a *", ".env", "deps", "lock", "shared/a", "vendor")


def test_a_copied_link_stays_a_link_only_among_the_copies(bench):
    write(bench.root, {"outside.env": "settings"})
    write(bench.user, {"deps/tool": "#!/bin/sh\necho tool"})
    (bench.user / "deps/tool").chmod(0o755)
    (bench.user / "deps/link").symlink_to("tool")
    (bench.user / ".env").symlink_to("../outside.env")
    directory = bench.worktree("w1")
    bench.set_up(directory, copy=(".env", "deps"))
    assert (directory / ".env").read_text() == "settings"
    assert not (directory / ".env").is_symlink()
    assert os.readlink(directory / "deps/link") == "tool"
    assert subprocess.check_output([directory / "deps/link"]) == b"tool\n"


def test_collecting_commits_the_work_and_none_of_the_setups_files(bench):
    base = bench.commit({"lock": ""})
    write(bench.user, {".env": "settings"})
    for name, value in (("user.name", "Test"), ("user.email", "test@example.invalid")):
        git(bench.user, "config", name, value)
    worktrees = GitWorktrees(Git(bench.home, Config()))
    directory = worktrees.open(bench.repo, "w1", base, "worksworn/w1")
    bench.set_up(directory, copy=(".env",), setup=("mkdir vendor; touch vendor/a '*'; echo new >lock",))
    write(directory, {".gitignore": None, "work.txt": ""})
    head = worktrees.collect(bench.repo, "w1", "Work", bench.checks.setup_files(bench.repo, directory))
    assert git(bench.user, "diff", "--name-only", base, head).split() == [".gitignore", "work.txt"]
