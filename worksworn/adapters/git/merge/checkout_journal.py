"""Records which files of the user's checkout a landing is about to write, and puts them back if it does not finish.

The journal is in the home, so that a later process can do that too. A file is put back only if it has changed since the
journal was written, and holds nothing but what git was writing. Any other content is the user's.
"""

import json
import os
import re
import stat
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from attrs import astuple, frozen

from worksworn.adapters.git.disk import home_subdir, read_line, write_line
from worksworn.adapters.git.locks import clear_stale_locks, wait_for_git
from worksworn.adapters.git.repo_context import ANY_STATUS, RepoContext
from worksworn.adapters.git.worktree.entries import nul_terminated
from worksworn.adapters.private_files import sync_to_disk
from worksworn.domain.value_objects.ids import CommitId

ABSENT, FOLDER = "", "folder"
_BLOCK_BYTES = 512


@frozen
class FileUpdate:
    """One path's old and new index entries, each as "MODE ID" or None, and its ``stamp`` before the update."""

    old: str | None
    new: str | None
    stamp: str

    @property
    def is_submodule(self) -> bool:
        return (self.new or "").startswith("160000")


def stamp(file: Path) -> str:
    """Return ``ABSENT``, ``FOLDER``, or a string that changes whenever the file is written."""
    try:
        found = file.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return ABSENT
    return FOLDER if stat.S_ISDIR(found.st_mode) else f"{found.st_ino} {found.st_size} {found.st_mtime_ns}"


def plan(checkout: RepoContext, old: CommitId, new: CommitId) -> dict[str, FileUpdate]:
    """Return the paths that an update would write. Git leaves a path with staged changes alone, or refuses."""
    staged = set(checkout.run("diff-index", "--cached", "--name-only", "-z", old, "--", slow=True).paths)
    listed = checkout.run("diff-tree", "-r", "-z", "--ignore-submodules=none", old, new, slow=True).paths
    updates = {}
    for details, path in zip(listed[::2], listed[1::2], strict=True):
        old_mode, new_mode, old_id, new_id, _ = details.removeprefix(":").split()
        if path not in staged:
            updates[path] = FileUpdate(
                _entry(old_mode, old_id), _entry(new_mode, new_id), stamp(checkout.directory / path)
            )
    return updates


def _entry(mode: str, object_id: str) -> str | None:
    return f"{mode} {object_id}" if int(mode) else None


def _journal(checkout: RepoContext) -> Path:
    return home_subdir(checkout.git, "landing") / sha256(bytes(checkout.git_dir)).hexdigest()[:32]


def record(checkout: RepoContext, updates: Mapping[str, FileUpdate]) -> None:
    write_line(_journal(checkout), json.dumps({path: astuple(update) for path, update in updates.items()}))
    sync_to_disk(_journal(checkout))


def forget(checkout: RepoContext) -> None:
    _journal(checkout).unlink(missing_ok=True)


def roll_back(checkout: RepoContext, *, just_now: bool = False) -> None:
    """Undo the recorded update, if there is one, at each path that HEAD still has in its old version.

    ``just_now`` means that the user has had no time to edit a file since git stopped. The journal stays if this fails.
    """
    if not (recorded := read_line(_journal(checkout))):
        return
    if (lock := checkout.git_dir / "index.lock").exists():
        # The git that wrote the files has either outlived our process or been killed.
        wait_for_git(checkout.git, checkout.directory)
        clear_stale_locks([lock])
    updates = {path: FileUpdate(*fields) for path, fields in json.loads(recorded).items()}
    committed = _entries(checkout, updates, "ls-tree", "-z", "-r", "HEAD")
    updates = {path: update for path, update in updates.items() if committed.get(path) == update.old}
    # Delete first, which frees the space that the other steps need.
    for path in list(_written_by_git(checkout, updates, just_now)):
        (checkout.directory / path).unlink()
    for path in (path for path, update in updates.items() if update.stamp == ABSENT):
        _remove_empty_folders(checkout.directory, Path(path))
    restored = _restore_index(checkout, updates)
    missing = [
        path for path in restored if updates[path].stamp != ABSENT and stamp(checkout.directory / path) == ABSENT
    ]
    checkout.run("checkout-index", "-z", "--stdin", stdin=_terminated(missing), slow=True)
    forget(checkout)


def _entries(checkout: RepoContext, paths: Container[str], *command: str) -> dict[str, str]:
    """Return the entries that ``ls-tree`` or ``ls-files --stage`` lists for these paths. HEAD may be unborn."""

    def is_wanted(record: bytes) -> bool:
        return os.fsdecode(record.partition(b"\t")[2]) in paths

    listed = checkout.run(*command, ok=(0, 128) if "HEAD" in command else (0,), keep=is_wanted, slow=True).paths
    found = (record.partition("\t") for record in listed)
    return {path: " ".join(re.findall(r"\b[0-9a-f]{6,}", details)) for details, _, path in found}


def _written_by_git(checkout: RepoContext, updates: Mapping[str, FileUpdate], just_now: bool) -> Iterator[str]:
    """Yield the paths at which there is a file with the new content, or with the start of the new or old content."""
    top = checkout.directory.resolve()
    changed = [
        path
        for path, update in updates.items()
        if stamp(top / path) not in (update.stamp, ABSENT, FOLDER)
        and (top / path).parent.resolve() == (top / path).parent
    ]
    hashes = _hashes(checkout, [path for path in changed if not (top / path).is_symlink()])
    for path in changed:
        old, new = (entry and entry.split()[1] for entry in (updates[path].old, updates[path].new))
        if path in hashes and hashes[path] in (old, new):
            if hashes[path] == new:
                yield path
        elif any(_is_start_of(checkout, path, blob, just_now) for blob in filter(None, (new, old))):
            yield path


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


def _remove_empty_folders(top: Path, path: Path) -> None:
    for folder in (path, *path.parents[:-1]):
        with suppress(OSError):
            (top / folder).rmdir()


def _restore_index(checkout: RepoContext, updates: Mapping[str, FileUpdate]) -> list[str]:
    """Put back the entries that git has updated. Return the paths that the index then has in their old version."""
    indexed = _entries(checkout, updates, "ls-files", "-z", "--stage")
    updated = {path: update for path, update in updates.items() if indexed.get(path) == update.new}
    if updated:
        lines = (f"{update.old or '0 ' + indexed[path].split()[1]}\t{path}" for path, update in updated.items())
        checkout.run("update-index", "-z", "--index-info", stdin=_terminated(lines), slow=True)
        if checkout.run("config", "--type=bool", "core.sparseCheckout", ok=(0, 1)).line == "true":
            outside = (path for path, update in updated.items() if update.old and update.stamp == ABSENT)
            checkout.run("update-index", "--skip-worktree", "-z", "--stdin", stdin=_terminated(outside), slow=True)
    return [path for path, update in updates.items() if update.old and indexed.get(path) in (update.old, update.new)]


def _terminated(lines: Iterable[str]) -> bytes:
    return nul_terminated(map(os.fsencode, lines))
