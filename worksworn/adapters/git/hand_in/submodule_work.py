"""Finds the work in submodules that a commit of the outer repository cannot carry."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from attrs import evolve

from worksworn.adapters.git.disk import read_line
from worksworn.adapters.git.repo_context import ANY_STATUS, RepoContext, context_at
from worksworn.adapters.git.worktree.entries import GITLINK, listed
from worksworn.adapters.git.worktree.nested_repos import unsaved_files, without_filters
from worksworn.adapters.git.worktree.submodules import user_has
from worksworn.domain.value_objects.file_names import looks_built


def gitlinks(context: RepoContext) -> dict[str, str]:
    """Map the path of each submodule in the index to its commit."""
    found = context.run("ls-files", "--stage", "-z", keep=lambda row: row.startswith(GITLINK.encode()), slow=True)
    return {row.partition("\t")[2]: row.split()[1] for row in found.paths}


def checked_out(context: RepoContext, path: str) -> RepoContext | None:
    found = context_at(context.git, context.directory / path)
    return without_filters(evolve(found, settings=context.settings)) if found else None


def files_written(context: RepoContext, path: str) -> Iterator[str]:
    """Yield the submodule's files that no commit has, and its own submodules that have moved."""
    inner = checked_out(context, path)
    if inner is None:
        # Git overlooks whatever is written in the folder of a submodule that is not checked out.
        walk = os.walk(context.directory / path)
        yield from (
            os.path.relpath(Path(folder, name), context.directory) for folder, _, names in walk for name in names
        )
        return
    ignored = listed(inner, "ls-files", "--others", "--ignored", "--exclude-standard", "-z")
    ignored = [file for file in ignored if not looks_built(file)]
    nested = (file for link in gitlinks(inner) for file in files_written(inner, link))
    yield from (f"{path}/{file}" for file in (*unsaved_files(inner), *ignored, *nested))


def has_other_commits(context: RepoContext, path: str) -> bool:
    """Return whether the submodule has a stash or a branch with commits that no remote is known to have."""
    inner = checked_out(context, path)
    own = ("--branches", "--glob=refs/stas[h]", "--not", "HEAD", "--remotes", "--tags")
    return bool(inner and inner.run("rev-list", "-1", *own, ok=ANY_STATUS).out)


def is_published(
    context: RepoContext, user_repo: RepoContext, names: Mapping[str, str], path: str, commit: str
) -> bool:
    """Return whether the commit outlives the worktree: the user's copy has it, or it came from the remote."""
    if user_has(user_repo, names.get(path, path), path, commit):
        return True
    inner = checked_out(context, path)
    if inner is None or not inner.commit(commit) or not _is_elsewhere(context, _origin(inner)):
        return False
    fetched = re.findall(r"(?m)^(\w+)\t[^\t]*\t(?:.*' of )?(.*)$", read_line(inner.git_dir / "FETCH_HEAD"))
    remote = [tip for tip, url in fetched if _is_elsewhere(context, url)]
    return not inner.run("rev-list", "-1", "--ignore-missing", commit, "--not", "--remotes=origin", *remote, "--").out


def _origin(inner: RepoContext) -> str:
    return inner.run("config", "remote.origin.url", ok=ANY_STATUS).line


def _is_elsewhere(context: RepoContext, url: str) -> bool:
    place = url.removeprefix("file://")
    return ":" in place or (os.path.isabs(place) and not Path(place).resolve().is_relative_to(context.directory))
