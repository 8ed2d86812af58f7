"""What a worker made that is not in its commit, and how the worker and the reviewer are told of it."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Literal

from attrs import evolve, frozen

from worksworn.domain.value_objects.checks import RECIPE_FILE
from worksworn.domain.value_objects.file_names import is_generated
from worksworn.domain.value_objects.flag import Flag
from worksworn.domain.value_objects.git_facts import Change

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
    "leftover",
    "copied_secret",
    "checkout",
]

MOST_FILE_MB = 50
"""Code hosts warn of larger files, and refuse those of twice the size."""
_MOST_PATHS = 20

_WHY: dict[LeftOutReason, str] = {
    "credential": "a private key, or named like a credential",
    "ignored": "ignored by git",
    "dependencies": "installed dependencies, or too many files to be written by hand",
    "too_large": f"over {MOST_FILE_MB} MB",
    "conflict_markers": "conflict markers, or what a failed merge left",
    "link": "a link that is absolute or leads out of the repository",
    "submodule": "edits or unpublished commits inside a submodule",
    "copied": "made from a file that `copy` brought in",
    "setup": "among the files that setup made",
    "set_aside": "not on the worker's branch",
    "leftover": "named like a cache, a backup or a compiler's output",
    "copied_secret": "holding a secret from a file that `copy` brought in",
    "checkout": "another git worktree, or a copy of this one",
}
SECRET_REASONS = ("credential", "copied_secret")
_SELDOM_WORK = (*SECRET_REASONS, "submodule", "copied", "set_aside", "checkout")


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
    for group in _by_reason(items):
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
    places = dict.fromkeys(item.saved for item in items)
    lines = [line for place in places for line in _describe_place([item for item in items if item.saved == place])]
    if maybe := [item for item in items if item.reason not in _SELDOM_WORK and not is_generated(item.path)]:
        lines.append(
            f"If a path such as {maybe[0].path} is work, list it under `work` in {RECIPE_FILE}, commit that on the"
            " target branch, and reject the task. Say in the rejection what to write again: the next worker does not"
            " get the saved files, and in the sandbox it cannot read them."
        )
    if items:
        yield Flag("left_out", "\n".join(["some of what a worker made was not committed.", *lines]))
    if credentials := [item for item in items if item.reason in SECRET_REASONS]:
        names = _names(credentials)
        yield Flag("secret_added", f"a worker wrote what looks like a credential: {names}. It was not committed.")


def warnings_for_worker(preview: HandInPreview) -> Iterator[str]:
    if preview.credentials:
        yield f"This looks like a credential, and will be flagged for the reviewer: {', '.join(preview.credentials)}."
    for group in _by_reason(shortened(preview.left_out)):
        yield f"Left out of the commit: {_describe(group)}. It will be saved, and flagged for the reviewer."


def describe_left_out(items: Iterable[LeftOut]) -> Iterator[str]:
    """Yield the paths of each reason, with that reason."""
    return map(_describe, _by_reason(items))


def _by_reason(items: Iterable[LeftOut]) -> Iterator[list[LeftOut]]:
    ordered = sorted(items, key=lambda item: (item.reason, item.path, item.saved))
    return (list(group) for _, group in groupby(ordered, lambda item: item.reason))


def _describe_place(items: Sequence[LeftOut]) -> Iterator[str]:
    for group in _by_reason(items):
        why = _WHY[group[0].reason]
        yield f"{why[0].upper()}{why[1:]}: {_names(group)}."
    place = items[0].saved
    if items[0].reason == "set_aside":
        verb = "stash apply" if items[0].path == "a stash" else "log --patch"
        yield f"Saved in {place}. To get at it, run `git {verb} {place}`."
    else:
        yield f"Saved in {place}."


def _describe(group: Sequence[LeftOut]) -> str:
    return f"{_names(group)} ({_WHY[group[0].reason]})"


def _names(group: Sequence[LeftOut]) -> str:
    more = sum(item.more for item in group)
    return ", ".join(item.path for item in group) + (f" and {more} more" if more else "")


def _is_within(path: str, place: str) -> bool:
    return path == place or (place.endswith("/") and f"{path}/".startswith(place))
