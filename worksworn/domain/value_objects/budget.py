"""A task's budget, and the usage that is counted against it."""

from collections.abc import Iterator
from math import isfinite
from operator import attrgetter

from attrs import evolve, fields_dict, frozen

from worksworn.domain.errors import refuse_all


@frozen
class Usage:
    """What sessions have used.

    ``tokens`` and ``cost`` are as the agents reported them, and many agents report neither.
    """

    sessions: int = 0
    agent_time_s: float = 0.0
    """The total time for which the sessions ran, in seconds."""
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
_MAX_USAGE = 2**53
"""Sums of numbers below this limit stay finite, and JSON represents them exactly."""


def _invalid_keys(usage: Usage) -> list[str]:
    amounts = zip(_USAGE_KEYS, _amounts_of(usage), strict=True)
    return [key for key, amount in amounts if not (isinstance(amount, _NUMBERS) and 0 <= amount < _MAX_USAGE)]


def require_valid_usage(usage: Usage) -> None:
    """Refuse with ``invalid_usage`` if any amount is negative or not a finite number."""
    if wrong := _invalid_keys(usage):
        problems = (f"`{key}` must be a finite number that is not negative." for key in wrong)
        refuse_all("invalid_usage", "Cannot record the usage", problems)


def countable(usage: Usage) -> Usage:
    """Return the usage with 0 in place of each invalid amount. One NaN in a total would disable that budget limit."""
    wrong = _invalid_keys(usage)
    return evolve(usage, **dict.fromkeys(wrong, 0)) if wrong else usage


@frozen
class Budget:
    """Limits on a task's total usage. None means no limit.

    Every task has a limit on ``sessions``, by default from the configuration, because many agents report no cost.
    """

    sessions: int | None = None
    agent_time_s: float | None = None
    """The limit on the total time for which sessions run, in seconds."""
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
            yield f"The budget for `{key}` must be a number above 0."


def describe_limit(budget: Budget, key: str) -> str:
    """Return one limit in words, with its key, as in "90 s of agent time (`agent_time_s`)"."""
    limit = getattr(budget, key)
    amount = f"{limit:,.10g}"
    words = {
        "sessions": f"{amount} agent session{'' if limit == 1 else 's'}",
        "agent_time_s": f"{amount} s of agent time",
        "tokens": f"{amount} tokens",
        "cost": f"{amount} in cost",
    }
    return f"{words[key]} (`{key}`)"


def exhausted(budget: Budget, spent: Usage) -> str | None:
    """Return the name of the first limit that has been reached, or None."""
    return next((key for key, limit in limits_of(budget).items() if getattr(spent, key) >= limit), None)
