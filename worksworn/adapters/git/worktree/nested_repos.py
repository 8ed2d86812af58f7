"""Finds and saves git repositories inside a worktree. A rescue ref cannot hold their commits, so they are copied."""

import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from attrs import evolve

from worksworn.adapters.git.disk import delete, home_subdir
from worksworn.adapters.git.repo_context import ANY_STATUS, RepoContext, context_at
from worksworn.adapters.git.worktree.entries import listed
from worksworn.adapters.git.worktree.untouched import really_changed
from worksworn.domain.errors import Fault
from worksworn.domain.value_objects.file_names import is_cache


def nested_repos_with_work(context: RepoContext) -> list[RepoContext]:
    """Return the nested repositories, ignored or not, that have uncommitted changes or unpushed commits."""
    return [nested for nested in repositories(context) if _has_unsaved_work(nested)]


def repositories(context: RepoContext, under: str = "") -> Iterator[RepoContext]:
    """Yield the repositories in the worktree's folder ``under``, outermost first."""
    for parent, folders, files in os.walk(context.directory / under):
        found = context_at(context.git, Path(parent)) if ".git" in (*folders, *files) else None
        if found and (found.directory != context.directory or ".git" in folders):
            yield evolve(found, settings=context.settings)
        folders[:] = [name for name in folders if name != ".git"]


def without_filters(nested: RepoContext) -> RepoContext:
    """Disable filters and fetching, because an agent may have written the nested repository's configuration."""
    filters = nested.run("config", "-z", "--name-only", "--get-regexp", r"^filter\.", ok=ANY_STATUS)
    return nested.using(dict.fromkeys(filters.paths, ""), GIT_ALLOW_PROTOCOL="")


def unsaved_files(nested: RepoContext) -> list[str]:
    """Return the paths that differ from the nested repository's HEAD, but for caches and untouched files."""
    # Do not recurse into submodules. They have their own configuration, and are checked separately.
    rows = listed(nested, "status", "--porcelain", "-z", "-uall", "--no-renames", "--ignore-submodules=dirty")
    return [path for path in really_changed(nested, rows) if not is_cache(path)]


def _has_unsaved_work(nested: RepoContext) -> bool:
    nested = without_filters(nested)
    # Exclude tags: cloning fetches them, and they need not be on any remote branch.
    commits = nested.run("rev-list", "-1", "--exclude=refs/tags/*", "--all", "--not", "--remotes", ok=ANY_STATUS)
    try:
        return bool(commits.out or commits.code or unsaved_files(nested))
    except Fault:
        # Git cannot read the repository, so nothing shows that it is safe to delete.
        return True


def copies_path(context: RepoContext) -> Path:
    """Return the folder in which this worktree's nested repositories and left-out files are saved."""
    return context.git.home / "rescued" / context.directory.name


def copy_nested_repos(context: RepoContext, found: Iterable[RepoContext]) -> None:
    """Copy the repositories, outermost first, so that each still works after the worktree is removed."""
    for nested in found:
        home_subdir(context.git, "rescued")
        copy = copies_path(context) / nested.directory.relative_to(context.directory)
        copy_folder(nested.directory, copy)
        if not nested.git_dir.is_relative_to(nested.directory) and nested.git_dir.is_relative_to(context.git_dir):
            copy_folder(nested.git_dir, copy / ".git")
            config = f"--file={copy / '.git/config'}"
            context.run("config", config, "--unset", "core.worktree", ok=(0, 5))


def copy_folder(source: Path, target: Path) -> None:
    delete(target)
    shutil.copytree(source, target, symlinks=True, copy_function=_copy_file)


def _copy_file(source: str, target: str) -> None:
    # Skip sockets and pipes, which cannot be copied.
    if os.path.isfile(source):
        shutil.copy2(source, target)
