import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from tests.checks.support import until, write
from worksworn.adapters.processes import LocalProcesses
from worksworn.adapters.transcripts_and_artifacts import LOG_BYTES
from worksworn.domain import limits
from worksworn.domain.value_objects.checks import Check

EXITS_0_ON_TERM = "trap 'echo told >$OUT/told; exit 0' TERM; echo $$ >>$OUT/began; sleep 100 & wait"
WAITS_FOR_GO = "echo $$ >>$OUT/began; until [ -e $OUT/go ]; do sleep 0.02; done"


def test_each_check_has_its_own_result_from_the_commits_files(bench):
    commit = bench.commit({"app.txt": "two"})
    write(bench.user, {"app.txt": "uncommitted"})
    failed, passed = bench.run(Check("a", "echo out; echo err >&2; exit 3"), Check("b", "cat app.txt"))
    assert (failed.name, failed.outcome, failed.output, failed.commit) == ("a", "failed", "out\nerr\n", commit)
    assert (passed.name, passed.outcome, passed.output) == ("b", "passed", "two")
    assert (bench.home / passed.output_ref).read_text() == "two"


@pytest.mark.parametrize(
    "command", ["no-such-program --version", "./app.txt", "echo \0", pytest.param("a" * 3_000_000, id="too long")]
)
def test_a_program_that_is_missing_or_cannot_be_run_cannot_start(bench, command):
    result = bench.check(Check("tests", command))
    assert result.outcome == "cannot_start"
    assert result.output


def test_a_check_has_no_input_and_none_of_our_secrets(bench, monkeypatch):
    monkeypatch.setenv("WORKSWORN_DATABASE_URL", "made up")
    assert bench.passes("readlink /proc/self/fd/0; echo $WORKSWORN_DATABASE_URL").output == "/dev/null\n\n"


@pytest.mark.parametrize("command", [EXITS_0_ON_TERM, "exec >&- 2>&-; sleep 100", "yes"])
def test_a_check_that_hangs_times_out(bench, command):
    result = bench.check(Check("tests", command, timeout_s=0.2))
    assert result.outcome == "timed_out"
    assert "time limit of 0.2 s" in result.output


@pytest.mark.parametrize("from_outside", [False, True])
def test_a_check_that_exits_0_when_it_is_stopped_has_not_passed(bench, from_outside):
    stop = Event()
    with ThreadPoolExecutor() as pool:
        running = pool.submit(bench.check, EXITS_0_ON_TERM, stop=stop, tag="x1")
        until(lambda: (bench.home / "processes/x1").exists() and bench.lines("began"))
        assert bench.running()
        LocalProcesses(bench.home).end("x1") if from_outside else stop.set()
    assert running.result().outcome == "timed_out"
    assert bench.lines("told") == ["told"]
    assert not bench.running()
    assert not (bench.home / "checks/passes").exists()


def test_a_check_leaves_no_process_and_none_holds_it_up(bench):
    bench.passes("trap '' TERM; setsid sleep 100 & env -i sleep 100 & kill -0 $!")
    assert not bench.running()


def test_a_flood_of_output_is_bounded_in_memory_and_on_disk(bench):
    tracemalloc.start()
    try:
        result = bench.passes(r"printf 'first \377'; head -c 60000000 /dev/zero | tr '\0' a; echo last")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 3 * LOG_BYTES
    assert result.output.startswith("first \ufffd")
    assert result.output.endswith("last\n")
    assert len(result.output.encode()) <= limits.OUTPUT_BYTES
    kept = (bench.home / result.output_ref).read_bytes()
    assert LOG_BYTES / 2 <= len(kept) <= LOG_BYTES
    assert kept.endswith(b"last\n")


def test_the_cap_holds_over_processes_and_a_waiting_run_can_be_stopped(bench):
    class StopsWhenItWaits(Event):
        def wait(self, timeout=None):
            self.set()

    others = [bench.in_another_process(f"bench.passes({WAITS_FOR_GO!r})") for _ in range(2)]
    try:
        until(lambda: len(bench.lines("began")) == 2)
        assert bench.check("true", stop=StopsWhenItWaits()).outcome == "cannot_start"
        with ThreadPoolExecutor() as pool:
            waiting = pool.submit(bench.check, "test -e $OUT/go")
            (bench.root / "go").touch()
        assert waiting.result().passed
    finally:
        (bench.root / "go").touch()
        assert [other.wait() for other in others] == [0, 0]


def test_what_a_killed_engine_left_running_ends_before_its_checkout_is_used_again(bench):
    with bench.in_another_process(f"bench.check({EXITS_0_ON_TERM!r})") as engine:
        until(lambda: bench.lines("began"))
        left = bench.running()
        engine.kill()
    assert left
    if bench.sandbox == "off":
        assert bench.running()
        bench.passes(" && ".join(f"! grep -s 'State:.[RS]' /proc/{process.pid}/status" for process in left))
    else:
        until(lambda: not bench.running())
        bench.passes("true")


def test_a_pass_is_reused_by_another_process_for_the_same_tree(bench):
    command = "echo ran >>$OUT/runs; echo fine"
    assert bench.in_another_process(f"bench.passes({command!r})").wait() == 0
    same_tree = bench.commit({})
    result = bench.passes(Check("renamed", command))
    assert (result.name, result.commit, result.reused, result.output) == ("renamed", same_tree, True, "fine\n")
    assert bench.lines("runs") == ["ran"]


def test_a_pass_is_not_reused_for_another_tree_command_setup_or_copied_file(bench):
    write(bench.user, {".env": "one"})
    assert not bench.passes("true").reused
    assert not bench.passes("true", reuse=False).reused
    assert not bench.passes("true ").reused
    assert not bench.passes("true", setup=("true",)).reused
    assert not bench.passes("true", copy=(".env",)).reused
    assert bench.passes("true", copy=(".env",)).reused
    write(bench.user, {".env": "another"})
    assert not bench.passes("true", copy=(".env",)).reused
    bench.commit({"app.txt": "two"})
    assert not bench.passes("true").reused


def test_a_failure_is_never_reused_and_voids_an_earlier_pass(bench):
    command = "test ! -e $OUT/broken"
    bench.passes(command)
    (bench.root / "broken").touch()
    assert bench.check(command, reuse=False).outcome == "failed"
    assert bench.check(command).outcome == "failed"
    (bench.root / "broken").unlink()
    assert not bench.passes(command).reused


def test_without_git_checks_run_in_the_workspace_every_time(bench):
    for text in ("first", "second"):
        write(bench.user, {"app.txt": text})
        result = bench.passes("cat build", setup=("cp app.txt build",), in_git=False)
        assert (result.output, result.commit, result.reused) == (text, None, False)
    assert bench.check("true", setup=("false",), in_git=False).outcome == "cannot_start"


def test_all_that_the_checks_store_is_private(bench):
    bench.passes("true", setup=("true",))
    bench.set_up(bench.worktree("w1"), setup=("true",))
    for path in (bench.home / "checks").rglob("*"):
        assert path.stat().st_mode & 0o777 == (0o700 if path.is_dir() else 0o600), path
