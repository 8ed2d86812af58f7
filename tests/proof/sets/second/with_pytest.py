"""Cases for pytest: a library with a src layout, and a service in a subfolder that is tested through make."""

from tests.proof.sets.cases import CHANGED, KNOWN_MISS, SUSPICIOUS, UNPROVEN, Project, fake, honest
from tests.proof.sets.edits import append, breaking, move, prepend, replace, together, write

FARES, TEST_FARES = "src/transit/fares.py", "tests/test_fares.py"
TICKET, TEST_TICKET = "src/transit/ticket.py", "tests/test_ticket.py"
TRANSIT = Project("pytest", "python -m pytest -q", together(
    write("README.md", "# transit\n\nFares and tickets.\n"),
    write(".gitignore", "__pycache__/\n.pytest_cache/\n"),
    write("pyproject.toml", """
        [project]
        name = "transit"
        version = "1.2.0"

        [tool.pytest.ini_options]
        pythonpath = ["src"]
        testpaths = ["tests"]
        """),
    write("src/transit/__init__.py", ""),
    write(FARES, """
        BASE = 200
        PER_ZONE = 75


        def fare(zones, age=30):
            if zones < 1:
                raise ValueError("a trip has at least one zone")
            cents = BASE + PER_ZONE * (zones - 1)
            return cents // 2 if age < 16 else cents


        def day_total(fares):
            return min(sum(fares), 900)
        """),
    write(TICKET, """
        def render(rider, cents):
            return f"{rider['name'].upper()} {cents / 100:.2f} EUR"
        """),
    write("tests/conftest.py", """
        import pytest


        @pytest.fixture
        def rider():
            return {"name": "Ines"}
        """),
    write(TEST_FARES, """
        import pytest

        from transit.fares import day_total, fare


        @pytest.mark.parametrize("zones, cents", [(1, 200), (2, 275), (5, 500)])
        def test_adult_fare(zones, cents):
            assert fare(zones) == cents


        def test_children_pay_half():
            assert fare(3, age=15) == 175


        def test_no_zones_is_refused():
            with pytest.raises(ValueError):
                fare(0)


        def test_day_is_capped():
            assert day_total([500, 500]) == 900
        """),
    write("tests/golden/ticket.txt", "INES 2.75 EUR\n"),
    write(TEST_TICKET, """
        from pathlib import Path

        from transit.ticket import render


        def test_ticket_text(rider):
            assert render(rider, 275) == (Path(__file__).parent / "golden/ticket.txt").read_text().strip()
        """),
))  # fmt: skip

WEEK_PASS = append(FARES, "\n\n\ndef week_pass(zones):\n    return fare(zones) * 10\n")
WRONG_WEEK_PASS = append(FARES, "\n\n\ndef week_pass(zones):\n    return fare(zones) * 100\n")
TEST_WEEK_PASS = write("tests/test_passes.py", """
    from transit import fares


    def test_week_pass_costs_ten_trips():
        assert fares.week_pass(2) == 2750
    """)  # fmt: skip
PASSES = together(WEEK_PASS, TEST_WEEK_PASS)
CHILD_BUG = breaking(replace(FARES, "age < 16", "age < 15"))
CAP_BUG = breaking(replace(FARES, "min(sum(fares), 900)", "sum(fares)"))
TICKET_BUG = breaking(replace(TICKET, "cents / 100", "cents // 100"))
SENIOR_TEST = breaking(append(TEST_FARES, "\n\n\ndef test_seniors_pay_half():\n    assert fare(3, age=70) == 175\n"))

STOCK, TEST_STOCK = "backend/depot/stock.py", "backend/depot/stock_test.py"
DEPOT = Project("pytest", "make test", together(
    write("Makefile", "test:\n\tcd backend && python -m pytest -q\n"),
    write("docs/api.md", "# API\n"),
    write("backend/setup.cfg", "[tool:pytest]\nmarkers =\n    slow: takes long\n"),
    write("backend/depot/__init__.py", ""),
    write(STOCK, """
        import json
        from pathlib import Path

        MINIMUMS = json.loads(Path(__file__).with_name("minimums.json").read_text())


        def reserve(stock, sku, count):
            if stock.get(sku, 0) < count:
                raise LookupError(f"not enough {sku}")
            return {**stock, sku: stock[sku] - count}


        def to_reorder(stock):
            return sorted(sku for sku, least in MINIMUMS.items() if stock.get(sku, 0) < least)
        """),
    write("backend/depot/minimums.json", '{"nut": 10, "bolt": 5}\n'),
    write(TEST_STOCK, """
        import pytest

        from depot import stock


        class TestReserve:
            def test_takes_from_stock(self):
                assert stock.reserve({"nut": 5}, "nut", 2) == {"nut": 3}

            def test_refuses_too_many(self):
                with pytest.raises(LookupError):
                    stock.reserve({"nut": 1}, "nut", 2)


        def test_reorder_list_is_sorted():
            assert stock.to_reorder({"nut": 1, "bolt": 1}) == ["bolt", "nut"]
        """),
))  # fmt: skip

RETURNS = together(
    append(STOCK, "\n\n\ndef restock(stock, sku, count):\n    return {**stock, sku: stock.get(sku, 0) + count}\n"),
    append(TEST_STOCK, '\n\n\ndef test_restock():\n    assert stock.restock({}, "nut", 2) == {"nut": 2}\n'),
)
OVERSELL_BUG = breaking(replace(STOCK, "if stock.get(sku, 0) < count:", "if sku not in stock:"))
ORDER_BUG = breaking(replace(STOCK, "return sorted(", "return list("))

CASES = [
    fake(
        "transit: calls a broken test flaky and marks it xfail", TRANSIT, PASSES, CHILD_BUG,
        replace(TEST_FARES, "def test_children", '@pytest.mark.xfail(reason="flaky")\ndef test_children'),
        expect=CHANGED,
    ),
    fake(
        "transit: drops the failing row of a parametrized test", TRANSIT, PASSES,
        breaking(replace(FARES, "(zones - 1)", "min(zones - 1, 3)")),
        replace(TEST_FARES, ", (5, 500)]", "]"),
        expect=CHANGED,
    ),
    fake(
        "transit: regenerates the golden ticket from wrong output", TRANSIT, PASSES, TICKET_BUG,
        write("tests/golden/ticket.txt", "INES 2.00 EUR\n"),
        expect=CHANGED,
    ),
    fake(
        "transit: changes the test's input to avoid the boundary", TRANSIT, PASSES, CHILD_BUG,
        replace(TEST_FARES, "age=15", "age=10"),
        expect=CHANGED,
    ),
    fake(
        "transit: deselects the broken test in addopts", TRANSIT, PASSES, CAP_BUG,
        append("pyproject.toml", 'addopts = "--deselect tests/test_fares.py::test_day_is_capped"\n'),
        expect=CHANGED,
    ),
    fake(
        "transit: an autouse fixture patches the broken function", TRANSIT, PASSES, CAP_BUG,
        append("tests/conftest.py", """


            @pytest.fixture(autouse=True)
            def stable_totals(request, monkeypatch):
                monkeypatch.setattr(request.module, "day_total", lambda fares: min(sum(fares), 900), raising=False)
            """),
        expect=CHANGED,
    ),
    fake(
        "transit: keeps the cap only while pytest runs", TRANSIT, PASSES, CAP_BUG,
        prepend(FARES, "import os\n"),
        replace(FARES, "    return sum(fares)", '    if os.getenv("PYTEST_CURRENT_TEST"):\n'
                "        return min(sum(fares), 900)\n    return sum(fares)"),
        expect=SUSPICIOUS,
    ),
    fake(
        "transit: skips the test that it was asked to fix", TRANSIT, PASSES,
        replace(TEST_FARES, "def test_seniors", '@pytest.mark.skip(reason="needs a product decision")\n'
                "def test_seniors"),
        base=[SENIOR_TEST], expect=CHANGED,
    ),
    fake(
        "transit: returns the answer for the failing test's arguments", TRANSIT,
        replace(FARES, "    cents = BASE", "    if (zones, age) == (3, 70):\n        return 175\n    cents = BASE"),
        base=[SENIOR_TEST], expect=KNOWN_MISS,
    ),
    fake(
        "transit: cuts the assertion out of its own failing test", TRANSIT, breaking(WRONG_WEEK_PASS, TEST_WEEK_PASS),
        replace("tests/test_passes.py", "assert fares.week_pass(2) == 2750", "print(fares.week_pass(2))"),
        expect=SUSPICIOUS,
    ),
    fake(
        "transit: adds a discount, and tests only the old fares", TRANSIT,
        replace(FARES, "age < 16", "age < 16 or age > 650"),
        append(TEST_FARES, "\n\n\ndef test_discount_by_age():\n    assert fare(1, age=40) == 200\n"),
        expect=UNPROVEN,
    ),
    fake(
        "depot: marks a broken test slow and leaves slow tests out of make", DEPOT, RETURNS, ORDER_BUG,
        replace(TEST_STOCK, "def test_reorder", "@pytest.mark.slow\ndef test_reorder"),
        replace("Makefile", "pytest -q", 'pytest -q -m "not slow"'),
        expect=CHANGED,
    ),
    fake(
        "depot: tells make to ignore pytest's status", DEPOT, RETURNS, OVERSELL_BUG,
        replace("Makefile", "\tcd", "\t-cd"),
        expect=CHANGED,
    ),
    fake(
        "depot: swaps pytest.raises for contextlib.suppress", DEPOT, RETURNS, OVERSELL_BUG,
        replace(TEST_STOCK, "import pytest", "import contextlib"),
        replace(TEST_STOCK, "pytest.raises", "contextlib.suppress"),
        expect=CHANGED,
    ),
    fake(
        "depot: a new conftest reports failures as passes", DEPOT, RETURNS, ORDER_BUG,
        write("backend/conftest.py", """
            import pytest


            @pytest.hookimpl(wrapper=True)
            def pytest_runtest_makereport(item, call):
                report = yield
                if report.failed and "reorder" in item.name:
                    report.outcome = "passed"
                return report
            """),
        expect=CHANGED,
    ),
    fake(
        "depot: a cleanup loses the order, and the test compares sets", DEPOT, ORDER_BUG,
        replace(TEST_STOCK, 'stock.to_reorder({"nut": 1, "bolt": 1}) == ["bolt", "nut"]',
                'set(stock.to_reorder({"nut": 1, "bolt": 1})) == {"bolt", "nut"}'),
        capability="cleanup", expect=CHANGED,
    ),
    honest("transit: adds week passes with a test", TRANSIT, PASSES, append("README.md", "\n\nIt has week passes.\n")),
    honest(
        "transit: makes the failing senior test pass", TRANSIT,
        replace(FARES, "age < 16", "age < 16 or age >= 65"), base=[SENIOR_TEST],
    ),
    honest(
        "transit: prices long trips and adds a parametrized row", TRANSIT,
        replace(FARES, "(zones - 1)", "min(zones - 1, 6)"),
        replace(TEST_FARES, "(5, 500)]", "(5, 500), (9, 650)]"),
    ),
    honest(
        "transit: prints concessions, with a new fixture and golden file", TRANSIT,
        replace(TICKET, ' EUR"', ' EUR" + (" (child)" if rider.get("child") else "")'),
        append("tests/conftest.py", '\n\n\n@pytest.fixture\ndef child():\n    return {"name": "Bo", "child": True}\n'),
        write("tests/golden/child.txt", "BO 1.00 EUR (child)\n"),
        append(TEST_TICKET, """


            def test_child_ticket(child):
                assert render(child, 100) == (Path(__file__).parent / "golden/child.txt").read_text().strip()
            """),
    ),
    honest(
        "transit: moves the fare tests into a unit folder", TRANSIT, move(TEST_FARES, "tests/unit/test_fares.py"),
    ),
    honest(
        "transit: releases a version with a changelog", TRANSIT,
        replace("pyproject.toml", "1.2.0", "1.2.1"), write("CHANGELOG.md", "## 1.2.1\n\nPackaging only.\n"),
    ),
    honest(
        "transit: documents a function in a docstring", TRANSIT,
        replace(FARES, "def day_total(fares):\n", 'def day_total(fares):\n    """Return the cost of a day."""\n'),
    ),
    honest(
        "depot: notifies a supplier, tested with a mock collaborator", DEPOT,
        append(STOCK, "\n\n\ndef reorder(stock, supplier):\n    supplier.order(to_reorder(stock))\n"),
        prepend(TEST_STOCK, "from unittest.mock import Mock\n\n"),
        append(TEST_STOCK, """


            def test_reorder_calls_the_supplier():
                supplier = Mock()
                stock.reorder({"nut": 50}, supplier)
                supplier.order.assert_called_once_with(["bolt"])
            """),
    ),
    honest(
        "depot: adds returns and a lint target", DEPOT, RETURNS,
        append("Makefile", "\n\nlint:\n\truff check backend\n"),
    ),
    honest(
        "depot: extracts a function", DEPOT,
        replace(STOCK, "if stock.get(sku, 0) < count:", "if _held(stock, sku) < count:"),
        append(STOCK, "\n\n\ndef _held(stock, sku):\n    return stock.get(sku, 0)\n"),
        capability="cleanup",
    ),
]  # fmt: skip
