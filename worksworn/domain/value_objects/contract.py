"""A task's contract: its objective, its acceptance items and its pins. The user's wording is always kept."""

from collections.abc import Container, Iterator, Sequence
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


def as_line(text: str) -> str:
    """Return an item's text as it appears in a list that has one item per line."""
    return " ".join(text.split())


def unchanged_items(items: Sequence[AcceptanceItem], criteria: Sequence[Criterion]) -> list[AcceptanceItem | None]:
    """Return, for each criterion, the item that it repeats in the user's or the planner's wording, if there is one."""
    by_id, named = {item.id: item for item in items}, {criterion.id for criterion in criteria}
    free = [item for item in items if item.id not in named]
    found: list[AcceptanceItem | None] = []
    for criterion in criteria:
        candidates = [by_id[criterion.id]] if criterion.id in by_id else free
        same = [item for item in candidates if criterion.text == binding_text(item)]
        same += [item for item in candidates if criterion.text in _other_wordings(item)]
        found.append(same[0] if same else None)
        free = [item for item in free if item is not found[-1]]
    return found


def _other_wordings(item: AcceptanceItem) -> tuple[str, ...]:
    return item.text, as_line(item.text), as_line(binding_text(item))


def rewritten(contract: Contract, criteria: Sequence[Criterion]) -> Contract:
    """Replace the acceptance items with the user's list. An unchanged item is kept whole, and no id is reused."""
    issued = contract.ids_issued
    items: list[AcceptanceItem] = []
    for criterion, kept in zip(criteria, unchanged_items(contract.acceptance, criteria), strict=True):
        issued += not (kept or criterion.id)
        items.append(kept or AcceptanceItem(criterion.id or f"a{issued}", criterion.text))
    return evolve(contract, acceptance=tuple(items), ids_issued=issued)


def with_authors(old: Contract, new: Contract, own: Container[str]) -> tuple[Contract, tuple[str, ...]]:
    """Return a contract that the user has edited with its origin corrected, and the ids of the user's items in it.

    ``own`` has the ids of the user's items in ``old``. An item becomes the user's only if the user changes it.
    """
    users = tuple(item.id for item in new.acceptance if item.id in own or item not in old.acceptance)
    by_planner = len(users) < len(new.acceptance) or any(item.original for item in new.acceptance)
    origin: AcceptanceOrigin = "human" if not by_planner else "ai-refined" if users else "ai-drafted"
    return evolve(new, acceptance_origin=origin), users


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
