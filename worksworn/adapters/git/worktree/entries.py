"""Reads and writes the entries of trees and of the index, however many there are."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from worksworn.adapters.git.repo_context import RepoContext

GITLINK = "160000"
SYMLINK = "120000"
ABSENT = "000000"


class Entry(NamedTuple):
    mode: str
    id: str

    @property
    def is_file(self) -> bool:
        return self.mode.startswith("100")


class Difference(NamedTuple):
    path: str
    old: Entry
    new: Entry
    status: str


def nul_terminated(records: Iterable[bytes]) -> bytes:
    return b"".join(record + b"\0" for record in records)


def path_list(paths: Iterable[str]) -> bytes:
    return nul_terminated(map(os.fsencode, paths))


def listed(context: RepoContext, *args: str, stdin: bytes = b"") -> list[str]:
    """Return a command's NUL-terminated records. A list of files is as long as the job, so it has no output limit."""
    records: list[bytes] = []
    context.run(*args, stdin=stdin, keep=records.append, slow=True)
    return list(map(os.fsdecode, records))


def differences(context: RepoContext, command: str, *args: str, stdin: bytes = b"") -> Iterator[Difference]:
    """Yield what one of git's diff commands finds. For a merge commit, ``old`` is the first parent's entry."""
    records = iter(listed(context, command, "--raw", "-z", "--no-renames", "--no-abbrev", *args, stdin=stdin))
    for header in records:
        *fields, status = header.lstrip(":").split()
        modes, ids = fields[: len(fields) // 2], fields[len(fields) // 2 :]
        yield Difference(next(records), Entry(modes[0], ids[0]), Entry(modes[-1], ids[-1]), status)


def tree_entries(context: RepoContext, tree: str) -> dict[str, Entry]:
    rows = (record.partition("\t") for record in listed(context, "ls-tree", "-r", "-z", "--full-tree", tree))
    return {path: Entry(details[:6], details.rpartition(" ")[2]) for details, _, path in rows}


def set_entries(context: RepoContext, entries: Mapping[str, Entry]) -> None:
    """Put the entries in the index, without reading any file. The mode ``ABSENT`` removes an entry."""
    if entries:
        rows = path_list(f"{entry.mode} {entry.id}\t{path}" for path, entry in entries.items())
        context.run("update-index", "--replace", "-z", "--index-info", stdin=rows, slow=True)


def absent(any_id: str) -> Entry:
    return Entry(ABSENT, "0" * len(any_id))


def blob_id(file: Path, any_id: str) -> str:
    """Return the id that the file's bytes have as a blob, in the hash of ``any_id``, without storing them."""
    start = hashlib.new("sha1" if len(any_id) == 40 else "sha256", b"blob %d\0" % file.stat().st_size)
    with file.open("rb") as content:
        return hashlib.file_digest(content, lambda: start).hexdigest()
