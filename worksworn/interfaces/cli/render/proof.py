"""Prints what the engine measured about a change's tests, and the review's flags."""

import sys
from collections.abc import Sequence

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

import worksworn as ww
from worksworn.domain.proof.summary import Line, proof_lines
from worksworn.domain.value_objects.flag import Flag
from worksworn.domain.value_objects.proof import Proof
from worksworn.interfaces.cli.render.console import grid, heading, indented, pluralize, styled
from worksworn.interfaces.sanitize import one_line

_MARKS = {"good": ("✓", "green"), "bad": ("✗", "red"), "unknown": ("?", "dim"), "plain": (" ", "")}


def show_proof(proof: Proof | None, flags: Sequence[Flag]) -> None:
    """Print the proof, if there is one, and then the flags."""
    if proof:
        heading("Proof", "measured by the engine, with no agent")
        indented(grid(map(_row, proof_lines(proof))))
    if flags:
        heading("Warnings")
        indented(_flag_grid(flags))


def warn_of_flags(task: ww.TaskView) -> None:
    """Print a task's flags to standard error, before it is approved."""
    errors = Console(stderr=True, highlight=False, width=None if sys.stderr.isatty() else 120)
    at = f" at commit {task.commit[:12]}" if task.commit else ""
    errors.print(styled(f"Task {task.id}{at} has {pluralize(len(task.flags), 'flag')}:", "bold"))
    errors.print(Padding(_flag_grid(task.flags), (0, 0, 0, 2), expand=False))


def _flag_grid(flags: Sequence[Flag]) -> Table:
    return grid((styled(flag.code, "yellow"), flag.detail) for flag in flags)


def _row(line: Line) -> tuple[Text, Text]:
    mark, colour = _MARKS[line.mark]
    label = Text.assemble(styled(mark, colour), " ", one_line(line.label, 40))
    return label, styled("\n  ".join(map(one_line, (line.text, *line.tests))))
