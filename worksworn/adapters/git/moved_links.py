"""Reconnects our checkouts to a repository that has moved. The user's own linked worktrees are left as they are."""

import os
from collections.abc import Iterator
from pathlib import Path

from worksworn.adapters.checkout_root import parked_git_file
from worksworn.adapters.git.command import Git
from worksworn.adapters.git.disk import read_line

_LINK = "gitdir: "


def former_location(git: Git, common_dir: Path) -> Path | None:
    """Return the git directory that one of our checkouts of the repository links to, if that link is broken."""
    for git_dir, folder in _our_checkouts(git, common_dir):
        link = read_line(folder / ".git").removeprefix(_LINK)
        old, found, _ = link.rpartition(f"/worktrees/{git_dir.name}")
        if found and not os.path.exists(folder / link):
            return (folder / old).resolve()
    return None


def repair_links(git: Git, old: Path, new: Path) -> None:
    """Replace the old git directory with the new one wherever a checkout of ours names it. This is idempotent."""
    for git_dir, folder in _our_checkouts(git, new):
        for file in (folder / ".git", parked_git_file(folder)):
            _relink(file, old / "worktrees" / git_dir.name, git_dir)
        # A session's private git directory borrows the repository's objects.
        for alternates in git_dir.glob("*/*/objects/info/alternates"):
            if read_line(alternates) == str(old / "objects"):
                _rewrite(alternates, str(new / "objects"))
        for store in _submodule_stores(git_dir):
            _reconnect_submodule(git, store, old / "worktrees" / git_dir.name, git_dir)


def _our_checkouts(git: Git, common_dir: Path) -> Iterator[tuple[Path, Path]]:
    """Yield the git directory and the folder of each of the repository's checkouts that belongs to this home."""
    for file in sorted(common_dir.glob("worktrees/*/gitdir")):
        folder = Path(read_line(file)).parent
        if folder.resolve().parent.parent in (git.home, git.checkout_root):
            yield file.parent, folder


def _relink(file: Path, old: Path, new: Path) -> None:
    target = Path(os.path.normpath(file.parent / read_line(file).removeprefix(_LINK)))
    if target.is_relative_to(old) and not file.is_symlink():
        _rewrite(file, f"{_LINK}{new / target.relative_to(old)}")


def _rewrite(file: Path, line: str) -> None:
    # Keep the inode and the time, by which a worktree's setup recognises the worktree.
    before = file.stat()
    file.write_bytes(os.fsencode(line) + b"\n")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


def _submodule_stores(git_dir: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(git_dir / "modules"):
        if "HEAD" in files and "config" in files:
            yield Path(parent)
            folders[:] = {"modules"}.intersection(folders)


def _reconnect_submodule(git: Git, store: Path, old: Path, new: Path) -> None:
    """Repair the two relative paths between a submodule's folder and its git directory."""
    key = ("config", f"--file={store / 'config'}", "core.worktree")
    named = git.run(Path("/"), *key, ok=(0, 1)).line
    folder = Path(os.path.normpath(old / store.relative_to(new) / named))
    if named and folder.resolve().is_relative_to(Path(read_line(new / "gitdir")).parent.resolve()):
        _relink(folder / ".git", old, new)
        git.run(Path("/"), *key, str(folder))
