"""Builds a private git directory in which git behaves as it does in the linked worktree, but changes nothing shared.

It borrows the user's objects as alternates, which git never repacks or prunes, and has a copy of everything else.
"""

import os
import re
import shutil
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from worksworn.adapters.git.disk import delete
from worksworn.adapters.git.isolation import private_settings
from worksworn.adapters.git.isolation.loan import Loan, Terms
from worksworn.adapters.git.isolation.ref_files import PACKED_HEADER
from worksworn.adapters.git.repo_context import RepoContext

REBASE_DIRS = ("rebase-merge", "rebase-apply")
_STATE = (
    *("index", "sharedindex.*", "sequencer", *REBASE_DIRS),
    *("MERGE_HEAD", "MERGE_MODE", "MERGE_MSG", "MERGE_AUTOSTASH", "SQUASH_MSG"),
    *("AUTO_MERGE", "CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD"),
)
_OF_ONE_WORKTREE = ("refs/bisect/", "refs/worktree/", "refs/rewritten/")
# The stash is the user's own work in progress.
_NOT_GIVEN = ("refs/stash", "refs/worksworn/")


class Ref(NamedTuple):
    name: str
    value: str
    target: str
    """The ref that a symbolic ref points to."""


def build(loan: Loan, terms: Terms, refs: list[Ref]) -> None:
    """Create the loan's private git directory, from what the setup left if there is one."""
    linked, private = loan.linked, loan.private
    delete(private)
    loan.folder.mkdir(mode=0o700, exist_ok=True)
    if terms.is_setup:
        delete(loan.after_setup)
    if loan.after_setup.is_dir():
        shutil.copytree(loan.after_setup, private, symlinks=True, copy_function=_link_object_or_copy)
        for stale in ("logs", "worktrees", "refs/stash", *filter(None, [terms.branch])):
            delete(private / stale)
    else:
        _create(linked, private)
    (private / "objects/info/alternates").write_bytes(bytes(linked.common_dir / "objects") + b"\n")
    private_settings.write_config(linked, private)
    write_refs(private, refs)
    shutil.copyfile(private / "packed-refs", loan.given_refs)
    on_branch = terms.branch and not any((linked.git_dir / name).exists() for name in REBASE_DIRS)
    (private / "HEAD").write_bytes(os.fsencode(f"ref: {terms.branch}\n" if on_branch else f"{terms.head}\n"))
    copy_state(linked.git_dir, private)


def create_empty(linked: RepoContext, private: Path) -> None:
    """Create the folders of a git directory, with the files that say which history and files the checkout has."""
    for folder in ("objects/info", "objects/pack", "refs/heads", "refs/tags", "info"):
        (private / folder).mkdir(parents=True)
    shared = [linked.common_dir / name for name in ("shallow", "info/exclude", "info/attributes", "info/grafts")]
    for file in filter(Path.is_file, (*shared, linked.git_dir / "info/sparse-checkout")):
        shutil.copyfile(file, private / ("info" if file.parent.name == "info" else "") / file.name)


def _create(linked: RepoContext, private: Path) -> None:
    create_empty(linked, private)
    private_settings.copy_hooks(linked, private)
    # The submodules' git directories already belong to this worktree alone, and their `.git` files point there.
    (linked.git_dir / "modules").mkdir(exist_ok=True)
    (private / "modules").symlink_to("../../modules")


def _link_object_or_copy(source: str, target: str) -> None:
    # An object's file never changes, so two directories can share it.
    if re.search(r"/objects/(pack|[0-9a-f]{2})/[^/]+$", source):
        with suppress(OSError):
            os.link(source, target)
            return
    shutil.copy2(source, target)


def write_refs(private: Path, refs: list[Ref]) -> None:
    """Write the user's refs as one packed file, which is quick however many there are."""
    packed = [PACKED_HEADER]
    for name, value, target in refs:
        if target:
            (private / name).parent.mkdir(parents=True, exist_ok=True)
            (private / name).write_bytes(os.fsencode(f"ref: {target}\n"))
        elif not name.startswith(_NOT_GIVEN):
            packed.append(f"{value} {name}\n")
    (private / "packed-refs").write_bytes(os.fsencode("".join(packed)))


def list_refs(context: RepoContext) -> list[Ref]:
    """Return the refs that all worktrees share, sorted by name."""
    records: list[bytes] = []
    # The records are collected as they arrive, so the limit on git's output does not apply.
    context.run("for-each-ref", "--format=%(refname) %(objectname) %(symref)%00", keep=records.append, slow=True)
    found = (Ref(*os.fsdecode(record).lstrip("\n").split(" ")) for record in records)
    return [ref for ref in found if not ref.name.startswith(_OF_ONE_WORKTREE)]


def copy_state(source: Path, target: Path) -> None:
    """Replace one git directory's index, and its state of a merge, rebase or cherry-pick, with another's."""
    clear_state(target)
    for path in (path for pattern in _STATE for path in source.glob(pattern)):
        if path.is_dir():
            shutil.copytree(path, target / path.name)
        else:
            # Keep the modification time, which git uses to decide which of the index's entries it can trust.
            Path(shutil.copy2(path, target / f"{path.name}.copy")).replace(target / path.name)


def clear_state(git_dir: Path) -> None:
    """Forget any merge, rebase or cherry-pick. The index stays."""
    for path in [path for pattern in _STATE[2:] for path in git_dir.glob(pattern)]:
        delete(path)
