"""Finds the lines of a program's output that report a failure, and shortens an output without losing them."""

import re
from collections.abc import Sequence

from worksworn.domain import limits

# XML cannot hold the escape character, so a test report has one of the other two in its place.
COLOUR = re.compile(r"(\x1b|#x1B|\ufffd)\[[0-9;:]*m")

_CONTROL = re.compile(rf"{COLOUR.pattern}|\x1b\[[0-?]*[@-~]")
_PYTEST_EXPLANATION = "E   "
# How pytest, unittest, go, cargo, jest, vitest, ava, TAP and pre-commit give a verdict.
_VERDICT = re.compile(r"\bFAIL(?:ED|URE)?\b(?![:=] ?0\b)|^\s*(?:[✘✖✗✕\xd7] |not ok \d)|\.{3}Failed$")
# How a compiler, a linter or a crash reports.
_ERROR = re.compile(r"(?i:\b(?:error|fatal|panic)(?:\[\w+\]| TS\d+)?:)|(?:Error|Exception)(?::|$)|\bERR(?:OR\b|!)")
_PASS = re.compile(r"\b(?:PASS(?:ED)?|XFAIL|SKIPPED)\b(?![:=])|^\s*(?:--- PASS|[✓✔√] |ok )|\.{3} ok$")


def failures_in(lines: Sequence[str]) -> list[int]:
    """Return the indexes of the lines that report a failure, the most telling first."""
    lines = [_as_shown(line) for line in lines]

    def matching(sign: re.Pattern[str]) -> list[int]:
        return [at for at, line in enumerate(lines) if sign.search(line) and not _PASS.search(line)]

    explained = [at for at, line in enumerate(lines) if line.startswith(_PYTEST_EXPLANATION)]
    # Tests that pass can log errors too, so those count only if no test has failed.
    return list(dict.fromkeys(explained + matching(_VERDICT))) or matching(_ERROR)


def failure_or_end(output: str, count: int) -> list[str]:
    """Return up to ``count`` lines to quote: those that report a failure, or else the last, but never a test's pass."""
    lines = [shown for line in output.split("\n") if (shown := _as_shown(line).strip())]
    found = sorted(failures_in(lines)[:count])
    return [lines[at] for at in found] or [line for line in lines[-count:] if not _PASS.search(line)]


def _as_shown(line: str) -> str:
    return _CONTROL.sub("", line).rstrip().rpartition("\r")[2]


def excerpt_with_failure(output: str, limit: int = limits.OUTPUT_BYTES) -> str:
    """Like ``limits.excerpt``, but keep the first failure even if it is in the middle."""
    usual, raw = limits.excerpt(output, limit), output.split("\n")
    found = failures_in(raw)
    if not found or raw[found[0]] in usual:
        return usual
    first, share = found[0], limit // 4
    before = "\n".join(raw[max(first - 3, 0) : first])[-share // 8 :]
    failure = f"{before}\n" + "\n".join(raw[first : first + 20])
    # The failure takes its room from the end. If a message that quotes this is cut again, only the start then shrinks.
    start, middle = usual.partition(limits.GAP)[0].encode(errors="replace"), failure.encode(errors="replace")[:share]
    room = limit - len(start) - len(middle) - 2 * len(limits.GAP)
    return limits.GAP.encode().join((start, middle, output.encode(errors="replace")[-room:])).decode(errors="ignore")
