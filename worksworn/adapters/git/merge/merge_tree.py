"""Computes the tree that ``git merge`` would produce, in time proportional to the size of the changes.

``git merge-tree`` reads attributes from its working directory, but they should come from the tip. They matter only for
files that both sides changed, so the first attempt runs in a folder that holds the most recently seen
``.gitattributes`` files. The tip's own are looked up only if that attempt had to merge file contents. If they differ,
or select a merge driver, the merge runs again.
"""

import hashlib
import os
import re
from pathlib import Path

from attrs import evolve, frozen

from worksworn.adapters.git.command import readable
from worksworn.adapters.git.disk import home_subdir, rename_into_place, scratch_dir
from worksworn.adapters.git.merge.commits import MergeConfig
from worksworn.adapters.git.partial_clones import present
from worksworn.adapters.git.repo_context import RepoContext
from worksworn.adapters.git.worktree.checkout_dirs import CheckoutDir, checkout_path
from worksworn.adapters.git.worktree.disposable_checkouts import reset
from worksworn.adapters.git.worktree.entries import nul_terminated
from worksworn.domain.value_objects.ids import CommitId


@frozen
class Merged:
    """The result of ``git merge-tree``."""

    tree: str
    conflicts: tuple[str, ...] | None
    """The conflicting paths, or None for a clean merge."""
    mentioned: tuple[bytes, ...]
    """The paths in git's messages, which are those that could not be merged by taking one side's version."""


class TreeMerger:
    """Merges trees, and caches each repository's most recently seen ``.gitattributes`` files."""

    def __init__(self) -> None:
        self._last_attributes: dict[Path, bytes] = {}

    def merge(self, context: RepoContext, merge_config: MergeConfig, tip: CommitId, source: CommitId) -> Merged:
        guess = self._last_attributes.get(context.common_dir, b"")
        sparse = _with_attributes(context, guess)
        # Disable the merge drivers, because this folder lacks the files that they may need.
        first = _merge_tree(sparse.using(dict.fromkeys(merge_config.drivers, "false")), tip, source)
        if not first.mentioned and not merge_config.renormalizes:
            return first
        attributes = self._last_attributes[context.common_dir] = _attribute_files(sparse, tip, first.mentioned)
        sparse = _with_attributes(context, attributes)
        if not _needs_driver(sparse, merge_config, first.mentioned):
            return first if attributes == guess else _merge_tree(sparse, tip, source)
        # Use a checkout: a driver may be a script in the repository, and may read any of its files.
        checkout = CheckoutDir(context, checkout_path(context.git, "merging", context.repo_id))
        with checkout.locked():
            return _merge_tree(reset(checkout, tip), tip, source)


def merge_as_text(context: RepoContext, merge_config: MergeConfig, tip: CommitId, source: CommitId) -> Merged:
    """Merge without anything that could drop one side's edit. A file that would need a merge driver conflicts."""
    # A configured driver takes the place of the built-in one of the same name.
    settings = dict.fromkeys((*merge_config.drivers, "merge.union.driver"), "false") | {"merge.renormalize": "false"}
    return _merge_tree(_with_attributes(context, b"").using(settings), tip, source)


def _with_attributes(context: RepoContext, entries: bytes) -> RepoContext:
    """Return a context in a folder that holds only these index entries. Such folders are cached by content."""
    folder = home_subdir(context.git, "attributes") / hashlib.sha256(entries).hexdigest()[:32]
    if not folder.is_dir():
        with scratch_dir(context.git) as parent:
            draft = _in_folder(context, parent / "files")
            draft.directory.mkdir()
            if entries:
                draft.run("update-index", "-z", "--index-info", stdin=entries)
                draft.run("checkout-index", "--all")
            rename_into_place(draft.directory, folder)
    return _in_folder(context, folder)


def _in_folder(context: RepoContext, folder: Path) -> RepoContext:
    # Name an index file that does not exist, so that git spends no time reading the user's index.
    own = {"core.splitIndex": "false", "core.sparseCheckout": "false", "core.hooksPath": os.devnull}
    return evolve(context, directory=folder).using(own, GIT_INDEX_FILE=f"{folder}.index")


def _attribute_files(context: RepoContext, tip: CommitId, merged: tuple[bytes, ...]) -> bytes:
    """Return the tip's ``.gitattributes`` files as input for ``git update-index --index-info``.

    One that a partial clone has not fetched is left out, unless it applies to one of the ``merged`` paths.
    """
    # Diff against the empty tree, because diff-tree accepts a glob and ls-tree does not.
    empty_tree = hashlib.new("sha1" if len(tip) == 40 else "sha256", b"tree 0\0", usedforsecurity=False).hexdigest()
    found = context.run("diff-tree", "-r", "-z", empty_tree, tip, "--", ":(glob)**/.gitattributes").records
    entries = [(details.split(), path) for details, path in zip(found[::2], found[1::2], strict=True)]
    local = present(context, (blob.decode() for (_, _, _, blob, _), _ in entries))
    return nul_terminated(
        b"%s %s\t%s" % (mode, blob, path)
        for (_, mode, _, blob, _), path in entries
        if blob.decode() in local or any(file.startswith(path.removesuffix(b".gitattributes")) for file in merged)
    )


def _needs_driver(context: RepoContext, merge_config: MergeConfig, paths: tuple[bytes, ...]) -> bool:
    if not merge_config.drivers:
        return False
    names = set(context.run("check-attr", "-z", "--stdin", "merge", stdin=nul_terminated(paths)).paths[2::3])
    if "unspecified" in names:
        names.add(context.run("config", "merge.default", ok=(0, 1)).line)
    return any(f"merge.{name}.driver" in merge_config.drivers for name in names)


def _merge_tree(context: RepoContext, tip: CommitId, source: CommitId) -> Merged:
    options = ("--write-tree", "-z", "--name-only", "--messages")
    done = context.run("merge-tree", *options, "--end-of-options", tip, source, ok=(0, 1), slow=True)
    records = iter(done.records)
    # The tree id ends the first record. Any output of a merge driver comes before it.
    tree = next(records, b"")[-len(tip) :]
    # Git exits with 1 both for a conflict and for an unknown commit. Only a conflict prints a tree id.
    if not re.fullmatch(rb"[0-9a-f]{40,64}", tree):
        raise done.failure()
    files = list(iter(lambda: next(records, b""), b""))
    mentioned: list[bytes] = []
    conflicting: list[bytes] = []
    # Each message consists of a count, that many paths, a type and a sentence. Free-form advice may follow the last.
    while (count := next(records, b"")).isdigit():
        paths = [next(records) for _ in range(int(count))]
        kind, _ = next(records), next(records)
        mentioned += paths
        conflicting += paths if kind.startswith(b"CONFLICT") else []
    # Git renames a file that clashes with a folder to PATH~SIDE. In the conflict worktree, the tip's side is HEAD.
    conflicts = sorted({readable(path).replace(f"~{tip}", "~HEAD") for path in files or conflicting})
    return Merged(tree.decode(), tuple(conflicts) if done.code else None, tuple(dict.fromkeys(mentioned)))
