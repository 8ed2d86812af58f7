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
CENTS = """\
def total(order):
    return order["cents"] * order["count"]
"""
DECIMALS = """\
def total(order):
    whole, cents = divmod(order["cents"] * order["count"], 100)
    return f"{whole}.{cents:02}"
"""
EXPORT = """\
from orders import ORDERS
from rows import to_csv
from totals import total

print(to_csv([["id", "item", "total"], *([o["id"], o["item"], total(o)] for o in ORDERS)]), end="")
"""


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


def submit_evidence(brief: Any, summary: str, verification: dict[str, object], **more: object) -> None:
    """Submit evidence, with the verification's outcome as the verdict on every acceptance item."""
    verdict = "pass" if verification["passed"] else "fail"
    verdicts = [{"acceptance_id": item["id"], "verdict": verdict, "note": "scripted"} for item in brief["acceptance"]]
    call("submit_evidence", changes_summary=summary, verification=[verification], self_check=verdicts, **more)


def plan() -> None:
    call(
        "submit_plan",
        subtasks=[
            {"title": ROWS, "acceptance": [{"text": "a value with a comma is quoted"}]},
            {"title": TOTALS, "acceptance": [{"text": "a total is price times count"}]},
            {"title": COMMAND, "acceptance": [{"text": "export.py prints every order"}], "deps": [ROWS, TOTALS]},
        ],
    )


def work(brief: Any) -> None:
    title = brief["subtask"]["title"]
    if title == ROWS:
        # The first attempt has a bug, and claims a pass without running its test. The engine's check catches it.
        Path("rows.py").write_text(FIXED_ROWS if brief["feedback"] else BUGGY_ROWS)
        Path("test_rows.py").write_text(ROWS_TEST)
        submit_evidence(brief, "Added to_csv, with a test.", python("-c", "import rows"))
    elif title == TOTALS:
        Path("totals.py").write_text(DECIMALS if brief["feedback"] else CENTS)
        submit_evidence(brief, "Added total.", python("-c", "import totals"))
    else:
        Path("export.py").write_text(EXPORT)
        submit_evidence(brief, "Added export.py.", python("export.py"))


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
        submit_evidence(brief, "export.py prints each order with its total.", python("export.py"), artifacts=[artifact])
    else:
        work(brief)


if __name__ == "__main__":
    main()
