"""A check's named report, the reuse of results with their reports, and runs that are set up at another commit."""

import os
import time

import pytest

from tests.checks.support import git
from worksworn.adapters.exchange_ports import shared_checks
from worksworn.domain.value_objects.checks import Check
from worksworn.ports import CaseResults, Counts

REPORT = '<testsuite><testcase name="a"/></testsuite>'
WRITES = f"echo '{REPORT}' > report.xml"
NOTHING_INJECTED = 'test -z "$WORKSWORN_REPORTS$NODE_OPTIONS"'


def test_a_named_report_is_found_from_the_checks_folder_and_nothing_is_injected(bench, monkeypatch):
    monkeypatch.delenv("NODE_OPTIONS", raising=False)
    bench.commit({"sub/keep": ""})
    check = Check("c", f"cd sub && {NOTHING_INJECTED} && {WRITES}", folder="sub", report="*.xml")
    assert bench.outcomes(check) == {"a": "passed"}


def test_a_report_that_the_run_did_not_write_does_not_count(bench):
    bench.commit({"report.xml": REPORT})
    setup = ("mkdir build; cp report.xml build/",)
    assert bench.passes(Check("c", "true", report="**/report.xml"), setup=setup).report is None
    bench.passes("test -f report.xml && test -f build/report.xml", setup=setup)


def test_a_damaged_report_leaves_the_outcome_alone(bench):
    report = bench.passes(Check("c", "echo '<testsuite>' > report.xml", report="report.xml")).report
    assert (report.state, bench.checks.case_results(report)) == ("damaged", None)
    assert report.problem == "report.xml is not valid XML (line 2: no element found)"


@pytest.mark.parametrize(("own", "options"), [(False, {}), (None, {"proof": False}), (None, {"in_git": False})])
def test_without_a_proof_nothing_is_captured(bench, monkeypatch, own, options):
    monkeypatch.delenv("NODE_OPTIONS", raising=False)
    checks = Check("a", NOTHING_INJECTED, proof=own), Check("b", WRITES, report="report.xml", proof=own)
    assert [(result.passed, result.report) for result in bench.run(*checks, **options)] == [(True, None)] * 2


def test_a_pass_is_reused_only_with_the_report_that_is_asked_for(bench):
    check = Check("c", WRITES, report="report.xml")
    bench.passes(check, proof=False)
    bench.passes(Check("c", WRITES))
    first, second = bench.passes(check), bench.passes(check)
    assert (first.reused, second.reused, second.report) == (False, True, first.report)
    assert first.report.counts == Counts(passed=1)

    (bench.home / first.report.ref).write_bytes(b"")
    assert bench.checks.case_results(first.report) is None
    (bench.home / first.report.ref).unlink()
    assert not bench.passes(check).reused


def test_a_trial_reuses_a_failure_but_not_a_run_that_did_not_finish(bench):
    failing = Check("c", f"{WRITES}; echo why; false", report="report.xml")
    ordinary, trial = bench.check(failing), bench.check(failing, trial=1)
    assert (trial.reused, trial.outcome, trial.output, trial.report) == (True, "failed", "why\n", ordinary.report)
    assert [bench.check(failing, trial=2).reused for _ in range(2)] == [False, True]
    for unfinished in ("no-such-program", Check("c", "sleep 60", timeout_s=0.05)):
        assert [bench.check(unfinished, trial=1).reused for _ in range(2)] == [False, False]


def test_a_failure_is_reused_for_an_hour_and_a_pass_for_ever(bench):
    needs_database = 'test -f "$OUT/database"'
    assert [result.passed for result in bench.run(needs_database, "true", trial=1)] == [False, True]
    (bench.root / "database").touch()
    for file in bench.home.glob("checks/passes/*"):
        os.utime(file, (time.time() - 3601,) * 2)
    again = bench.run(needs_database, "true", trial=1)
    assert [(result.passed, result.reused) for result in again] == [(True, False), (True, True)]


def test_a_setup_at_another_commit_is_reused_and_keeps_all_that_it_made(bench):
    old = bench.commit({"needs": "old", "old.txt": "", "stamp": "none"})
    new = bench.commit({"needs": "new", "old.txt": None, "new.txt": ""})
    setup = ('echo >> "$OUT/setups"; mkdir deps; cp needs deps/got; cp needs untracked; cp needs stamp',)
    look = "echo $(cat needs; echo; cat deps/got; echo; cat untracked; echo; cat stamp; echo; ls *.txt)"

    mixed = bench.passes(look, at=old, set_up_at=new, setup=setup)
    assert mixed.output == "old new new new app.txt old.txt\n"
    assert bench.passes(look, at=old, set_up_at=new, setup=setup).reused
    assert bench.passes(look, at=old, setup=setup).output == "old old old old app.txt old.txt\n"
    assert bench.passes(look, at=new, setup=setup).output == "new new new new app.txt new.txt\n"


def test_switching_commits_costs_no_setup(bench):
    old = bench.commit({"needs": "old"})
    new = bench.commit({"needs": "new"})
    setup = ('echo >> "$OUT/setups"; mkdir deps; cp needs deps/got',)
    look = "cat needs deps/got; git status --short; git rev-parse HEAD"
    runs = [{"at": new}, {"at": old, "set_up_at": new}, {"at": new, "reuse": False}]
    outputs = [bench.passes(look, setup=setup, **options).output for options in runs]
    assert outputs == [f"newnew{new}\n", f"oldnew{old}\n", f"newnew{new}\n"]
    assert len(bench.lines("setups")) == 1


def test_without_a_setup_the_other_commit_does_not_matter(bench):
    old = git(bench.user, "rev-parse", "HEAD")
    bench.passes("true")
    assert bench.passes("true", at=old, set_up_at=bench.commit({"app.txt": "two"})).reused


def test_shared_checks_give_each_tests_result_exactly_if_the_adapter_does(bench):
    report = bench.passes(Check("c", WRITES, report="report.xml")).report
    assert [case.id for case in shared_checks(bench.checks, None).case_results(report)] == ["a"]
    assert not isinstance(shared_checks(object(), None), CaseResults)
