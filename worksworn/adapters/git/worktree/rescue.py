"""Finds all the work that would go with a worktree, and saves it under one ref.

A clean ``git status`` proves little: work also hides behind index flags and settings, in the index
alone, on a branch that was switched away from, in commits left detached, and in a rebase.
"""

import re
from collections.abc import Iterator, Sequence

from attrs import evolve, frozen

from worksworn.adapters.git import refs
from worksworn.adapters.git.command import failure, readable
from worksworn.adapters.git.disk import read_line
from worksworn.adapters.git.locks import repository_lock
from worksworn.adapters.git.merge.conflicts import is_rebasing, shown
from worksworn.adapters.git.repo_context import RepoContext
from worksworn.adapters.git.worktree.checkout_dirs import Folder
from worksworn.adapters.git.worktree.metadata import Memo, recall
from worksworn.adapters.git.worktree.nested_repos import copies_path, copy_out, nested_work
from worksworn.adapters.git.worktree.staging import spare_index, tree_of_files
from worksworn.domain.value_objects.ids import CommitId

RESCUE = "refs/worksworn/rescue/"
# Saving must not depend on the user's identity or signing key.
_SAVER = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "worksworn"), ("EMAIL", "worksworn@localhost"))
}


@frozen
class Work:
    """``tree`` has the files as they are. ``staged`` is the index, if it has content of its own."""

    site: RepoContext
    head: CommitId
    tree: str
    edited: bool = False
    staged: str | None = None
    tips: tuple[str, ...] = ()
    commits: int = 0
    nested: tuple[RepoContext, ...] = ()
    rebasing: bool = False

    @property
    def dirty(self) -> bool:
        return self.edited or self.staged is not None


def survey(folder: Folder, branch: str | None, fallback: CommitId | None) -> Work | None:
    """What is there, however damaged. ``fallback`` stands in for a HEAD that is lost."""
    user = folder.user
    # Taking the lock clears away a worktree that was killed while git was adding it.
    with repository_lock(user):
        entry = folder.entry()
    memo = recall(entry)
    site = folder.site(entry or user.common)
    # The folder may be gone, and git needs one to run in.
    its_refs = evolve(site, directory=user.directory) if entry else None
    named = {name: refs.value(user, refs.HEADS + name) for name in (branch, memo.branch) if name}
    branch_tips = [tip for tip in named.values() if tip]
    own_head = its_refs.commit("HEAD") if its_refs else None
    head = own_head or next(iter(branch_tips), None) or fallback
    if head is None:
        return None
    known = [*([own_head] if own_head else []), *branch_tips, *(_left_behind(its_refs) if its_refs else ())]
    work = Work(site, head, user.tree(head), tips=tuple(dict.fromkeys(known)))
    if not folder.has_files() or folder.is_unfinished():
        return work
    staged, tree = _trees(site, head, indexed=entry is not None)
    return evolve(
        work,
        tree=tree,
        edited=tree != work.tree,
        staged=staged if staged not in (tree, work.tree) else None,
        nested=tuple(nested_work(site)),
        rebasing=entry is not None and is_rebasing(entry),
    )


def _trees(site: RepoContext, head: str, *, indexed: bool) -> tuple[str | None, str]:
    with spare_index(site, head, copied=indexed) as spare:
        # An index in mid-conflict has no tree, and holds only what the two sides have.
        staged = spare.run("write-tree", ok=(0, 128), slow=True).line
        return staged or None, tree_of_files(spare)


def _left_behind(site: RepoContext) -> Iterator[str]:
    for rebase in ("rebase-merge", "rebase-apply"):
        yield from (line for name in ("orig-head", "autostash") if (line := read_line(site.git_dir / rebase / name)))
    if autostash := read_line(site.git_dir / "MERGE_AUTOSTASH"):
        yield autostash
    # Git names a commit, not a branch, only when it leaves a detached HEAD.
    leaving = re.compile(rb"checkout: moving from ([0-9a-f]{40,64}) to ")
    log = ("log", "--walk-reflogs", "--no-show-signature", "-z", "--format=%gs", "HEAD", "--")
    left = set(leaving.findall(site.run(*log, ok=(0, 128), keep=leaving.match).out))
    yield from (commit for commit in sorted(map(bytes.decode, left)) if not _is_held(site, commit))


def at_risk(folder: Folder, work: Work, kept: list[str | None]) -> Work:
    """The part of the work that the commits in ``kept`` lack."""
    safe = [commit for commit in kept if commit]
    if _is_settled(folder.user, recall(folder.entry()), work, safe):
        work = evolve(work, edited=False, staged=None)
        safe.append(work.head)
    tips = tuple(tip for tip in work.tips if count(folder.user, [tip], safe))
    return evolve(work, tips=tips, commits=count(folder.user, tips, safe) if tips else 0)


def _is_settled(site: RepoContext, memo: Memo, work: Work, safe: list[str]) -> bool:
    commits = [known.commit for known in memo.settled if (known.head, known.tree) == (work.head, work.tree)]
    return any(site.contains(keeper, commit) for commit in commits for keeper in safe if site.commit(keeper))


def count(site: RepoContext, tips: Sequence[str], safe: list[str]) -> int:
    """How many commits lead to ``tips`` and not to ``safe``."""
    asked = "".join(f"{line}\n" for line in (*tips, *(f"^{commit}" for commit in safe)))
    return int(site.run("rev-list", "--count", "--ignore-missing", "--stdin", stdin=asked.encode()).line)


def in_words(risk: Work) -> str | None:
    inside = shown(str(nested.directory.relative_to(risk.site.directory)) for nested in risk.nested)
    parts = [
        *([f"{risk.commits} unmerged commit{'s' * (risk.commits > 1)}"] if risk.commits else []),
        *(["uncommitted changes"] if risk.dirty else []),
        *(["a rebase in progress"] if risk.rebasing else []),
        *(f"work in the nested repository {path!r}" for path in inside),
    ]
    return ", ".join(parts) or None


def save(folder: Folder, branch: str | None, kept_in: CommitId | None) -> str | None:
    """Save what ``kept_in`` lacks. The ref is returned if it exists, and keeps all that it had."""
    user, ref = folder.user, RESCUE + folder.path.name
    earlier = refs.value(user, ref)
    fallback = kept_in or (user.commit("HEAD") if folder.has_files() else None)
    work = survey(folder, branch, fallback)
    if work is None and folder.has_files():
        raise failure(f"The files in {folder.path} have no commit to be saved on; move or delete them yourself")
    if work:
        risk = at_risk(folder, work, [kept_in, earlier, _borrowed_base(folder, branch)])
        copy_out(work.site, list(risk.nested))
        if risk.tips or risk.dirty or risk.nested:
            if not refs.move(user, ref, earlier, _commit(user, risk, earlier)):
                raise failure(f"{ref} moved while work was being saved under it; try again")
            return ref
    return ref if earlier else None


def _borrowed_base(folder: Folder, branch: str | None) -> str | None:
    """The commit that it started from is not its work, as long as another branch or a tag has it."""
    memo = recall(folder.entry())
    return memo.base if memo.base and _is_held(folder.user, memo.base, but=(branch, memo.branch)) else None


def _is_held(site: RepoContext, commit: str, but: Sequence[str | None] = ()) -> bool:
    others = (*(f"--exclude={branch}" for branch in but if branch), "--branches", "--remotes", "--tags")
    return not site.run("rev-list", "-1", "--ignore-missing", commit, "--not", *others, "--").out


def save_remains(folder: Folder, kept_in: CommitId) -> None:
    """Before a checkout is made anew, save what a damaged one left in its place."""
    if (folder.has_files() or folder.entry()) and not folder.is_unfinished():
        save(folder, None, kept_in)


def _commit(user: RepoContext, risk: Work, earlier: CommitId | None) -> CommitId:
    if risk.tips == (risk.head,) and not (risk.dirty or risk.nested or earlier):
        return risk.head
    saver = evolve(user, env=_SAVER)

    def commit(tree: str, message: str, *parents: str) -> CommitId:
        options = [f"-p{parent}" for parent in dict.fromkeys(parents)]
        return CommitId(saver.run("commit-tree", *options, tree, stdin=message.encode(errors="replace")).line)

    message = f"Save the work of {risk.site.directory.name}\n"
    if risk.nested:
        message += f"\nIts nested repositories are copied to {readable(bytes(copies_path(risk.site)))}\n"
    staged = [commit(risk.staged, "Save what was staged\n", risk.head)] if risk.staged else []
    return commit(risk.tree, message, risk.head, *risk.tips, *staged, *([earlier] if earlier else []))
