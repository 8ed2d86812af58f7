"""Lists the changes between two commits or trees and builds their patch.

The results depend neither on unusual file names nor on the settings and attributes with which git can hide a change.
"""

import json
import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, pairwise
from typing import Literal

from attrs import evolve, frozen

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


@frozen
class _Part:
    """The start of one file's patch. If it ``is_cut``, its last line may be too."""

    text: bytes
    is_cut: bool = False


def merge_base(context: RepoContext, old: str, new: str) -> str:
    """Return the merge base of the two commits, or ``old`` if their histories are unrelated."""
    return context.run("merge-base", "--end-of-options", old, new, ok=(0, 1)).line or old


def changes_between(context: RepoContext, old: str, new: str) -> tuple[Change, ...]:
    """Return the files that differ between ``old`` and ``new``, with renames detected and lines counted."""
    listed = _diff_tree(context, "-r", "-z", "--raw", "--numstat", "--end-of-options", old, new)
    # Git prints the status and names of every file first, and then their line counts in the same order.
    fields = iter(listed.records)
    files: list[tuple[bytes, _Paths]] = []
    counts: list[tuple[int, int] | None] = []
    for field in fields:
        if field.startswith(b":"):
            letter = field.split()[-1][:1]
            old_path = readable(next(fields)) if letter == b"R" else None
            files.append((letter, (old_path, readable(next(fields)))))
            continue
        added, deleted, path = field.split(b"\t", 2)
        counts.append(None if added == b"-" else (int(added), int(deleted)))
        if not path:
            next(fields), next(fields)
    hidden = _hidden_counts(context, old, new, [paths for (_, paths), n in zip(files, counts, strict=True) if not n])
    return tuple(
        Change(paths[1], _KINDS.get(letter, "modified"), *(lines or hidden.get(paths, (0, 0))), old_path=paths[0])
        for (letter, paths), lines in zip(files, counts, strict=True)
    )


def patch(context: RepoContext, old: str, new: str) -> str:
    """Return the whole patch. If it exceeds the output limit, truncate it and add a last line that reports this."""
    output = _diff_tree(context, "--patch", "--end-of-options", old, new, truncate=True)
    parts = [(paths, _Part(text)) for paths, text in _parts(output)]
    texts = _hidden_texts(context, old, new, dict(parts))
    whole = "".join(_shown(context, old, new, paths, texts.get(paths, part)) for paths, part in parts)
    if not output.truncated:
        return whole
    return f"{whole}[The diff is cut at {len(output.out)} bytes. For all of it, run: git diff {old} {new}]\n"


def patch_for_files(context: RepoContext, old: str, new: str, files: Sequence[Change], advice: str = "") -> str:
    """Return the patch of ``files``. Each file is truncated separately, so that a huge one cannot hide the others.

    ``advice`` says how to read the rest of a truncated one, if git cannot show it later.
    """
    wanted = list(dict.fromkeys((file.old_path, file.path) for file in files))
    found = dict(_read(context, old, new, wanted))
    found |= _hidden_texts(context, old, new, found)
    parts = ((paths, found.get(paths) or _Part(_bare_header(paths[1]), is_cut=True)) for paths in wanted)
    return "".join(_shown(context, old, new, paths, part, advice) for paths, part in parts)


def _shown(context: RepoContext, old: str, new: str, paths: _Paths, part: _Part, advice: str = "") -> str:
    if not part.is_cut:
        return readable(part.text)
    rest = advice or f"run: {_command(context, old, new, paths)}"
    return readable(part.text[: part.text.rfind(b"\n") + 1]) + CUT.format(rest)


def _read(
    context: RepoContext, old: str, new: str, files: Sequence[_Paths], *options: str
) -> Iterator[tuple[_Paths, _Part]]:
    """Yield the part of each file, in any order. Git is asked again for those that it left out."""
    if not files:
        return
    output, missing = _patch_of(context, old, new, files, *options), dict.fromkeys(files)
    parts = dict(_parts(output))
    unfinished = next(reversed(parts), None) if output.truncated else None
    for paths in filter(parts.__contains__, files):
        is_long = len(parts[paths]) > FILE_PATCH_BYTES
        if is_long or paths != unfinished or len(files) == 1:
            del missing[paths]
            yield paths, _Part(parts[paths][:FILE_PATCH_BYTES], is_long or paths == unfinished)
    del output, parts  # Free the memory: this output can be as large as the limit, and each call below may use as much.
    if len(files) > 1:
        # Among fewer files than the whole diff has, git can pair the renames differently. One pair leaves it no choice.
        rest = list(missing)
        size = 1 if len(rest) == len(files) <= _FILES_PER_CALL else _FILES_PER_CALL
        for at in range(0, len(rest), size):
            yield from _read(context, old, new, rest[at : at + size], *options)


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
    """The patch may have other files too: git compares each pathspec with every file, so many cost more than none."""
    named = files if len(files) <= _FILES_PER_CALL else ()
    names = [spec for paths in named for name in paths if name for spec in _pathspecs(name)]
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


def _hidden_texts(context: RepoContext, old: str, new: str, parts: Mapping[_Paths, _Part]) -> dict[_Paths, _Part]:
    """Return the lines of the files that git calls binary although they are text: one NUL in a comment is enough."""
    binary = [paths for paths, part in parts.items() if _BINARY.search(part.text)]
    return {paths: part for paths, part in _read(context, old, new, binary, "--text") if _is_text(part.text)}


def _hidden_counts(context: RepoContext, old: str, new: str, binary: Sequence[_Paths]) -> dict[_Paths, tuple[int, int]]:
    """Count the lines of such files. Every merge lists its changes, so this reads no more than one call's output."""
    parts = _parts(_patch_of(context, old, new, binary, "--text")) if binary else ()
    hunks = ((paths, _hunks(part)) for paths, part in parts if _is_text(part))
    return {paths: (lines.count(b"\n+"), lines.count(b"\n-")) for paths, lines in hunks}


def _hunks(part: bytes) -> bytes:
    """Return a part without its headers and git's notes. Each line of content follows a newline."""
    return re.sub(rb"(?ms)^diff --git .*?(?:^@@ [^\n]*|\Z)|^\\ [^\n]*", b"", part)


def _is_text(part: bytes) -> bool:
    """Return whether the part's lines start as text: under one character in 20 is a control or is not UTF-8."""
    start = _hunks(part[:_SAMPLE_BYTES]).strip(b"\n").decode(errors="replace")
    return len(re.findall(r"[\0-\x08\x0e-\x1f\ufffd]", start)) < len(start) / 20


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
