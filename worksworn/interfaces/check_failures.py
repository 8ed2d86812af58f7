"""Shortens a failing check's output for the user, to its failing tests or its last lines. Agents get all of it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain

from attrs import frozen

import worksworn as ww
from worksworn.domain.failure_search import failures_in
from worksworn.domain.limits import truncated
from worksworn.domain.value_objects.checks import SPARSE_NOTE
from worksworn.projections.proof_review import UPDATE_NOTICE, gist
from worksworn.projections.sanitize import without_colours
from worksworn.projections.tasks import CheckView

TESTS, LAST_LINES, LINE_CHARS = 8, 12, 200

# The line after which a message quotes a program: `failure_report`'s, a hook's, a setup's or an agent's.
_QUOTE_STARTS = re.compile(
    r"^(.*(?:The check (['\"].*['\"]) (?:failed|timed out|could not start)|\. Its (?:last )?output(?: \(see .*\))?"
    r"|The setup command .* \(see .*\)):)\n",
    re.MULTILINE,
)
# What the engine adds to the end of a check's output, such as how to let it out of the sandbox.
_REMARK = re.compile(rf"\[(worksworn|These submodules|The command exited with 0)\b|{re.escape(SPARSE_NOTE)}")
# How test runners without a report start the line that names a failed test: ava, jest, vitest, TAP, go and pytest.
_NAMES_A_FAILURE = re.compile(r"\s*(?:[✘✖✗✕\xd7] |not ok \d|(?:--- )?FAIL(?:ED)?\b)")

Rest = Callable[[CheckView | None], str]
"""Returns the sentence that says where all the output is, for a run of a check or for output of unknown origin."""


@frozen
class Quote:
    """An output in a message, after the line that introduces it. ``run`` is the run of a check that printed it."""

    heading: str
    output: str
    run: CheckView | None


def failure_lines(engine: ww.Engine | None, check: CheckView, rest: Rest) -> list[str]:
    """Return a few lines on why a check failed. They are a program's text, and still need escaping."""
    if not (tests := engine.failing_tests(check) if engine and check.outcome == "failed" else ()):
        return last_lines(check.output, rest(check))
    shown = []
    for test in tests[:TESTS]:
        shown += [_cut(f"✗ {test.id}"), *(_cut(f"    {line.strip()}") for line in gist(test.output)[:1])]
    more = [f"and {len(tests) - TESTS:,} more failing tests"] * (len(tests) > TESTS)
    return [*shown, *more, *remarks(check.output), rest(check)]


def shortened(engine: ww.Engine | None, message: str, subject: str | None, rest: Rest) -> str:
    """Return a message, such as the reason for a block, with each output that it quotes cut as by ``failure_lines``.

    ``subject`` is the id of the task, or of the job without a task, that the message is about.
    """
    before, found = quotes_in(message, lambda: engine.failed_checks(subject) if engine and subject else ())
    return before + "\n".join(line for quote in found for line in _quote_lines(engine, quote, rest))


def _quote_lines(engine: ww.Engine | None, quote: Quote, rest: Rest) -> Iterator[str]:
    run = quote.run
    lines = failure_lines(engine, run, rest) if run else last_lines(quote.output, rest(None))
    yield quote.heading
    yield from (f"  {line}".rstrip() for line in lines)
    yield from [SPARSE_NOTE] * bool(run and run.sparse)


def quotes_in(message: str, failed_runs: Callable[[], Sequence[CheckView]]) -> tuple[str, list[Quote]]:
    """Split a message into its own words and the outputs that follow them. ``failed_runs`` gives the oldest first."""
    before, *parts = _QUOTE_STARTS.split(message)
    runs = failed_runs() if any(parts[1::3]) else ()
    found = zip(parts[::3], parts[1::3], parts[2::3], strict=True)
    return before, [Quote(heading, output, _quoted_run(runs, name, output)) for heading, name, output in found]


def _quoted_run(runs: Sequence[CheckView], name: str | None, quote: str) -> CheckView | None:
    """A long message is cut in the middle, so a quote may have only the start of the output."""
    start = quote.rstrip().removesuffix("\n" + SPARSE_NOTE).rstrip()[:LINE_CHARS]
    alike = [run for run in reversed(runs) if repr(run.name) == name and run.output.rstrip()[:LINE_CHARS] == start]
    same_end = (run for run in alike if run.output.rstrip()[-LINE_CHARS:] in quote)
    return next(chain((run for run in alike if run.output.rstrip() in quote), same_end, alike), None)


def remarks(output: str) -> list[str]:
    """Return what the engine added to the end of a check's output."""
    return list(filter(_REMARK.match, _lines(output)[-LAST_LINES:]))


def _lines(output: str) -> list[str]:
    """Keep what a terminal would show of each line, which for a progress bar is its last state."""
    lines = (line.rstrip().rpartition("\r")[2] for line in without_colours(output).split("\n"))
    return [line for line in lines if line]


def last_lines(output: str, rest: str) -> list[str]:
    """Return the end of an output, after any earlier lines that report a failure. ``rest`` follows if it has more."""
    lines = [line for line in _lines(output) if not UPDATE_NOTICE.match(line)]
    named = list(filter(_NAMES_A_FAILURE.match, lines[:-LAST_LINES]))[:TESTS]
    if not (named or failures_in(lines[-LAST_LINES:])):
        named = [lines[at] for at in sorted(failures_in(lines)[:TESTS])]
    kept = (*named, *["…"] * bool(named), *lines[-LAST_LINES:])
    shown = [line if _REMARK.match(line) else _cut(line) for line in kept]
    return shown if shown == lines else [*shown, rest]


def _cut(line: str) -> str:
    return truncated(line, LINE_CHARS)
