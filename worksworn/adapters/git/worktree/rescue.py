"""Finds all the work that removing a worktree would destroy, and saves it under one rescue ref.

A clean ``git status`` is not enough. Work can also be hidden by index flags or settings, or exist only in the index, on
a branch that is not checked out, in commits made on a detached HEAD, or in a rebase.
"""

import re
from collections.abc import Iterator, Mapping, Sequence

from attrs import evolve, field, frozen

from worksworn.adapters.git import refs
from worksworn.adapters.git.command import failure, readable
from worksworn.adapters.git.disk import read_line
from worksworn.adapters.git.hand_in import left_out_files
from worksworn.adapters.git.hand_in.own_commits import without_copies
from worksworn.adapters.git.hand_in.screening import Screening, ignored_by_hand
from worksworn.adapters.git.hand_in.work_record import read_record, update_record
from worksworn.adapters.git.locks import repository_lock
from worksworn.adapters.git.merge.commits import OUR_IDENTITY
from worksworn.adapters.git.merge.conflicts import display_paths, is_rebasing
from worksworn.adapters.git.repo_context import RepoContext
from worksworn.adapters.git.worktree.checkout_dirs import CheckoutDir
from worksworn.adapters.git.worktree.metadata import WorktreeMetadata, read_metadata
from worksworn.adapters.git.worktree.nested_repos import copies_path, copy_nested_repos, nested_repos_with_work
from worksworn.adapters.git.worktree.staging import temporary_index
from worksworn.domain.hand_in import Omission
from worksworn.domain.value_objects.ids import CommitId

RESCUE_REFS = "refs/worksworn/rescue/"
# Of a file that is left out for another reason, such as markers, a committed version may be the only good one.
_JUNK = ("credential", "copied_secret", "dependencies", "too_large", "cache")


@frozen
class Work:
    """The work found in a worktree."""

    context: RepoContext
    head: CommitId
    tree: str
    """The tree of the files as they are on disk."""
    edited: bool = False
    """Whether the files differ from HEAD."""
    staged: str | None = None
    """The tree of the index, if it differs from both HEAD and the files."""
    tips: tuple[str, ...] = ()
    """The commits that may hold work: HEAD, the branch's tip, autostashes and abandoned commits."""
    commits: int = 0
    """The number of unmerged commits. Only ``at_risk`` sets it."""
    nested: tuple[RepoContext, ...] = ()
    """The nested repositories that hold work."""
    rebasing: bool = False
    omitted: Mapping[str, Omission] = field(factory=dict)
    """The files that ``tree`` lacks, because they are not for git."""

    @property
    def dirty(self) -> bool:
        return self.edited or self.staged is not None


def find_work(checkout: CheckoutDir, branch: str | None, fallback: CommitId | None) -> Work | None:
    """Return the work in a worktree, even a damaged one.

    If HEAD and the branch are both lost, ``fallback`` is used as HEAD. Without a fallback, the result is then None.
    """
    user_repo = checkout.user_repo
    # Taking the lock also removes a worktree that a crash left partly added.
    with repository_lock(user_repo):
        git_dir = checkout.git_dir()
    metadata = read_metadata(git_dir)
    context = checkout.context(git_dir or user_repo.common_dir)
    # Git needs an existing working directory, and the worktree's folder may be gone.
    own_refs = evolve(context, directory=user_repo.directory) if git_dir else None
    named = {name: refs.value(user_repo, refs.HEADS + name) for name in (branch, metadata.branch) if name}
    branch_tips = [tip for tip in named.values() if tip]
    own_head = own_refs.commit("HEAD") if own_refs else None
    head = own_head or next(iter(branch_tips), None) or fallback
    if head is None:
        return None
    known = [*([own_head] if own_head else []), *branch_tips, *(_abandoned_commits(own_refs) if own_refs else ())]
    work = Work(context, head, user_repo.tree(head), tips=tuple(dict.fromkeys(known)))
    if not checkout.has_files() or checkout.is_unfinished():
        return work
    with temporary_index(context, head, copied=git_dir is not None) as temporary:
        # An index with conflicts has no tree. Nothing is lost, because it holds only the two sides' content.
        staged = temporary.run("write-tree", ok=(0, 128), slow=True).line or None
        screening = Screening(temporary, user_repo, head).stage()
        tree = screening.tree()
    return evolve(
        work,
        tree=tree,
        edited=tree != work.tree,
        staged=staged if staged not in (tree, work.tree) else None,
        nested=tuple(nested_repos_with_work(context)),
        rebasing=git_dir is not None and is_rebasing(git_dir),
        omitted=screening.omitted,
    )


def _abandoned_commits(context: RepoContext) -> Iterator[str]:
    """Yield autostashes, the original head of a rebase, and unreferenced commits made on a detached HEAD."""
    for rebase in ("rebase-merge", "rebase-apply"):
        yield from (line for name in ("orig-head", "autostash") if (line := read_line(context.git_dir / rebase / name)))
    if autostash := read_line(context.git_dir / "MERGE_AUTOSTASH"):
        yield autostash
    # The reflog has a commit id here, instead of a branch name, only when git left a detached HEAD.
    leaving = re.compile(rb"checkout: moving from ([0-9a-f]{40,64}) to ")
    log = ("log", "--walk-reflogs", "--no-show-signature", "-z", "--format=%gs", "HEAD", "--")
    left = set(leaving.findall(context.run(*log, ok=(0, 128), keep=leaving.match).out))
    yield from (commit for commit in sorted(map(bytes.decode, left)) if not _is_referenced(context, commit))


def at_risk(checkout: CheckoutDir, work: Work, kept: list[str | None]) -> Work:
    """Return the part of ``work`` that the commits in ``kept`` do not contain."""
    safe = [commit for commit in kept if commit]
    if _is_already_committed(checkout.user_repo, read_metadata(checkout.git_dir()), work, safe):
        work = evolve(work, edited=False, staged=None)
        safe.append(work.head)
    tips = tuple(tip for tip in work.tips if count_commits(checkout.user_repo, [tip], safe))
    return evolve(work, tips=tips, commits=count_commits(checkout.user_repo, tips, safe) if tips else 0)


def _is_already_committed(context: RepoContext, metadata: WorktreeMetadata, work: Work, safe: list[str]) -> bool:
    commits = [known.commit for known in metadata.settled if (known.head, known.tree) == (work.head, work.tree)]
    return any(context.contains(kept, commit) for commit in commits for kept in safe if context.commit(kept))


def count_commits(context: RepoContext, tips: Sequence[str], safe: list[str]) -> int:
    """Count the commits that are reachable from ``tips`` but not from ``safe``."""
    request = "".join(f"{line}\n" for line in (*tips, *(f"^{commit}" for commit in safe)))
    return int(context.run("rev-list", "--count", "--ignore-missing", "--stdin", stdin=request.encode()).line)


def describe(risk: Work) -> str | None:
    """Describe the work at risk for the user, or return None if there is none."""
    inside = display_paths(str(nested.directory.relative_to(risk.context.directory)) for nested in risk.nested)
    # An edit to a copied file has never protected a manual worktree, and `save` keeps it.
    left_out = [item for item in left_out_files.flagged(risk.omitted) if item.reason not in ("copied", "submodule")]
    parts = [
        *([f"{risk.commits} unmerged commit{'s' * (risk.commits > 1)}"] if risk.commits else []),
        *(["uncommitted changes"] if risk.dirty else []),
        *(["a rebase in progress"] if risk.rebasing else []),
        *(["files that no commit has"] if left_out else []),
        *(f"work in the nested repository {path!r}" for path in inside),
    ]
    return ", ".join(parts) or None


def save(checkout: CheckoutDir, branch: str | None, kept_in: CommitId | None) -> str | None:
    """Save the work that ``kept_in`` lacks under the worktree's rescue ref.

    Return the ref's name if the ref exists, and otherwise None. Work that was saved earlier stays reachable from the
    ref.
    """
    checkout.take_back()
    user_repo, ref = checkout.user_repo, RESCUE_REFS + checkout.path.name
    earlier = refs.value(user_repo, ref)
    fallback = kept_in or (user_repo.commit("HEAD") if checkout.has_files() else None)
    work = find_work(checkout, branch, fallback)
    if work is None and checkout.has_files():
        raise failure(
            f"Cannot save the files in {checkout.path}: there is no commit to base them on."
            " Move or delete them yourself."
        )
    if work:
        risk = at_risk(checkout, work, [kept_in, earlier, _base_if_referenced(checkout, branch)])
        left_out_files.save(work.context, {**_ignored_by_hand(checkout, work), **work.omitted}, last=True)
        copy_nested_repos(work.context, risk.nested)
        if risk.tips or risk.dirty or risk.nested:
            junk = [path for path, why in work.omitted.items() if why.reason in _JUNK]
            commit = without_copies(user_repo, checkout.path.name, _commit(user_repo, risk, earlier), junk)
            if not refs.move(user_repo, ref, earlier, commit):
                raise failure(f"Cannot save the work under {ref}: another process changed that ref. Try again.")
            return ref
    return ref if earlier else None


def _ignored_by_hand(checkout: CheckoutDir, work: Work) -> Mapping[str, Omission]:
    by_hand = read_record(work.context.git, checkout.path.name).rules.by_hand
    return ignored_by_hand(work.context, checkout.user_repo, work.head) if by_hand and checkout.intact() else {}


def _base_if_referenced(checkout: CheckoutDir, branch: str | None) -> str | None:
    """Return the worktree's starting commit if another branch or a tag contains it, so that it needs no rescue."""
    metadata = read_metadata(checkout.git_dir())
    return (
        metadata.base
        if metadata.base and _is_referenced(checkout.user_repo, metadata.base, excluding=(branch, metadata.branch))
        else None
    )


def _is_referenced(context: RepoContext, commit: str, excluding: Sequence[str | None] = ()) -> bool:
    """Return whether a tag, or a local or remote branch other than ``excluding``, contains the commit."""
    others = (*(f"--exclude={branch}" for branch in excluding if branch), "--branches", "--remotes", "--tags")
    return not context.run("rev-list", "-1", "--ignore-missing", commit, "--not", *others, "--").out


def save_leftovers(checkout: CheckoutDir, kept_in: CommitId) -> None:
    """Save the remains of a damaged worktree before it is created again."""
    if (checkout.has_files() or checkout.git_dir()) and not checkout.is_unfinished():
        save(checkout, None, kept_in)
    update_record(checkout.user_repo.git, checkout.path.name, from_setup=None)


def _commit(user_repo: RepoContext, risk: Work, earlier: CommitId | None) -> CommitId:
    """Return one commit from which all the work at risk, and the earlier rescue commit, can be reached."""
    if risk.tips == (risk.head,) and not (risk.dirty or risk.nested or earlier):
        return risk.head
    committer = evolve(user_repo, env=OUR_IDENTITY)

    def commit(tree: str, message: str, *parents: str) -> CommitId:
        options = [f"-p{parent}" for parent in dict.fromkeys(parents)]
        return CommitId(committer.run("commit-tree", *options, tree, stdin=message.encode(errors="replace")).line)

    message = f"Save the work of {risk.context.directory.name}\n"
    if risk.nested or left_out_files.flagged(risk.omitted):
        message += f"\nWhat no commit can hold is saved in {readable(bytes(copies_path(risk.context)))}\n"
    staged = [commit(risk.staged, "Save what was staged\n", risk.head)] if risk.staged else []
    return commit(risk.tree, message, risk.head, *risk.tips, *staged, *([earlier] if earlier else []))
