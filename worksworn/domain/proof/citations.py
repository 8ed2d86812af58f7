"""Looks up the tests that an agent names for an acceptance item (PF6)."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from worksworn.domain import limits
from worksworn.domain.proof.new_tests import Before
from worksworn.domain.proof.trials import Tried
from worksworn.domain.value_objects.case_results import CaseOutcome
from worksworn.domain.value_objects.evidence import Evidence
from worksworn.domain.value_objects.proof import CitedTest, ItemTests

_SEPARATOR = re.compile(r"::| [>\u203a] ")


class Row(NamedTuple):
    """One test of the commit under review."""

    id: str
    name: str
    now: CaseOutcome
    before: Before
    expectation_changed: bool = False


class Results:
    """The tests of the commit under review. ``complete`` is False if a check has tests that no report names."""

    def __init__(self, rows: Sequence[Row] = (), complete: bool = False) -> None:
        self.rows, self.complete = rows, complete
        self._by_key: dict[str, list[Row]] = {}

    @classmethod
    def of(cls, tried: Sequence[Tried]) -> "Results":
        rows = [
            Row(case.id, case.name, case.outcome, each.before.get(case.id, "not_measured"), case.id in each.broken)
            for each in tried
            for case in (each.head.cases or {}).values()
        ]
        return cls(rows, bool(tried) and all(each.head.cases is not None for each in tried))

    def look_up(self, name: str) -> CitedTest:
        rows = self._find(name.strip().removeprefix("./"))
        if not rows:
            return CitedTest(name, "not_found" if self.complete else "not_measured")
        return CitedTest(
            name, _now(rows), _before(rows), len({row.id for row in rows}), all(row.expectation_changed for row in rows)
        )

    def _find(self, name: str) -> list[Row]:
        """Find a test by its id or its name, with or without its file and suites, or find a file's or suite's tests."""
        if not self._by_key:
            for row in self.rows:
                for key in _keys(row):
                    self._by_key.setdefault(key, []).append(row)
        if name in self._by_key:
            return self._by_key[name]
        *places, last = _SEPARATOR.split(name) if _SEPARATOR.search(name) else name.rsplit(".", 1)
        wanted = _words(" ".join(places))
        return [row for row in self._by_key.get(last, ()) if wanted <= _words(row.id) or row.id == row.name]


def _keys(row: Row) -> set[str]:
    starts = (row.id[: found.start()] for found in _SEPARATOR.finditer(row.id))
    return {row.id, row.id.partition("[")[0], row.name, row.name.partition("[")[0], *starts, *_SEPARATOR.split(row.id)}


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text)) - {"py"}


def _now(rows: Sequence[Row]) -> Literal["passed", "failed", "skipped"]:
    outcomes = {row.now for row in rows}
    return "failed" if outcomes & {"failed", "error"} else "passed" if "passed" in outcomes else "skipped"


def _before(rows: Sequence[Row]) -> Before:
    """One test that fails on the old code is enough for the name to notice the change."""
    results = {row.before for row in rows if row.now != "skipped"}
    order: tuple[Before, ...] = ("failed", "not_loading", "not_measured", "passed")
    return next((result for result in order if result in results), "not_measured")


def cited_names(evidence: Evidence) -> Iterable[str]:
    verdicts = evidence.self_check[: limits.ACCEPTANCE_ITEMS]
    return dict.fromkeys(name[: limits.NOTE] for verdict in verdicts for name in verdict.tests[: limits.TESTS_CITED])


def items_of(
    evidence: Evidence, found: Sequence[CitedTest], by: Literal["worker", "final-check"], subtask_id: str | None = None
) -> Iterator[ItemTests]:
    """Tie what was ``found`` to the acceptance items for which the evidence names it."""
    by_name = {test.name: test for test in found}
    for verdict in evidence.self_check:
        if verdict.tests:
            tests = tuple(by_name.get(name, CitedTest(name, "not_measured")) for name in dict.fromkeys(verdict.tests))
            yield ItemTests(verdict.acceptance_id, by, tests, subtask_id)
