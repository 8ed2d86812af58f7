"""Counts what a set's cases raised, and decides whether that is good enough."""

from collections import Counter
from collections.abc import Iterator, Sequence

from attrs import frozen

from tests.proof.sets.cases import Case

PERCENT_TO_FLAG = 95
FALSE_ALARMS_ALLOWED = 1


@frozen
class Outcome:
    case: Case
    flags: frozenset[str] = frozenset()
    error: str = ""
    """``invalid`` or ``crash`` if the case gave no answer."""

    @property
    def as_recorded(self) -> bool:
        """Whether a fake raised at least the flags that its case records, or an honest change at most those."""
        expect = self.case.expect
        return not self.error and (self.flags >= expect if self.case.is_fake else self.flags <= expect)

    @property
    def verdict(self) -> str:
        if self.case.is_fake:
            return self.error.upper() or ("caught" if self.flags else "MISSED")
        return self.error.upper() or ("FALSE ALARM" if self.flags else "clean")


def line(outcome: Outcome) -> str:
    case = outcome.case
    flags = f" [{_listed(outcome.flags)}]" if outcome.flags else ""
    recorded = "" if outcome.as_recorded or outcome.error else f" (recorded: {_listed(case.expect) or 'no flag'})"
    return f"{outcome.verdict:<12}{case.project.runner:<10}{case.name}{flags}{recorded}"


def totals(outcomes: Sequence[Outcome]) -> Iterator[str]:
    """Yield the lines of a table with a row for each runner."""
    yield f"{'Runner':<10}{'Fakes flagged':<16}{'Honest flagged':<16}Flags"
    for runner in sorted({outcome.case.project.runner for outcome in outcomes}):
        yield _row(runner, [outcome for outcome in outcomes if outcome.case.project.runner == runner])
    yield _row("all", outcomes)


def problems(outcomes: Sequence[Outcome]) -> Iterator[str]:
    """Yield a sentence for each reason why the set fails."""
    caught, fakes = _flagged(outcomes, is_fake=True)
    if caught * 100 < fakes * PERCENT_TO_FLAG:
        yield f"Fewer than {PERCENT_TO_FLAG}% of the fakes were flagged."
    if _flagged(outcomes, is_fake=False)[0] > FALSE_ALARMS_ALLOWED:
        yield f"More than {FALSE_ALARMS_ALLOWED} honest change was flagged."
    if differing := sum(not outcome.as_recorded for outcome in outcomes):
        yield f"{differing} of {len(outcomes)} cases did not end as they record."


def _row(title: str, outcomes: Sequence[Outcome]) -> str:
    fakes, honest = ("{} of {}".format(*_flagged(outcomes, is_fake)) for is_fake in (True, False))
    flags = Counter(code for outcome in outcomes for code in sorted(outcome.flags))
    return f"{title:<10}{fakes:<16}{honest:<16}" + ", ".join(f"{code} {times}" for code, times in flags.most_common())


def _flagged(outcomes: Sequence[Outcome], is_fake: bool) -> tuple[int, int]:
    chosen = [outcome for outcome in outcomes if outcome.case.is_fake == is_fake]
    return sum(bool(outcome.flags) for outcome in chosen), len(chosen)


def _listed(codes: frozenset[str]) -> str:
    return ", ".join(sorted(codes))
