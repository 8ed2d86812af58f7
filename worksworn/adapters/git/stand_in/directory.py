"""Builds a git directory that stands in for the user's. It borrows their objects, and has a copy of the rest."""

import shutil

from worksworn.adapters.git.disk import read_line, write_line
from worksworn.adapters.git.isolation import private_dir, private_settings
from worksworn.adapters.git.repo_context import STAND_IN, RepoContext, locate
from worksworn.domain.value_objects.git_facts import Repo


def stand_in_for(user: RepoContext, head: str) -> Repo:
    """Create the directory in the home, and return a repository that has it together with the user's files."""
    repo = Repo(STAND_IN, str(user.directory))
    folder = locate(user.git, repo).git_dir
    private_dir.create_empty(user, folder)
    (folder / "objects/info/alternates").write_bytes(bytes(user.common_dir / "objects") + b"\n")
    if user.is_partial:
        (folder / "objects/pack/borrowed.promisor").touch()
    if (user.git_dir / "modules").is_dir():
        (folder / "modules").symlink_to(user.git_dir / "modules")
    private_settings.write_config(user, folder)
    private_dir.write_refs(folder, private_dir.list_refs(user))
    write_line(folder / "HEAD", head)
    for file in (*user.git_dir.glob("index"), *user.git_dir.glob("sharedindex.*")):
        # Keep the modification time, which git uses to decide which of the index's entries it can trust.
        shutil.copy2(file, folder)
    return repo


def ignore(stand_in: RepoContext, pattern: str) -> None:
    """Make git ignore the untracked files that match, as if the user did."""
    file = stand_in.git_dir / "info/exclude"
    write_line(file, f"{read_line(file)}\n{pattern}")
