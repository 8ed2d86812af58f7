"""What a worker made that is not in its commit, and how the worker and the reviewer are told of it."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Literal

from attrs import evolve, frozen

from worksworn.domain.value_objects.checks import RECIPE_FILE
from worksworn.domain.value_objects.git_facts import Change
from worksworn.domain.value_objects.review_flags import Flag

LeftOutReason = Literal[
    "credential",
    "ignored",
    "dependencies",
    "too_large",
    "conflict_markers",
    "link",
    "submodule",
    "copied",
    "setup",
    "set_aside",
]

MOST_FILE_MB = 50
"""Code hosts warn of larger files, and refuse those of twice the size."""
_MOST_PATHS = 20

_WHY: dict[LeftOutReason, str] = {
    "credential": "named like a credential",
    "ignored": "ignored by git",
    "dependencies": "installed dependencies, or too many files to be written by hand",
    "too_large": f"over {MOST_FILE_MB} MB",
    "conflict_markers": "conflict markers, or what a failed merge left",
    "link": "a link that is absolute or leads out of the repository",
    "submodule": "work in a submodule that neither your copy nor its remote has",
    "copied": "made from a file that `copy` brought in",
    "setup": "an edit to a file that setup made",
    "set_aside": "not on the worker's branch",
}
_NEVER_WORK = ("submodule", "copied", "set_aside")


@frozen
class WorkRules:
    """The settings that decide which of a worktree's files are committed."""

    copy: tuple[str, ...] = ()
    """The ``copy`` patterns of ``worksworn.toml``. The files that they match are never committed."""
    work: tuple[str, ...] = ()
    """The ``work`` patterns of ``worksworn.toml``. The files that they match are committed, whatever they look like."""
    by_hand: bool = False
    """True for a manual worktree, whose user decides what is work. Only the copied files are then kept out."""


@frozen
class LeftOut:
    """A file or folder that a worker made, and that is not in its commit."""

    path: str
    reason: LeftOutReason
    saved: str = ""
    """The folder that has it under the same path, or the git ref that holds it. Empty until it is saved."""
    more: int = 0
    """How many further paths were left out for this reason, and are not listed."""


@frozen
class HandInPreview:
    """What a worker should know about the files that it is about to hand in."""

    left_out: tuple[LeftOut, ...] = ()
    credentials: tuple[str, ...] = ()
    """Where the files that will be committed have something that looks like a credential."""


def shortened(items: Iterable[LeftOut]) -> tuple[LeftOut, ...]:
    """Sort the items, and keep few enough of each reason to store and to read."""
    kept: list[LeftOut] = []
    for group in _grouped(items, by_place=False):
        *first, last = group[:_MOST_PATHS]
        kept += [*first, evolve(last, more=len(group[_MOST_PATHS:]))]
    return tuple(kept)


def still_missing(items: Sequence[LeftOut], changes: Sequence[Change], *, same_subtask: bool) -> tuple[LeftOut, ...]:
    """Return the items that a later commit with these changes does not deliver.

    Another subtask's edit to an existing file is not the edit that was left out, so only its new files count.
    """
    paths = {change.path for change in changes if change.kind != "deleted" and (same_subtask or change.kind == "added")}
    return tuple(item for item in items if item.more or not any(_is_within(path, item.path) for path in paths))


def left_out_flags(items: Sequence[LeftOut]) -> Iterator[Flag]:
    for group in _grouped(items, by_place=True):
        first = group[0]
        advice = "" if first.reason in _NEVER_WORK else f" If that is work, list it under `work` in {RECIPE_FILE}."
        yield Flag("left_out", f"not committed: {_describe(group)}. Saved in {first.saved}.{advice}")
        if first.reason == "credential":
            yield Flag(
                "secret_added", f"a worker wrote {_names(group)}, named like a credential. It was not committed."
            )


def warnings_for_worker(preview: HandInPreview) -> Iterator[str]:
    if preview.credentials:
        yield f"This looks like a credential, and will be flagged for the reviewer: {', '.join(preview.credentials)}."
    for group in _grouped(shortened(preview.left_out), by_place=False):
        yield f"Left out of the commit: {_describe(group)}. It will be saved, and flagged for the reviewer."


def _grouped(items: Iterable[LeftOut], *, by_place: bool) -> Iterator[list[LeftOut]]:
    def key(item: LeftOut) -> tuple[str, str]:
        return item.reason, item.saved if by_place else ""

    return (list(group) for _, group in groupby(sorted(items, key=lambda item: (key(item), item.path)), key))


def _describe(group: Sequence[LeftOut]) -> str:
    return f"{_names(group)} ({_WHY[group[0].reason]})"


def _names(group: Sequence[LeftOut]) -> str:
    more = sum(item.more for item in group)
    return ", ".join(item.path for item in group) + (f" and {more} more" if more else "")


def _is_within(path: str, place: str) -> bool:
    return path == place or (place.endswith("/") and f"{path}/".startswith(place))
