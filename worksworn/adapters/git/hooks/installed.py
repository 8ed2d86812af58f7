"""Finds the commit hooks that the user's own commit would run. They never come from a checkout of ours."""

import os
from pathlib import Path

from attrs import frozen

from worksworn.adapters.git.repo_context import RepoContext
from worksworn.domain.commit_hooks import COMMIT_HOOKS


@frozen
class InstalledHooks:
    folder: Path
    commands: dict[str, tuple[str, ...]]
    """The command line of each hook, without its arguments."""


def installed_hooks(user_repo: RepoContext) -> InstalledHooks:
    folder = user_repo.hooks_folder()
    files = (folder / name for name in COMMIT_HOOKS)
    commands = {file.name: (str(file),) for file in files if file.is_file() and os.access(file, os.X_OK)}
    # Newer versions of git also take hooks from the configuration. Only git knows how those combine.
    events = user_repo.run("config", "-z", "--get-regexp", r"^hook\..+\.event$", ok=(0, 1)).paths
    through_git = ("git", "-c", f"core.hooksPath={folder}", "hook", "run", "--ignore-missing")
    configured = {entry.partition("\n")[2] for entry in events}.intersection(COMMIT_HOOKS)
    return InstalledHooks(folder, {**commands, **{name: (*through_git, name, "--") for name in configured}})
