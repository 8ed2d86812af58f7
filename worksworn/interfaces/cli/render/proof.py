"""Prints what the engine measured about a change's tests, and the review's flags."""

from collections.abc import Sequence

from rich.text import Text

from worksworn.domain.proof.summary import Line, proof_lines
from worksworn.domain.value_objects.flag import Flag
from worksworn.domain.value_objects.proof import Proof
from worksworn.interfaces.cli.render.console import grid, heading, indented, styled
from worksworn.interfaces.sanitize import one_line

_MARKS = {"good": ("✓", "green"), "bad": ("✗", "red"), "unknown": ("?", "dim"), "plain": (" ", "")}


def show_proof(proof: Proof | None, flags: Sequence[Flag]) -> None:
    """Print the proof, if there is one, and then the flags."""
    if proof:
        heading("Proof", "measured by the engine, with no agent")
        indented(grid(map(_row, proof_lines(proof))))
    if flags:
        heading("Warnings")
        indented(grid((styled(flag.code, "yellow"), flag.detail) for flag in flags))


def _row(line: Line) -> tuple[Text, Text]:
    mark, colour = _MARKS[line.mark]
    label = Text.assemble(styled(mark, colour), " ", one_line(line.label, 40))
    return label, styled("\n  ".join(map(one_line, (line.text, *line.tests))))
