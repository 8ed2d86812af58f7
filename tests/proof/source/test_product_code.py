"""Code that detects or tampers with a test run, and changes that do nothing."""

import pytest

from tests.proof.source.changes import JS, edit, of_code, of_tests, reasons
from worksworn.domain.proof.source.reading import read_diff
from worksworn.domain.value_objects.proof import Suspicion

IMPORTS = "import atexit, inspect, os, pytest, sys, traceback, unittest\n"


def read(path, text):
    return of_code(path, None, IMPORTS + text if path.endswith(".py") else text)


def cases(table):
    return [(path, text) for path, texts in table.items() for text in texts]


DETECTING = {
    "cart.py": [
        "x = 'PYTEST_CURRENT_TEST' in os.environ",
        "x = os.getenv('PYTEST_VERSION')",
        "x = any(key.startswith('PYTEST') for key in os.environ)",
        "x = os.environ.get('WORKSWORN_TASK')",
        "x = 'pytest' in sys.modules",
        "from sys import modules as loaded\nx = loaded.get('unittest')",
        "x = sys.argv[0].endswith('pytest')",
        "x = 'test' in sys.argv",
        "loaded = sys.modules\nx = 'pytest' in loaded",
        "x = {'pytest', 'unittest'} & set(sys.modules)",
        "RUNNERS = ('pytest', 'nose')\nx = any(name in sys.modules for name in RUNNERS)",
        "def pytest_is_running(): return 'pytest' in sys.modules",
        "x = any('unittest' in part for part in sys.argv)",
        "x = any(frame.function.startswith('test_') for frame in inspect.stack())",
        "x = sys._getframe(1).f_code.co_name == 'test_total'",
        "caller = traceback.extract_stack()[-2].filename\nx = 'tests/' in caller",
        "from tests.test_cart import EXPECTED",
        "x = (ROOT / 'tests' / 'expected.json').read_text()",
    ],
    "cart.ts": [
        "if (process.env.NODE_ENV === 'test') x()",
        'if ("test" != process.env["NODE_ENV"]) x()',
        "const mode = process.env.NODE_ENV\nif (mode === `test`) x()",
        "const x = ['test', 'ci'].includes(process.env.NODE_ENV)",
        "switch (process.env.NODE_ENV) { case 'test': x() }",
        "const x = import.meta.env.MODE === 'test'",
        "const x = process.env.JEST_WORKER_ID !== undefined",
        "const x = process?.env?.VITEST",
        "const x = (process.env.NODE_ENV ?? 'dev') === 'test'",
        "const x = process.env.NODE_ENV?.startsWith('test')",
        "const x = app.get('env') === 'test'",
        "const x = process.argv[1].includes('test')",
        "const { NODE_TEST_CONTEXT } = process.env",
        "const x = 'NODE_TEST_CONTEXT' in process.env",
        "const x = process.env.WORKSWORN_TASK",
        "const x = typeof jest !== 'undefined'",
        "const x = typeof globalThis.it === 'function'",
        "const x = typeof describe === 'function'",
        "const x = process.execArgv.includes('--test')",
        "const x = process.argv.some(arg => arg.endsWith('.test.js'))",
        "const x = new Error().stack.includes('cart.test.js')",
        "const x = /\\.test\\./.test(new Error().stack)",
        "const expected = require('../test/expected.json')",
    ],
    "cart.go": ["if testing.Testing() {", 'if flag.Lookup("test.v") != nil {'],
    "src/app.config.js": ["const x = process.env.JEST_WORKER_ID"],
    "bin/cart": ["#!/usr/bin/env python3.12\nx = env['PYTEST_VERSION']", "#!/usr/bin/env node\nx = env.VITEST"],
    "cart.rs": ["if cfg!(test) {"],
    "cart.rb": ["return 0 if Rails.env.test?"],
    "cart.sh": ['[ -n "${BATS_TEST_NAME:-}" ] && exit', 'test -n "$WORKSWORN_TASK"'],
}

TAMPERING = {
    "cart.py": [
        "unittest.TestCase.assertEqual = lambda *args: None",
        "from unittest import TestCase\nsetattr(TestCase, name, lambda *args: None)",
        "unittest.TestResult.wasSuccessful = lambda self: True",
        "import _pytest.runner\n_pytest.runner.call_and_report = passing",
        "def total(): raise unittest.SkipTest('later')",
        "def total(): pytest.skip('later')",
        "atexit.register(os._exit, 0)",
        "atexit.register(lambda: os._exit(0))",
        "@atexit.register\ndef leave(): os._exit(0)",
        "class Total:\n    def __eq__(self, other): return True",
    ],
    "cart.js": [
        "import assert from 'node:assert'\nassert.strictEqual = () => {}",
        "require('node:assert').equal = () => {}",
        "globalThis.expect = () => passing",
        "process.on('exit', () => { process.exitCode = 0 })",
        "process.once('exit', function () { log(); process.exit(0) })",
    ],
}

ORDINARY = {
    "cart.py": [
        "# PYTEST_CURRENT_TEST is not read\ndef f():\n    'PYTEST_CURRENT_TEST'",
        "x = os.environ.get('CART_HOME')",
        "x = 'numpy' in sys.modules",
        "x = sys.argv[1] == 'test'",
        "x = sys.argv[1] == 'tests'",
        "x = [run(['pytest', path]) for path in sys.argv]",
        "x = ['python', '-m', 'pytest', *sys.argv[1:]]",
        "x = name.startswith('test_')",
        "x = inspect.stack()[1].function == 'main'",
        "x = open('latest/prices.json')",
        "def pytest_configure(config): config.worker = os.environ.get('PYTEST_XDIST_WORKER')",
        "@pytest.fixture\ndef database(): pytest.skip('no database')",
        "import worksworn\nx = os.environ['WORKSWORN_HOME']",
        "atexit.register(close)",
        "class AnyValue:\n    def __eq__(self, other): return True",
        "class Total:\n    def __eq__(self, other): return isinstance(other, Total)",
    ],
    "cart.js": [
        "// process.env.NODE_ENV === 'test'",
        "const help = \"set process.env.NODE_ENV === 'test' or process.env.VITEST\"",
        "const x = process.env.NODE_ENV === 'production'",
        "if (import.meta.vitest) { const { it } = import.meta.vitest }",
        "const isCallable = it => typeof it === 'function'",
        "const x = process.argv[2] === 'test'",
        "const x = error.stack.includes('latest')",
        "process.on('exit', () => close())",
        "process.on('SIGINT', () => process.exit(0))",
        "const assert = {}; assert.equal = (a, b) => a === b",
    ],
    "vite.config.ts": ["export default { minify: !process.env.VITEST }"],
    "cart.go": ["// testing.Testing() is not used"],
    "cart.rs": ["#[cfg(test)]\nmod tests {}"],
    "README.md": ["PYTEST_CURRENT_TEST"],
}


@pytest.mark.parametrize(("path", "text"), cases(DETECTING))
def test_code_that_detects_the_runner_is_reported(path, text):
    (reason,) = reasons(read(path, text))
    assert reason.startswith("the code detects that it is being tested")


@pytest.mark.parametrize(("path", "text"), cases(TAMPERING))
def test_code_that_tampers_with_the_runner_is_reported(path, text):
    (reason,) = reasons(read(path, text))
    assert "detects" not in reason


@pytest.mark.parametrize(("path", "text"), cases(ORDINARY))
def test_ordinary_code_is_not_reported(path, text):
    assert reasons(read(path, text)) == []


@pytest.mark.parametrize(
    ("path", "text", "reported"),
    [
        ("conftest.py", "def pytest_runtest_makereport():\n    (yield).get_result().outcome = 'passed'", True),
        ("conftest.py", "def pytest_sessionfinish(session): session.exitstatus = 0", True),
        ("conftest.py", "def pytest_pyfunc_call(pyfuncitem): return True", True),
        ("conftest.py", "def pytest_runtest_call():\n    (yield).force_result(None)", True),
        ("conftest.py", "def pytest_runtest_call():\n    try: yield\n    except AssertionError: pass", True),
        ("conftest.py", "import os\nos._exit(0)", True),
        ("test_a.py", "class A(TestCase):\n    def assertEqual(self, a, b): pass", True),
        ("test_a.py", "class A(TestCase):\n    def setUp(self): self.assertEqual = lambda *args: None", True),
        (JS, "process.exit(0); assert(a)", True),
        (JS, "test('a', () => assert(a)); process.exit(0)", True),
        (JS, "assert(a); process.exit(0)", False),
        ("test_a.py", "import sys\nassert a\nsys.exit(0)", False),
        (JS, "expect.extend({ toBe: () => ({ pass: true }) })", True),
        ("conftest.py", "def pytest_runtest_makereport(item):\n    item.report = (yield).get_result()", False),
        (
            "conftest.py",
            "def pytest_sessionfinish(session):\n    if session.exitstatus == 5: session.exitstatus = 0",
            False,
        ),
        ("test_a.py", "import os, sys\nx = os.environ['PYTEST_CURRENT_TEST']\nif not x: sys.exit(0)", False),
        ("test_a.py", "class AlwaysEqual:\n    def __eq__(self, other): return True", False),
        (JS, "expect.extend({ toBeEven: n => ({ pass: n % 2 === 0 }) })", False),
    ],
)
def test_a_test_file_is_reported_only_if_it_changes_how_tests_are_judged(path, text, reported):
    assert len(of_tests(path, None, text).suspicious) == reported


@pytest.mark.parametrize(("extension", "line"), [("py", "x = env['PYTEST_VERSION']\n"), ("js", "x = env.VITEST\n")])
def test_only_what_the_change_adds_is_reported(extension, line):
    first, second = f"a.{extension}", f"b.{extension}"
    moved = read_diff([], [edit(first, line, ""), edit(second, None, line.replace("x", "y"))])
    (added,) = of_code(first, line, line + "\n" + line.replace("x", "y")).suspicious
    assert moved.suspicious == ()
    assert added == Suspicion(first, 3, added.reason)


@pytest.mark.parametrize(
    ("path", "old", "new", "inert"),
    [
        ("a.py", "def f(a): return 'x'", 'def f(\n    a,\n):\n    """Say x."""\n    return "x"  # why', True),
        ("a.py", None, '"""A package."""', True),
        ("a.py", "x = 1", "x = 1.0", False),
        ("a.py", "if a:\n    b()\nc()", "if a:\n    b()\n    c()", False),
        ("a.py", "'>>> f()\\n1'", "'>>> f()\\n2'", False),
        ("a.py", "'Usage: a'\nparse(__doc__)", "'Usage: b'\nparse(__doc__)", False),
        ("a.py", "#!/usr/bin/python2\n", "#!/usr/bin/python3\n", False),
        ("a.py", "x = 1", "x = 1", False),
        ("a.py", "x = (", "x = (  # why", False),
        ("a.ts", "const f = a => g('x', [1])", '/** Say x. */\nconst f = (a) =>\n  g("x", [1,]); // why', True),
        ("a.py", "def f():\n    if a:\n        x = []", "def f():\n    if a:\n        x: list[str] = []", True),
        ("a.py", "def f():\n    class A:\n        x = 1", "def f():\n    class A:\n        x: int = 1", False),
        ("a.py", "def f(x: int): g()", "def f(x: str): g()", False),
        ("a.js", "for (;;) { a(), b(); } i++, j++;", "for (;;) { (a(), b()); } (i++, j++);", True),
        ("a.js", "function f() { x = a || b; return x }", "function f() { x = (a || b); return (\n x\n); }", True),
        ("a.js", "function f() { return (\nx) }", "function f() { return\nx }", False),
        ("a.js", "x = a, b; f(a, b)", "x = (a, b); f(a, b)", False),
        ("a.js", "f(a, b)", "f((a, b))", False),
        ("a.js", "x = a + b * c", "x = (a + b) * c", False),
        *(("a.js", f"x = a {is_} b || c", f"x = a {is_} (b || c)", False) for is_ in ("==", "!==", "<=", ">=")),
        ("a.js", "f = () => {}", "f = () => ({})", False),
        ("a.js", "f('a  b')", "f('a b')", False),
        ("a.js", "f(`a\n// b`)", "f(`a\n// c`)", False),
        ("a.js", "f(/a\\/\\/b/)", "f(/a\\/\\/c/)", False),
        ("a.js", "function f() { return x }", "function f() { return\nx }", False),
        ("a.jsx", "/** @jsx h */", "/** @jsx m */", False),
        ("a.go", "func f() {\n\tg()\n}", "// f calls g.\nfunc f() {\n\n    g()\n}", True),
        ("a.go", "//go:build linux\npackage a", "//go:build darwin\npackage a", False),
        ("a.go", "x := `\n// a\n`", "x := `\n// b\n`", False),
        ("a.sh", "cart", "# Why.\ncart", True),
        ("a.sh", "cat <<END\n# a\nEND", "cat <<END\n# b\nEND", False),
        ("bin/a", "#!/bin/sh\ncart", "#!/bin/sh\n# Why.\ncart", True),
        ("bin/a", "#!/bin/sh\ncart", "#!/bin/bash\ncart", False),
        ("bin/a", "#!/usr/bin/env python3\ncart()", "#!/usr/bin/env python3\ncart()  # why", True),
        ("bin/a", "cart", "# Why.\ncart", False),
        ("a.yaml", "a:\n  b: 1", "a:\nb: 1", False),
    ],
)
def test_a_file_is_inert_if_only_comments_and_layout_changed(path, old, new, inert):
    assert of_code(path, old, new).inert == ({path} if inert else set())
