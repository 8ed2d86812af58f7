"""One changed file, with its text before and after."""

from attrs import frozen


@frozen
class Edit:
    """``old`` is None for an added file, and ``new`` for a deleted one. A rename is a deletion and an addition."""

    path: str
    old: str | None
    new: str | None
