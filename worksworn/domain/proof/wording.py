"""Words for numbers and lists of tests."""

from worksworn.domain.value_objects.proof import Names


def number(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(names: Names, most: int = 5) -> str:
    shown = names.names[:most]
    return ", ".join(shown) + f" and {names.total - len(shown):,} more" * (names.total > len(shown))
