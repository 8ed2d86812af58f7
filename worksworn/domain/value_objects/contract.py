"""A task's contract: its objective, its acceptance items and its pins. The user's wording is always kept."""

from collections.abc import Iterator, Sequence
from typing import Literal

from attrs import evolve, frozen

from worksworn.domain import limits

TaskStatus = Literal[
    "draft", "decomposing", "ready", "in-progress", "review", "blocked", "done", "cancelled", "archived"
]
"""The status of a task. ``decomposing`` means that it is being planned, and ``done`` that the user approved it."""
Capability = Literal["bugfix", "feature", "research", "cleanup"]
Permission = Literal["read-only", "workspace-write"]
ApprovalPolicy = Literal["deny", "ask", "allow"]
AcceptanceOrigin = Literal["human", "ai-drafted", "ai-refined"]

_STRICTEST_FIRST = ("read-only", "workspace-write", "deny", "ask", "allow")


@frozen
class Criterion:
    """An acceptance item as it is sent in a command."""

    text: str
    id: str | None = None
    """The id of the existing item to reword, or None for a new item."""


@frozen
class AcceptanceItem:
    """A statement that must be true of the finished work. A verdict names it by its ``id``."""

    id: str
    text: str
    original: str | None = None
    """The user's own wording, if a planner has reworded the item."""


@frozen
class Pins:
    """The settings that a task's contract fixes: where it runs, what it may do, and with which agent and model."""

    workspace: str
    permission: Permission
    approval_policy: ApprovalPolicy
    """How an agent's permission requests are answered: ``deny``, ``ask`` the user, or ``allow``."""
    agent: str | None = None
    model: str | None = None


@frozen
class Contract:
    """What a task must achieve, and the pins under which it runs."""

    objective: str
    pins: Pins
    acceptance: tuple[AcceptanceItem, ...] = ()
    acceptance_origin: AcceptanceOrigin = "human"
    ids_issued: int = 0
    """How many acceptance item ids have been issued, so that none is reused."""


def binding_text(item: AcceptanceItem) -> str:
    """Return the wording that a verdict is on. That is always the user's, since a planner's may ask for less."""
    return item.original or item.text


def is_looser(pins: Pins, permission: Permission, approval_policy: ApprovalPolicy) -> bool:
    """Return whether ``pins`` allow more than the given permission or approval policy."""
    rank = _STRICTEST_FIRST.index
    return rank(pins.permission) > rank(permission) or rank(pins.approval_policy) > rank(approval_policy)


def criteria_problems(criteria: Sequence[Criterion], known: Sequence[AcceptanceItem], where: str = "") -> Iterator[str]:
    """Yield a sentence for each problem with a list of acceptance items. ``where`` is such as " of subtask 1"."""
    yield from limits.count_problems(f"The list of acceptance items{where}", criteria, limits.ACCEPTANCE_ITEMS)
    unused = [item.id for item in known]
    for number, criterion in enumerate(criteria[: limits.ACCEPTANCE_ITEMS], 1):
        name = f"Acceptance item {number}{where}"
        yield from limits.text_problems(name, criterion.text, limits.ITEM)
        if criterion.id in unused:
            unused.remove(criterion.id)
        elif criterion.id is not None:
            yield f"{name} has the unknown or repeated id {criterion.id!r}. Leave the id out for a new item."


def rewritten(contract: Contract, criteria: Sequence[Criterion]) -> Contract:
    """Replace the acceptance items with the user's list. An unchanged text keeps its id, and no id is reused."""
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
    """Apply a planner's list, which rewords items and adds new ones. Items that it leaves out are kept."""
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
