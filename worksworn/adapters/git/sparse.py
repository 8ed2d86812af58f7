"""Gives our checkouts the sparse patterns of the user's checkout.

A file outside the patterns stays in the index, marked skip-worktree, so it never looks deleted. The files that the work
itself changed are checked out wherever they are, because the checks and the next agent must see them.
"""

import os
from collections.abc import Iterator

from attrs import frozen

from worksworn.adapters.git.disk import read_line, write_line
from worksworn.adapters.git.mixed_commits import mixed_from
from worksworn.adapters.git.partial_clones import present
from worksworn.adapters.git.repo_context import RepoContext
from worksworn.adapters.git.worktree.entries import GITLINK, differences, tree_entries

_PATTERNS = "info/sparse-checkout"
_ENABLED, _CONE = "core.sparseCheckout", "core.sparseCheckoutCone"


@frozen
class Sparsity:
    """The settings of a sparse checkout."""

    patterns: str
    cone: bool


def sparsity(context: RepoContext) -> Sparsity | None:
    """Return the sparse settings of this working tree, or None if it is a full checkout."""
    file = context.git_dir / _PATTERNS
    if not file.is_file() or not _is_set(context, _ENABLED):
        return None
    return Sparsity(read_line(file), _is_set(context, _CONE))


def _is_set(context: RepoContext, key: str) -> bool:
    return context.run("config", "--type=bool", key, ok=(0, 1)).line == "true"


def wanted_sparsity(user_repo: RepoContext) -> Sparsity | None:
    """Return the sparse settings that a checkout of ours gets now."""
    return None if user_repo.git.config.full_checkouts else sparsity(user_repo)


def copy_sparsity(context: RepoContext, user_repo: RepoContext) -> RepoContext:
    """Give one of our checkouts the wanted settings, and return a context in which git applies them to its files."""
    wanted, file = wanted_sparsity(user_repo), context.git_dir / _PATTERNS
    if wanted is None:
        # Without this file, git checks out everything, whatever the configuration says.
        file.unlink(missing_ok=True)
        return context
    file.parent.mkdir(exist_ok=True)
    write_line(file, wanted.patterns)
    settings = {_ENABLED: "true", _CONE: str(wanted.cone).lower()}
    # Git ignores this file unless extensions.worktreeConfig is set, but then all worktrees share the user's settings.
    for key, value in settings.items():
        context.run("config", f"--file={context.git_dir / 'config.worktree'}", key, value)
    return context.using(settings)


def check_out(context: RepoContext, user_repo: RepoContext) -> None:
    """Fill a new checkout with the files of its HEAD."""
    copy_sparsity(context, user_repo).run("read-tree", "--reset", "-u", "HEAD", slow=True)
    check_out_work(context, user_repo)


def check_out_work(context: RepoContext, user_repo: RepoContext) -> None:
    """Check out the files outside the patterns that differ from the user's own history. This fetches nothing."""
    if not (context.git_dir / _PATTERNS).is_file():
        return
    base = common_history(user_repo, context.commit("HEAD") or "HEAD")
    work = dict((*_changed_files(context, base), *_restored_files(context, base))) if base else {}
    # The submodules inside the patterns need this file.
    for entry in context.run("ls-files", "--stage", "-z", "--", ".gitmodules").paths:
        work[".gitmodules"] = entry.split()[1]
    absent = {path: blob for path, blob in work.items() if not os.path.lexists(context.directory / path)}
    local = present(context, absent.values())
    if listed := b"".join(os.fsencode(path) + b"\0" for path, blob in absent.items() if blob in local):
        context.run("checkout-index", "--ignore-skip-worktree-bits", "-u", "-z", "--stdin", stdin=listed, slow=True)
        context.run("update-index", "--no-skip-worktree", "-z", "--stdin", stdin=listed, slow=True)


def common_history(user_repo: RepoContext, commit: str) -> str | None:
    """Return the last commit that ``commit`` shares with the user's HEAD, if there is one."""
    return user_repo.run("merge-base", "HEAD", commit, ok=(0, 1, 128)).line or None


def _changed_files(context: RepoContext, base: str) -> Iterator[tuple[str, str]]:
    """Yield the path and the blob of each file that the index adds to ``base``, or changes."""
    fields: list[bytes] = []
    # Collect the records as they arrive, because a long list exceeds the output limit.
    options = ("--cached", "-z", "--no-renames", "--diff-filter=AMT")
    context.run("diff-index", *options, base, "--", keep=fields.append, slow=True)
    for details, path in zip(fields[::2], fields[1::2], strict=True):
        _, mode, _, blob, _ = details.decode().split()
        if mode != "160000":
            yield os.fsdecode(path), blob


def _restored_files(context: RepoContext, base: str) -> Iterator[tuple[str, str]]:
    """For a mixed commit, yield the path and the blob of each file that the commits it was mixed from have changed."""
    parents = mixed_from(context, "HEAD")
    entries = tree_entries(context, "HEAD") if parents else {}
    for parent in parents:
        for change in differences(context, "diff-tree", "-r", "--diff-filter=AMT", base, parent):
            if (entry := entries.get(change.path)) and entry.mode != GITLINK:
                yield change.path, entry.id


def read_tree(context: RepoContext, commit: str) -> None:
    """Build the index from a commit, so that the files that a sparse checkout omits do not look deleted."""
    context.run("read-tree", commit, slow=True)
    if sparsity(context):
        context.run("sparse-checkout", "reapply", slow=True)
