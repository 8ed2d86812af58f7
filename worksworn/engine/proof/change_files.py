"""Reads the text of a change's files, within limits."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache

from worksworn.domain.proof.check_commands import ReadFile
from worksworn.domain.value_objects.git_facts import Change, Repo
from worksworn.domain.value_objects.ids import CommitId
from worksworn.ports import CommitFiles

FILE_BYTES = 1024 * 1024
TOTAL_BYTES = 16 * 1024 * 1024
BATCH_FILES = 100


def read_texts(files: CommitFiles, repo: Repo, commit: CommitId, paths: Iterable[str]) -> dict[str, str]:
    """Return the text files among ``paths`` that fit the limits. Tests and their settings are read first."""
    waiting = sorted(paths, key=lambda path: (not ("test" in path or "spec" in path or "/" not in path), path))
    texts, room = {}, TOTAL_BYTES
    for start in range(0, len(waiting), BATCH_FILES):
        for path, content in files.read_many(
            repo, commit, waiting[start : start + BATCH_FILES], FILE_BYTES + 1
        ).items():
            room -= len(content)
            if len(content) <= FILE_BYTES:
                texts[path] = content.decode("utf-8-sig", errors="replace")
        if room <= 0:
            break
    return texts


def reader(files: CommitFiles, repo: Repo, commit: CommitId) -> ReadFile:
    """Return a reader for the paths that a script names, which may be outside the repository or no path at all."""

    def read(path: str) -> str | None:
        is_inside = path.isprintable() and not path.startswith(("/", ".."))
        return read_texts(files, repo, commit, [path]).get(path) if is_inside else None

    return cache(read)


def unread(changes: Sequence[Change], new_texts: Mapping[str, str], paths: Iterable[str]) -> Iterator[str]:
    """Yield those of ``paths`` that got new lines which were not read."""
    wanted = set(paths)
    return (each.path for each in changes if each.insertions and each.path in wanted and each.path not in new_texts)
