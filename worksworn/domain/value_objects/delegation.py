"""What a coordinator gives to a delegated worker, and its validation."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal

from attrs import asdict, frozen

from worksworn.domain import limits
from worksworn.domain.errors import refuse_all

WorkerKind = Literal["full", "read-only", "fork", "code"]


@frozen
class Delegation:
    """Identifies a piece of delegated work, and the kind of worker that does it."""

    key: str
    """The coordinator's name for the work, such as ``fix-login``."""
    kind: WorkerKind = "full"
    conversation: str = ""
    """What the coordinator and the user have said so far. Only a ``fork`` worker gets it."""


@frozen
class Instructions:
    """A coordinator's instructions for a worker. All eight parts are required."""

    goal: str
    known_facts: str
    conventions: str
    do_not_touch: str
    steps: tuple[str, ...]
    branches: str
    stop_conditions: str
    report_format: str

    @property
    def text(self) -> str:
        """All parts as one text, each under its heading."""
        steps = "\n".join(f"{number}. {step}" for number, step in enumerate(self.steps, 1))
        parts = asdict(self) | {"steps": steps}
        return "\n\n".join(f"{name.replace('_', ' ').capitalize()}:\n{text}" for name, text in parts.items())


def require_complete(delegation: Delegation, brief: Instructions, acceptance: Sequence[str]) -> None:
    """Refuse with ``invalid_delegation`` unless the key, the instructions and the acceptance items are valid."""
    refuse_all("invalid_delegation", "Cannot delegate the work", _problems(delegation, brief, acceptance))


def _problems(delegation: Delegation, brief: Instructions, acceptance: Sequence[str]) -> Iterator[str]:
    if not re.fullmatch(r"[\w.-]{1,60}", delegation.key):
        yield "The key must be 1 to 60 letters, digits, dots, dashes or underscores, such as fix-login."
    if delegation.kind == "fork" and not delegation.conversation:
        yield (
            "A fork works only in `worksworn chat`, which can see the conversation. Use the kind `full`, and put the"
            " facts in the brief."
        )
    for name, text in (asdict(brief) | {"steps": "".join(brief.steps)}).items():
        if not text.strip():
            yield f"The brief's `{name}` is empty. Fill it in, or write 'none'."
    yield from limits.text_problems("The brief", brief.text, limits.DESCRIPTION)
    yield from limits.count_problems("The list of acceptance items", acceptance, limits.ACCEPTANCE_ITEMS, least=1)
    for number, item in enumerate(acceptance[: limits.ACCEPTANCE_ITEMS], 1):
        yield from limits.text_problems(f"Acceptance item {number}", item, limits.ITEM)
