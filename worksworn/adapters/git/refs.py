"""Reads and updates refs. Refs are always given by their full names, and every update is a compare-and-swap."""

import os
import re
from pathlib import Path
from shlex import quote

from attrs import frozen

from worksworn.adapters.git.command import Output, readable
from worksworn.adapters.git.disk import read_line
from worksworn.adapters.git.locks import clear_stale_locks, repository_lock, worktree_git_dirs
from worksworn.adapters.git.repo_context import ANY_STATUS, RepoContext
from worksworn.domain.errors import Refused
from worksworn.domain.value_objects.ids import OUR_PREFIXES, CommitId

HEADS = "refs/heads/"
OUR_REFS = (*(HEADS + prefix for prefix in OUR_PREFIXES), "refs/worksworn/")
# A file name can have at most 255 bytes, and git appends ".lock" to it.
_PART_BYTES = 250


@frozen
class Branch:
    """A local branch, its tip and its checkout."""

    ref: str
    """The branch's full name, after following any symbolic ref."""
    tip: CommitId
    checkout: Path | None
    """The folder in which the branch is checked out, if any."""


def _fields(context: RepoContext, ref: str, *names: str) -> list[str] | None:
    """Return these ``for-each-ref`` fields of exactly this ref, or None if it does not exist."""
    # rev-parse is unsuitable: it would accept "x~1" as a name, and fall back to a tag if the branch is missing.
    if "\0" in ref:
        return None
    template = "".join(f"%({name})%00" for name in ("refname", *names))
    found = context.run("for-each-ref", "--count=1", f"--format={template}", ref).paths
    return found[1:] if found[:1] == [ref] else None


def value(context: RepoContext, ref: str) -> CommitId | None:
    """Return the commit that the ref points to, or None if the ref does not exist."""
    found = _fields(context, ref, "objectname")
    return CommitId(found[0]) if found else None


def branch_at(context: RepoContext, ref: str) -> Branch | None:
    with repository_lock(context):
        found = _fields(context, ref, "objectname", "symref", "worktreepath")
    if not found:
        return None
    tip, alias_of, checkout = found
    if alias_of:
        return branch_at(context, alias_of)
    return Branch(ref, CommitId(tip), _checkout(context, checkout))


def _checkout(context: RepoContext, listed: str) -> Path | None:
    """Return the real folder for the ``worktreepath`` that git listed, or None if the branch is not checked out."""
    if not listed:
        return None
    if Path(listed) != context.common_dir and Path(listed) / ".git" != context.common_dir:
        return Path(listed)
    # Git derives the main checkout's path from the git directory. That is wrong for a separate git directory, and for a
    # bare repository.
    if context.git_dir == context.common_dir and context.directory != context.common_dir:
        return context.directory
    main = RepoContext(context.git, context.common_dir, context.common_dir, context.common_dir)
    bare = main.run("config", "--type=bool", "core.bare", ok=(0, 1)).line == "true"
    return None if bare else Path(listed)


def is_being_rewritten(context: RepoContext, ref: str) -> bool:
    """Return whether a rebase or bisection is using the branch. Git then does not list it as checked out."""
    files = ("rebase-merge/head-name", "rebase-apply/head-name", "rebase-merge/update-refs", "BISECT_START")
    named = {
        line
        for git_dir in (context.common_dir, *worktree_git_dirs(context))
        for file in files
        for line in read_line(git_dir / file).split("\n")
    }
    return ref in named or ref.removeprefix(HEADS) in named


def new_name(context: RepoContext, branch: str) -> str | None:
    """Return the only branch whose reflog says that it once had this name. ``git branch -m`` moves the reflog along."""
    if "\0" in branch:
        return None
    wanted = ("--fixed-strings", f"--grep-reflog=Branch: renamed {HEADS}{branch} to ")
    found = context.run("log", "--walk-reflogs", "--no-show-signature", "--format=%gD", *wanted, "--branches", "--")
    names = {entry.rpartition("@{")[0].removeprefix(HEADS) for entry in found.line.splitlines()}
    return names.pop() if len(names) == 1 else None


def clear_stale_ref_lock(context: RepoContext, ref: str) -> None:
    """Remove the lock file that a killed git left on one of our refs. Locks on other refs are never removed."""
    lock = context.common_dir / f"{ref}.lock"
    if ref.startswith(OUR_REFS) and os.path.exists(lock):
        with repository_lock(context):
            clear_stale_locks([lock])


def _update(context: RepoContext, ref: str, *args: str) -> Output:
    clear_stale_ref_lock(context, ref)
    with_lock_timeouts = context.using({"core.filesRefLockTimeout": "1000", "core.packedRefsTimeout": "3000"})
    return with_lock_timeouts.run("update-ref", "--no-deref", "-m", "worksworn", *args, ok=ANY_STATUS)


def move(context: RepoContext, ref: str, old: CommitId | None, new: CommitId | None) -> bool:
    """Create, update or delete the ref, with None for a ref that is absent. Return False if it was not at ``old``."""
    done = (
        _update(context, ref, "--", ref, new, old or "") if new else _update(context, ref, "-d", "--", ref, old or "")
    )
    if done.code and value(context, ref) == old:
        if clash := re.search(rb"'(refs/\S+)' exists; cannot create", done.err):
            raise _name_clash(ref, readable(clash[1]))
        raise done.failure()
    return done.code == 0


def _name_clash(ref: str, existing: str) -> Refused:
    name = existing.removeprefix(HEADS)
    fix = f"git branch -m {quote(name)} NEW-NAME" if name != existing else f"git update-ref -d {quote(name)}"
    message = f"Cannot create {ref.removeprefix(HEADS)}: its name clashes with {name}, which exists."
    return Refused("invalid_branch", f"{message} Run `{fix}`, or choose another name.")


def ensure_branch(context: RepoContext, branch: str, at: CommitId) -> CommitId:
    """Create the branch at ``at`` if it does not exist, and return its tip. Refuses with ``invalid_branch``."""
    ref = HEADS + branch
    if tip := value(context, ref):
        return tip
    if not _can_be_created(context, branch):
        raise Refused("invalid_branch", f"Cannot create the branch {branch!r}: git rejects that name. Choose another.")
    return at if move(context, ref, None, at) else ensure_branch(context, branch, at)


def _can_be_created(context: RepoContext, branch: str) -> bool:
    if branch.startswith("-") or branch in ("HEAD", "@") or "\0" in branch:
        return False
    fits = all(len(part) <= _PART_BYTES for part in os.fsencode(branch).split(b"/"))
    return fits and context.run("check-ref-format", HEADS + branch, ok=(0, 1)).code == 0


def delete_branch(context: RepoContext, branch: Branch, leaving: Path | None = None) -> None:
    """Delete the branch if it is ours, has not moved, and is not in use except by the worktree ``leaving``."""
    if not branch.ref.startswith(OUR_REFS) or branch.checkout not in (None, leaving):
        return
    if not is_being_rewritten(context, branch.ref):
        move(context, branch.ref, branch.tip, None)
