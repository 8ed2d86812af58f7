"""Which entries of a report stand for tests that a change added or changed."""

import pytest

from tests.proof.source.changes import JS, PY, of_tests
from worksworn.domain.value_objects.case_results import CaseResult

PYTHON = """import pytest
CASES = [1, 2]
def make(): return Cart(LIMIT)
LIMIT = 3
@pytest.fixture
def cart(): return make()
@pytest.mark.parametrize("n", CASES)
def test_table(n): assert total(n)
def test_fixture(cart): assert cart
class TestCart:
    def setup_method(self): self.size = 4
    def fill(self): return 5
    def test_helper(self): assert self.fill()
    def test_plain(self): assert total("six")
"""
JAVASCRIPT = """import { total } from '../cart.js'
const CASES = [1, 2]
function make() { return new Cart(3) }
for (const n of CASES) { test(`table ${n}`, () => { assert(total(n)) }) }
describe('cart', () => {
  beforeEach(() => reset(4))
  it('helper', () => { assert(make()) })
  it('plain', x => { assert(total('six', [7])) })
})
"""


@pytest.mark.parametrize(
    ("path", "old", "new", "written"),
    [
        (PY, "[1, 2]", "[1, 2, 9]", ["test_table"]),
        (PY, "LIMIT = 3", "LIMIT = 3\nCASES.append(9)", ["test_table"]),
        (PY, '"n", CASES', '"n", CASES * 2', ["test_table"]),
        (PY, "LIMIT = 3", "LIMIT = 9", ["test_fixture"]),
        (PY, "return 5", "return 9", ["TestCart::test_helper"]),
        (PY, "size = 4", "size = 9", ["TestCart::test_helper", "TestCart::test_plain"]),
        (PY, '"six"', '"nine"', ["TestCart::test_plain"]),
        (PY, 'assert total("six")', "\n        \"Totals.\"\n        assert total(\n'six',  # why\n)", []),
        (PY, "import pytest", "import pytest\nfrom cart import total\ndef unused(): ...", []),
        (JS, "[1, 2]", "[1, 2, 9]", ["table *"]),
        (JS, "Cart(3)", "Cart(9)", ["cart::helper"]),
        (JS, "reset(4)", "reset(9)", ["cart::helper", "cart::plain"]),
        (JS, "'six'", "'nine'", ["cart::plain"]),
        (JS, "x => { assert(total('six', [7])) }", '(x) => {\n// why\nassert(total("six", [7,]));\n}', []),
        (JS, "{ total }", "{ total, count }", []),
    ],
)
def test_a_test_is_written_if_it_or_something_that_it_uses_changed(path, old, new, written):
    text = PYTHON if path == PY else JAVASCRIPT
    assert old in text
    assert of_tests(path, text, text.replace(old, new)).written == tuple(f"{path}::{name}" for name in written)


def case(id, file=None, name=None):
    return CaseResult(id, name or id.rpartition("::")[2].rpartition(" > ")[2], "passed", file)


OLD_PY = "class TestOld:\n    def test_a(self): assert a()\n"
NEW_PY = """def test_a(n): assert b(n)
class TestNew:
    def test_a(self): assert c()
class TestHeir(TestOld): ...
class TestContract(StoreContract): ...
class SharedMixin:
    def test_shared(self): assert d()
"""
OLD_JS = "describe('old', () => { it('works', () => assert(a)) })\n"
NEW_JS = """describe('new', () => {
  it('works', () => assert(b))
  it.each([[1, 2]])('adds %i to $b', (a, b) => assert(a + b))
  it(`costs ${price} ` + currency, () => assert(price))
  onLinux('has a wrapper', () => assert(c))
})
test('parent', async t => { await t.test('child', () => assert(d)) })
"""


@pytest.mark.parametrize(
    ("entry", "written"),
    [
        (case(f"{PY}::test_a", PY), True),
        (case(f"{PY}::test_a[x::y > 1]", PY, "test_a[x::y > 1]"), True),
        (case("test_cart.py::TestNew::test_a", "test_cart.py"), True),
        (case("tests.test_cart.TestNew::test_a"), True),
        (case(f"{PY}::TestHeir::test_a", PY), True),
        (case(f"{PY}::TestContract::test_from_elsewhere[1]", PY), True),
        (case("tests/test_disk.py::TestDisk::test_shared", "tests/test_disk.py"), True),
        (case(f"{PY}::TestOld::test_a", PY), False),
        (case("tests.test_cart.TestOld::test_a"), False),
        (case("tests/test_other.py::test_a", "tests/test_other.py"), False),
        (case(f"{JS} > new > works", JS), True),
        (case(f"{JS} > new > works #2", JS, "works"), True),
        (case("new > works"), True),
        (case("new works"), True),
        (case("new adds 1 to 2"), True),
        (case(f"{JS} > new > costs 5 EUR", JS), True),
        (case(f"{JS} > new > has a wrapper", JS), True),
        (case(f"{JS} > parent > child", JS), True),
        (case(f"{JS} > old > works", JS), False),
        (case(f"{JS} > old > works #2", JS, "works"), False),
        (case("old works"), False),
        (case("new subtracts 1 from 2"), False),
        (case("test/other.test.js > new > works", "test/other.test.js"), False),
    ],
    ids=lambda value: getattr(value, "id", None),
)
def test_entries_of_reports_are_matched_to_the_source(entry, written):
    python, javascript = of_tests(PY, OLD_PY, OLD_PY + NEW_PY), of_tests(JS, OLD_JS, OLD_JS + NEW_JS)
    assert (python.wrote(entry) or javascript.wrote(entry)) == written


def test_a_script_without_test_calls_is_one_test():
    assert of_tests(JS, "assert(a)", "assert(b)").wrote(case(JS, JS))
    assert not of_tests(JS, "assert(a)", "assert(a) // why").wrote(case(JS, JS))


@pytest.mark.parametrize(
    ("path", "template", "first", "second"),
    [
        ("cart_test.go", "func TestOne(t *T) {\n\t%s\n}\nfunc TestTwo(t *T) {\n\tb()\n}", "TestOne/empty", "TestTwo"),
        ("cart_spec.rb", "it 'is empty' do\n  %s\nend\nit 'is full' do\n  b\nend", "Cart is empty", "Cart is full"),
        ("test.sh", "check 'adds up' %s\ncheck 'counts items' b", "adds up", "counts items"),
        ("cart.bats", '@test "adds up" {\n  %s\n}\n@test "counts" {\n  b\n}', "adds up", "counts"),
        (PY, "def test_one():\n    %s\ndef test_two():\n    b(", "test_one[1]", "test_two"),
    ],
)
def test_elsewhere_a_test_is_written_if_the_block_under_its_name_changed(path, template, first, second):
    reading = of_tests(path, template % "old", template % "new")
    assert (reading.wrote(case(first)), reading.wrote(case(second))) == (True, False)
