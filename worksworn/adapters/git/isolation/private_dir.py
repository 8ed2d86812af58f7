"""Builds a private git directory in which git behaves as it does in the linked worktree, but changes nothing shared.

It borrows the user's objects as alternates, which git never repacks or prunes, and has a copy of everything else.
"""

import os
import shutil
from contextlib import suppress
from pathlib import Path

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
# The stash is the user's own work in progress, and the others mean nothing outside their worktree or to an agent.
_NOT_GIVEN = (b"refs/stash", b"refs/worksworn/", b"refs/bisect/", b"refs/worktree/", b"refs/rewritten/")


def build(loan: Loan, terms: Terms) -> None:
    """Create the loan's private git directory, from what the setup left if there is one."""
    linked, private = loan.linked, loan.private
    delete(private)
    loan.folder.mkdir(mode=0o700, exist_ok=True)
    if loan.after_setup.is_dir():
        shutil.copytree(loan.after_setup, private, symlinks=True, copy_function=_link_object_or_copy)
        for stale in ("logs", "worktrees", "refs/stash", *filter(None, [terms.branch])):
            delete(private / stale)
    else:
        _create(linked, private)
    (private / "objects/info/alternates").write_bytes(bytes(linked.common_dir / "objects") + b"\n")
    private_settings.write_config(linked, private)
    _copy_refs(loan)
    on_branch = terms.branch and not any((linked.git_dir / name).exists() for name in REBASE_DIRS)
    (private / "HEAD").write_bytes(os.fsencode(f"ref: {terms.branch}\n" if on_branch else f"{terms.head}\n"))
    copy_state(linked.git_dir, private)


def _create(linked: RepoContext, private: Path) -> None:
    for folder in ("objects/info", "objects/pack", "refs/heads", "refs/tags", "info"):
        (private / folder).mkdir(parents=True)
    shared = [linked.common_dir / name for name in ("shallow", "info/exclude", "info/attributes", "info/grafts")]
    for file in filter(Path.is_file, (*shared, linked.git_dir / "info/sparse-checkout")):
        shutil.copyfile(file, private / ("info" if file.parent.name == "info" else "") / file.name)
    private_settings.copy_hooks(linked, private)
    # The submodules' git directories already belong to this worktree alone, and their `.git` files point there.
    (linked.git_dir / "modules").mkdir(exist_ok=True)
    (private / "modules").symlink_to("../../modules")


def _link_object_or_copy(source: str, target: str) -> None:
    # An object's file never changes, so two directories can share it.
    if "/objects/" in source.rpartition("/after-setup")[2] and "/info/" not in source.rpartition("/objects")[2]:
        with suppress(OSError):
            return os.link(source, target)
    shutil.copy2(source, target)
    return None


def _copy_refs(loan: Loan) -> None:
    """Write the user's refs as one packed file, which is quick however many there are."""
    packed = [PACKED_HEADER]
    for name, value, target in list_refs(loan.linked):
        if target:
            alias = loan.private / os.fsdecode(name)
            alias.parent.mkdir(parents=True, exist_ok=True)
            alias.write_bytes(b"ref: %s\n" % target)
        elif not name.startswith(_NOT_GIVEN):
            packed.append(b"%s %s\n" % (value, name))
    for file in (loan.given_refs, loan.private / "packed-refs"):
        file.write_bytes(b"".join(packed))


def list_refs(context: RepoContext) -> list[list[bytes]]:
    """Return the name, the value and any symbolic target of each ref, sorted by name."""
    found: list[list[bytes]] = []
    # The records are collected as they arrive, so the limit on git's output does not apply.
    template = "--format=%(refname) %(objectname) %(symref)%00"
    context.run("for-each-ref", template, keep=lambda record: found.append(record.lstrip(b"\n").split(b" ")), slow=True)
    return found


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
