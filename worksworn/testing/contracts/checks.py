"""Contract tests for the ``Checks`` port."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

import pytest

from worksworn.domain.errors import Fault
from worksworn.domain.value_objects.checks import Check, Recipe
from worksworn.ports import CheckRun
from worksworn.testing.contracts.base import GitContract, refusing
from worksworn.testing.contracts.drivers import ShellCommands


class ChecksContract(GitContract):
    """Tests a ``Checks`` adapter: running checks, stopping them, reusing results and setting up worktrees.

    Supply the fixture ``checks``, which is the adapter. You may also override ``commands``, a ``drivers.CommandDriver``
    that defaults to shell commands, and ``git``, a ``drivers.GitDriver`` that defaults to real git.
    """

    @pytest.fixture
    def commands(self, tmp_path):
        return ShellCommands(tmp_path / "commands")

    @pytest.fixture
    def worktree(self, worktrees, repo, base):
        return worktrees.open(repo, "w1", base, None)

    @pytest.fixture
    def run(self, checks, repo, base):
        def run(*commands, at=base, setup=(), reuse=True, stop=None, tag="x1"):
            named = tuple(Check(f"check {number}", command) for number, command in enumerate(commands))
            return checks.run(
                CheckRun(Path(repo.path), repo, at, named, Recipe(setup=setup), tag, reuse), stop or Event()
            )

        return run

    @pytest.fixture
    def hanging(self, run, commands):
        """The future results of a check that has started and hangs, and the event that stops it."""
        stop = Event()
        with ThreadPoolExecutor() as threads:
            try:
                results = threads.submit(run, commands.hangs(stop), stop=stop, tag="x2")
                self.wait_until(lambda: commands.runs() or results.done())
                yield results, stop
            finally:
                stop.set()

    def test_each_check_has_its_result_even_after_one_that_failed(self, run, commands, base):
        results = run(commands.expects("a.txt", "wrong"), commands.expects("a.txt", "one"))
        found = [(result.name, result.outcome, result.commit) for result in results]
        assert found == [("check 0", "failed", base), ("check 1", "passed", base)]
        assert "a.txt wrong" in results[0].output

    def test_a_check_sees_exactly_that_commits_files(self, run, commands, git, repo, base):
        later = git.commit(repo, "main", {"a.txt": "later\n", "new.txt": "later\n"})
        git.write(Path(repo.path), {"a.txt": "edited\n"})
        both = commands.expects("a.txt", "later"), commands.expects("new.txt", "later")
        assert [result.passed for result in run(*both, at=later)] == [True, True]
        assert [result.passed for result in run(*both, at=base)] == [False, False]

    def test_without_git_it_sees_the_workspace_as_it_is_now(self, checks, commands, git, tmp_path):
        run = CheckRun(tmp_path / "plain", None, None, (Check("c", commands.expects("a.txt", "one")),), Recipe(), "x1")
        for text, passed in ("one\n", True), ("two\n", False):
            git.write(run.workspace, {"a.txt": text})
            assert [result.passed for result in checks.run(run, Event())] == [passed]

    def test_the_setup_comes_before_the_checks(self, run, commands):
        (result,) = run(commands.expects("made.log", "made"), setup=(commands.makes("made.log", "made"),))
        assert result.passed

    def test_a_check_whose_setup_failed_has_not_passed(self, run, commands):
        (result,) = run(commands.expects("a.txt", "one"), setup=(commands.expects("a.txt", "wrong"),))
        assert not result.passed

    def test_a_check_that_is_stopped_has_not_passed_and_leaves_no_process(self, hanging, commands):
        results, stop = hanging
        assert commands.is_running()
        stop.set()
        assert [result.passed for result in results.result(self.patience_s)] == [False]
        assert not commands.is_running()

    def test_a_check_that_is_stopped_before_it_begins_has_not_passed(self, run, commands):
        stop = Event()
        stop.set()
        assert [result.passed for result in run(commands.expects("a.txt", "one"), stop=stop)] == [False]

    def test_a_check_that_passes_leaves_no_process(self, run, commands):
        assert run(commands.leaves_a_process())[0].passed
        assert not commands.is_running()

    def test_a_pass_of_the_same_tree_stands_for_another_commit(self, run, commands, git, repo):
        git.commit(repo, "main", {"a.txt": "for a while\n"})
        same_tree = git.commit(repo, "main", {"a.txt": "one\n"})
        command = commands.expects("a.txt", "one")
        (first,), (second,) = run(command), run(command, at=same_tree)
        assert (first.reused, second.reused, second.passed, second.commit) == (False, True, True, same_tree)
        assert commands.runs() == 1

    def test_nothing_else_stands(self, run, commands, git, repo):
        passing, failing = commands.expects("a.txt", "one"), commands.expects("a.txt", "wrong")
        run(passing, failing)
        again = {
            "a failure": run(failing),
            "without reuse": run(passing, reuse=False),
            "another tree": run(passing, at=git.commit(repo, "main", {"b.txt": "changed\n"})),
            "another command": run(commands.expects("b.txt", "two")),
            "another setup": run(passing, setup=(commands.makes("made.log", "made"),)),
        }
        assert [case for case, (result,) in again.items() if result.reused] == []
        assert commands.runs() == 8

    def test_a_worktree_is_set_up_once_and_has_the_same_variables_each_time(
        self, checks, commands, git, repo, worktree
    ):
        recipe = Recipe(setup=(commands.makes("made.txt", "made"),))
        first, second = (checks.set_up(repo, worktree, recipe, tag, Event()) for tag in ("x1", "x2"))
        assert (git.read_files(worktree)["made.txt"], commands.runs()) == ("made\n", 1)
        assert dict(first) == dict(second)

    def test_a_setup_that_fails_is_a_fault_with_its_output_and_is_tried_again(
        self, checks, commands, git, repo, worktree
    ):
        recipe = Recipe(setup=(commands.expects("a.txt", "fixed"),))
        with refusing("setup_failed", Fault) as fault:
            checks.set_up(repo, worktree, recipe, "x1", Event())
        assert "a.txt fixed" in fault.value.message
        git.write(worktree, {"a.txt": "fixed\n"})
        checks.set_up(repo, worktree, recipe, "x2", Event())
        assert commands.runs() == 2

    def test_the_setups_files_are_told_from_an_agents(self, checks, commands, git, repo, worktree):
        assert checks.setup_files(repo, worktree) == ()
        checks.set_up(repo, worktree, Recipe(setup=(commands.makes("made.txt", "made"),)), "x1", Event())
        git.write(worktree, {"work.txt": "work\n", "a.txt": "work\n"})
        assert checks.setup_files(repo, worktree) == ("made.txt",)

    def test_forgetting_removes_its_checkouts_and_no_other(self, checks, run, commands, git, repo, worktree):
        run(commands.expects("a.txt", "one"))
        checks.forget(repo)
        assert git.worktrees(repo) == [worktree]
        assert run(commands.expects("b.txt", "two"))[0].passed

    def test_forgetting_spares_a_checkout_that_is_in_use(self, checks, hanging, commands, git, repo):
        in_use = git.worktrees(repo)
        checks.forget(repo)
        assert (git.worktrees(repo), commands.is_running()) == (in_use, True)
