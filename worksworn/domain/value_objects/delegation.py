"""What a coordinator hands to a worker, and what makes that complete."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal

from attrs import asdict, frozen

from worksworn.domain import limits
from worksworn.domain.errors import refuse_all

WorkerKind = Literal["full", "read-only", "fork", "code"]


@frozen
class Delegation:
    """``conversation`` is what the coordinator and the person had said, which only a fork is told."""

    key: str
    kind: WorkerKind = "full"
    conversation: str = ""


@frozen
class Instructions:
    """The eight parts of a coordinator's brief."""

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
        steps = "\n".join(f"{number}. {step}" for number, step in enumerate(self.steps, 1))
        parts = asdict(self) | {"steps": steps}
        return "\n\n".join(f"{name.replace('_', ' ').capitalize()}:\n{text}" for name, text in parts.items())


def require_complete(delegation: Delegation, brief: Instructions, acceptance: Sequence[str]) -> None:
    """Refuses with ``invalid_delegation``."""
    refuse_all("invalid_delegation", "the delegation is not valid", _problems(delegation, brief, acceptance))


def _problems(delegation: Delegation, brief: Instructions, acceptance: Sequence[str]) -> Iterator[str]:
    if not re.fullmatch(r"[\w.-]{1,60}", delegation.key):
        yield "key must be 1 to 60 letters, digits, dots, dashes or underscores, such as fix-login"
    if delegation.kind == "fork" and not delegation.conversation:
        yield "a fork needs `worksworn chat`, which sees the conversation; use full, and put the facts in the brief"
    for name, text in (asdict(brief) | {"steps": "".join(brief.steps)}).items():
        if not text.strip():
            yield f"brief.{name} is empty; fill it in, or write none"
    yield from limits.text_problems("the brief", brief.text, limits.DESCRIPTION)
    yield from limits.count_problems("acceptance", acceptance, limits.ACCEPTANCE_ITEMS, least=1)
    for index, item in enumerate(acceptance[: limits.ACCEPTANCE_ITEMS]):
        yield from limits.text_problems(f"acceptance[{index}]", item, limits.ITEM)
