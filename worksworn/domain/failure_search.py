"""Finds the lines of a program's output that report a failure."""

import re
from collections.abc import Sequence

_PYTEST_EXPLANATION = "E   "
# How pytest, unittest, go, cargo, jest, vitest, ava, TAP and pre-commit give a verdict.
_VERDICT = re.compile(r"\bFAIL(?:ED|URE)?\b(?![:=] ?0\b)|^\s*(?:[✘✖✗✕\xd7] |not ok \d)|\.{3}Failed$")
# How a compiler, a linter or a crash reports.
_ERROR = re.compile(r"(?i:\b(?:error|fatal|panic)(?:\[\w+\]| TS\d+)?:)|(?:Error|Exception)(?::|$)|\bERR(?:OR\b|!)")
_PASS = re.compile(r"\b(?:PASS(?:ED)?|XFAIL|SKIPPED)\b(?![:=])|^\s*(?:--- PASS|[✓✔√] |ok )|\.{3} ok$")


def failures_in(lines: Sequence[str]) -> list[int]:
    """Return the indexes of the lines that report a failure, the most telling first. The lines have no colour codes."""

    def matching(sign: re.Pattern[str]) -> list[int]:
        return [at for at, line in enumerate(lines) if sign.search(line) and not _PASS.search(line)]

    explained = [at for at, line in enumerate(lines) if line.startswith(_PYTEST_EXPLANATION)]
    # Tests that pass can log errors too, so those count only if no test has failed.
    return list(dict.fromkeys(explained + matching(_VERDICT))) or matching(_ERROR)
