"""When commit hooks need the sandbox, and what their results mean for a subtask."""

import pytest

from tests.domain.rules.test_land_cancel_archive import follow_up
from tests.domain.story import CHECKS_FAILED, sources_and_texts, task
from worksworn.domain.commit_hooks import adds_nothing_to, needs_sandbox, obstacle, with_output
from worksworn.domain.value_objects.checks import CheckResult
from worksworn.domain.value_objects.git_facts import DiffStat
from worksworn.domain.work_reports import RecordCollection, RecordConfinement, RejectCollection
from worksworn.projections.tasks import flags_of


def test_QU5_hooks_need_the_sandbox_once_any_worker_of_the_task_had_it():
    t = task("A", "B")
    first = t.claim("worker", "A")
    assert not needs_sandbox(t.world, t.state)

    t.do(RecordConfinement(first))
    t.end(first).claim("worker", "B")

    assert needs_sandbox(t.world, t.state)


def test_QU5_they_need_it_for_a_follow_up_that_carries_such_work():
    t = task("A")
    t.do(RecordConfinement(first := t.claim("worker", "A")))
    t.end(first).review().approve()

    follow_up(t, "B")

    assert needs_sandbox(t.world, t.state)


def test_QU5_a_hooks_refusal_is_a_failed_attempt_with_the_feedback_of_a_check():
    t = task("A")
    t.run("worker", "A")
    t.do(RejectCollection(t.claim("collect", "A"), "E501", by_hook=True))
    assert (t["A"].status, sources_and_texts(t["A"].feedback)) == ("pending", [("checks", "E501")])


def test_QU5_a_hook_that_did_not_run_is_flagged_until_it_has_judged_that_work():
    t = task("A")
    flags = []
    for skipped in "it crashed.", "":
        t.run("worker", "A")
        t.do(RecordCollection(t.claim("collect", "A"), "work", DiffStat(1), hook_skipped=skipped))
        flags.append([flag.code for flag in flags_of(t.world, t.state)])
        t.fail_merge(t["A"].job, error=CHECKS_FAILED)
    assert flags == [["hooks_not_run"], []]


def test_QU5_runs_of_a_hook_that_differ_only_in_their_logs_are_flagged_once():
    t = task("A", "B")
    for name in "AB":
        t.run("worker", name)
        result = CheckResult("pre-commit", "failed", output="E501\n" * 99, output_ref=f"checks/output/{name}.log")
        skipped = with_output("it crashed.", result, 100)
        t.do(RecordCollection(t.claim("collect", name), "work", DiffStat(1), hook_skipped=skipped))

    (flag,) = flags_of(t.world, t.state)
    assert "checks/output/B.log" in flag.detail


@pytest.mark.parametrize(
    ("output", "why"),
    [
        ("a.py:1:1: F821 name `x` not found", None),
        ("a.py:3: error: module not found", None),
        ("+# sh: 1: jq: not found", None),
        ("a.sh:3:# bash: jq: command not found", None),
        ('a.py:1:89: E501\n1 |     raise Error("Could not resolve host")', None),
        ("a.c: 12: header x.h: not found", None),
        ("`parse` not found in module a", None),
        ("+    open('.git/x: Not a directory')", None),
        ("xargs: ruff: No such file or directory", "missing"),
        ("/a b/pre-commit: 2: cannot create .git/log: Directory nonexistent", "folder"),
        ("ruff....Failed\n- exit code: 1\n\nExecutable `ruff` not found\n", "missing"),
        ("`pre-commit` not found.  Did you forget to activate your virtualenv?", "missing"),
        ("hook: line 3: eslint: command not found\n", "missing"),
        ("No .pre-commit-config.yaml file was found\n- To temporarily silence this", "not committed"),
        ("An unexpected error has occurred: CalledProcessError\nfatal: Could not resolve host: a.example", "network"),
    ],
)
def test_QU5_only_a_failure_that_no_edit_could_fix_is_an_obstacle(output, why):
    found = obstacle(CheckResult("pre-commit", "failed", output=output))
    assert found.endswith(why) if why else found is None


@pytest.mark.parametrize(
    ("output", "is_old"),
    [
        ("ruff......Passed\nmypy......Failed\na.py:14: bad\n1 error in 9 files", True),
        ("ruff......Passed\nmypy......Failed\na.py:3: bad\na.py:4: bad\n1 error in 9 files", False),
        ("ruff......Failed\nmypy......Failed\na.py:3: bad\n1 error in 8 files", False),
    ],
)
def test_QU5_a_failure_is_the_bases_only_if_it_has_no_further_complaint(output, is_old):
    base = "ruff...(no files to check)Skipped\nmypy......Failed\na.py:3: bad\n1 error in 8 files"
    assert adds_nothing_to(*(CheckResult("pre-commit", "failed", output=text) for text in (base, output))) == is_old
