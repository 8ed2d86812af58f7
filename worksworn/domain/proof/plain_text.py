"""Writes a proof as plain text, for the final check's prompt."""

from collections.abc import Iterator, Sequence
from textwrap import indent

from worksworn.domain import limits
from worksworn.domain.proof.summary import cited_line, proof_lines
from worksworn.domain.value_objects.flag import Flag
from worksworn.domain.value_objects.proof import Proof

MOST_BYTES = 24 * 1024


def proof_text(proof: Proof, flags: Sequence[Flag]) -> str:
    listed = (f"- Flag {flag.code}: {flag.detail}" for flag in flags)
    return limits.excerpt("\n".join((*_findings(proof), *listed)), MOST_BYTES)


def _findings(proof: Proof) -> Iterator[str]:
    for line in proof_lines(proof):
        yield f"- {line.label}: {line.text}"
        outputs = {failure.test: failure.output for failure in line.failures}
        yield from (f"  - {test}\n{indent(outputs.get(test, ''), '    ')}".rstrip() for test in line.tests)
        yield from [f"  - and {line.more:,} more"] * bool(line.more)
        yield from [indent(line.output.rstrip(), "    ")] * bool(line.output and not outputs)


def claims_text(proof: Proof) -> str:
    """Return what the workers said about tests, with what the engine confirmed. It is empty if they said nothing."""
    lines = [f"- {each.subtask_id} changed what tests expect, and says: {each.text}" for each in proof.reasons]
    for item in proof.items:
        owner = f" of {item.subtask_id}" if item.subtask_id else ""
        lines += [
            f"- Named for {item.acceptance_id}{owner}: {line.label} (the engine found: {line.text})"
            for line in (cited_line(test) for test in item.tests)
        ]
    return limits.excerpt("\n".join(lines), MOST_BYTES)
