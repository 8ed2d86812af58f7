"""Prefix bisection, for every place of the first bad merge in every size of batch."""

from math import ceil, log2

import pytest

from worksworn.domain.check_selection import CheckSet
from worksworn.domain.value_objects.checks import CheckResult, Recipe
from worksworn.engine.merge.bisection import bisect_chain


@pytest.mark.parametrize(("size", "first_bad"), [(size, bad) for size in range(1, 9) for bad in range(size + 1)])
def test_all_before_the_first_bad_merge_lands_on_results_of_its_own_commit(size, first_bad):
    runs = []

    def run(commit):
        runs.append(commit)
        return CheckResult("tests", "failed" if commit >= first_bad else "passed", commit), CheckResult(
            "goal", "failed"
        )

    outcome = bisect_chain(range(size), run, CheckSet(Recipe(), (), may_fail=("goal",)).blocking)

    assert outcome.passing == first_bad
    assert [result.commit for result in outcome.results[:1]] == [first_bad - 1] * (first_bad > 0)
    assert [result.commit for result in outcome.failures] == [first_bad] * (first_bad < size)
    assert len(runs) <= (1 if first_bad == size else 2 + ceil(log2(size)))
