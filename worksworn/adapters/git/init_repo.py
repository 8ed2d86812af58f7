"""Creates the demo's repository, without relying on the user's git identity or other settings."""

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
    """Initialise a repository in ``folder`` and commit the folder's files to the branch ``main``."""
    git.run(folder, "init", "--initial-branch=main", "--template=")
    for key, value in _SETTINGS.items():
        git.run(folder, "config", key, value)
    git.run(folder, "add", "--all", "--force")
    git.run(folder, "commit", "--message", message)
