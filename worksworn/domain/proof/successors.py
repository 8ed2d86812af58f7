"""Finds each of the base's tests in the new commit, where its id may have another number."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Mapping

from worksworn.domain.value_objects.case_results import CaseResult

Cases = Mapping[str, CaseResult]

_ROW_NUMBER = re.compile(r"(?<=[A-Za-z_])\d{1,6}(?=-|\]$)")
_REPEAT_NUMBER = re.compile(r" #\d+$")


def successors(old: Cases, new: Cases) -> dict[str, CaseResult]:
    """Map the id of each old test that is still there to its new result.

    pytest names a parameter that it cannot print after its row, as in ``test_sum[items3-6]``, and a repeated id gets
    `` #2``. So one inserted row renames all those after it. Among rows that differ only by number, the skipped and
    the failing ones are paired first, so that one which only moved is not taken for a new one.
    """
    stems = _stems({**old, **new})
    keys: tuple[Callable[[CaseResult], Hashable], ...] = (
        lambda case: (case.id, case.outcome),
        lambda case: case.id if case.outcome == "passed" else (stems[case.id], case.outcome),
        lambda case: case.id,
        lambda case: stems[case.id],
    )
    found: dict[str, CaseResult] = {}
    unpaired = dict(new)
    for key in keys:
        waiting: defaultdict[Hashable, deque[str]] = defaultdict(deque)
        for case in unpaired.values():
            waiting[key(case)].append(case.id)
        for case in old.values():
            if case.id not in found and (alike := waiting.get(key(case))):
                found[case.id] = unpaired.pop(alike.popleft())
    return found


def _stems(cases: Cases) -> dict[str, str]:
    """Return each id without the numbers that may be positions. The 8 of ``[utf8]`` is none in a test of three rows."""
    rows = Counter(test.partition("[")[0] for test in cases)

    def stem(test: str) -> str:
        function, bracket, row = _REPEAT_NUMBER.sub("", test).partition("[")
        return function + bracket + _ROW_NUMBER.sub(lambda it: "" if int(it[0]) < rows[function] else it[0], row)

    return {test: stem(test) for test in cases}
