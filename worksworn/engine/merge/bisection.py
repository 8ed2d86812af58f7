"""Finds how many merges of a batch can land, in few runs of the checks."""

from collections.abc import Callable, Sequence

from attrs import evolve, frozen

from worksworn.domain.value_objects.checks import CheckResult
from worksworn.domain.value_objects.ids import CommitId

Results = tuple[CheckResult, ...]


@frozen
class Bisection:
    """The first ``passing`` merges may land, with ``results``. The next merge caused any ``failures``."""

    passing: int
    results: Results = ()
    failures: Results = ()
    base_fails: bool = False


def bisect_chain(
    chain: Sequence[CommitId], run: Callable[[CommitId], Results], failing: Callable[[Results], Results]
) -> Bisection:
    """Check the last commit. If it fails, bisect for the first that fails, and rerun that one in case it is flaky."""
    good, bad, probe = Bisection(0), len(chain) + 1, len(chain)
    failures: Results = ()
    while probe > good.passing:
        results = run(chain[probe - 1])
        if failing(results):
            bad, failures = probe, failing(results)
        else:
            good = Bisection(probe, results)
        probe = (good.passing + bad) // 2
    if not failures:
        return good
    results = run(chain[bad - 1])
    if failing(results):
        return evolve(good, failures=failing(results))
    flaky = {result.name for result in failures}
    return Bisection(bad, tuple(evolve(result, flaky=result.name in flaky) for result in results))
