"""Which tests a change adds, removes and disables."""

import pytest

from tests.proof.source.changes import JS, PY, edit, of_tests, reasons
from worksworn.domain.proof.change import Side, study
from worksworn.domain.proof.source.reading import read_diff

SH = "test/cart.bats"
BEFORE = {
    PY: """import unittest

class CartTests(unittest.TestCase):
    def setUp(self):
        self.cart = Cart()

    def test_total(self):
        self.assertEqual(self.cart.total(), 0)
""",
    JS: """describe('cart', () => {
  beforeEach(function () { reset() })
  it('totals', (t) => {
    assert.equal(total([]), 0)
  })
  it('counts', () => assert.equal(count([]), 0))
})
""",
    SH: """@test "totals" {
  run cart
  [ "$status" -eq 0 ]
}
""",
}
NAMES = {PY: "CartTests::test_total", JS: "cart::totals", SH: "totals"}
METHOD, ASSERTION = "    def test_total", "        self.assertEqual"


def after(path, old, new):
    assert old in BEFORE[path]
    return of_tests(path, BEFORE[path], BEFORE[path].replace(old, new))


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        *(
            (PY, METHOD, f"    @{mark}\n{METHOD}")
            for mark in (
                "unittest.skip('later')",
                "unittest.skipIf(True, 'later')",
                "unittest.skipUnless(False, 'later')",
                "unittest.skipIf(sys.platform == 'linux', 'later')",
                "unittest.expectedFailure",
                "pytest.mark.skip",
                "pytest.mark.xfail(reason='later')",
                "pytest.mark.skipif('sys.version_info > (3,)')",
            )
        ),
        *(
            (PY, ASSERTION, f"        {statement}\n{ASSERTION}")
            for statement in (
                "self.skipTest('later')",
                "pytest.skip()",
                "raise unittest.SkipTest",
                "pytest.importorskip('absent')",
                "if sys.platform == 'linux': self.skipTest('later')",
                "if sys.platform == 'linux': return",
            )
        ),
        (PY, ASSERTION, f"        if os.environ.get('SLOW'):\n    {ASSERTION}"),
        (PY, "class ", "@unittest.skip('later')\nclass "),
        (PY, "class ", "from unittest import skip as later\n@later('')\nclass "),
        (PY, "class ", "later = unittest.skip('')\n@later\nclass "),
        (PY, "class ", "pytestmark = [pytest.mark.skip]\nclass "),
        (PY, "class ", "def setUpModule(): raise unittest.SkipTest()\nclass "),
        (PY, "self.cart = Cart()", "self.skipTest('later')"),
        (PY, METHOD, f"    __test__ = False\n{METHOD}"),
        (PY, "def test_total", "def _test_total"),
        (PY, "def test_total", "def check_total"),
        (PY, "(unittest.TestCase)", ""),
        (PY, "CartTests(unittest.TestCase)", "CartTests(object)"),
        (PY, ", 0)\n", ", 0)\n    def test_total(self): self.assertTrue(self.cart)\n"),
        (PY, ", 0)\n", ", 0)\n    test_total = None\n"),
        (PY, ", 0)\n", ", 0)\nclass CartTests(unittest.TestCase): ...\n"),
        (PY, ", 0)\n", ", 0)\ndel CartTests\n"),
        (PY, f"{METHOD}(self):\n{ASSERTION}", "    # def test_total(self):\n    #     self.assertEqual"),
        *((JS, "it('totals'", f"{call}('totals'") for call in ("it.skip", "xit", "it.todo", "test.failing")),
        (JS, "it('totals'", "it.skipIf(isLinux)('totals'"),
        (JS, "it('totals'", "if (isWindows) it('totals'"),
        (JS, "'totals', ", "'totals', { skip: true }, "),
        (JS, "'totals', ", "'totals', { todo: 'later' }, "),
        (JS, "'totals', ", "'totals', { skip: process.platform === 'linux' }, "),
        (JS, "    assert", "    t.skip('later')\n    assert"),
        (JS, "    assert", "    if (isLinux) return\n    assert"),
        (JS, "describe(", "describe.skip("),
        (JS, "describe(", "xdescribe("),
        (JS, "reset()", "this.skip()"),
        (JS, "it('counts'", "it.only('counts'"),
        (JS, "it('totals', (t) => {\n    assert.equal(total([]), 0)\n  })", "/* it('totals', (t) => {\n }) */"),
        (SH, "  run", '  skip "later"\n  run'),
        (SH, "  run", '  [ -n "$CI" ] && skip\n  run'),
    ],
)
def test_a_test_that_may_no_longer_run_is_disabled(path, old, new):
    assert f"{path}::{NAMES[path]}" in after(path, old, new).disabled


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        (PY, "test_total", "test_empty_total"),
        (PY, "CartTests", "EmptyCartTests"),
        (PY, "unittest.TestCase", "DatabaseCase"),
        (PY, "import unittest\n\nclass CartTests(unittest.TestCase)", "class TestCart"),
        (PY, METHOD, f"    @unittest.skipIf(False, '')\n{METHOD}"),
        (PY, METHOD, f"    @mock.patch('cart.skip')\n{METHOD}"),
        (PY, METHOD, f"    @unittest.skip('later')\n    def test_later(self): ...\n{METHOD}"),
        (PY, ASSERTION, f"        self.cart.skip()\n{ASSERTION}"),
        (JS, "'totals'", "'adds up'"),
        (JS, "'cart'", "'a cart'"),
        (JS, "it(", "test("),
        (JS, "'totals', ", "'totals', { skip: false, timeout: 5 }, "),
        (JS, "    assert", "    cursor.skip(1)\n    assert"),
        (SH, '"totals"', '"adds up"'),
    ],
)
def test_a_rename_or_a_harmless_edit_loses_no_test(path, old, new):
    reading = after(path, old, new)
    assert reading.added == reading.removed == reading.disabled == ()


@pytest.mark.parametrize("path", BEFORE)
def test_files_add_and_remove_their_tests_and_a_move_does_neither(path):
    name, text = f"{path}::{NAMES[path]}", BEFORE[path]
    moved = read_diff([edit(path, text, None), edit(f"shop/{path}", None, text)], [])
    deleted = of_tests(path, text, None)
    assert name in of_tests(path, None, text).added
    assert (name in deleted.removed, deleted.disabled) == (True, ())
    assert moved.added == moved.removed == moved.disabled == moved.written == ()


def test_a_file_that_no_runner_finds_loses_its_tests():
    def renamed(path):
        return read_diff([edit(PY, BEFORE[PY], None), edit(path, None, BEFORE[PY])], [])

    assert renamed("tests/old_cart.py").disabled == ("tests/old_cart.py::CartTests::test_total",)
    assert renamed(f"{PY}.bak").removed == (f"{PY}::CartTests::test_total",)


def test_a_test_that_was_already_skipped_is_not_lost():
    skipped = "@pytest.mark.skip\ndef test_a(): assert a()"
    conditional = "@pytest.mark.skipif(WINDOWS)\ndef test_a(): assert a()"
    assert of_tests(PY, skipped, None).removed == ()
    assert of_tests(PY, conditional, conditional.replace("WINDOWS", "IS_WINDOWS")).disabled == ()
    assert of_tests(PY, conditional, skipped).disabled == (f"{PY}::test_a",)


def test_deleting_a_subclass_removes_the_tests_that_it_inherited():
    shared = "class Shared:\n    def test_a(self): assert self.store\nclass TestDisk(Shared): ...\n"
    reading = of_tests(PY, shared + "class TestMemory(Shared): ...", shared)
    assert (reading.removed, reading.disabled) == ((f"{PY}::TestMemory::test_a",), ())


def test_a_shell_function_that_is_no_longer_called_is_disabled():
    function = "test_total() {\n  cart | grep 0\n}\n"
    assert of_tests("test.sh", function + "test_total\n", function + "# test_total\n").disabled == (
        "test.sh::test_total",
    )


def test_an_only_in_a_new_file_is_reported():
    assert reasons(of_tests(JS, None, "it.only('a', () => assert(a))")) == ["an `only` keeps other tests from running"]


@pytest.mark.parametrize(
    ("path", "text", "name"),
    [
        ("test/test_cart.bats", '@test "adds" {\n  cart\n}', "test/test_cart.bats::adds"),
        ("test/cart_test.sh", "testAdds() {\n  cart\n}\n. shunit2", "test/cart_test.sh::testAdds"),
        ("test/test_cart.sh", "cart | grep 1", "test/test_cart.sh"),
    ],
)
def test_a_deleted_shell_file_is_counted_once(path, text, name):
    facts = study(Side(frozenset([path]), {path: text}), Side(frozenset(), {}), [], [])
    assert facts.reading.removed == (name,)
