"""Lists the changes between two commits or trees and builds their patch.

The results depend neither on unusual file names nor on the settings and attributes with which git can hide a change.
"""

import json
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import Literal

from attrs import evolve

from worksworn.adapters.git.command import Output, readable
from worksworn.adapters.git.repo_context import RepoContext
from worksworn.domain.value_objects.git_facts import Change
from worksworn.domain.value_objects.patch_text import CUT, paths_of

_Paths = tuple[str | None, str]
"""A file's ``old_path`` and ``path``."""

FILE_PATCH_BYTES = 256 * 1024

_KINDS: dict[bytes, Literal["added", "deleted", "renamed"]] = {b"A": "added", b"D": "deleted", b"R": "renamed"}
_BINARY = re.compile(rb"(?m)^Binary files .* differ$")
_FILES_PER_CALL = 200
_SAMPLE_BYTES = 16 * 1024


def merge_base(context: RepoContext, old: str, new: str) -> str:
    """Return the merge base of the two commits, or ``old`` if their histories are unrelated."""
    return context.run("merge-base", "--end-of-options", old, new, ok=(0, 1)).line or old


def changes_between(context: RepoContext, old: str, new: str) -> tuple[Change, ...]:
    """Return the files that differ between ``old`` and ``new``, with renames detected and lines counted."""
    listed = _diff_tree(context, "-r", "-z", "--raw", "--numstat", "--end-of-options", old, new)
    # Git prints the status and names of every file first, and then their line counts in the same order.
    fields = iter(listed.records)
    files: list[tuple[bytes, list[str]]] = []
    counts: list[list[int]] = []
    for field in fields:
        if field.startswith(b":"):
            letter = field.split()[-1][:1]
            files.append((letter, [readable(next(fields)) for _ in range(2 if letter == b"R" else 1)]))
            continue
        *lines, path = field.split(b"\t", 2)
        counts.append([0 if count == b"-" else int(count) for count in lines])
        if not path:
            next(fields), next(fields)
    return tuple(
        Change(names[-1], _KINDS.get(letter, "modified"), added, deleted, names[0] if letter == b"R" else None)
        for (letter, names), (added, deleted) in zip(files, counts, strict=True)
    )


def patch(context: RepoContext, old: str, new: str) -> str:
    """Return the whole patch. If it exceeds the output limit, truncate it and add a last line that reports this."""
    output = _diff_tree(context, "--patch", "--end-of-options", old, new, truncate=True)
    parts = list(_parts(output))
    texts = _hidden_texts(context, old, new, parts)
    whole = readable(b"".join(texts.get(paths, part) for paths, part in parts))
    if not output.truncated:
        return whole
    return f"{whole}[The diff is cut at {len(output.out)} bytes. For all of it, run: git diff {old} {new}]\n"


def patch_for_files(context: RepoContext, old: str, new: str, files: Sequence[Change], advice: str = "") -> str:
    """Return the patch of ``files``. Each file is truncated separately, so that a huge one cannot hide the others.

    ``advice`` says how to read the rest of a truncated one, if git cannot show it later.
    """
    wanted = list(dict.fromkeys((file.old_path, file.path) for file in files))
    batches = (wanted[at : at + _FILES_PER_CALL] for at in range(0, len(wanted), _FILES_PER_CALL))
    return "".join(text for batch in batches for text in _file_patches(context, old, new, batch, advice))


def _file_patches(context: RepoContext, old: str, new: str, files: Sequence[_Paths], advice: str) -> list[str]:
    output = _patch_of(context, old, new, files)
    is_cut, parts = output.truncated, list(_parts(output))
    del output  # Free the memory: this output can be as large as the limit, and each call below may use as much.
    if is_cut and len(files) > 1:
        del parts[-1:]
    texts = _hidden_texts(context, old, new, parts)
    found = {paths: texts.get(paths, part)[: FILE_PATCH_BYTES + 1] for paths, part in parts}
    del parts, texts

    def text_of(paths: _Paths) -> str:
        # Among fewer files than the whole diff has, git can pair the renames differently. One pair leaves it no choice.
        if paths not in found and len(files) > 1:
            return _file_patches(context, old, new, [paths], advice)[0]
        part = found.get(paths) or _bare_header(paths[1])
        if paths in found and len(part) <= FILE_PATCH_BYTES and not (is_cut and len(files) == 1):
            return readable(part)
        rest = advice or f"run: {_command(context, old, new, paths)}"
        return readable(part[: part.rfind(b"\n", 0, FILE_PATCH_BYTES) + 1]) + CUT.format(rest)

    return list(map(text_of, files))


def _bare_header(path: str) -> bytes:
    """Stand in for a part that git did not print, so that the note below it is not taken for another file's."""
    old, new = (json.dumps(f"{side}/{path}", ensure_ascii=False) for side in "ab")
    return f"diff --git {old} {new}\n".encode()


def _diff_tree(context: RepoContext, *args: str, truncate: bool = False) -> Output:
    # Git takes attributes such as `-diff` from the working tree and the index, so give it neither.
    blind = evolve(context, directory=context.git_dir).using(
        {"core.attributesFile": os.devnull}, GIT_INDEX_FILE=str(context.git_dir / "no-such-index")
    )
    return blind.run("diff-tree", "-M", "--ignore-submodules=none", *args, truncate=truncate, slow=True)


def _patch_of(context: RepoContext, old: str, new: str, files: Sequence[_Paths], *options: str) -> Output:
    names = [spec for paths in files for name in paths if name for spec in _pathspecs(name)]
    return _diff_tree(context, "--patch", *options, "--end-of-options", old, new, "--", *names, truncate=True)


def _parts(output: Output) -> Iterator[tuple[_Paths, bytes]]:
    """Yield each file's part of a patch, in whole lines. The two sections of a file that changed its type are one."""
    out = output.out
    # Every line of content starts with "+", "-" or a space, so this matches only a header.
    headers = groupby(re.finditer(rb"(?m)^diff --git .*\n", out), lambda header: header[0])
    starts = [next(same).start() for _, same in headers]
    for start, end in pairwise([*starts, out.rfind(b"\n") + 1]):
        first_hunk = out.find(b"\n@@ ", start, end)
        yield paths_of(readable(out[start : end if first_hunk < 0 else first_hunk])), out[start:end]


def _hidden_texts(
    context: RepoContext, old: str, new: str, parts: Sequence[tuple[_Paths, bytes]]
) -> dict[_Paths, bytes]:
    """Return the lines of the files that git calls binary although they are text: one NUL in a comment is enough."""
    binary = [paths for paths, part in parts if _BINARY.search(part)]
    texts: dict[_Paths, bytes] = {}
    for at in range(0, len(binary), _FILES_PER_CALL):
        output = _patch_of(context, old, new, binary[at : at + _FILES_PER_CALL], "--text")
        complete = list(_parts(output))[: -1 if output.truncated else None]
        texts |= {paths: part for paths, part in complete if paths in binary and _is_text(part)}
    return texts


def _is_text(part: bytes) -> bool:
    """Return whether the part's lines start as text: under one character in 20 is a control or is not UTF-8."""
    start = part.find(b"\n@@ ")
    hunks = part[start : start + _SAMPLE_BYTES].partition(b" @@")[2].decode(errors="replace") if start >= 0 else ""
    return len(re.findall(r"[\0-\x08\x0e-\x1f\ufffd]", hunks)) < len(hunks) / 20


def _spellings(name: str) -> set[bytes]:
    """Return the name of each file that ``name`` may stand for.

    ``readable`` writes a byte that is not UTF-8 as ``\\xNN``, but a file name may also contain those characters
    literally.
    """
    raw = re.sub(rb"\\x([89a-f][0-9a-f])", lambda found: bytes.fromhex(found[1].decode()), name.encode())
    return {name.encode(), raw}


def _pathspecs(name: str) -> Iterator[str]:
    """A literal pathspec also matches everything in a folder of that name. A glob does not, so escape the last byte."""
    for spelling in _spellings(name):
        yield ":(glob)" + os.fsdecode(re.sub(rb"(?s)[*?[\\]|.\Z", rb"\\\g<0>", spelling))


def _command(context: RepoContext, old: str, new: str, paths: _Paths) -> str:
    """Return a command that prints the file's whole diff. It leaves out a name that would not survive being copied."""
    names = [name for name in paths if name]
    is_plain = all(name.isprintable() and "\\" not in name and not name.startswith(":") for name in names)
    folder = ["-C", str(context.directory)] * str(context.directory).isprintable()
    return shlex.join(["git", *folder, "diff", "--text", old, new, *(["--", *names] * is_plain)])
