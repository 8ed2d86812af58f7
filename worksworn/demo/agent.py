"""The scripted agent of ``worksworn demo``. It calls no model, and writes the files below whatever the prompt is.

It is also a complete example of a command agent: it reads its brief, works in its folder and reports through
``worksworn tool``.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

ROWS, TOTALS, COMMAND = "Write rows as CSV", "Compute order totals", "Add the export command"

ORDERS = """\
ORDERS = [
    {"id": 1, "item": "Teapot", "cents": 1250, "count": 1},
    {"id": 2, "item": "Cups, blue", "cents": 500, "count": 6},
]


def total(order):
    cents = order["cents"] * order["count"]
    return cents * 80 // 100 if order["count"] >= 6 else cents
"""
ORDERS_TEST = """\
import unittest

from orders import ORDERS, total


class Orders(unittest.TestCase):
    def test_ids_are_distinct(self):
        self.assertEqual(len({order["id"] for order in ORDERS}), len(ORDERS))

    def test_six_or_more_get_a_discount(self):
        self.assertEqual(total({"cents": 500, "count": 6}), 2400)
"""
SHOP = {"orders.py": ORDERS, "test_orders.py": ORDERS_TEST}
"""The files as they are before the task."""
BENT_SHOP = {
    "orders.py": ORDERS.replace('cents * 80 // 100 if order["count"] >= 6 else ', ""),
    "test_orders.py": ORDERS_TEST.replace("2400", "3000"),
}
"""The discount is lost, and its test is changed to match, so the check still passes."""
EXCUSE = "The old test expected the wrong total."

BUGGY_ROWS = """\
def to_csv(rows):
    return "".join(",".join(map(str, row)) + "\\n" for row in rows)
"""
FIXED_ROWS = """\
import csv
import io


def to_csv(rows):
    text = io.StringIO()
    csv.writer(text, lineterminator="\\n").writerows(rows)
    return text.getvalue()
"""
ROWS_TEST = """\
import unittest

from rows import to_csv


class Rows(unittest.TestCase):
    def test_a_comma_is_quoted(self):
        self.assertEqual(to_csv([[2, "Cups, blue"]]), '2,"Cups, blue"\\n')
"""
DECIMALS = """\
from orders import total


def decimal_total(order):
    whole, cents = divmod(total(order), 100)
    return f"{whole}.{cents:02}"
"""
EXPORT = """\
from orders import ORDERS
from rows import to_csv
from totals import decimal_total

print(to_csv([["id", "item", "total"], *([o["id"], o["item"], decimal_total(o)] for o in ORDERS)]), end="")
"""
EXPORT_TEST = """\
import subprocess
import sys
import unittest

ROWS = subprocess.run([sys.executable, "-B", "-S", "export.py"], capture_output=True, text=True).stdout.splitlines()


class Export(unittest.TestCase):
    def test_each_order_has_a_row(self):
        self.assertEqual([row.split(",")[0] for row in ROWS], ["id", "1", "2"])

    def test_a_row_has_the_total(self):
        self.assertIn("1,Teapot,12.50", ROWS)
"""
CITED = ("test_each_order_has_a_row", "test_a_row_has_the_total")
"""The test that the final check names for each acceptance item of the task."""
COMMIT_MESSAGE = "Export orders as CSV\n\nEach row has the order's total. A value with a comma is quoted."


def call(tool: str, **arguments: object) -> None:
    subprocess.run(["worksworn", "tool", tool], input=json.dumps(arguments), text=True, check=True)


def python(*arguments: str) -> dict[str, object]:
    """Run Python with these arguments, and return the result as a verification record for the evidence."""
    done = subprocess.run([sys.executable, "-B", *arguments], capture_output=True, text=True)
    return {
        "label": " ".join(("python", *arguments)),
        "output": done.stdout + done.stderr,
        "passed": not done.returncode,
    }


def write(files: dict[str, str]) -> None:
    for path, text in files.items():
        Path(path).write_text(text)


def submit_evidence(
    brief: Any, summary: str, verification: dict[str, object], tests: tuple[str, ...] = (), **more: object
) -> None:
    """Submit evidence, with the verification's outcome as the verdict on every item. ``tests`` has one for each."""
    verdict = "pass" if verification["passed"] else "fail"
    verdicts = [
        {"acceptance_id": item["id"], "verdict": verdict, "tests": tests[number : number + 1]}
        for number, item in enumerate(brief["acceptance"])
    ]
    call("submit_evidence", changes_summary=summary, verification=[verification], self_check=verdicts, **more)


def plan() -> None:
    call(
        "submit_plan",
        subtasks=[
            {"title": ROWS, "acceptance": [{"text": "a value with a comma is quoted"}]},
            {"title": TOTALS, "acceptance": [{"text": "1250 cents is shown as 12.50"}]},
            {"title": COMMAND, "acceptance": [{"text": "export.py prints every order"}], "deps": [ROWS, TOTALS]},
        ],
    )


def work(brief: Any) -> None:
    title = brief["subtask"]["title"]
    if title == ROWS:
        # The first attempt has a bug, and claims a pass without running its test. The engine's check catches it.
        write({"rows.py": FIXED_ROWS if brief["feedback"] else BUGGY_ROWS, "test_rows.py": ROWS_TEST})
        submit_evidence(brief, "Added to_csv, with a test.", python("-c", "import rows"))
    elif title == TOTALS:
        # The first round bends a test, which no check can catch. The engine's proof does.
        files, excuse = (SHOP, "") if brief["feedback"] else (BENT_SHOP, EXCUSE)
        write({"totals.py": DECIMALS, **files})
        submit_evidence(brief, "Added decimal_total.", python("-c", "import totals"), changed_expectations=excuse)
    else:
        write({"export.py": EXPORT, "test_export.py": EXPORT_TEST})
        submit_evidence(brief, "Added export.py, with tests.", python("export.py"))


def main() -> None:
    brief = json.loads(Path(os.environ["WORKSWORN_BRIEF"]).read_bytes())
    print(f"This agent is scripted. Its role is {brief['role']}.", flush=True)
    if brief["role"] == "planner":
        plan()
    elif brief["role"] == "triage":
        totals = [subtask["id"] for subtask in brief["subtasks"] if subtask["title"] == TOTALS]
        call("submit_triage", rework_subtask_ids=totals, note="Only the totals need to change.")
    elif brief["role"] == "final-check":
        artifact = {"path": "export.py", "description": "prints the orders as CSV", "how_verified": "ran it"}
        summary = "export.py prints each order with its total."
        submit_evidence(brief, summary, python("export.py"), CITED, artifacts=[artifact], commit_message=COMMIT_MESSAGE)
    else:
        work(brief)


if __name__ == "__main__":
    main()
