"""Starts a merge in a worktree, and tells what of it is still unresolved.

A conflict is resolved when its markers are gone and somebody has decided it, by changing the file
or by staging it. Staging is not required, since a confined agent may be unable to write the index.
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
from worksworn.domain.errors import Refused

_MARKER = "^((<{7,}|>{7,})( .*)?|={7,})\r?$"
_GREP = ("grep", "--no-color", "--no-line-number", "--no-column", "--text", "--extended-regexp")
_MAX_LISTED_PATHS = 20


def start_merge(context: RepoContext, ours: str, theirs: str) -> tuple[str, ...]:
    """Merge without committing, and return the conflicting paths."""
    options = ("--no-ff", "--no-commit", "--strategy=ort", "--no-verify-signatures", "--no-autostash", "--quiet")
    done = context.run("merge", *options, "--end-of-options", theirs, ok=ANY_STATUS, slow=True)
    if done.code == 0:
        return ()
    # A conflict is told by git's state, never by its words: a filter or driver may print anything.
    if done.code != 1 or not context.commit("MERGE_HEAD"):
        raise done.failure()
    # A folder that one side split up is a conflict of no file in particular.
    paths = unmerged(context) or context.run("diff-index", "--cached", "--name-only", "-z", "HEAD", "--").paths
    update_metadata(
        context.git_dir,
        merge=ConflictedMerge(ours, theirs, {path: _digest(context.directory / path) for path in paths}),
    )
    return display_paths(paths)


def display_paths(paths: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(readable(os.fsencode(path)) for path in paths))


def unmerged(context: RepoContext) -> list[str]:
    entries = context.run("ls-files", "--unmerged", "-z").paths
    return list(dict.fromkeys(entry.partition("\t")[2] for entry in entries))


def unresolved(context: RepoContext) -> dict[str, str]:
    """Each path that is still in conflict, and in what way."""
    merge = read_metadata(context.git_dir).merge
    left = merge.left if merge else {}
    # A path that git left with nothing there, such as a name that both sides moved away from, offers no choice.
    untouched = {path for path, digest in left.items() if digest and digest == _digest(context.directory / path)}
    undecided = [path for path in unmerged(context) if path in untouched or path not in left]
    marked = [*(_markers_from_our_merge(context, merge) if merge else ()), *_markers_from_other_merge(context, merge)]
    return {
        **dict.fromkeys(undecided, "is undecided; keep it with `git add` or drop it with `git rm`"),
        **dict.fromkeys(marked, "still has conflict markers"),
    }


def refuse_unresolved(context: RepoContext) -> None:
    if is_rebasing(context.git_dir):
        raise Refused("unresolved_conflict", f"A rebase is unfinished in {context.directory}; continue or abort it")
    if found := unresolved(context):
        lines = [f"- {readable(os.fsencode(path))!r} {found[path]}" for path in sorted(found)[:_MAX_LISTED_PATHS]]
        lines += [f"- and {len(found) - len(lines)} more"] if len(found) > len(lines) else []
        raise Refused("unresolved_conflict", f"The merge in {context.directory} is not resolved:\n" + "\n".join(lines))


def is_rebasing(git_dir: Path) -> bool:
    return (git_dir / "rebase-merge").exists() or (git_dir / "rebase-apply").exists()


def _markers_from_our_merge(context: RepoContext, merge: ConflictedMerge) -> list[str]:
    # Our closing marker names the commit, which finds it at any length and in a file that was moved.
    pattern = f"^>+ {merge.theirs}"
    labelled = context.run(*_GREP, "--untracked", "-l", "-z", "-e", pattern, ok=(0, 1), slow=True).paths
    rest = merge.left.keys() - labelled
    return [*labelled, *(path for path in rest if _new_markers(context, path, (merge.ours, merge.theirs)))]


def _markers_from_other_merge(context: RepoContext, ours: ConflictedMerge | None) -> list[str]:
    """The markers of a merge, pick or revert that somebody began here by hand, and then staged."""
    heads = (head for name in ("MERGE", "CHERRY_PICK", "REVERT") for head in read_heads(context, f"{name}_HEAD"))
    others = [head for head in heads if not ours or head != ours.theirs]
    if not others:
        return []
    changed = context.run("diff-index", "--name-only", "-z", "HEAD", "--", slow=True).paths
    # In a file that need not have conflicted, a row of "=" alone is likelier a heading.
    return [path for path in changed if _new_markers(context, path, ("HEAD", *others)).keys() - {b"="}]


def read_heads(context: RepoContext, name: str) -> list[str]:
    # MERGE_HEAD is always a file, of one line for each commit; the others may be kept in a reftable.
    if name == "MERGE_HEAD" or not (context.common / "reftable").exists():
        return read_line(context.git_dir / name).split()
    return [head] if (head := context.commit(name)) else []


def _new_markers(context: RepoContext, path: str, sides: tuple[str, ...]) -> Counter[bytes]:
    """The markers of each kind beyond those that the sides had, as a test fixture or a heading does."""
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
    if file.is_symlink():
        return os.readlink(file)
    if not file.is_file():
        return "folder" if file.exists() else ""
    with file.open("rb") as content:
        return file_digest(content, "sha256").hexdigest()
