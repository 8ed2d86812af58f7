"""Refs, always by their full names, and moved only from the value that the caller saw."""

import os
from pathlib import Path

from attrs import frozen

from worksworn.adapters.git.command import Output
from worksworn.adapters.git.disk import read_line
from worksworn.adapters.git.locks import clear_stale, entries, repository_lock
from worksworn.adapters.git.repo_context import ANY_STATUS, RepoContext
from worksworn.domain.errors import Refused
from worksworn.domain.value_objects.ids import OUR_BRANCHES, CommitId

HEADS = "refs/heads/"
OUR_REFS = (HEADS + OUR_BRANCHES, "refs/worksworn/")
# A file name has 255 bytes, and git adds ".lock".
_PART_BYTES = 250


@frozen
class Branch:
    """``ref`` is where the name leads, if it is an alias. ``checkout`` is the folder that is on it."""

    ref: str
    tip: CommitId
    checkout: Path | None


def _fields(site: RepoContext, ref: str, *names: str) -> list[str] | None:
    # rev-parse would take "x~1" for a name, and a tag for a missing branch.
    if "\0" in ref:
        return None
    template = "".join(f"%({name})%00" for name in ("refname", *names))
    found = site.run("for-each-ref", "--count=1", f"--format={template}", ref).paths
    return found[1:] if found[:1] == [ref] else None


def value(site: RepoContext, ref: str) -> CommitId | None:
    found = _fields(site, ref, "objectname")
    return CommitId(found[0]) if found else None


def branch_at(site: RepoContext, ref: str) -> Branch | None:
    with repository_lock(site):
        found = _fields(site, ref, "objectname", "symref", "worktreepath")
    if not found:
        return None
    tip, alias_of, checkout = found
    if alias_of:
        return branch_at(site, alias_of)
    return Branch(ref, CommitId(tip), _checkout(site, checkout))


def _checkout(site: RepoContext, listed: str) -> Path | None:
    if not listed:
        return None
    if Path(listed) != site.common and Path(listed) / ".git" != site.common:
        return Path(listed)
    # Git names the main checkout after its git directory, even if that is elsewhere or has none.
    if site.git_dir == site.common and site.directory != site.common:
        return site.directory
    main = RepoContext(site.git, site.common, site.common, site.common)
    bare = main.run("config", "--type=bool", "core.bare", ok=(0, 1)).line == "true"
    return None if bare else Path(listed)


def is_being_rewritten(site: RepoContext, ref: str) -> bool:
    """A branch in a rebase or a bisection is on no checkout, yet git will come back to it."""
    files = ("rebase-merge/head-name", "rebase-apply/head-name", "rebase-merge/update-refs", "BISECT_START")
    named = {
        line
        for git_dir in (site.common, *entries(site))
        for file in files
        for line in read_line(git_dir / file).split("\n")
    }
    return ref in named or ref.removeprefix(HEADS) in named


def unlock(site: RepoContext, ref: str) -> None:
    """Clear the lock that a killed git left on a ref of ours. Any other ref's lock is not ours to judge."""
    lock = site.common / f"{ref}.lock"
    if ref.startswith(OUR_REFS) and os.path.exists(lock):
        with repository_lock(site):
            clear_stale([lock])


def _update(site: RepoContext, ref: str, *args: str) -> Output:
    unlock(site, ref)
    patient = site.using({"core.filesRefLockTimeout": "1000", "core.packedRefsTimeout": "3000"})
    return patient.run("update-ref", "--no-deref", "-m", "worksworn", *args, ok=ANY_STATUS)


def move(site: RepoContext, ref: str, old: CommitId | None, new: CommitId | None) -> bool:
    """Create, move or delete the ref. False if it was not at ``old``."""
    done = _update(site, ref, "--", ref, new, old or "") if new else _update(site, ref, "-d", "--", ref, old or "")
    if done.code and value(site, ref) == old:
        if b"exists; cannot create" in done.err:
            raise Refused("invalid_branch", f"Another name is in the way of {ref}; choose another. {done.cause}")
        raise done.failure()
    return done.code == 0


def ensure_branch(site: RepoContext, branch: str, at: CommitId) -> CommitId:
    ref = HEADS + branch
    if tip := value(site, ref):
        return tip
    if not _can_be_created(site, branch):
        raise Refused("invalid_branch", f"Git cannot have a branch named {branch!r}; choose another name")
    return at if move(site, ref, None, at) else ensure_branch(site, branch, at)


def _can_be_created(site: RepoContext, branch: str) -> bool:
    if branch.startswith("-") or branch in ("HEAD", "@") or "\0" in branch:
        return False
    fits = all(len(part) <= _PART_BYTES for part in os.fsencode(branch).split(b"/"))
    return fits and site.run("check-ref-format", HEADS + branch, ok=(0, 1)).code == 0


def delete_branch(site: RepoContext, branch: Branch, leaving: Path | None = None) -> None:
    """Delete it if it is ours, still at that tip, and in use nowhere but in the worktree ``leaving``."""
    if not branch.ref.startswith(OUR_REFS) or branch.checkout not in (None, leaving):
        return
    if not is_being_rewritten(site, branch.ref):
        move(site, branch.ref, branch.tip, None)
