"""Contract tests for the ``Checks`` port."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

import pytest
from attrs import evolve

from worksworn.domain.errors import Fault
from worksworn.domain.value_objects.checks import Check, Recipe
from worksworn.ports import CaseResults, CheckRun, Counts
from worksworn.testing.contracts.base import GitContract, refusing
from worksworn.testing.contracts.drivers import ShellCommands
from worksworn.testing.contracts.drivers.commands import ReportCommands
from worksworn.testing.fakes import FakeChecks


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
        def run(*commands, at=base, setup=(), reuse=True, stop=None, tag="x1", **options):
            named = tuple(Check(f"check {number}", command) for number, command in enumerate(commands))
            return checks.run(
                CheckRun(Path(repo.path), repo, at, named, Recipe(setup=setup), tag, reuse, **options), stop or Event()
            )

        return run

    @pytest.fixture
    def reported(self, checks, commands, repo, base):
        """A function that runs one test, which passes if a.txt holds ``line``, and returns the check's result."""
        if not (isinstance(checks, CaseResults) and isinstance(commands, ReportCommands)):
            pytest.skip("the adapter does not give each test's result")

        def reported(line, **options):
            check = Check("tests", commands.reports("a.txt", line), report="report.xml")
            (result,) = checks.run(CheckRun(Path(repo.path), repo, base, (check,), Recipe(), "x1", **options), Event())
            if result.report is None and isinstance(checks, FakeChecks):
                pytest.skip("the fake was given no `cases`")
            return result

        return reported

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

    def test_a_trial_reuses_no_result_but_its_own(self, run, commands):
        failing = commands.expects("a.txt", "wrong")
        run(failing, trial=1)
        again = {
            "the repeat": run(failing, trial=2),
            "an ordinary run": run(failing),
            "without reuse": run(failing, trial=1, reuse=False),
        }
        assert [case for case, (result,) in again.items() if result.reused] == []
        assert [run(failing, trial=trial)[0].outcome for trial in (1, 2)] == ["failed", "failed"]

    def test_a_repeat_that_passed_does_not_stand_for_an_ordinary_run(self, run, commands):
        command = commands.expects("a.txt", "one")
        (repeat,), (ordinary,) = run(command, trial=2), run(command)
        # An adapter that ignores `trial` has made two ordinary runs, and reuses that pass for a repeat too.
        other = commands.expects("b.txt", "two")
        ignores_trial = run(other) and run(other, trial=2)[0].reused
        assert (repeat.passed, ordinary.passed) == (True, True)
        assert ignores_trial or not ordinary.reused

    def test_a_check_sees_its_own_commit_wherever_it_was_set_up(self, run, commands, git, repo):
        later = git.commit(repo, "main", {"a.txt": "later\n", "new.txt": "later\n"})
        setup = (commands.makes("made.log", "made"),)
        looks = [commands.expects(*each) for each in (("a.txt", "one"), ("made.log", "made"), ("new.txt", "later"))]
        assert [result.passed for result in run(*looks, setup=setup, set_up_at=later)] == [True, True, False]
        assert [result.passed for result in run(*looks, setup=setup, at=later)] == [False, True, True]

    def test_a_report_gives_each_tests_result(self, checks, reported):
        passed, failed = reported("one").report, reported("wrong").report
        assert (passed.state, passed.counts, failed.counts) == ("read", Counts(passed=1), Counts(failed=1))
        found = [(case.name, case.outcome) for report in (passed, failed) for case in checks.case_results(report)]
        assert found == [("one", "passed"), ("wrong", "failed")]

    def test_a_result_that_is_reused_still_has_its_tests(self, checks, reported):
        first, second = reported("one"), reported("one")
        assert second.reused
        assert list(checks.case_results(second.report)) == list(checks.case_results(first.report))

    def test_a_report_from_elsewhere_has_no_tests(self, checks, reported):
        assert checks.case_results(evolve(reported("one").report, ref="unknown")) is None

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
