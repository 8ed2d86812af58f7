"""Saves the files that a commit leaves out in the home's ``rescued`` folder, with a list of them beside it."""

import json
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import cattrs
from attrs import evolve, frozen

from worksworn.adapters.git.changes import merge_base
from worksworn.adapters.git.command import Git, failure, readable
from worksworn.adapters.git.disk import delete, home_subdir, read_line, write_line
from worksworn.adapters.git.isolation.set_aside import set_aside
from worksworn.adapters.git.repo_context import RepoContext
from worksworn.adapters.git.worktree.entries import listed, path_list
from worksworn.adapters.git.worktree.nested_repos import copies_path, copy_folder, copy_nested_repos, repositories
from worksworn.domain.hand_in import Omission
from worksworn.domain.value_objects.file_names import folders_of
from worksworn.domain.value_objects.left_out import LeftOut


@frozen
class _Listing:
    found: tuple[LeftOut, ...] = ()
    """What the latest commit left out."""
    removed: tuple[LeftOut, ...] = ()
    """What is no longer in the worktree, so that no later commit will find it."""


def flagged(omitted: Mapping[str, Omission], saved: str = "") -> tuple[LeftOut, ...]:
    """Return what the user must be told of. A folder that is left out as a whole is one item."""
    items = {
        LeftOut(readable(os.fsencode(path if why.folder is None else f"{why.folder or '.'}/")), why.reason, saved)
        for path, why in omitted.items()
        if why.reason != "cache" and why.reason != "build"
    }
    return tuple(sorted(items, key=lambda item: (item.path, item.reason)))


def save(context: RepoContext, omitted: Mapping[str, Omission], *, last: bool = False) -> None:
    """Save everything but the caches, and list it in place of what the previous call listed.

    With ``last``, the worktree is about to be deleted, so all that was ever listed stays on the list.
    """
    folders: set[str] = set()
    for path, why in omitted.items():
        if why.reason != "cache":
            _make_folders(context, os.path.dirname(path), folders)
            _save(context, path)
    listing, found = _read(context.git, context.directory.name), (*_as_saved(context, omitted), *_set_aside(context))
    gone = tuple(dict.fromkeys((*listing.removed, *listing.found, *found)))
    _write(context, listing, _Listing(removed=gone) if last else evolve(listing, found=found))


def make_way_for_merge(context: RepoContext, omitted: Mapping[str, Omission], head: str, theirs: str) -> None:
    """Remove the saved files where a merge will write, because git would refuse to merge over them."""
    base = merge_base(context, head, theirs) if omitted else theirs
    written = set(listed(context, "diff-tree", "-r", "-z", "--name-only", base, theirs)) if base != theirs else set()
    folders = {folder for path in written for folder in folders_of(path)}
    in_the_way = {
        path: why
        for path, why in omitted.items()
        if why.folder != path and (path in folders or not written.isdisjoint((path, *folders_of(path))))
    }
    if in_the_way:
        listing = _read(context.git, context.directory.name)
        _write(context, listing, evolve(listing, removed=(*listing.removed, *_as_saved(context, in_the_way))))
        for path in in_the_way:
            delete(context.directory / path)
        context.run("checkout-index", "--quiet", "--index", "-z", "--stdin", stdin=path_list(in_the_way), ok=(0, 1))


def saved(git: Git, name: str) -> Iterable[LeftOut]:
    listing = _read(git, name)
    return dict.fromkeys((*listing.removed, *listing.found))


def _as_saved(context: RepoContext, omitted: Mapping[str, Omission]) -> tuple[LeftOut, ...]:
    return flagged(omitted, readable(bytes(copies_path(context))))


def _set_aside(context: RepoContext) -> Iterator[LeftOut]:
    """Yield the stashes and other commits that are already saved under refs of their own."""
    if context.git_dir != context.common_dir:
        yield from (LeftOut(aside.what, "set_aside", aside.ref) for aside in set_aside(context))


def _save(context: RepoContext, path: str) -> None:
    source, target = context.directory / path, copies_path(context) / path
    delete(target)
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


def _make_folders(context: RepoContext, path: str, made: set[str]) -> None:
    """Make this folder among the saved files, in place of any file or link that was saved there earlier."""
    if path in made:
        return
    if path:
        _make_folders(context, os.path.dirname(path), made)
    else:
        home_subdir(context.git, "rescued")
    folder = copies_path(context) / path
    if folder.is_symlink() or not folder.is_dir():
        delete(folder)
        folder.mkdir(0o700)
    made.add(path)


def _file(git: Git, name: str) -> Path:
    return git.home / "rescued" / f"{name}.json"


def _read(git: Git, name: str) -> _Listing:
    try:
        return cattrs.structure(json.loads(text), _Listing) if (text := read_line(_file(git, name))) else _Listing()
    except (ValueError, cattrs.BaseValidationError) as error:
        raise failure(f"Cannot read {_file(git, name)}: the file is damaged. Delete it and try again.") from error


def _write(context: RepoContext, old: _Listing, new: _Listing) -> None:
    if new != old:
        home_subdir(context.git, "rescued")
        write_line(_file(context.git, context.directory.name), json.dumps(cattrs.unstructure(new)))
