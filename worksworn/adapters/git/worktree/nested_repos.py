"""Finds and saves git repositories inside a worktree. A rescue ref cannot hold their commits, so they are copied."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from attrs import evolve

from worksworn.adapters.git.disk import delete, home_subdir
from worksworn.adapters.git.repo_context import ANY_STATUS, RepoContext, context_at


def nested_repos_with_work(context: RepoContext) -> list[RepoContext]:
    """Return the nested repositories, ignored or not, that have uncommitted changes or unpushed commits."""
    return [nested for nested in _repositories(context) if _has_unsaved_work(nested)]


def _repositories(context: RepoContext) -> Iterator[RepoContext]:
    for parent, folders, files in os.walk(context.directory):
        found = context_at(context.git, Path(parent)) if ".git" in (*folders, *files) else None
        if found and (found.directory != context.directory or ".git" in folders):
            yield evolve(found, settings=context.settings)
        folders[:] = [name for name in folders if name != ".git"]


def _without_filters(nested: RepoContext) -> RepoContext:
    """Disable filters and fetching, because an agent may have written the nested repository's configuration."""
    listed = nested.run("config", "-z", "--name-only", "--get-regexp", r"^filter\.", ok=ANY_STATUS)
    return nested.using(dict.fromkeys(listed.paths, ""), GIT_ALLOW_PROTOCOL="")


def _has_unsaved_work(nested: RepoContext) -> bool:
    nested = _without_filters(nested)
    # Do not recurse into submodules. They have their own configuration, and are checked separately.
    options = ("--porcelain", "-z", "-unormal", "--ignore-submodules=dirty")
    outputs = [
        nested.run("status", *options, ok=ANY_STATUS, truncate=True, slow=True),
        # Exclude tags: cloning fetches them, and they need not be on any remote branch.
        nested.run("rev-list", "-1", "--exclude=refs/tags/*", "--all", "--not", "--remotes", ok=ANY_STATUS),
    ]
    return any(output.out or output.code for output in outputs)


def copies_path(context: RepoContext) -> Path:
    """Return the folder to which this worktree's nested repositories are copied."""
    return context.git.home / "rescued" / context.directory.name


def copy_nested_repos(context: RepoContext, repositories: list[RepoContext]) -> None:
    """Copy the repositories, outermost first, so that each still works after the worktree is removed."""
    for nested in repositories:
        home_subdir(context.git, "rescued")
        copy = copies_path(context) / nested.directory.relative_to(context.directory)
        _copy(nested.directory, copy)
        if not nested.git_dir.is_relative_to(nested.directory) and nested.git_dir.is_relative_to(context.git_dir):
            _copy(nested.git_dir, copy / ".git")
            config = f"--file={copy / '.git/config'}"
            context.run("config", config, "--unset", "core.worktree", ok=(0, 5))


def _copy(source: Path, target: Path) -> None:
    delete(target)
    shutil.copytree(source, target, symlinks=True, copy_function=_copy_file)


def _copy_file(source: str, target: str) -> None:
    # Skip sockets and pipes, which cannot be copied.
    if os.path.isfile(source):
        shutil.copy2(source, target)
