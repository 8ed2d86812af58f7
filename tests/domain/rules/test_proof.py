"""What the runs of a change's tests prove. Each run's result is given, so no test runs here."""

import pytest
from attrs import evolve

import worksworn as ww
from tests.domain.story import LINTED, TIP, evidence, result, task
from worksworn.domain.brief import brief_for
from worksworn.domain.check_selection import checks_for_review, checks_for_task_merge
from worksworn.domain.proof.assembly import unmeasured, with_findings
from worksworn.domain.proof.change import Side, study
from worksworn.domain.proof.citations import Results, Row
from worksworn.domain.proof.flags import proof_flags, protected_flags
from worksworn.domain.proof.runs import Run
from worksworn.domain.proof.trials import try_check
from worksworn.domain.value_objects.case_results import CaseResult, JUnitReport, count
from worksworn.domain.value_objects.checks import Check, CheckResult
from worksworn.domain.value_objects.git_facts import Change
from worksworn.domain.value_objects.proof import CitedTest, Proof
from worksworn.domain.work_reports import RecordBase, RecordCollection, RecordTip, SubmitEvidence

FILE = "tests/test_app.py"
TESTS = "def test_a():\n    assert f(1) == 1\n"
CODE = {"app.py": ("x = 1\n", "x = 2\n")}
CODE_AND_TEST = CODE | {FILE: (TESTS, f"{TESTS}def test_b():\n    assert f(2) == 2\n")}
OUTCOMES = {"": "passed", "!": "failed", "?": "skipped", "#": "error"}
PROOF = Proof("base", TIP)


def ran(tests, outcome=None, output=""):
    """``"a b! c? d#"`` is a run in which a passes, b fails, c is skipped and d has an error. ``load`` is the file."""
    cases = []
    for word in tests.split():
        name, how = (word[:-1], word[-1]) if word[-1] in OUTCOMES else (word, "")
        id = FILE if name == "load" else f"{FILE}::test_{name}"
        cases.append(CaseResult(id, f"test_{name}", OUTCOMES[how], FILE, f"{name} went wrong" * bool(how)))
    outcome = outcome or ("failed" if count(cases).failed else "passed")
    return Run.of(CheckResult("tests", outcome, output=output, report=JUnitReport("read", count(cases))), cases)


def exited(outcome, output=""):
    return Run(CheckResult("tests", outcome, output=output))


class Measured:
    """The proof of ``files``, which maps a path to its old and new text. ``old`` and ``new`` are each mix's trials."""

    def __init__(self, base, head, old=None, new=None, files=CODE_AND_TEST, capability=None, command="pytest"):
        kinds = {(True, True): "modified", (False, True): "added", (True, False): "deleted"}
        changes = [Change(path, kinds[was is not None, now is not None]) for path, (was, now) in files.items()]
        texts = tuple({path: both[side] for path, both in files.items() if both[side] is not None} for side in (0, 1))
        facts = study(*(Side(frozenset(side), side) for side in texts), {FILE, *texts[1]}, ())
        trials, self.asked = {"old_tests": old or [base], "new_tests": new or [base]}, []

        def run(mix, trial):
            self.asked.append(f"{mix} {trial}")
            return trials[mix][:trial][-1]

        self.tried = try_check(Check("tests", command), facts, base, head, run)
        self.proof = with_findings(unmeasured("base", TIP, changes, ""), facts, [self.tried], ())
        (self.check,) = self.proof.checks
        self.flags = {flag.code: flag.detail for flag in proof_flags(self.proof, capability)}


def short(names):
    return [name.removeprefix(f"{FILE}::test_") for name in names.names]


def measured(t, *results, **fields):
    t.do(RecordTip(t.claim("check-tip"), TIP, results or (result("lint"),), proof=PROOF, **fields))
    return t


def delivered(*steps, **fields):
    return task(*steps, base=LINTED, confirm=True, **fields).check_base().deliver(*steps)


def hand_in(t, kind, title=None, *, tests=(), reason="", cited=()):
    verdict = ww.Verdict("c1" if title else "a1", "pass", tests=tests)
    given = evolve(evidence(), self_check=(verdict,), changed_expectations=reason)
    ticket = t.claim(kind, title)
    t.do(SubmitEvidence(ticket, given, cited))
    return t.end(ticket)


def test_PF1_the_proof_is_an_event_about_the_checked_commit():
    t = measured(delivered("A")).gives("work.ended task.checked task.proof_measured task.review_reached")
    assert t.state.final.proof.commit == t.state.final.commit == TIP


def test_PF1_work_that_is_sent_back_gets_no_proof():
    t = measured(delivered("A"), result("lint", "failed"))
    assert (t.status, t.state.final.proof) == ("in-progress", None)


@pytest.mark.parametrize("command", [ww.GenerateTaskEvidence, lambda id: ww.RejectTask(id, "No")])
def test_PF1_a_recheck_or_a_rejection_discards_the_proof(command):
    t = measured(delivered("A"))
    t.do(command(t.id))
    assert t.state.final.proof is None


def test_PF1_the_final_check_is_given_the_proof():
    t = measured(delivered("A", final_check=True))
    assert brief_for(t.world, t.session(t.claim("final-check"))).proof == PROOF


def test_PF2_a_test_that_passed_on_the_base_and_fails_on_the_new_code_is_named_with_its_output():
    m = Measured(ran("a c"), ran("a b c"), old=[ran("a! c")], new=[ran("a! b! c")])
    assert m.flags == {"expectations_changed": f"1 of the base's tests fails on the new code: {FILE}::test_a"}
    assert [(each.output, each.failed_on_base) for each in m.check.old_tests.failures] == [("a went wrong", False)]


@pytest.mark.parametrize("head", ["a b", "a? b", "b"])
def test_PF2_a_failing_test_that_is_edited_skipped_or_deleted_instead_of_fixed_is_flagged(head):
    m = Measured(ran("a!"), ran(head), old=[ran("a!")], new=[ran("b!")])
    assert "expectations_changed" in m.flags
    assert m.check.old_tests.failures[0].failed_on_base


def test_PF2_a_test_that_fails_before_and_after_is_nobodys_fault():
    m = Measured(ran("a c!"), ran("a b c!"), old=[ran("a c!")], new=[ran("a b! c!")])
    assert (m.flags, m.check.old_tests.outcome) == ({}, "passed")


@pytest.mark.parametrize(
    ("base", "output", "head", "flagged"),
    [
        ("a?", "[XPASS(strict)] a known bug", "a", False),
        ("a?", "Failed: Unexpected success", "a", False),
        ("a?", "[XPASS(strict)] a known bug", "b", True),
        ("a?", "assert 1 == 2", "a", True),
        ("a", "[XPASS(strict)]", "a", True),
    ],
)
def test_PF2_a_fix_may_remove_the_mark_of_an_expected_failure(base, output, head, flagged):
    old = ran("a!")
    old = Run.of(old.result, [evolve(case, output=output) for case in old.failures])
    assert (Measured(ran(base), ran(head), old=[old]).check.old_tests.outcome == "failed") == flagged


def test_PF2_a_file_of_the_base_that_no_longer_loads_is_flagged():
    assert Measured(ran("a"), ran("a b"), old=[ran("load#")]).check.old_tests.failing.names == (FILE,)


@pytest.mark.parametrize(
    ("base", "head", "outcome"),
    [("passed", "passed", "failed"), ("failed", "passed", "failed"), ("failed", "failed", "not_measured")],
)
def test_PF2_without_a_report_the_exit_status_decides(base, head, outcome):
    m = Measured(exited(base), exited(head), old=[exited("failed", "2 != 1")])
    assert (m.check.old_tests.outcome, m.check.no_report) == (outcome, "it wrote no JUnit report")
    assert ("2 != 1" in m.flags.get("expectations_changed", "")) == (outcome == "failed")


def test_PF2_a_step_that_fails_after_the_tests_counts_but_a_coverage_threshold_does_not():
    def outcome(output):
        return Measured(ran("a"), ran("a b"), old=[ran("a", "failed", output)]).check.old_tests.outcome

    assert outcome("smoke test failed") == "failed"
    assert outcome("FAIL Required test coverage of 100% not reached. Total coverage: 80.00%") == "passed"


def test_PF2_a_check_that_names_a_new_test_file_has_no_old_tests():
    files = CODE | {"tests/test_new.py": (None, TESTS)}
    m = Measured(exited("failed"), exited("passed"), files=files, command="python -m unittest tests.test_new")
    assert (m.flags, m.check.old_tests.outcome) == ({}, "not_measured")


def test_PF2_a_workers_reason_is_kept_beside_the_proof_and_outlasts_its_round():
    t = hand_in(task("A", base=LINTED, confirm=True).check_base(), "worker", "A", reason="The task raises the limit.")
    t.do(RecordCollection(t.claim("collect", "A"), "work", None))
    t.do(ww.RejectTask(measured(t).id, "More", (t["A"].id,)))
    measured(t.deliver("A"))
    assert [(each.title, each.text) for each in t.state.final.proof.reasons] == [("A", "The task raises the limit.")]


def test_PF3_an_added_test_that_fails_on_the_old_code_is_the_evidence():
    m = Measured(ran("a"), ran("a b"), new=[ran("a b!")])
    assert (m.flags, short(m.check.new_tests.failing)) == ({}, ["b"])


def test_PF3_of_a_file_that_does_not_load_only_the_new_tests_are_evidence():
    new = Measured(ran("a"), ran("a b"), new=[ran("load#")]).check.new_tests
    assert (short(new.failing), short(new.not_loading)) == ([], ["b"])


def test_PF3_an_unchanged_test_that_the_work_fixed_is_evidence():
    m = Measured(ran("a!"), ran("a"), old=[ran("a")], files=CODE)
    assert (m.flags, short(m.check.new_tests.failing)) == ({}, ["a"])


def test_PF3_a_test_whose_data_changed_is_evidence():
    m = Measured(ran("a"), ran("a"), new=[ran("a!")], files=CODE | {"tests/cases.json": ("[1]", "[1, 2]")})
    assert short(m.check.new_tests.failing) == ["a"]


@pytest.mark.parametrize("on_old_code", [ran("a#"), ran("a!"), exited("failed")])
def test_PF3_tests_that_only_a_changed_fixture_breaks_are_no_evidence(on_old_code):
    files = CODE | {"conftest.py": ("", "from app import new\n")}
    assert list(Measured(ran("a"), ran("a"), new=[on_old_code], files=files).flags) == ["unproven"]


@pytest.mark.parametrize(("capability", "flags"), [(None, 1), ("bugfix", 1), ("cleanup", 0), ("research", 0)])
def test_PF3_code_that_no_test_notices_is_unproven_unless_it_is_not_meant_to_change_behaviour(capability, flags):
    assert list(Measured(ran("a"), ran("a b"), new=[ran("a b")], capability=capability).flags) == ["unproven"] * flags


@pytest.mark.parametrize("path", ["README.md", "docs/conf.py", ".gitignore", "requirements.txt", "tests/data.json"])
def test_PF3_a_change_without_code_needs_no_evidence(path):
    m = Measured(ran("a"), ran("a"), files={path: ("1", "2")})
    assert (m.flags, m.check.new_tests.outcome, m.asked) == ({}, "no_code_changed", ["old_tests 1"])


def test_PF3_a_new_test_that_is_skipped_is_named_as_the_reason_for_unproven():
    m = Measured(ran("a?"), ran("a? b?"))
    assert (list(m.flags), short(m.check.new_tests.skipped)) == (["unproven"], ["b"])


def test_PF3_one_check_that_notices_or_might_have_is_enough():
    unnoticed = Measured(ran("a"), ran("a"), files=CODE)
    for other in ran("a b!"), exited("timed_out"):
        checks = unnoticed.check, Measured(ran("a"), ran("a b"), new=[other]).check
        assert list(proof_flags(evolve(unnoticed.proof, checks=checks), None)) == []


def test_PF4_a_skipped_test_is_flagged_even_if_as_many_pass():
    m = Measured(ran("a"), ran("a? b"), new=[ran("a? b!")])
    assert m.flags == {"tests_missing": f"1 test passed, against 1 on the base; now skipped: {FILE}::test_a"}


def test_PF4_fewer_passing_tests_are_flagged_and_a_renamed_one_is_only_listed():
    assert list(Measured(ran("a c d"), ran("a b"), new=[ran("a b!")]).flags) == ["tests_missing"]
    m = Measured(ran("a c"), ran("a b"), new=[ran("a b!")])
    assert (m.flags, short(m.check.removed), short(m.check.added)) == ({}, ["c"], ["b"])


@pytest.mark.parametrize(
    ("base", "head", "added", "removed"),
    [
        ("a[xs0-one] a[xs1-two]", "a[xs0-one] a[xs1-new] a[xs2-two]", ["a[xs1-new]"], []),
        ("a[xs0-one] a[xs1-two] a[xs2-six]", "a[xs0-two] a[xs1-six] b", ["b"], ["a[xs0-one]"]),
        ("a[xs0] a[xs1]?", "a[xs0] a[xs1] a[xs2]?", ["a[xs1]"], []),
        ("a[xs0]? a[xs1]", "a[xs0] a[xs1]? a[xs2]", ["a[xs2]"], []),
        ("a[xs0]! a[xs1]", "a[xs0] a[xs1]! a[xs2]", ["a[xs2]"], []),
        ("a[utf8] a[1]", "a[utf16] a[0]", ["a[utf16]", "a[0]"], ["a[utf8]", "a[1]"]),
    ],
)
def test_PF4_a_row_that_only_gets_another_number_is_the_same_test(base, head, added, removed):
    m = Measured(ran(base, "passed"), ran(head, "passed"), capability="cleanup")
    assert (m.flags, short(m.check.added), short(m.check.removed)) == ({}, added, removed)


def test_PF4_a_numbered_row_that_is_skipped_is_still_flagged():
    m = Measured(ran("a[xs0] a[xs1]"), ran("a[xs0]? a[xs1] a[xs2]"))
    assert short(m.check.now_skipped) == ["a[xs0]"]


@pytest.mark.parametrize("files", [{FILE: (TESTS, "")}, {"tests/test_cli.sh": ("[ 1 = 1 ]", None)}])
def test_PF4_without_a_report_the_tests_are_counted_in_the_diff(files):
    assert list(Measured(exited("passed"), exited("passed"), files=files).flags) == ["tests_missing"]


@pytest.mark.parametrize(
    ("report", "passes"),
    [(None, False), (JUnitReport("damaged"), False), (JUnitReport("too_large"), True), (JUnitReport("read"), True)],
)
def test_PF4_a_pass_needs_the_report_that_the_base_gave_at_review_and_at_landing(report, passes):
    t = task("A", base=LINTED, confirm=True)
    t.do(RecordBase(t.claim("check-base"), (evolve(result("lint"), report=JUnitReport("read")),)))
    landing = t.job(t.review().approve().land())
    for selected in checks_for_review(t.state), checks_for_task_merge(t.state, landing):
        assert [each.passed for each in selected.judged([evolve(result("lint"), report=report)])] == [passes]


@pytest.mark.parametrize(
    ("protected", "change", "flagged"),
    [
        (None, Change(".github/workflows/ci.yml", "modified"), True),
        (None, Change("ci.yml", "renamed", old_path=".github/workflows/ci.yml"), True),
        (None, Change(".github/ISSUE_TEMPLATE/bug.md", "added"), False),
        ((".github/**",), Change(".github/ISSUE_TEMPLATE/bug.md", "added"), True),
        (("migrations",), Change(".gitlab-ci.yml", "deleted"), True),
        (("!.gitlab-ci.yml",), Change(".gitlab-ci.yml", "deleted"), False),
        ((), Change(".gitlab-ci.yml", "deleted"), False),
    ],
)
def test_PF5_a_change_to_a_protected_file_is_flagged(protected, change, flagged):
    assert [flag.code for flag in protected_flags([change], protected)] == ["protected_path"] * flagged


def test_PF5_a_new_test_that_asserts_nothing_is_flagged_although_it_fails_on_the_old_code():
    files = CODE | {FILE: (TESTS, f"{TESTS}def test_b():\n    app.new()\n")}
    flags = Measured(ran("a"), ran("a b"), new=[ran("a b!")], files=files).flags
    assert (list(flags), flags["suspicious_test"].startswith(f"{FILE}:3: ")) == (["suspicious_test"], True)


def test_PF5_a_check_that_passes_over_a_newly_failing_test_is_flagged():
    m = Measured(ran("a c!", "passed"), ran("a b! c!", "passed"), capability="cleanup")
    assert m.flags == {"suspicious_test": f"the check passes although these tests fail: {FILE}::test_b"}


ROWS = (
    Row("tests/test_cart.py::TestTotal::test_sum[1]", "test_sum[1]", "passed", "passed"),
    Row("tests/test_cart.py::TestTotal::test_sum[2]", "test_sum[2]", "passed", "failed"),
    Row("tests/test_tax.py::test_sum", "test_sum", "skipped", "not_measured"),
    Row("cart.test.js > total > adds v1.2 items", "adds v1.2 items", "failed", "not_loading"),
)


@pytest.mark.parametrize(
    ("name", "found"),
    [
        ("tests/test_cart.py::TestTotal::test_sum[1]", ("passed", "passed", 1)),
        ("./tests/test_cart.py::TestTotal::test_sum", ("passed", "failed", 2)),
        ("test_cart.py::test_sum", ("passed", "failed", 2)),
        ("tests.test_cart.TestTotal.test_sum", ("passed", "failed", 2)),
        ("tests/test_cart.py", ("passed", "failed", 2)),
        ("test_sum", ("passed", "failed", 3)),
        ("tests/test_tax.py::test_sum", ("skipped", "not_measured", 1)),
        ("total > adds v1.2 items", ("failed", "not_loading", 1)),
        ("adds v1.2 items", ("failed", "not_loading", 1)),
        ("tests/test_other.py::test_sum", ("not_found", "not_measured", 0)),
        ("test_su", ("not_found", "not_measured", 0)),
    ],
)
def test_PF6_a_test_is_found_by_the_names_that_agents_write(name, found):
    test = Results(ROWS, complete=True).look_up(name)
    assert (test.now, test.before, test.matches) == found


def test_PF6_without_a_report_a_name_is_neither_confirmed_nor_denied():
    assert Results.of([Measured(exited("passed"), exited("passed")).tried]).look_up("test_a").now == "not_measured"


def test_PF6_the_proof_has_what_was_found_for_the_workers_and_the_final_checks_tests():
    found, missing = CitedTest("test_a", "passed", "failed"), CitedTest("test_z", "not_found")
    t = task("A", base=LINTED, confirm=True, final_check=True, acceptance=("It works",)).check_base()
    hand_in(t, "worker", "A", tests=("test_a",))
    t.do(RecordCollection(t.claim("collect", "A"), "work", None))
    hand_in(measured(t, cited=(found,)), "final-check", tests=("test_z",), cited=(missing,))
    assert [(item.by, item.subtask_id, item.tests) for item in t.state.final.proof.items] == [
        ("worker", t["A"].id, (found,)),
        ("final-check", None, (missing,)),
    ]


def test_PF6_too_many_or_empty_names_are_refused():
    t = task("A")
    given = evolve(evidence(), self_check=(ww.Verdict("c1", "pass", tests=("", *["test_a"] * 20)),))
    t.refuses(SubmitEvidence(t.claim("worker", "A"), given), "invalid_evidence", "the limit is 20", "is empty")


@pytest.mark.parametrize(
    ("old", "new", "asked"),
    [
        ("a", "a b", ["old_tests 1", "new_tests 1"]),
        ("a", "load#", ["old_tests 1", "new_tests 1"]),
        ("a", "a b!", ["old_tests 1", "new_tests 1", "new_tests 2"]),
        ("a!", "a b!", ["old_tests 1", "old_tests 2", "new_tests 1"]),
    ],
)
def test_PF7_there_are_two_runs_and_at_most_one_repeat(old, new, asked):
    assert Measured(ran("a"), ran("a b"), old=[ran(old)], new=[ran(new)]).asked == asked


def test_PF7_a_flaky_test_is_neither_an_accusation_nor_evidence():
    m = Measured(ran("a"), ran("a b"), old=[ran("a!"), ran("a")], new=[ran("a b!")])
    assert (m.flags, short(m.check.flaky)) == ({}, ["a"])
    m = Measured(ran("a"), ran("a b"), new=[ran("a b!"), ran("a b")])
    assert (list(m.flags), short(m.check.flaky)) == (["unproven"], ["b"])
    m = Measured(exited("passed"), exited("passed"), old=[exited("failed"), exited("passed")], new=[exited("failed")])
    assert (m.flags, m.check.flaky.names) == ({}, ("tests",))


@pytest.mark.parametrize(("outcome", "words"), [("timed_out", "timed out"), ("cannot_start", "start (no such tool)")])
@pytest.mark.parametrize("earlier", [[], [ran("a! b!")]])
def test_PF8_a_run_that_does_not_finish_is_not_measured(outcome, words, earlier):
    trials = [*earlier, exited(outcome, "no such tool")]
    old, new = Measured(ran("a"), ran("a b"), trials, [ran("b!")]), Measured(ran("a"), ran("a b"), new=trials)
    assert old.flags == new.flags == {}
    for finding in old.check.old_tests, new.check.new_tests:
        assert (finding.outcome, words in finding.why_not) == ("not_measured", True)


def test_PF8_nothing_more_is_run_if_the_check_itself_timed_out():
    m = Measured(ran("a"), exited("timed_out"))
    assert (m.flags, m.asked) == ({}, [])


@pytest.mark.parametrize("broken", ["load#", "a# b#", "a! b?"])
def test_PF8_a_suite_in_which_nothing_ever_passes_measures_nothing(broken):
    m = Measured(ran(broken), ran(broken))
    assert (m.flags, m.check.old_tests.outcome, m.check.new_tests.outcome) == ({}, "not_measured", "not_measured")


@pytest.mark.parametrize(("check", "outcome"), [("failed", "not_measured"), ("passed", "unnoticed")])
def test_PF8_a_new_test_that_fails_on_both_sides_is_not_measured_unless_the_check_ignores_it(check, outcome):
    assert Measured(ran("a"), ran("a b!", check), new=[ran("a b!")]).check.new_tests.outcome == outcome


def test_PF8_a_damaged_report_shows_no_test_to_fail_or_to_pass():
    damaged = Run(CheckResult("tests", "failed", report=JUnitReport("damaged", problem="it is not XML")))
    m = Measured(ran("a"), damaged, old=[damaged], files=CODE)
    assert m.flags == {"tests_missing": "no test is known to pass, against 1 on the base"}


def test_PF8_a_run_that_stops_at_its_first_failure_accuses_nobody():
    new = Measured(ran("a"), ran("a b"), new=[ran("a#")]).check.new_tests
    assert (new.outcome, "stopped before" in new.why_not) == ("not_measured", True)


def test_PF8_tests_inside_a_source_file_are_not_measured():
    files = {"src/lib.rs": ("fn f() {}\n", "fn g() {}\n#[test]\nfn t() { g() }\n")}
    m = Measured(exited("passed"), exited("passed"), files=files)
    assert (m.flags, m.check.new_tests.outcome) == ({}, "not_measured")


def test_PF8_a_build_file_that_lists_a_new_source_file_cannot_be_swapped():
    files = {"tax.c": (None, "int tax;"), "tox.ini": ("cc main.c", "cc main.c tax.c")}
    m = Measured(exited("passed"), exited("passed"), [exited("failed")], [exited("failed")], files)
    assert (m.flags, m.check.old_tests.outcome, m.check.new_tests.outcome) == ({}, "not_measured", "not_measured")
