"""Chooses the folder for a home's checkouts: the home itself, unless its path would break ``make`` or node-gyp.

In that case checkouts go to a private folder under ``~/.worksworn-checkouts``. A symlink in the home records that
folder, so every process finds the same one whatever its ``HOME`` is. Reaching the home through a symlink with a safe
path would not help, because build tools resolve symlinks.
"""

import os
import re
from contextlib import suppress
from pathlib import Path

from worksworn.adapters.private_files import make_folder
from worksworn.domain.value_objects.ids import derive_id

PARENT = "~/.worksworn-checkouts"
HOME_LINK = "engine-home"
"""The name of the symlink that points from an external checkout root back to its home."""

# Makefiles and build scripts often use a folder's path unquoted in rules and shell commands.
_NEEDS_QUOTES = re.compile(r"""[\s'"`\\$&;|<>()#:]""")
_TEMPORARY_FOLDERS = ("/tmp", "/var/tmp", "/var/folders", "/dev/shm", "/run")


def needs_quotes(path: Path) -> bool:
    return bool(_NEEDS_QUOTES.search(str(path)))


def venv_beside(checkout: Path) -> Path:
    """Return the place of a checkout's thin virtual environment. It is outside, so that no tool takes it for code."""
    return checkout.with_name(f".{checkout.name}.venv")


def parked_git_file(directory: Path) -> Path:
    """Return where a checkout's own ``.git`` file is kept during a loan.

    It is moved, not rewritten, because its inode and time tell a worktree from a later one at the same path.
    """
    return directory.parent.parent / "git-files" / directory.name


def checkout_root(home: Path) -> Path:
    """Return the folder for this home's checkouts, creating it if needed. ``home`` must be a resolved path.

    The result is the home itself if its path is safe, or if no safe and lasting folder is available.
    """
    if not needs_quotes(home):
        return home
    # The name is derived from the home's path, so that a copy of the home does not share its checkouts.
    link = home / f"checkouts-{derive_id('h', home)}"
    if not os.path.islink(link):
        # An error means that another process won the race or that the folder is not writable. In both cases, the
        # presence of the link decides the result.
        with suppress(OSError):
            _create_external_root(home, link)
    return Path(os.path.realpath(link)) if os.path.islink(link) else home


def _create_external_root(home: Path, link: Path) -> None:
    """Create the external checkout root and the link to it, unless that location is unsuitable too."""
    parent = os.path.expanduser(PARENT)
    root = Path(os.path.realpath(parent), link.name.removeprefix("checkouts-"))
    if not os.path.isabs(parent) or needs_quotes(root) or _is_less_durable(root, home):
        return
    make_folder(home)
    make_folder(root)
    root.chmod(0o700)
    with suppress(FileExistsError):
        (root / HOME_LINK).symlink_to(home)
    link.symlink_to(root)


def _is_less_durable(root: Path, home: Path) -> bool:
    """Return whether the root is in a temporary folder and the home is not. Work must last as long as its log."""
    temporary = (os.path.realpath(folder) for folder in (*_TEMPORARY_FOLDERS, os.environ.get("TMPDIR")) if folder)
    return any(root.is_relative_to(folder) and not home.is_relative_to(folder) for folder in temporary)
