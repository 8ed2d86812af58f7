"""Lists a repository's checkouts from the files that gitrepository-layout(5) describes, without running git."""

import os
from pathlib import Path

from worksworn.adapters.git.disk import read_line


def checkouts_in(common_dir: Path) -> list[Path]:
    """Return the main checkout, if there is one, and then every linked worktree."""
    linked = [(file.parent / read_line(file)).parent for file in sorted(common_dir.glob("worktrees/*/gitdir"))]
    return [*([common_dir.parent] if common_dir.name == ".git" else []), *linked]


def other_checkouts(checkout: Path, user_checkout: Path) -> list[Path]:
    """Return the resolved paths of the user's checkout, and of all others in its repository but ``checkout``."""
    # The user may have removed the worktree in which they made the task.
    known = user_checkout if os.path.lexists(user_checkout / ".git") else checkout
    git_dir = known / (read_line(known / ".git").removeprefix("gitdir: ") or ".git")
    found = (user_checkout, *checkouts_in((git_dir / read_line(git_dir / "commondir")).resolve()))
    return [path for path in dict.fromkeys(path.resolve() for path in found) if path != checkout.resolve()]
