"""Arranges a proof for a reviewer, in the same way for the terminal and the board.

A flag that a line of the proof explains is named on that line, and is not listed again.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from attrs import evolve, frozen

from worksworn.domain.failure_search import failures_in
from worksworn.domain.proof.summary import Line, cited_line, proof_lines
from worksworn.domain.value_objects.flag import Flag
from worksworn.domain.value_objects.proof import Proof, Reason
from worksworn.projections.sanitize import without_colours

GIST_LINES = 4
# pytest marks the lines that matter, and its other lines can name an error too.
_ERRORS = re.compile(r"E\s"), re.compile(r"\W*[\w.]*(Error|Exception)\b")
# A line without a word, or a frame of a JavaScript stack.
UPDATE_NOTICE = re.compile(r"npm notice|\[notice\]")
"""What npm and pip print last, about a newer version of themselves."""
_NOISE = re.compile(r"E?\W*$|\s*(at|\u276f) .*:\d+")
# The first outcome that any check has stands for all of them.
_OLD_TESTS = {
    "failed": "old tests fail on the new code",
    "not_measured": "old tests were not measured",
    "passed": "no old test is broken",
}
_NEW_TESTS = {
    "noticed": "a test notices the change",
    "not_measured": "new tests were not measured",
    "unnoticed": "no test notices the change",
    "no_code_changed": "no code changed",
}


@frozen
class Finding:
    """A line of the proof. Its ``flag`` is empty unless that flag was raised."""

    line: Line
    claims: tuple[Reason, ...] = ()
    """The workers' reasons. They stand only beside a finding, since a later round may have undone what they explain."""


def findings(proof: Proof, flags: Sequence[Flag]) -> list[Finding]:
    raised = {flag.code for flag in flags}
    lines = [evolve(line, mark="bad") if line.flag in raised else evolve(line, flag="") for line in proof_lines(proof)]
    explained = next((line for line in lines if line.flag in ("expectations_changed", "tests_missing")), None)
    return [Finding(line, proof.reasons if line is explained else ()) for line in lines]


def other_flags(proof: Proof | None, flags: Sequence[Flag]) -> list[Flag]:
    """Return the flags that no line of the proof explains."""
    explained = {line.flag for line in proof_lines(proof)} if proof else set()
    return [flag for flag in flags if flag.code not in explained]


def cited_lines(proof: Proof | None, acceptance_id: str, subtask_id: str | None = None) -> list[Line]:
    """Return what the engine confirmed about the tests that agents named for an item of the task or of a subtask."""
    if proof is None:
        return []
    own = (item for item in proof.items if (item.acceptance_id, item.subtask_id) == (acceptance_id, subtask_id))
    return list(dict.fromkeys(cited_line(test) for item in own for test in item.tests))


def proof_outcome(proof: Mapping[str, Any]) -> str:
    """Describe in one line the proof in the data of a ``task.proof_measured`` event."""
    if not (checks := proof["checks"]):
        return f"the tests were not measured: {proof['why_not']}"
    old, new = ({check[run]["outcome"] for check in checks} for run in ("old_tests", "new_tests"))
    said = (
        next(words[key] for key in words if key in found) for words, found in ((_OLD_TESTS, old), (_NEW_TESTS, new))
    )
    return f"proof measured: {'; '.join(said)}"


def gist(output: str) -> list[str]:
    """Return the few lines of a failure's output that say what is wrong: from its first failure, or else its last."""
    lines = [line.rstrip() for line in without_colours(output).splitlines()]
    lines = [line for line in lines if not (_NOISE.match(line) or UPDATE_NOTICE.match(line))]
    start = next((at for error in _ERRORS for at, line in enumerate(lines) if error.match(line)), None)
    if start is not None:
        return lines[start : start + GIST_LINES]
    earlier = [lines[at] for at in failures_in(lines)[:1] if at < len(lines) - GIST_LINES]
    return [*earlier, "…", *lines[-1:]] if earlier else lines[-GIST_LINES:]
