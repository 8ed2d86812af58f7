"""Starts a merge in a worktree, and finds the conflicts that are still unresolved.

A conflict counts as resolved when its markers are gone and the file has been either edited or staged. Staging is not
required, because a sandboxed agent may be unable to write the index.
"""

import os
import re
from collections import Counter
from collections.abc import Iterable
from hashlib import file_digest
from pathlib import Path

from worksworn.adapters.git.command import readable
from worksworn.adapters.git.disk import read_line
from worksworn.adapters.git.repo_context import ANY_STATUS, RepoContext
from worksworn.adapters.git.worktree.metadata import ConflictedMerge, read_metadata, update_metadata
from worksworn.adapters.git.worktree.untouched import settle
from worksworn.domain.errors import Refused

_MARKER = "^((<{7,}|>{7,})( .*)?|={7,})\r?$"
_GREP = ("grep", "--no-color", "--no-line-number", "--no-column", "--text", "--extended-regexp")
_MAX_LISTED_PATHS = 20


def start_merge(context: RepoContext, ours: str, theirs: str) -> tuple[str, ...]:
    """Merge without committing, and return the conflicting paths."""
    settle(context)
    options = ("--no-ff", "--no-commit", "--strategy=ort", "--no-verify-signatures", "--no-autostash", "--quiet")
    done = context.run("merge", *options, "--end-of-options", theirs, ok=ANY_STATUS, slow=True)
    if done.code == 0:
        return ()
    # Detect a conflict from git's state and never from its output, because a filter or driver may print anything.
    if done.code != 1 or not context.commit("MERGE_HEAD"):
        raise done.failure()
    # If one side split a folder, git reports a conflict without marking any file as unmerged.
    paths = unmerged(context) or context.run("diff-index", "--cached", "--name-only", "-z", "HEAD", "--").paths
    record_conflicts(context, ours, theirs, paths)
    return display_paths(paths)


def record_conflicts(context: RepoContext, ours: str, theirs: str, paths: Iterable[str], **more: str) -> None:
    """Note how a merge left these conflicting paths, so that ``unresolved`` can tell which have been dealt with."""
    left = {path: _digest(context.directory / path) for path in paths}
    update_metadata(context.git_dir, merge=ConflictedMerge(ours, theirs, left, **more))


def display_paths(paths: Iterable[str]) -> tuple[str, ...]:
    """Return the paths sorted, as text that can be stored and displayed."""
    return tuple(sorted(readable(os.fsencode(path)) for path in paths))


def unmerged(context: RepoContext) -> list[str]:
    """Return the paths that the index marks as unmerged."""
    entries = context.run("ls-files", "--unmerged", "-z").paths
    return list(dict.fromkeys(entry.partition("\t")[2] for entry in entries))


def unresolved(context: RepoContext) -> dict[str, str]:
    """Map each path that is still in conflict to a phrase that describes the problem."""
    merge = read_metadata(context.git_dir).merge
    left = merge.left if merge else {}
    # Skip a path at which git left no file, such as one that both sides renamed: there is nothing to decide.
    untouched = {path for path, digest in left.items() if digest and digest == _digest(context.directory / path)}
    undecided = [path for path in unmerged(context) if path in untouched or path not in left]
    marked = [*(_markers_from_our_merge(context, merge) if merge else ()), *_markers_from_other_merge(context, merge)]
    return {
        **dict.fromkeys(undecided, "is undecided. Keep it with `git add`, or drop it with `git rm`."),
        **dict.fromkeys(marked, "still has conflict markers."),
    }


def refuse_unresolved(context: RepoContext) -> None:
    """Refuse with ``unresolved_conflict`` if the worktree has an unfinished rebase or an unresolved conflict."""
    if is_rebasing(context.git_dir):
        message = f"Cannot commit the work in {context.directory}: a rebase is in progress. Continue or abort it."
        raise Refused("unresolved_conflict", message)
    if found := unresolved(context):
        lines = [f"- {readable(os.fsencode(path))!r} {found[path]}" for path in sorted(found)[:_MAX_LISTED_PATHS]]
        lines += [f"- and {len(found) - len(lines)} more"] if len(found) > len(lines) else []
        merge = read_metadata(context.git_dir).merge or ConflictedMerge("", "", {})
        message = f"Cannot commit the work in {context.directory}: {merge.problem}. Fix these files there:"
        raise Refused("unresolved_conflict", "\n".join([message, *lines]))


def is_rebasing(git_dir: Path) -> bool:
    return (git_dir / "rebase-merge").exists() or (git_dir / "rebase-apply").exists()


def _markers_from_our_merge(context: RepoContext, merge: ConflictedMerge) -> list[str]:
    """Return the files that still contain conflict markers from the merge that ``start_merge`` began."""
    # The closing marker contains the commit id. Searching for that works with any marker length, and in moved files.
    pattern = f"^>+ {merge.theirs}"
    labelled = context.run(*_GREP, "--untracked", "-l", "-z", "-e", pattern, ok=(0, 1), slow=True).paths
    rest = merge.left.keys() - labelled
    return [*labelled, *(path for path in rest if _new_markers(context, path, (merge.ours, merge.theirs)))]


def _markers_from_other_merge(context: RepoContext, ours: ConflictedMerge | None) -> list[str]:
    """Return the files with conflict markers, staged or not, from a manual merge, cherry-pick or revert."""
    heads = (head for name in ("MERGE", "CHERRY_PICK", "REVERT") for head in read_heads(context, f"{name}_HEAD"))
    others = [head for head in heads if not ours or head != ours.theirs]
    if not others:
        return []
    changed = context.run("diff-index", "--name-only", "-z", "HEAD", "--", slow=True).paths
    # These files may never have conflicted, so a line of "=" without other markers is more likely to underline a
    # heading.
    return [path for path in changed if _new_markers(context, path, ("HEAD", *others)).keys() - {b"="}]


def read_heads(context: RepoContext, name: str) -> list[str]:
    """Return the commits in a pseudo-ref such as ``MERGE_HEAD``, or an empty list if it does not exist."""
    # MERGE_HEAD is always a file with one commit per line. The other pseudo-refs may be stored in a reftable.
    if name == "MERGE_HEAD" or not (context.common_dir / "reftable").exists():
        return read_line(context.git_dir / name).split()
    return [head] if (head := context.commit(name)) else []


def _new_markers(context: RepoContext, path: str, sides: tuple[str, ...]) -> Counter[bytes]:
    """Count the file's conflict markers by kind, less those that ``sides`` already had, as a test fixture might."""
    file = context.directory / path
    if file.is_symlink() or not file.is_file():
        return Counter()
    with file.open("rb") as lines:
        marker = re.compile(_MARKER.encode())
        now = Counter(line[:1] for line in lines if marker.match(line))
    if not now:
        return now
    had = context.run(*_GREP, "-h", "-e", _MARKER, *sides, "--", f":(literal){path}", ok=(0, 1))
    return now - Counter(line[:1] for line in had.out.split(b"\n"))


def _digest(file: Path) -> str:
    """Return a string that identifies what is at this path, or an empty string if nothing is."""
    if file.is_symlink():
        return os.readlink(file)
    if not file.is_file():
        return "folder" if file.exists() else ""
    with file.open("rb") as content:
        return file_digest(content, "sha256").hexdigest()
