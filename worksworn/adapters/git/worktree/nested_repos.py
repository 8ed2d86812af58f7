"""Repositories inside a worktree. Their commits are in no ref of ours, so they are saved as whole copies."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from attrs import evolve

from worksworn.adapters.git.disk import area, delete
from worksworn.adapters.git.repo_context import ANY_STATUS, RepoContext, site_at


def nested_work(site: RepoContext) -> list[RepoContext]:
    """Those, ignored or not, that have edits, or commits that none of their remotes has."""
    return [nested for nested in _repositories(site) if _holds_work(nested)]


def _repositories(site: RepoContext) -> Iterator[RepoContext]:
    for parent, folders, files in os.walk(site.directory):
        found = site_at(site.git, Path(parent)) if ".git" in (*folders, *files) else None
        if found and (found.directory != site.directory or ".git" in folders):
            yield evolve(found, settings=site.settings)
        folders[:] = [name for name in folders if name != ".git"]


def _disarmed(nested: RepoContext) -> RepoContext:
    """An agent may have written its configuration, so git must run no filter from it, and fetch nothing."""
    listed = nested.run("config", "-z", "--name-only", "--get-regexp", r"^filter\.", ok=ANY_STATUS)
    return nested.using(dict.fromkeys(listed.paths, ""), GIT_ALLOW_PROTOCOL="")


def _holds_work(nested: RepoContext) -> bool:
    nested = _disarmed(nested)
    # Its submodules have configurations of their own, and are looked at in their turn.
    options = ("--porcelain", "-z", "-unormal", "--ignore-submodules=dirty")
    asked = [
        nested.run("status", *options, ok=ANY_STATUS, cut=True, slow=True),
        # Tags come with a clone, and need not be on any branch of the remote.
        nested.run("rev-list", "-1", "--exclude=refs/tags/*", "--all", "--not", "--remotes", ok=ANY_STATUS),
    ]
    return any(answer.out or answer.code for answer in asked)


def copies_path(site: RepoContext) -> Path:
    return site.git.home / "rescued" / site.directory.name


def copy_out(site: RepoContext, repositories: list[RepoContext]) -> None:
    """Copy each, outer ones first, so that it is a working repository once the worktree is gone."""
    for nested in repositories:
        area(site.git, "rescued")
        copy = copies_path(site) / nested.directory.relative_to(site.directory)
        _copy(nested.directory, copy)
        if not nested.git_dir.is_relative_to(nested.directory) and nested.git_dir.is_relative_to(site.git_dir):
            _copy(nested.git_dir, copy / ".git")
            config = f"--file={copy / '.git/config'}"
            site.run("config", config, "--unset", "core.worktree", ok=(0, 5))


def _copy(source: Path, target: Path) -> None:
    delete(target)
    shutil.copytree(source, target, symlinks=True, copy_function=_copy_file)


def _copy_file(source: str, target: str) -> None:
    # A socket or a pipe has no content, and cannot be copied.
    if os.path.isfile(source):
        shutil.copy2(source, target)
