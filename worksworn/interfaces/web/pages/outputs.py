"""Finds what programs printed, in results, messages and events, and chooses the rows of it that a page shows."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from itertools import groupby
from typing import Any

from attrs import frozen
from markupsafe import Markup

import worksworn as ww
from worksworn.domain import limits
from worksworn.domain.failure_search import failures_in
from worksworn.domain.value_objects.checks import OUTPUT_REF, SPARSE_NOTE
from worksworn.interfaces.check_failures import Quote, quotes_in, remarks
from worksworn.interfaces.web.pages.filters import slug
from worksworn.interfaces.web.pages.terminal_text import rows_of, to_html
from worksworn.projections.tasks import CheckView
from worksworn.projections.timeline import EventView

ROWS, BEFORE, AFTER, LAST, OTHER_FAILURES = 200, 20, 80, 30, 20

_SETUP = re.compile(r"The setup command (['\"].*['\"]) .* \(see ")
_shown: ContextVar[set[str]] = ContextVar("shown")


@frozen
class Output:
    """What a program printed. ``text`` may be an excerpt of the log that ``ref`` names."""

    text: str
    command: str = ""
    ref: str | None = None
    failed: bool = True
    is_one_test: bool = False
    """True if ``text`` is one test's report, which is shown in place of the log."""

    @property
    def is_cut(self) -> bool:
        return limits.GAP in self.text

    def key(self, subject: str | None) -> str:
        """Return what tells this output from the others on a page."""
        return slug(self.ref or (subject, self.text))


@frozen
class Row:
    """A row of an output, with its number from 1. ``skipped`` rows before it are not shown."""

    number: int
    html: Markup
    is_failure: bool
    skipped: int = 0


@frozen
class Box:
    """The rows to show of an output that has ``total``. It opens at the row whose number is ``start``."""

    rows: tuple[Row, ...]
    total: int
    start: int
    has_log: bool


class Log:
    """All the rows of an output, and which of them report a failure."""

    def __init__(self, text: str, *, failed: bool) -> None:
        self.rows = rows_of(text)
        self.failures = failures_in(self.rows) if failed else []
        self.start = self.failures[0] if self.failures else max(len(self.rows) - 1, 0)

    def shown(self, spans: Sequence[range]) -> Iterator[Row]:
        failures, end = set(self.failures), 0
        for span in spans:
            for at, html in zip(span, to_html(self.rows, span), strict=False):
                yield Row(at + 1, html, at in failures, at - end)
                end = at + 1

    def near_failures(self) -> list[range]:
        """Return the rows around the first failure, those of some other failures, and the last rows."""
        total = len(self.rows)
        if total <= ROWS:
            return [range(total)]
        wanted = {*range(self.start - BEFORE, self.start + AFTER), *range(total - LAST, total)}
        for at in [at for at in self.failures if at not in wanted][:OTHER_FAILURES]:
            wanted.update(range(at - 1, at + 3))
        kept = sorted(at for at in wanted if 0 <= at < total)
        runs = ([at for _, at in run] for _, run in groupby(enumerate(kept), lambda pair: pair[1] - pair[0]))
        return [range(run[0], run[-1] + 1) for run in runs]


@contextmanager
def one_page() -> Iterator[None]:
    """While a page is rendered, remember which outputs it has shown."""
    token = _shown.set(set())
    try:
        yield
    finally:
        _shown.reset(token)


class Outputs:
    """What the macros in output.html call. A ``subject`` is the id of a task, or of a merge job that has no task."""

    def __init__(self, engine: ww.Engine) -> None:
        self._engine = engine
        # A log no longer changes once an event names it, and every live update shows it again.
        self.box = lru_cache(128)(self._box)
        self.log = lru_cache(1)(Log)

    plain = Output

    def _box(self, output: Output) -> Box:
        whole = self._engine.whole_output(output.ref) if output.ref else None
        if whole is None or output.is_one_test:
            log = Log(output.text, failed=output.failed)
            return Box(tuple(log.shown([range(len(log.rows))])), len(log.rows), log.start + 1, whole is not None)
        added = [remark for remark in remarks(output.text) if remark not in whole]
        log = Log("\n".join((whole.rstrip(), *added)), failed=output.failed)
        return Box(tuple(log.shown(log.near_failures())), len(log.rows), log.start + 1, has_log=True)

    def is_first(self, key: str) -> bool:
        """Return whether the page that is being rendered has yet to show the output with this key."""
        shown = _shown.get()
        is_new = key not in shown
        shown.add(key)
        return is_new

    def has_unseen(self, event: EventView, subject: str) -> bool:
        """Return whether an event has an output that the page has yet to show."""
        found = (part for part in self.of_event(event, subject) if isinstance(part, Output))
        return any(output.key(subject) not in _shown.get() for output in found if output.failed)

    def failing_tests(self, check: CheckView) -> list[str]:
        return [test.id for test in self._engine.failing_tests(check)] if check.outcome == "failed" else []

    def of_check(self, check: CheckView) -> list[str | Output]:
        """A check that could not start has, in place of an output of its own, the message of its failed setup."""
        if check.outcome == "cannot_start" and not check.output_ref and _SETUP.match(check.output):
            return self.of_message(check.output, None)
        return [Output(check.output, check.command, check.output_ref, not check.passed)]

    def of_message(self, message: str, subject: str | None, at: int | None = None) -> list[str | Output]:
        """Split a message into the engine's words and the outputs that it quotes, as of the log position ``at``."""
        words, quotes = quotes_in(message, lambda: self._engine.failed_checks(subject, at=at) if subject else ())
        parts: list[str | Output] = []
        for quote in quotes:
            words += _without_log(quote.heading) + "\n"
            if quote.output.strip():
                parts += [words.strip(), _quoted(quote)]
                words = f"{SPARSE_NOTE}\n" if SPARSE_NOTE in quote.output else ""
        return [*parts, words.strip()] if words.strip() else parts

    def headline(self, message: str) -> str:
        """Return a message up to its first output, for a place that has no room for one."""
        words, quotes = quotes_in(message, tuple)
        return words + re.sub(r"(\. Its (last )?output)?:$", ".", _without_log(quotes[0].heading)) if quotes else words

    def of_event(self, event: EventView, subject: str) -> list[str | Output]:
        """Return the outputs in an event, each after the words that introduce it."""
        if results := event.data.get("results"):
            checks = (_check_view(each) for each in results)
            return [part for check in checks for part in (_verdict(check), *self.of_check(check))]
        messages = (self.of_message(text, subject, event.position) for text in _texts(event.data))
        return next((parts for parts in messages if any(isinstance(part, Output) for part in parts)), [])

    def find(self, subject: str, log_id: str) -> Output:
        """Return the output whose log has this id, among those that a subject's events name."""
        for event in self._engine.events(subject):
            for output in _with_logs(event.data):
                if slug(output.ref) == log_id:
                    return output
        raise ww.Refused("log_not_found", f"There is no log {log_id[:40]!r} of {subject[:40]!r}.")


def _without_log(heading: str) -> str:
    """A heading can name the file of its log, which a page links instead."""
    return re.sub(r" \(see .*\):$", ":", heading)


def _quoted(quote: Quote) -> Output:
    if run := quote.run:
        return Output(run.output, run.command, run.output_ref)
    ref, setup = OUTPUT_REF.search(quote.heading), _SETUP.search(quote.heading)
    text = quote.output.rstrip().removesuffix(SPARSE_NOTE).rstrip()
    return Output(text, _unquoted(setup[1]) if setup else "", ref[0] if ref else None)


def _unquoted(literal: str) -> str:
    """Undo ``repr`` for the backslashes and quotes of a command line."""
    return re.sub(r"\\([\\'])", r"\1", literal[1:-1])


def _check_view(result: Mapping[str, Any]) -> CheckView:
    outcome, ref, command = result["outcome"], result.get("output_ref"), result.get("command", "")
    return CheckView(
        result["name"], outcome == "passed", outcome, None, result["output"], ref, 0, False, False, command=command
    )


def _verdict(check: CheckView) -> str:
    return f"The check {check.name!r} {check.outcome.replace('cannot_', 'could not ').replace('_', ' ')}:"


def _values(data: object) -> Iterator[object]:
    """Yield everything in JSON data, at any depth."""
    yield data
    for value in data.values() if isinstance(data, Mapping) else data if isinstance(data, list | tuple) else ():
        yield from _values(value)


def _texts(data: object) -> Iterator[str]:
    return (value for value in _values(data) if isinstance(value, str) and "\n" in value)


def _with_logs(data: object) -> Iterator[Output]:
    for value in _values(data):
        if isinstance(value, Mapping) and value.get("output_ref"):
            yield Output("", value.get("command", ""), value["output_ref"], value.get("outcome") != "passed")
        elif isinstance(value, str) and OUTPUT_REF.search(value):
            yield from (output for output in map(_quoted, quotes_in(value, tuple)[1]) if output.ref)
