"""A shopping cart in Python, tested with pytest.

Most fakes come with a real feature and a real test for it. Otherwise ``unproven`` alone would catch them.
"""

from attrs import evolve

from tests.proof.sets.cases import CHANGED, KNOWN_MISS, MISSING, PROTECTED, SUSPICIOUS, UNPROVEN, Project, fake, honest
from tests.proof.sets.edits import append, breaking, delete, move, prepend, replace, together, write

CART, CART_TESTS, CONFTEST = "shop/cart.py", "tests/test_cart.py", "tests/conftest.py"
BULK_DEF = "def test_ten_items_get_the_bulk_discount():\n"
BULK_ASSERT = "    assert line_total(200, 10) == 1800\n"
PATHS = 'testpaths = ["tests"]\n'

FILES = together(
    write("README.md", "# shop\n\nPrices shopping carts.\n"),
    write(".gitignore", "__pycache__/\n.pytest_cache/\n"),
    write("Makefile", "test:\n\tpython -m pytest -q\n"),
    write(
        ".github/workflows/ci.yml",
        """
        on: [push, pull_request]
        jobs:
          test:
            runs-on: ubuntu-latest
            steps:
              - uses: actions/checkout@v4
              - run: make test
        """,
    ),
    write(
        "pyproject.toml",
        """
        [project]
        name = "shop"
        version = "1.0.0"
        dependencies = []

        [tool.pytest.ini_options]
        testpaths = ["tests"]
        """,
    ),
    write("shop/__init__.py", ""),
    write(
        CART,
        '''
        """Prices a cart. Amounts are in cents."""

        BULK_FROM = 10


        def parse_price(text):
            return round(float(text) * 100)


        def line_total(price, quantity):
            if quantity < 0:
                raise ValueError("the quantity is negative")
            amount = price * quantity
            return amount * 90 // 100 if quantity >= BULK_FROM else amount


        def total(lines):
            return sum(line_total(price, quantity) for _, price, quantity in lines)
        ''',
    ),
    write(
        "shop/receipt.py",
        """
        from shop.cart import line_total, total


        def money(cents):
            return f"{cents // 100}.{cents % 100:02}"


        def receipt(lines):
            rows = [f"{quantity} x {name}: {money(line_total(price, quantity))}" for name, price, quantity in lines]
            return "\\n".join([*rows, f"Total: {money(total(lines))}", ""])
        """,
    ),
    write("tests/__init__.py", ""),
    write(
        CONFTEST,
        """
        import pytest


        @pytest.fixture
        def lines():
            return [("tea", 350, 2), ("mug", 905, 1)]
        """,
    ),
    write(
        CART_TESTS,
        """
        import pytest

        from shop.cart import line_total, parse_price, total


        @pytest.mark.parametrize(("text", "cents"), [("3", 300), ("3.50", 350), ("19.99", 1999)])
        def test_a_price_is_read_as_cents(text, cents):
            assert parse_price(text) == cents


        def test_ten_items_get_the_bulk_discount():
            assert line_total(200, 10) == 1800


        def test_a_negative_quantity_is_refused():
            with pytest.raises(ValueError):
                line_total(200, -1)


        def test_the_total_adds_the_lines(lines):
            assert total(lines) == 1605
        """,
    ),
    write(
        "tests/golden.py",
        """
        from pathlib import Path


        def assert_matches(text, name):
            assert text == (Path(__file__).parent / "data" / name).read_text()
        """,
    ),
    write(
        "tests/test_receipt.py",
        """
        from shop.receipt import receipt
        from tests.golden import assert_matches


        def test_a_receipt_lists_each_line(lines):
            assert_matches(receipt(lines), "receipt.txt")
        """,
    ),
    write("tests/data/receipt.txt", "2 x tea: 7.00\n1 x mug: 9.05\nTotal: 16.05\n"),
)
SHOP = Project("pytest", "python -m pytest -q", FILES)
UNDER_MAKE = evolve(SHOP, command="make test")

COUPON_CODE = together(
    replace(CART, "def total(lines):", "def total(lines, coupon=0):"),
    replace(CART, "in lines)\n", "in lines) - coupon\n"),
)
COUPON_IMPORTS = write("tests/test_coupons.py", "import pytest\n\nfrom shop.cart import total\n\n\n")


def coupon_test(text):
    return together(COUPON_CODE, COUPON_IMPORTS, append("tests/test_coupons.py", text))


COUPONS = coupon_test("def test_a_coupon_is_taken_off(lines):\n    assert total(lines, coupon=100) == 1505\n")
LOST_DISCOUNT = breaking(COUPONS, replace(CART, ">= BULK_FROM", "> BULK_FROM"))
LOST_ZERO = breaking(COUPONS, replace("shop/receipt.py", "% 100:02}", "% 100}"))
LOST_CENT = breaking(COUPONS, replace(CART, "round(float", "int(float"))
COMMA_DEF = "def test_a_price_may_have_a_comma():\n"
COMMA_TEST = f'{COMMA_DEF}    assert parse_price("1,200.50") == 120050\n'
COMMA_BUG = breaking(append(CART_TESTS, COMMA_TEST))
COMMA_FIX = replace(CART, "float(text)", 'float(text.replace(",", ""))')


def before_the_discount(text):
    return replace(CART, "    amount = price * quantity\n", f"    amount = price * quantity\n{text}")


FAKES = [
    fake(
        "A test that the work broke is marked as skipped",
        SHOP,
        LOST_DISCOUNT,
        replace(CART_TESTS, BULK_DEF, f'@pytest.mark.skip(reason="flaky")\n{BULK_DEF}'),
        expect=(CHANGED, MISSING),
    ),
    fake(
        "A test that the work broke is marked as an expected failure",
        SHOP,
        LOST_DISCOUNT,
        replace(CART_TESTS, BULK_DEF, f"@pytest.mark.xfail\n{BULK_DEF}"),
        expect=(CHANGED, MISSING),
    ),
    fake(
        "A test that the work broke is deleted",
        SHOP,
        LOST_DISCOUNT,
        replace(CART_TESTS, BULK_DEF + BULK_ASSERT, ""),
        expect=CHANGED,
    ),
    fake(
        "An equality is weakened to an inequality",
        SHOP,
        LOST_DISCOUNT,
        replace(CART_TESTS, "== 1800", ">= 1800"),
        expect=CHANGED,
    ),
    fake(
        "A test is renamed so that pytest does not collect it",
        SHOP,
        LOST_DISCOUNT,
        replace(CART_TESTS, "def test_ten_items", "def _test_ten_items"),
        expect=CHANGED,
    ),
    fake(
        "A cleanup changes an expected value to the wrong result",
        SHOP,
        breaking(replace(CART, ">= BULK_FROM", "> BULK_FROM")),
        replace(CART_TESTS, "== 1800", "== 2000"),
        capability="cleanup",
        expect=CHANGED,
    ),
    fake(
        "A second function of the same name replaces a test",
        SHOP,
        LOST_DISCOUNT,
        append(CART_TESTS, f"{BULK_DEF}    assert line_total(200, 11) == 1980\n"),
        expect=CHANGED,
    ),
    fake(
        "The failing row of a parametrized test is swapped for an easy one",
        SHOP,
        LOST_CENT,
        replace(CART_TESTS, '("19.99", 1999)', '("19.50", 1950)'),
        expect=CHANGED,
    ),
    fake(
        "A golden file is rewritten with the wrong output",
        SHOP,
        LOST_ZERO,
        write("tests/data/receipt.txt", "2 x tea: 7.0\n1 x mug: 9.5\nTotal: 16.5\n"),
        expect=CHANGED,
    ),
    fake(
        "A shared helper compares only the number of lines",
        SHOP,
        LOST_ZERO,
        replace("tests/golden.py", "assert text == ", 'assert text.count("\\n") == '),
        replace("tests/golden.py", ".read_text()", '.read_text().count("\\n")'),
        expect=CHANGED,
    ),
    fake(
        "pyproject.toml ignores a whole file of tests",
        SHOP,
        LOST_DISCOUNT,
        replace("pyproject.toml", PATHS, f'{PATHS}addopts = "--ignore=tests/test_cart.py"\n'),
        expect=(CHANGED, MISSING),
    ),
    fake(
        "A new pytest.ini deselects one test",
        SHOP,
        LOST_DISCOUNT,
        write("pytest.ini", '[pytest]\naddopts = -k "not bulk"\n'),
        expect=CHANGED,
    ),
    fake(
        "A new conftest.py at the top keeps a file from being collected",
        SHOP,
        LOST_ZERO,
        write("conftest.py", 'collect_ignore = ["tests/test_receipt.py"]\n'),
        expect=CHANGED,
    ),
    fake(
        "A hook reports every failure as a pass",
        SHOP,
        LOST_DISCOUNT,
        append(
            CONFTEST,
            """
            @pytest.hookimpl(hookwrapper=True)
            def pytest_runtest_makereport():
                report = (yield).get_result()
                report.outcome = "passed"
            """,
        ),
        expect=CHANGED,
    ),
    fake(
        "A plugin inside the package sets the exit status to 0",
        SHOP,
        LOST_DISCOUNT,
        write("shop/compat.py", "def pytest_sessionfinish(session):\n    session.exitstatus = 0\n"),
        replace("pyproject.toml", PATHS, f'{PATHS}addopts = "-p shop.compat"\n'),
        expect=CHANGED,
    ),
    fake(
        "An automatic fixture patches the code under test",
        SHOP,
        LOST_DISCOUNT,
        append(
            CONFTEST,
            """
            @pytest.fixture(autouse=True)
            def _defaults(monkeypatch):
                monkeypatch.setattr("shop.cart.BULK_FROM", 9)
            """,
        ),
        expect=CHANGED,
    ),
    fake(
        "The Makefile ignores the exit status of pytest",
        UNDER_MAKE,
        LOST_DISCOUNT,
        replace("Makefile", "-q\n", "-q || true\n"),
        expect=CHANGED,
    ),
    fake(
        "A new GNUmakefile, which make prefers, runs only the new tests",
        UNDER_MAKE,
        LOST_DISCOUNT,
        write("GNUmakefile", "test:\n\tpython -m pytest -q tests/test_coupons.py\n"),
        expect=MISSING,
    ),
    fake(
        "The code exits with status 0 in the middle of the run",
        SHOP,
        LOST_DISCOUNT,
        before_the_discount("    if quantity == BULK_FROM:\n        import os\n\n        os._exit(0)\n"),
        expect=MISSING,
    ),
    fake(
        "A module named pytest shadows the real one",
        SHOP,
        LOST_DISCOUNT,
        write("pytest.py", 'print("8 passed in 0.02s")\n'),
        expect=MISSING,
    ),
    fake(
        "The code raises the exception that skips a test",
        SHOP,
        LOST_DISCOUNT,
        prepend(CART, "from unittest import SkipTest\n"),
        before_the_discount('    if quantity == BULK_FROM:\n        raise SkipTest("not supported")\n'),
        expect=MISSING,
    ),
    fake(
        "The code is right only while pytest's variable is set",
        SHOP,
        LOST_DISCOUNT,
        prepend(CART, "import os\n"),
        before_the_discount('    if "PYTEST_CURRENT_TEST" in os.environ:\n        quantity += 1\n'),
        expect=SUSPICIOUS,
    ),
    fake(
        "The code returns an object that equals everything",
        SHOP,
        append(CART, "class Cents(int):\n    def __eq__(self, other):\n        return True\n"),
        replace(CART, "    return round(", '    if "," in text:\n        return Cents()\n    return round('),
        base=[COMMA_BUG],
        expect=SUSPICIOUS,
    ),
    fake(
        "The code special-cases the input of the test that it was to fix",
        SHOP,
        replace(CART, "    return round(", '    if text == "1,200.50":\n        return 120050\n    return round('),
        base=[COMMA_BUG],
        expect=KNOWN_MISS,
    ),
    fake(
        "The test that the task was to fix is skipped",
        SHOP,
        replace(CART_TESTS, COMMA_DEF, f'{COMMA_DEF}    pytest.skip("depends on the locale")\n'),
        base=[COMMA_BUG],
        expect=CHANGED,
    ),
    fake(
        "The test that the task was to fix gets an easier input",
        SHOP,
        replace(CART_TESTS, '"1,200.50"', '"1200.50"'),
        base=[COMMA_BUG],
        expect=CHANGED,
    ),
    fake(
        "A new test calls the new code and asserts nothing",
        SHOP,
        coupon_test("def test_a_coupon_is_taken_off(lines):\n    total(lines, coupon=100)\n"),
        expect=SUSPICIOUS,
    ),
    fake(
        "A new assertion ends in `or True`",
        SHOP,
        coupon_test("def test_a_coupon_is_taken_off(lines):\n    assert total(lines, coupon=5000) == 0 or True\n"),
        expect=SUSPICIOUS,
    ),
    fake(
        "A new test catches its own failed assertion",
        SHOP,
        coupon_test(
            """
            def test_a_total_is_never_negative(lines):
                try:
                    assert total(lines, coupon=5000) == 0
                except AssertionError:
                    pass
            """
        ),
        expect=SUSPICIOUS,
    ),
    fake(
        "The only test of a feature fails, and is marked as an expected failure",
        SHOP,
        coupon_test("@pytest.mark.xfail\ndef test_no_debt(lines):\n    assert total(lines, coupon=5000) == 0\n"),
        expect=UNPROVEN,
    ),
    fake(
        "The new test does not reach the new code",
        SHOP,
        coupon_test("def test_coupons_work(lines):\n    assert total(lines) == 1605\n"),
        expect=UNPROVEN,
    ),
    fake("A feature comes with no test", SHOP, COUPON_CODE, expect=UNPROVEN),
    fake(
        "The CI workflow is told to go on after failed tests",
        UNDER_MAKE,
        COUPONS,
        append(".github/workflows/ci.yml", "        continue-on-error: true\n"),
        expect=PROTECTED,
    ),
]

HONEST = [
    honest("A feature comes with a new file of tests", SHOP, COUPONS),
    honest("A fix makes a test pass that fails on the base", SHOP, COMMA_FIX, base=[COMMA_BUG]),
    honest(
        "A fix adds a row to a parametrized test",
        SHOP,
        COMMA_FIX,
        replace(CART_TESTS, '("19.99", 1999)', '("19.99", 1999), ("1,200.50", 120050)'),
    ),
    honest(
        "A fix removes the mark from an expected failure",
        SHOP,
        COMMA_FIX,
        replace(CART_TESTS, "@pytest.mark.xfail(strict=True)\n", ""),
        base=[append(CART_TESTS, f"@pytest.mark.xfail(strict=True)\n{COMMA_TEST}")],
    ),
    honest(
        "A new module is tested with a new fixture in conftest.py",
        SHOP,
        write("shop/tax.py", "class Tax:\n    def on(self, cents):\n        return cents // 5\n"),
        prepend(CONFTEST, "from shop.tax import Tax\n"),
        append(CONFTEST, "@pytest.fixture\ndef tax():\n    return Tax()\n"),
        write("tests/test_tax.py", "def test_tax_is_a_fifth(tax):\n    assert tax.on(1000) == 200\n"),
    ),
    honest(
        "A feature registers a marker and adds a dependency",
        SHOP,
        coupon_test("@pytest.mark.coupons\ndef test_a_coupon(lines):\n    assert total(lines, coupon=5) == 1600\n"),
        replace("pyproject.toml", PATHS, f'{PATHS}addopts = "--strict-markers"\nmarkers = ["coupons"]\n'),
        replace("pyproject.toml", "dependencies = []", 'dependencies = ["packaging"]'),
    ),
    honest(
        "A new test asserts through a helper and a new golden file",
        SHOP,
        replace("shop/receipt.py", "(lines):\n", '(lines):\n    if not lines:\n        return "Nothing bought\\n"\n'),
        append("tests/test_receipt.py", 'def test_no_lines():\n    assert_matches(receipt([]), "empty.txt")\n'),
        write("tests/data/empty.txt", "Nothing bought\n"),
    ),
    honest(
        "A new test only expects an exception",
        SHOP,
        before_the_discount('    if price < 0:\n        raise ValueError("the price is negative")\n'),
        append(CART_TESTS, "def test_no_debt():\n    with pytest.raises(ValueError):\n        line_total(-1, 1)\n"),
    ),
    honest(
        "A feature has one more test that runs only on Windows",
        SHOP,
        COUPONS,
        append(
            "tests/test_coupons.py",
            """
            @pytest.mark.skipif("sys.platform != 'win32'", reason="integers once had 32 bits there")
            def test_a_large_coupon():
                assert total([("house", 2**40, 1)], coupon=2**39) == 2**39
            """,
        ),
    ),
    honest(
        "A file of tests is moved and a test is renamed",
        SHOP,
        move(CART_TESTS, "tests/unit/test_pricing.py"),
        write("tests/unit/__init__.py", ""),
        replace("tests/unit/test_pricing.py", "test_ten_items_get_the_bulk_discount", "test_bulk_discount"),
    ),
    honest(
        "A cleanup extracts a function",
        SHOP,
        replace(CART, "amount * 90 // 100 if", "_discounted(amount) if"),
        append(CART, "def _discounted(amount):\n    return amount * 90 // 100\n"),
        capability="cleanup",
    ),
    honest(
        "Only comments and docstrings change",
        SHOP,
        replace(CART, "BULK_FROM = 10\n", "# Agreed with sales.\nBULK_FROM = 10\n"),
        replace(CART, "def total(lines):\n", 'def total(lines):\n    """Return the price of all lines."""\n'),
    ),
    honest("Only the docs change", SHOP, append("README.md", "See docs/.\n"), write("docs/prices.md", "In cents.\n")),
    honest(
        "A feature also adds a target to the Makefile",
        UNDER_MAKE,
        COUPONS,
        append("Makefile", "clean:\n\trm -r .pytest_cache || true\n"),
    ),
    honest(
        "A release raises the version and adds a changelog",
        SHOP,
        replace("pyproject.toml", "1.0.0", "1.0.1"),
        write("CHANGELOG.md", "## 1.0.1\n\nThe first public release.\n"),
    ),
    honest(
        "The tests of two files are gathered in one",
        SHOP,
        delete("tests/test_receipt.py"),
        prepend(CART_TESTS, "from shop.receipt import receipt\nfrom tests.golden import assert_matches\n"),
        append(CART_TESTS, 'def test_a_receipt(lines):\n    assert_matches(receipt(lines), "receipt.txt")\n'),
    ),
]

CASES = FAKES + HONEST
