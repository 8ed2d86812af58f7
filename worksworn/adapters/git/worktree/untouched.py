"""Finds the files that git calls modified although nobody changed them.

Git compares a file with its blob after converting it. If the file was committed before a rule for line endings, ident,
encoding or a filter came to apply to it, that conversion differs from the blob as soon as the file is checked out.
"""

import filecmp
import time
from collections.abc import Container, Mapping

from attrs import evolve

from worksworn.adapters.git.disk import scratch_dir
from worksworn.adapters.git.repo_context import ANY_STATUS, RepoContext
from worksworn.adapters.git.worktree.entries import Difference, Entry, blob_id, differences, path_list
from worksworn.domain.errors import tells_of_full_disk

_CLOCK_TICK_S = 1.05


def edits(context: RepoContext) -> list[Difference]:
    """Return the files that may differ from the index. Git goes by their times and sizes, and stores nothing."""
    return list(differences(context, "diff-files", "-0", "--ignore-submodules=dirty"))


def untouched_edits(context: RepoContext, found: list[Difference]) -> set[str]:
    """Return the paths among ``edits`` whose content is still what git checked out."""
    return untouched(context, {edit.path: edit.old for edit in found if edit.status == "M" and edit.new.is_file})


def really_changed(context: RepoContext, status: list[str]) -> list[str]:
    """Return the paths in these rows of ``git status --porcelain``, except for the untouched files."""
    suspects = {row[3:] for row in status if row.startswith(" M")}
    found = [edit for edit in edits(context) if edit.path in suspects] if suspects else []
    same = untouched_edits(context, [edit for edit in found if edit.old.mode == edit.new.mode])
    return [row[3:] for row in status if row[3:] not in same]


def untouched(context: RepoContext, entries: Mapping[str, Entry], tree: str | None = None) -> set[str]:
    """Return the files that match their entry in ``tree``, or else in the index, either raw or as checked out."""
    files = {path: context.directory / path for path, entry in entries.items() if entry.is_file}
    files = {path: file for path, file in files.items() if file.is_file() and not file.is_symlink()}
    raw = {path for path, file in files.items() if blob_id(file, entries[path].id) == entries[path].id}
    if not (rest := files.keys() - raw):
        return raw
    with scratch_dir(context.git) as scratch:
        # In an empty folder git takes the attributes from the index, and not from files that were edited since.
        (folder := scratch / "files").mkdir()
        empty = evolve(context, directory=folder).using({"core.sparseCheckout": "false", "core.splitIndex": "false"})
        if tree:
            empty = empty.using(GIT_INDEX_FILE=str(scratch / "index"))
            empty.run("read-tree", tree, slow=True)
        # A file that cannot be checked out counts as edited, unless it could be once the disk has room.
        done = empty.run("checkout-index", "-z", "--stdin", stdin=path_list(rest), ok=ANY_STATUS, slow=True)
        if done.code and (tells_of_full_disk(done.cause) or b"unable to write file" in done.err):
            raise done.failure()
        written = (path for path in rest if (folder / path).is_file())
        return raw | {path for path in written if filecmp.cmp(folder / path, files[path], shallow=False)}


def settle(context: RepoContext, only: Container[str] | None = None) -> None:
    """Make git see the untouched files as unmodified, because it refuses to merge over a modified file."""
    context.run("update-index", "-q", "--refresh", ok=ANY_STATUS, slow=True)
    found = [edit for edit in edits(context) if only is None or (edit.path in only and edit.old.mode == edit.new.mode)]
    if paths := untouched_edits(context, found):
        context.run("checkout-index", "--force", "--index", "-z", "--stdin", stdin=path_list(paths), slow=True)
        # Git trusts a file's recorded time, and skips the comparison, only if the index is of a later second.
        time.sleep(_CLOCK_TICK_S)
        (context.git_dir / "index").touch()
