"""Where a home's checkouts go: in the home, unless its path would break ``make`` or node-gyp.

They then go to a private folder in the user's own. A link in the home records that folder, so every process
finds the same one, whatever its ``HOME`` is. A link to a plain path would not do: tools resolve it.
"""

import os
import re
from contextlib import suppress
from pathlib import Path

from worksworn.adapters.transcripts_and_artifacts import make_folder
from worksworn.domain.value_objects.ids import derive_id

PARENT = "~/.worksworn-checkouts"
HOME_LINK = "engine-home"
"""In a checkout root that is not the home, a link back to the home."""

# Makefiles and build scripts put a folder's path in rules and shell commands without quotes.
_NEEDS_QUOTES = re.compile(r"""[\s'"`\\$&;|<>()#:]""")
_CLEANED = ("/tmp", "/var/tmp", "/var/folders", "/dev/shm", "/run")


def needs_quotes(path: Path) -> bool:
    return bool(_NEEDS_QUOTES.search(str(path)))


def checkout_root(home: Path) -> Path:
    """The folder that holds the checkouts of this resolved home. It is the home if there is no better place."""
    if not needs_quotes(home):
        return home
    # Named for the home's path, so that a copy of the home does not share its checkouts.
    link = home / f"checkouts-{derive_id('h', home)}"
    if not os.path.islink(link):
        # Another process was first, or the place cannot be written. Either way, the link has the answer.
        with suppress(OSError):
            _claim(home, link)
    return Path(os.path.realpath(link)) if os.path.islink(link) else home


def _claim(home: Path, link: Path) -> None:
    parent = os.path.expanduser(PARENT)
    root = Path(os.path.realpath(parent), link.name.removeprefix("checkouts-"))
    if not os.path.isabs(parent) or needs_quotes(root) or _is_cleaned_sooner(root, home):
        return
    make_folder(home)
    make_folder(root)
    root.chmod(0o700)
    with suppress(FileExistsError):
        (root / HOME_LINK).symlink_to(home)
    link.symlink_to(root)


def _is_cleaned_sooner(root: Path, home: Path) -> bool:
    """Work in progress must last as long as the log that tells of it."""
    cleaned = (os.path.realpath(folder) for folder in (*_CLEANED, os.environ.get("TMPDIR")) if folder)
    return any(root.is_relative_to(folder) and not home.is_relative_to(folder) for folder in cleaned)
