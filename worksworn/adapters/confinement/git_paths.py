"""The parts of a repository, beyond its git directory, that the sandbox protects or shows."""

from collections.abc import Iterator
from pathlib import Path

from worksworn.adapters.confinement.mounts import real_path
from worksworn.adapters.git.disk import read_line
from worksworn.adapters.git.repo_context import RepoContext, context_at
from worksworn.adapters.git.worktree.other_checkouts import checkouts_in


def submodule_paths(context: RepoContext) -> Iterator[Path]:
    """Yield each submodule's ``.git`` file, or its whole folder if it is not checked out.

    These must be read-only, because git uses the configuration of any repository that it finds there.
    """
    for entry in context.run(
        "ls-files", "--stage", "-z", keep=lambda entry: entry.startswith(b"160000"), slow=True
    ).paths:
        folder = real_path(context.directory) / entry.partition("\t")[2]
        inner = context_at(context.git, folder)
        if inner and inner.git_dir.is_relative_to(context.git_dir):
            yield from (folder / ".git", *submodule_paths(inner))
        elif real_path(folder) == folder:
            yield folder


def repository_folders(common_dir: Path) -> list[Path]:
    """Return a repository's checkouts and its alternate object stores."""
    borrowed = [
        common_dir / "objects" / line for line in read_line(common_dir / "objects/info/alternates").splitlines()
    ]
    return [*checkouts_in(common_dir), *borrowed]
