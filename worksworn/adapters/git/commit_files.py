"""Lists and reads the files of a commit in batches, without starting a git process for each file."""

import os
import re
from collections.abc import Callable, Iterator, Sequence

from worksworn.adapters.git.partial_clones import present
from worksworn.adapters.git.repo_context import RepoContext
from worksworn.adapters.git.sparse import wanted_sparsity
from worksworn.domain.errors import Fault

_HEADER_BYTES = 100
_BLOB = re.compile(rb"([0-9a-f]+) blob (\d+)")
_HEADER_WITH_BODY = re.compile(rb"(?:symlink|dangling|loop|notdir) (\d+)")


def list_files(context: RepoContext, commit: str, wanted: Callable[[str], bool]) -> dict[str, str | None]:
    """Map each wanted file in the commit to None or, if it is a symlink, to its target.

    A file that a sparse partial clone has never fetched is left out, as it is from the user's own checkout.
    """
    files: dict[str, str] = {}
    links: dict[str, str] = {}

    def collect(record: bytes) -> None:
        details, _, path = os.fsdecode(record).partition("\t")
        if details.startswith("120000") and wanted(path):
            links[path] = details.split()[2]
        elif details.startswith("100") and wanted(path):
            files[path] = details.split()[2]

    # Process the records as they arrive, because the listing of a large tree exceeds the output limit.
    context.run("ls-tree", "-r", "-z", "--full-tree", "--end-of-options", commit, keep=collect, slow=True)
    if _omits_files(context):
        local = present(context, (*files.values(), *links.values()))
        files, links = ({path: blob for path, blob in found.items() if blob in local} for found in (files, links))
    targets = dict(blob_contents(context, dict.fromkeys(links.values(), 4096), 4096))
    return dict.fromkeys(files) | {path: os.fsdecode(targets[blob]) for path, blob in links.items()}


def _omits_files(context: RepoContext) -> bool:
    return context.is_partial and wanted_sparsity(context) is not None


def read_files(context: RepoContext, commit: str, paths: Sequence[str], most_bytes: int) -> dict[str, bytes]:
    """Return the first ``most_bytes`` of each path that is a file, following symlinks within the commit."""
    # Git would resolve a path that starts with "./" or "../" against its working directory.
    plain = [path for path in paths if "\0" not in path and not path.startswith(("./", "../"))]
    find = _local_blobs if plain and _omits_files(context) else _blobs
    blobs = dict(find(context, commit, plain)) if plain else {}
    contents = dict(blob_contents(context, dict(blobs.values()), most_bytes))
    return {path: contents[blob] for path, (blob, _) in blobs.items()}


def _local_blobs(context: RepoContext, commit: str, paths: Sequence[str]) -> list[tuple[str, tuple[str, int]]]:
    """Return what ``_blobs`` yields, without the files that were never fetched."""
    try:
        return list(_blobs(context.offline(), commit, paths))
    except Fault as fault:
        # Some versions of git stop at the first such file, so halve the list until that file is alone.
        if "from promisor remote" not in fault.message:
            raise
    halves = (paths[: len(paths) // 2], paths[len(paths) // 2 :]) if len(paths) > 1 else ()
    return [found for half in halves for found in _local_blobs(context, commit, half)]


def _blobs(context: RepoContext, commit: str, paths: Sequence[str]) -> Iterator[tuple[str, tuple[str, int]]]:
    """Yield each path that resolves to a file, with the id and size of its blob."""
    names = [os.fsencode(f"{commit}:{path}") for path in paths]
    request = b"".join(name + b"\0" for name in names)
    output, offset = context.run("cat-file", "--batch-check", "--follow-symlinks", "-z", stdin=request).out, 0
    for path, name in zip(paths, names, strict=True):
        # Git echoes the name of a missing file, and that name may contain a newline.
        end = output.index(b"\n", offset + (len(name) if output.startswith(name, offset) else 0))
        line, offset = output[offset:end], end + 1
        if blob := _BLOB.fullmatch(line):
            yield path, (blob[1].decode(), int(blob[2]))
        elif other := _HEADER_WITH_BODY.fullmatch(line):
            offset += int(other[1]) + 1


def blob_contents(context: RepoContext, sizes: dict[str, int], most_bytes: int) -> Iterator[tuple[str, bytes]]:
    """Yield the id and the first ``most_bytes`` of each blob in ``sizes``."""
    for batch in _batches(sizes, context.git.config.git_output_bytes):
        output, offset = context.run("cat-file", "--batch", stdin="\n".join(batch).encode() + b"\n", truncate=True), 0
        for blob in batch:
            start = output.out.index(b"\n", offset) + 1
            header = _BLOB.fullmatch(output.out, offset, start - 1)
            if header is None:
                raise output.failure()
            yield blob, output.out[start : start + min(int(header[2]), most_bytes)]
            offset = start + int(header[2]) + 1


def _batches(sizes: dict[str, int], cap: int) -> list[list[str]]:
    """Group the blobs so that each group fits the output limit. A larger blob gets its own group and is truncated."""
    batches: list[list[str]] = []
    room = 0
    for blob, size in sizes.items():
        if size + _HEADER_BYTES > room:
            batches.append([])
            room = cap
        batches[-1].append(blob)
        room -= size + _HEADER_BYTES
    return batches
