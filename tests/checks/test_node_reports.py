"""The built-in runner of Node.js gives each test's result with no configuration, and behaves as it does without us."""

import json
import re

import pytest

from tests.checks.support import Bench
from worksworn.domain.value_objects.checks import Check

pytestmark = pytest.mark.full

HEAD = "const { test, describe, it, before } = require('node:test'), assert = require('node:assert');\n"
ONE = {"test/a.test.js": HEAD + "describe('s', () => it('a', () => {}))"}
PASSED = {"test/a.test.js > s > a": "passed"}
EVERY_KIND = """
describe('s', () => {
  it('same', () => {});
  it('same', () => { throw new Error('\\x1b[31m<wrong>\\0') });
  it.skip('skip', () => {});
  it.todo('todo', () => { throw new Error() });
});
test('parent', (t) => t.test('child', () => {}));
describe.skip('off', () => it('never', () => {}));
describe('hook', () => { before(() => { throw new Error() }); it('cancelled', () => {}) });
"""


def test_every_kind_of_result_is_told_apart(bench):
    files = {
        "a": HEAD + EVERY_KIND,
        "b c": HEAD + "test('parent', () => {})",
        "broken": HEAD + "require('./missing')",
        "empty": "",
        "exits": HEAD + "process.exit(0); test('never', () => {})",
        "script": "require('assert').ok(true)",
        "wrong": "require('assert').ok(false)",
    }
    bench.commit({f"test/{name}.js": text for name, text in files.items()})
    cases = bench.cases("node --test")
    assert {name.removeprefix("test/"): case.outcome for name, case in cases.items()} == {
        "a.js > s > same": "passed",
        "a.js > s > same #2": "failed",
        "a.js > s > skip": "skipped",
        "a.js > s > todo": "skipped",
        "a.js > parent > child": "passed",
        "a.js > parent": "passed",
        "a.js > off": "skipped",
        "a.js > hook > cancelled": "error",
        "a.js > hook": "error",
        "b c.js > parent": "passed",
        "broken.js": "error",
        "script.js": "passed",
        "wrong.js": "failed",
    }
    failed, broken = cases["test/a.js > s > same #2"], cases["test/broken.js"]
    assert (failed.name, failed.file, broken.file) == ("same", "test/a.js", "test/broken.js")
    assert failed.output.startswith("Error: <wrong>")
    assert "Cannot find module './missing'" in broken.output


@pytest.mark.parametrize(
    "command",
    [
        "node --test",
        "node test/a.test.js",
        "cd test && node --test --test-reporter=spec",
        "node --test --test-reporter dot --test-reporter-destination own.txt && cat own.txt",
        "node --test --test-force-exit",
        "node --test --experimental-test-coverage",
        "NODE_OPTIONS=--test-reporter=dot node --test",
        "npm test",
    ],
)
def test_the_output_is_what_it_would_be_without_a_report(bench, command):
    scripts = {"test": "NODE_OPTIONS=--no-warnings node --test"}
    bench.commit(ONE | ({"package.json": json.dumps({"scripts": scripts})} if "npm" in command else {}))
    captured, plain = bench.run(Check("a", command), Check("b", command, proof=False))
    assert {case.id: case.outcome for case in bench.checks.case_results(captured.report)} == PASSED
    assert captured.passed
    assert re.sub(r"[\d.]+", "", captured.output) == re.sub(r"[\d.]+", "", plain.output)


def test_two_runs_give_one_report_and_a_tests_own_runner_is_left_out(bench, monkeypatch):
    monkeypatch.setenv("NODE_OPTIONS", "--no-warnings")
    outer = """test('outer', () => {
      assert.deepEqual([process.env.NODE_OPTIONS, process.execArgv], ['--no-warnings', []]);
      require('child_process').execSync('node --test test/a.test.js');
    })"""
    bench.commit({**ONE, "outer.js": HEAD + outer})
    assert bench.outcomes("node outer.js && node --test") == {"outer.js > outer": "passed", **PASSED}


def test_options_that_node_refuses_are_still_refused(bench):
    bench.commit(ONE)
    result = bench.check("node --test --test-reporter=dot --test-reporter=tap")
    assert (result.outcome, result.report) == ("failed", None)


def test_a_run_that_exits_in_the_middle_has_no_report(bench):
    bench.commit({"a.js": HEAD + "test('a', () => {}); test('b', () => process.exit(0))"})
    assert bench.passes("node a.js").report is None


def test_the_permission_model_is_left_alone(bench):
    flag = "$(node --help | grep -oE -m1 -- '--(experimental-)?permission')"
    bench.commit(
        {**ONE, "a.js": "", "run.sh": f'# --permission, under either name\nnode {flag} --allow-fs-read="$PWD/*" a.js'}
    )
    bench.passes("sh run.sh")


def test_node_options_from_an_env_file_still_apply(bench, monkeypatch):
    monkeypatch.delenv("NODE_OPTIONS", raising=False)
    bench.commit({".env.test": "NODE_OPTIONS=--title=ours", "a.js": HEAD + "assert.equal(process.title, 'ours')"})
    bench.passes("node --env-file=.env.test a.js")


def test_a_home_with_spaces_and_quotes_in_its_path_works(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(root := tmp_path / 'a "b" c\'s $d'))
    bench = Bench(root, "off")
    bench.commit(ONE)
    assert bench.outcomes("NODE_OPTIONS=--no-warnings node --test") == PASSED


def test_a_project_that_does_not_use_the_runner_gets_nothing_of_ours(bench, monkeypatch):
    monkeypatch.delenv("NODE_OPTIONS", raising=False)
    bench.commit({"build.sh": "NODE_OPTIONS=--no-warnings webpack", "README.md": "No node:test here."})
    look = "command -v node; node -p '[process.env.NODE_OPTIONS, Object.keys(require.cache)]'"
    captured, plain = bench.run(Check("a", look), Check("b", look, proof=False))
    assert captured.output == plain.output


def test_scripts_that_only_assert_are_reported_without_any_import_of_the_runner(bench):
    bench.commit({"test/a.js": "require('assert').ok(true)"})
    assert bench.outcomes("node --test") == {"test/a.js": "passed"}


def test_a_script_that_finds_files_beside_node_still_does(bench):
    bench.commit({**ONE, "build.sh": "NODE_OPTIONS=--no-warnings webpack"})
    assert bench.outcomes('test -e "$(dirname "$(which node)")/npm" && node --test') == PASSED


def test_another_programs_permission_option_does_not_cost_the_report(bench):
    bench.commit({**ONE, "ask.sh": "agent --permission-mode plan"})
    assert bench.outcomes("node --test") == PASSED


def test_a_test_file_that_a_program_runs_under_the_permission_model_is_not_started_again(bench):
    start = """const flag = [...process.allowedNodeEnvironmentFlags].find((name) => name.endsWith('permission'));
      require('child_process').execFileSync(process.execPath, [flag, '--allow-fs-read=*', 'test/a.test.js'])"""
    bench.commit({**ONE, "start.js": start})
    bench.passes("sh -c 'node star?.js'")
