"""A flag: one warning about a task."""

from attrs import frozen


@frozen
class Flag:
    """Something that the reviewer should look at: a stable ``code``, and a ``detail`` to show to the user."""

    code: str
    detail: str
