"""What a task may spend, and what it has spent."""

from collections.abc import Iterator
from math import isfinite
from operator import attrgetter

from attrs import evolve, fields_dict, frozen

from worksworn.domain.errors import refuse_all


@frozen
class Usage:
    """``tokens`` and ``cost`` are what agents reported, and many report none."""

    sessions: int = 0
    agent_time_s: float = 0.0
    tokens: int = 0
    cost: float = 0.0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.sessions + other.sessions,
            self.agent_time_s + other.agent_time_s,
            self.tokens + other.tokens,
            self.cost + other.cost,
        )


_USAGE_KEYS = tuple(fields_dict(Usage))
_amounts_of = attrgetter(*_USAGE_KEYS)
_NUMBERS = (int, float)
_MOST_USAGE = 2**53
"""Sums of smaller numbers stay finite, and JSON carries them exactly."""


def _wrong_keys(usage: Usage) -> list[str]:
    amounts = zip(_USAGE_KEYS, _amounts_of(usage), strict=True)
    return [key for key, amount in amounts if not (isinstance(amount, _NUMBERS) and 0 <= amount < _MOST_USAGE)]


def require_countable(usage: Usage) -> None:
    """Refuses with ``invalid_usage``."""
    if wrong := _wrong_keys(usage):
        problems = (f"{key} must be a finite number that is not negative" for key in wrong)
        refuse_all("invalid_usage", "the usage cannot be counted", problems)


def countable(usage: Usage) -> Usage:
    """The usage with 0 for each number that the rules refuse. One NaN in a total would disable its budget."""
    wrong = _wrong_keys(usage)
    return evolve(usage, **dict.fromkeys(wrong, 0)) if wrong else usage


@frozen
class Budget:
    """Limits over a whole task. A task always has one on sessions, so cost is never the only one."""

    sessions: int | None = None
    agent_time_s: float | None = None
    tokens: int | None = None
    cost: float | None = None


_KEYS = tuple(fields_dict(Budget))


def limits_of(budget: Budget) -> dict[str, float]:
    return {key: limit for key in _KEYS if (limit := getattr(budget, key)) is not None}


def with_limits(budget: Budget, changes: Budget) -> Budget:
    return evolve(budget, **limits_of(changes))  # type: ignore[arg-type]


def budget_problems(budget: Budget) -> Iterator[str]:
    for key, limit in limits_of(budget).items():
        if not (limit > 0 and isfinite(limit)):
            yield f"the budget for {key} must be a number above 0"


def exhausted(budget: Budget, spent: Usage) -> str | None:
    """The first limit that is reached, if any."""
    return next((key for key, limit in limits_of(budget).items() if getattr(spent, key) >= limit), None)
