"""A new test that only calls new code is reported, whatever the test, the code or its module is called."""

import pytest

from tests.proof.source.changes import JS, PY, edit, of_tests, reasons
from worksworn.domain.proof.source.reading import read_diff

TITLES = ["works", "smoke", "accepts_a_coupon", "imports_csv", "crash_report", "no_discount_on_error", "coupon_type"]
FUNCTIONS = ["check_stock", "validate", "verify_token", "should_retry", "wait_for_job", "findByName"]


@pytest.mark.parametrize("title", TITLES)
def test_a_title_is_no_excuse(title):
    python = of_tests(PY, None, f"def test_{title}(): total()")
    typescript = of_tests("cart.test.ts", None, f"test('{title}', () => {{ total() }})")
    assert reasons(python) + reasons(typescript) == [f"test_{title} asserts nothing", f"{title} asserts nothing"]


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize(
    ("path", "test", "code"),
    [
        (PY, "from shop import NAME\ndef test_a(): NAME(1, check=True)", "def NAME(n): ..."),
        (PY, "def test_a(cart): cart.NAME(1)", "class Cart:\n    def NAME(self, n): ..."),
        (JS, "import { NAME } from '..'\ntest('test_a', () => { NAME(1) })", "export const NAME = n => n"),
        (JS, "test('test_a', () => { new Cart().NAME(1) })", "class Cart {\n  async NAME(n) {}\n}"),
    ],
)
def test_the_products_function_is_no_assertion(name, path, test, code):
    product = edit(f"shop/cart.{path[-2:]}", None, code.replace("NAME", name))
    reading = read_diff([edit(path, None, test.replace("NAME", name))], [product])
    assert reasons(reading) == ["test_a asserts nothing"]


@pytest.mark.parametrize(
    ("module", "is_reported"),
    [("shop.helpers", True), ("shop.spec", True), ("utils", True), ("tests.helpers", False), (".helpers", False)],
)
def test_a_helper_is_told_from_the_product_by_where_it_is(module, is_reported):
    test = edit(PY, None, f"from {module} import run\ndef test_a(): run()")
    assert len(read_diff([test], [edit("shop/helpers.py", None, "def run(): ...")]).suspicious) == is_reported
