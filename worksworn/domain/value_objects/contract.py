"""A task's contract: what must hold, and under which pins. The person's wording is never lost."""

from collections.abc import Iterator, Sequence
from typing import Literal

from attrs import evolve, frozen

from worksworn.domain import limits

TaskStatus = Literal[
    "draft", "decomposing", "ready", "in-progress", "review", "blocked", "done", "cancelled", "archived"
]
Capability = Literal["bugfix", "feature", "research", "cleanup"]
Permission = Literal["read-only", "workspace-write"]
ApprovalPolicy = Literal["deny", "ask", "allow"]
AcceptanceOrigin = Literal["human", "ai-drafted", "ai-refined"]

_STRICTEST_FIRST = ("read-only", "workspace-write", "deny", "ask", "allow")


@frozen
class Criterion:
    """An acceptance item as it is sent: with an ``id`` it rewords that item, else it is new."""

    text: str
    id: str | None = None


@frozen
class AcceptanceItem:
    id: str
    text: str
    original: str | None = None
    """The person's wording, once a planner has refined it."""


@frozen
class Pins:
    workspace: str
    permission: Permission
    approval_policy: ApprovalPolicy
    agent: str | None = None
    model: str | None = None


@frozen
class Contract:
    objective: str
    pins: Pins
    acceptance: tuple[AcceptanceItem, ...] = ()
    acceptance_origin: AcceptanceOrigin = "human"
    ids_issued: int = 0


def binding_text(item: AcceptanceItem) -> str:
    """The words that a verdict is on. A planner's rewording can ask for less, so it never replaces the user's."""
    return item.original or item.text


def is_looser(pins: Pins, permission: Permission, approval_policy: ApprovalPolicy) -> bool:
    rank = _STRICTEST_FIRST.index
    return rank(pins.permission) > rank(permission) or rank(pins.approval_policy) > rank(approval_policy)


def criteria_problems(name: str, criteria: Sequence[Criterion], known: Sequence[AcceptanceItem]) -> Iterator[str]:
    yield from limits.count_problems(name, criteria, limits.ACCEPTANCE_ITEMS)
    unused = [item.id for item in known]
    for index, criterion in enumerate(criteria[: limits.ACCEPTANCE_ITEMS]):
        yield from limits.text_problems(f"{name}[{index}]", criterion.text, limits.ITEM)
        if criterion.id in unused:
            unused.remove(criterion.id)
        elif criterion.id is not None:
            yield f"{name}[{index}] has the unknown or repeated id {criterion.id!r}; leave the id out for a new item"


def rewritten(contract: Contract, criteria: Sequence[Criterion]) -> Contract:
    """A person's list replaces the acceptance. An unchanged text keeps its id; no id is reused."""
    named = {criterion.id for criterion in criteria}
    by_text = {item.text: item.id for item in contract.acceptance if item.id not in named}
    by_text |= {item.original: item.id for item in contract.acceptance if item.original and item.id not in named}
    issued = contract.ids_issued
    items: list[AcceptanceItem] = []
    for criterion in criteria:
        item_id = criterion.id or by_text.pop(criterion.text, None)
        if item_id is None or any(item.id == item_id for item in items):
            issued += 1
            item_id = f"a{issued}"
        items.append(AcceptanceItem(item_id, criterion.text))
    return evolve(contract, acceptance=tuple(items), acceptance_origin="human", ids_issued=issued)


def refined(contract: Contract, criteria: Sequence[Criterion]) -> Contract:
    """A planner's list rewords and adds. What it leaves out stays."""
    texts = {criterion.id: criterion.text for criterion in criteria}
    items = [_reworded(item, texts.get(item.id, item.text)) for item in contract.acceptance]
    issued = contract.ids_issued
    for criterion in criteria:
        if criterion.id is None and all(criterion.text not in (i.text, i.original) for i in items):
            issued += 1
            items.append(AcceptanceItem(f"a{issued}", criterion.text))
    if tuple(items) == contract.acceptance:
        return contract
    origin: AcceptanceOrigin = "ai-refined" if contract.acceptance else "ai-drafted"
    return evolve(contract, acceptance=tuple(items), acceptance_origin=origin, ids_issued=issued)


def _reworded(item: AcceptanceItem, text: str) -> AcceptanceItem:
    return item if text == item.text else AcceptanceItem(item.id, text, item.original or item.text)
