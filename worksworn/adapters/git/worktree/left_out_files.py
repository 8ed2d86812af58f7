"""Saves the files that a commit leaves out in the home's ``rescued`` folder, with a list of them beside it."""

import json
import os
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

import cattrs
from attrs import evolve, frozen

from worksworn.adapters.git.command import Git, failure, readable
from worksworn.adapters.git.disk import delete, home_subdir, read_line, write_line
from worksworn.adapters.git.repo_context import RepoContext
from worksworn.adapters.git.worktree.nested_repos import copies_path, copy_folder, copy_nested_repos, repositories
from worksworn.domain.hand_in import Omission
from worksworn.domain.value_objects.left_out import LeftOut


@frozen
class _Listing:
    found: tuple[LeftOut, ...] = ()
    """What the latest commit left out."""
    removed: tuple[LeftOut, ...] = ()
    """What was left out earlier, and then had to make way for a merge."""


def flagged(omitted: Mapping[str, Omission], saved: str = "") -> tuple[LeftOut, ...]:
    """Return what the user must be told of. A folder that is left out as a whole is one item."""
    items = {
        LeftOut(readable(os.fsencode(path if why.folder is None else f"{why.folder or '.'}/")), why.reason, saved)
        for path, why in omitted.items()
        if why.reason != "cache" and why.reason != "build"
    }
    return tuple(sorted(items, key=lambda item: (item.path, item.reason)))


def save(context: RepoContext, omitted: Mapping[str, Omission], *, keep_earlier: bool = False) -> None:
    """Save everything but the caches. Unless ``keep_earlier`` is set, this replaces the list of the last call."""
    for path, why in omitted.items():
        if why.reason != "cache":
            _save(context, path)
    listing, found = _read(context.git, context.directory.name), _as_saved(context, omitted)
    if keep_earlier:
        found = (*listing.found, *(item for item in found if item.path not in {old.path for old in listing.found}))
    _write(context, listing, evolve(listing, found=found))


def remove_saved(context: RepoContext, omitted: Mapping[str, Omission]) -> None:
    """Delete saved files from the worktree. They stay on the list, although no later commit will find them."""
    listing = _read(context.git, context.directory.name)
    _write(context, listing, evolve(listing, removed=(*listing.removed, *_as_saved(context, omitted))))
    for path in omitted:
        delete(context.directory / path)


def saved(git: Git, name: str) -> Iterable[LeftOut]:
    listing = _read(git, name)
    return dict.fromkeys((*listing.removed, *listing.found))


def _as_saved(context: RepoContext, omitted: Mapping[str, Omission]) -> tuple[LeftOut, ...]:
    return flagged(omitted, readable(bytes(copies_path(context))))


def _save(context: RepoContext, path: str) -> None:
    source, target = context.directory / path, copies_path(context) / path
    _make_way(context, target)
    if source.is_symlink():
        target.symlink_to(source.readlink())
    elif source.is_dir():
        copy_folder(source, target)
        copy_nested_repos(context, repositories(context, path))
    elif source.is_file():
        try:
            # A second name for the same file takes no time and no space, whatever the file's size.
            target.hardlink_to(source)
        except OSError:
            shutil.copy2(source, target)


def _make_way(context: RepoContext, target: Path) -> None:
    """Make the folders above ``target``, and delete what an earlier save put in its place or in theirs."""
    root = home_subdir(context.git, "rescued")
    for name in target.parent.relative_to(root).parts:
        root /= name
        # Never write through a link that was saved earlier.
        if root.is_symlink() or not root.is_dir():
            delete(root)
            root.mkdir(0o700)
    delete(target)


def _file(git: Git, name: str) -> Path:
    return git.home / "rescued" / f"{name}.json"


def _read(git: Git, name: str) -> _Listing:
    try:
        return cattrs.structure(json.loads(text), _Listing) if (text := read_line(_file(git, name))) else _Listing()
    except (ValueError, cattrs.BaseValidationError) as error:
        raise failure(f"Cannot read {_file(git, name)}: the file is damaged. Delete it and try again.") from error


def _write(context: RepoContext, old: _Listing, new: _Listing) -> None:
    if new != old:
        write_line(_file(context.git, context.directory.name), json.dumps(cattrs.unstructure(new)))
