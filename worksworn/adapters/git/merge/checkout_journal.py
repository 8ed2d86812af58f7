"""Records which files of the user's checkout a landing is about to write, and puts them back if it does not finish.

The journal is in the home, so that a later process can do that too. A file is put back only if it has changed since the
journal was written, and holds nothing but what git was writing. Any other content is the user's.
"""

import json
import logging
import os
import re
import shutil
import stat
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

from worksworn.adapters.git.disk import home_subdir, read_line, write_line
from worksworn.adapters.git.locks import clear_stale_locks, wait_for_git
from worksworn.adapters.git.repo_context import ANY_STATUS, RepoContext
from worksworn.adapters.git.worktree import entries
from worksworn.adapters.git.worktree.entries import Difference, Entry, differences, path_list
from worksworn.adapters.private_files import sync_to_disk
from worksworn.domain.value_objects.ids import CommitId

ABSENT, FOLDER = "", "folder"
_BLOCK_BYTES = 512


class FileUpdate(NamedTuple):
    """One path's old and new index entries, and its ``stamp`` before the update."""

    old: Entry
    new: Entry
    stamp: str

    @property
    def is_added(self) -> bool:
        return self.old.mode == entries.ABSENT


def stamp(file: Path) -> str:
    """Return ``ABSENT``, ``FOLDER``, or a string that changes whenever the file is written."""
    try:
        found = file.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return ABSENT
    return FOLDER if stat.S_ISDIR(found.st_mode) else f"{found.st_ino} {found.st_size} {found.st_mtime_ns}"


def plan(checkout: RepoContext, old: CommitId, changes: Iterable[Difference]) -> dict[str, FileUpdate]:
    """Return the paths that an update would write. Git leaves a path with staged changes alone, or refuses."""
    staged = _staged(checkout, old)
    return {
        change.path: FileUpdate(change.old, change.new, stamp(checkout.directory / change.path))
        for change in changes
        if change.path not in staged
    }


def _staged(checkout: RepoContext, head: CommitId) -> dict[str, Entry | None]:
    """Return the index entries that differ from those of ``head``, with None for a conflict."""
    found = differences(checkout, "diff-index", "--cached", "--ignore-submodules=none", head, "--")
    return {change.path: None if change.status == "U" else change.new for change in found}


def _journal(checkout: RepoContext) -> Path:
    return home_subdir(checkout.git, "landing") / sha256(bytes(checkout.git_dir)).hexdigest()[:32]


def record(checkout: RepoContext, updates: Mapping[str, FileUpdate]) -> None:
    write_line(_journal(checkout), json.dumps(updates))
    sync_to_disk(_journal(checkout))


def forget(checkout: RepoContext) -> None:
    _journal(checkout).unlink(missing_ok=True)


def roll_back(checkout: RepoContext, *, just_now: bool = False) -> None:
    """Undo the recorded update, if there is one, except where another version has since been committed or staged.

    ``just_now`` means that the user has had no time to edit a file since git stopped. The journal stays if this fails.
    """
    if not (recorded := read_line(_journal(checkout))):
        return
    if (lock := checkout.git_dir / "index.lock").exists():
        # The git that wrote the files has either outlived our process or been killed.
        wait_for_git(checkout.git, checkout.directory)
        clear_stale_locks([lock])
    if head := checkout.commit("HEAD"):
        rows = json.loads(recorded).items()
        updates = {path: FileUpdate(Entry(*old), Entry(*new), before) for path, (old, new, before) in rows}
        _restore(checkout, head, updates, just_now)
    forget(checkout)


def _restore(checkout: RepoContext, head: CommitId, updates: Mapping[str, FileUpdate], just_now: bool) -> None:
    committed, staged = entries.tree_entries(checkout, head), _staged(checkout, head)
    updates = {
        path: update
        for path, update in updates.items()
        if committed.get(path, entries.absent(head)) == update.old and staged.get(path, update.new) == update.new
    }
    # Delete first, which frees the space that the other steps need.
    _remove_written_files(checkout, updates, just_now)
    _restore_index(checkout, {path: update for path, update in updates.items() if path in staged})
    missing = (
        path
        for path, update in updates.items()
        if not update.is_added and update.stamp != ABSENT and stamp(checkout.directory / path) == ABSENT
    )
    checkout.run("checkout-index", "-z", "--stdin", stdin=path_list(missing), slow=True)


def _remove_written_files(checkout: RepoContext, updates: Mapping[str, FileUpdate], just_now: bool) -> None:
    written = dict(_written_by_git(checkout, updates, just_now))
    if not just_now and (partial := [path for path, is_whole in written.items() if not is_whole]):
        _save(checkout, partial)
    for path in written:
        (checkout.directory / path).unlink(missing_ok=True)
    for added in (Path(path) for path, update in updates.items() if update.is_added or update.stamp == ABSENT):
        for folder in (added, *added.parents[:-1]):
            with suppress(OSError):
                (checkout.directory / folder).rmdir()


def _save(checkout: RepoContext, paths: Sequence[str]) -> None:
    """Move the files to the home. Nothing tells a write that was cut off from an edit that deleted the rest."""
    folder = Path(mkdtemp(prefix="landing-", dir=home_subdir(checkout.git, "rescued")))
    for path in paths:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(checkout.directory / path, folder / path)
    logging.getLogger("worksworn").warning(
        "Files in %s looked half-written by an interrupted merge, and were replaced. They are saved in %s.",
        checkout.directory,
        folder,
    )


def _written_by_git(
    checkout: RepoContext, updates: Mapping[str, FileUpdate], just_now: bool
) -> Iterator[tuple[str, bool]]:
    """Yield each file that has the new content, or the start of the new or old content, and whether it is whole."""
    top = checkout.directory.resolve()
    changed = [
        path
        for path, update in updates.items()
        if stamp(top / path) not in (update.stamp, ABSENT, FOLDER)
        and (top / path).parent.resolve() == (top / path).parent
    ]
    hashes = _hashes(checkout, [path for path in changed if not (top / path).is_symlink()])
    for path in changed:
        old, new, _ = updates[path]
        blobs = (entry.id for entry in (new, old) if entry.mode != entries.ABSENT)
        if hashes.get(path) == new.id:
            yield path, True
        elif hashes.get(path) != old.id and any(_is_start_of(checkout, path, blob, just_now) for blob in blobs):
            yield path, (top / path).is_symlink()


def _hashes(checkout: RepoContext, paths: Sequence[str]) -> dict[str, str]:
    """Return the id that each file would be stored under. If a filter fails, the rest are left out."""
    quoted = (re.sub(rb'["\\\0-\x1f]', lambda byte: b"\\%03o" % ord(byte[0]), os.fsencode(path)) for path in paths)
    request = b"".join(b'"%s"\n' % path for path in quoted)
    found = checkout.run("hash-object", "--stdin-paths", stdin=request, ok=ANY_STATUS, slow=True).line.split()
    return dict(zip(paths, found, strict=False))


def _is_start_of(checkout: RepoContext, path: str, blob: str, just_now: bool) -> bool:
    file = checkout.directory / path
    if file.is_symlink():
        return checkout.run("cat-file", "blob", blob, ok=ANY_STATUS, truncate=True).line == os.readlink(file)
    if (size := file.stat().st_size) == 0:
        return True
    whole = checkout.run("cat-file", "--filters", f"--path={path}", blob, ok=ANY_STATUS, truncate=True, slow=True)
    # A write stops at the end of a block. At any other size, the user may have deleted the last lines.
    if not (just_now or size % _BLOCK_BYTES == 0 or size == len(whole.out)):
        return False
    with file.open("rb") as content:
        start = content.read(len(whole.out) + (not whole.truncated))
    return whole.out.startswith(start)


def _restore_index(checkout: RepoContext, updated: Mapping[str, FileUpdate]) -> None:
    entries.set_entries(checkout, {path: update.old for path, update in updated.items()})
    outside = [path for path, update in updated.items() if not update.is_added and update.stamp == ABSENT]
    if outside and checkout.run("config", "--type=bool", "core.sparseCheckout", ok=(0, 1)).line == "true":
        checkout.run("update-index", "--skip-worktree", "-z", "--stdin", stdin=path_list(outside), slow=True)
