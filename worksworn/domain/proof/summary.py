"""Puts a proof into a few lines. The terminal, the board, Markdown and the final check all show these."""

from collections.abc import Iterator
from typing import Literal

from attrs import frozen

from worksworn.domain.value_objects.proof import Proof


@frozen
class Line:
    """One finding. All of its text is plain text, and ``tests`` and ``output`` may come from an agent's files."""

    mark: Literal["good", "bad", "unknown", "plain"]
    label: str
    text: str
    tests: tuple[str, ...] = ()
    output: str = ""


def proof_lines(proof: Proof) -> Iterator[Line]:
    if not proof.checks:
        yield Line("unknown", "Tests", f"not measured: {proof.why_not}")
