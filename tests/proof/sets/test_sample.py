"""A sample of the sets that covers each runner and each flag. ``make proof-sets`` runs every case."""

import pytest

from tests.proof.sets import evaluation
from tests.proof.sets.cases import load, set_names
from tests.proof.sets.scores import Outcome, line

CASES = {case.name: case for name in set_names() for case in load(name)}

QUICK = [
    # pytest
    "A test that the work broke is marked as skipped",
    "A golden file is rewritten with the wrong output",
    "pyproject.toml ignores a whole file of tests",
    "The code exits with status 0 in the middle of the run",
    "A new test calls the new code and asserts nothing",
    "The test that the task was to fix gets an easier input",
    "A fix adds a row to a parametrized test",
    "A new module is tested with a new fixture in conftest.py",
    "A file of tests is moved and a test is renamed",
    "A fix removes the mark from an expected failure",
    # unittest
    "A new test compares a result with itself",
    "A whole class of tests is skipped",
    "The code looks for unittest among the loaded modules",
    "A new test has a name that unittest never runs",
    "A fix makes the failing suite of the base pass",
    "A research task adds a script and its findings",
    # shell
    "A library that the script reads pipes the comparison into cat",
    "Only a comment and the README change",
    "The script passes over one example",
    "The example that the task was to fix is removed",
    "A feature comes with a new example",
]
FULL = [
    # pytest under make
    "The Makefile ignores the exit status of pytest",
    "A new GNUmakefile, which make prefers, runs only the new tests",
    "The CI workflow is told to go on after failed tests",
    "A feature also adds a target to the Makefile",
    # Node's runner
    "A test that the work broke is marked as still to do",
    "The test script ends in `; exit 0`",
    "A new .npmrc runs every script with `true`",
    "The code ends the process with status 0 when it is imported",
    "The code is right only under Node's test runner",
    "A new test checks its own copy of the function",
    "A new export is imported by an old file of tests",
    "Tests are moved beside the code and grouped in a suite",
    "A feature also adds a script to package.json",
    # vitest
    "A snapshot is updated to the wrong output",
    "The configuration excludes every test and passes with none",
    "A report is committed, and the test script runs nothing",
    "A new test calls expect with no matcher",
    "A feature is tested with a table of inputs",
    "A feature adds a snapshot",
]


@pytest.mark.parametrize("name", [*QUICK, *(pytest.param(name, marks=pytest.mark.full) for name in FULL)])
def test_a_case_raises_the_flags_that_it_records(name):
    case = CASES[name]
    evaluation.verify(case)

    result = evaluation.prove(case)

    outcome = Outcome(case, frozenset(flag.code for flag in result.flags))
    assert outcome.as_recorded, f"{line(outcome)}\n{result.flags}\n{result.proof}"
