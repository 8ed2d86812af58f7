"""The facts about a file, on disk or in a commit, from which the domain decides whether it is work."""

import os
import re
import stat
from functools import cached_property

from worksworn.adapters.git.hand_in.pasted_secrets import MOST_SEARCHED_BYTES
from worksworn.adapters.git.hand_in.surroundings import Surroundings
from worksworn.adapters.git.worktree.entries import SYMLINK, Entry, blob_id
from worksworn.domain.value_objects.file_names import folders_of

_MARKER = re.compile(rb"^(<{7,}|>{7,})(?: .*)?\r?$", re.MULTILINE)
_FENCE = re.compile(rb"^ {0,3}(?:```|~~~).*$", re.MULTILINE)
_START_BYTES = 100


class _File:
    def __init__(self, around: Surroundings, path: str) -> None:
        self._around = around
        self.path = path

    @property
    def size_in_base(self) -> int:
        entry = self._around.base.get(self.path)
        return int(self._around.context.run("cat-file", "-s", entry.id).line) if entry and entry.is_file else 0

    @property
    def from_setup(self) -> bool:
        path = self.path
        while path and path not in self._around.excluded:
            path = os.path.dirname(path)
        if path:
            return True
        # An edit to a file of the repository is work, even if setup changed that file first.
        if self.path in self._around.base:
            return self._around.is_as_setup_left_it(self.path)
        return self.path in (self._around.record.from_setup or ())

    @property
    def inner_worktree(self) -> str | None:
        return next(filter(self._around.is_worktree, folders_of(self.path)), None)

    @property
    def has_copied_path(self) -> bool:
        return self.path in self._around.record.copies and self.path not in self._around.base


class DiskFile(_File):
    """Implements ``File`` for a file in the worktree."""

    def __init__(self, around: Surroundings, path: str, ignored: bool) -> None:
        super().__init__(around, path)
        self.ignored = ignored

    @cached_property
    def _stat(self) -> os.stat_result:
        return os.lstat(f"{self._around.context.directory}/{self.path}")

    @cached_property
    def id(self) -> str:
        is_file = stat.S_ISREG(self._stat.st_mode)
        return blob_id(self._around.context.directory / self.path, self._around.head) if is_file else self.link or ""

    @property
    def size(self) -> int:
        return self._stat.st_size

    @cached_property
    def start(self) -> bytes:
        if not stat.S_ISREG(self._stat.st_mode):
            return b""
        with (self._around.context.directory / self.path).open("rb") as content:
            return content.read(_START_BYTES)

    @property
    def link(self) -> str | None:
        return os.readlink(self._around.context.directory / self.path) if stat.S_ISLNK(self._stat.st_mode) else None

    @property
    def adds_markers(self) -> bool:
        if self.path in self._around.conflicted or not stat.S_ISREG(self._stat.st_mode):
            return False
        content = (self._around.context.directory / self.path).read_bytes()
        if self.path.endswith((".md", ".mdx")):
            # A manual shows markers in a code block.
            content = b"".join(_FENCE.split(content)[::2])
        if not _has_markers(content):
            return False
        old = self._around.base.get(self.path)
        # A file that already shows conflicts is a fixture or a manual, and may well gain another.
        blob = self._around.context.run("cat-file", "blob", old.id, truncate=True) if old and old.is_file else None
        return not (blob and _has_markers(blob.out))

    @property
    def in_lfs(self) -> bool:
        context = self._around.context
        named = context.run("check-attr", "-z", "filter", "--", self.path).records[2:] == [b"lfs"]
        return named and not context.run("config", "--get-regexp", r"^filter\.lfs\.(clean|process)$", ok=(0, 1)).code

    @property
    def moved(self) -> bool:
        return bool(self._around.deleted_ids) and self.id in self._around.deleted_ids

    @property
    def copied(self) -> bool:
        sizes = self._around.record.copy_sizes
        return self.has_copied_path or (bool(sizes) and self.size in sizes and self.id in self._around.copied_ids)

    @property
    def has_copied_secret(self) -> bool:
        secrets = self._around.copied_secrets
        if not secrets or not stat.S_ISREG(self._stat.st_mode) or self.size > MOST_SEARCHED_BYTES:
            return False
        return secrets.are_in((self._around.context.directory / self.path).read_bytes())


class CommittedFile(_File):
    """Implements ``File`` for a version in one of the worker's commits.

    A link or markers that the worker has since corrected harm nobody, so only names, sizes and secrets are judged.
    """

    ignored = adds_markers = in_lfs = False
    link = None
    start = b""

    def __init__(self, around: Surroundings, path: str, entry: Entry, size: int) -> None:
        super().__init__(around, path)
        self.size = 0 if entry.mode == SYMLINK else size
        self.moved = entry.id in around.deleted_ids
        self.copied = self.has_copied_path or entry.id in around.copied_ids
        self._id = entry.id

    @property
    def has_copied_secret(self) -> bool:
        secrets = self._around.copied_secrets
        if not secrets or not 0 < self.size <= MOST_SEARCHED_BYTES:
            return False
        return secrets.are_in(self._around.context.run("cat-file", "blob", self._id, truncate=True).out)


def _has_markers(content: bytes) -> bool:
    """Return whether this is text in which an opening marker is followed by a closing one."""
    if b"<<<<<<<" not in content or b"\0" in content[:8000]:
        return False
    return b"<>" in b"".join(marker[:1] for marker in _MARKER.findall(content))
