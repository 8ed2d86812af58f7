"""Makes a new repository, for the demo. It needs no identity or other setting of the user's."""

from pathlib import Path

from worksworn.adapters.git.command import Git

_SETTINGS = {
    "user.name": "worksworn demo",
    "user.email": "demo@worksworn.invalid",
    "commit.gpgsign": "false",
    "core.hooksPath": ".git/hooks",
    "core.autocrlf": "false",
}


def create_repository(git: Git, folder: Path, message: str) -> None:
    """Commit the files that are in ``folder`` to a new branch ``main``."""
    git.run(folder, "init", "--initial-branch=main", "--template=")
    for key, value in _SETTINGS.items():
        git.run(folder, "config", key, value)
    git.run(folder, "add", "--all", "--force")
    git.run(folder, "commit", "--message", message)
