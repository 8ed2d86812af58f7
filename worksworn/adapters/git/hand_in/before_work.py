"""Records what is in a worktree before anyone works in it, so that it is never taken for work."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from worksworn.adapters.git.hand_in import submodule_work
from worksworn.adapters.git.hand_in.work_record import read_record, stamp, update_record
from worksworn.adapters.git.repo_context import RepoContext
from worksworn.adapters.git.worktree.entries import blob_id, listed
from worksworn.adapters.git.worktree.staging import temporary_index, untracked_files
from worksworn.domain.value_objects.file_names import DEPENDENCY_FOLDERS, is_generated

# Shorter content is too common to give a copy away, and longer content is no credential.
_TELLING_SIZES = range(8, 1 << 20)


def record_copies(user_repo: RepoContext, name: str, paths: Sequence[str], any_id: str) -> None:
    """Remember the user's files that setup will copy, by content too, so that a renamed copy is recognised."""
    files = {path: user_repo.directory / path for path in paths}
    sizes = {path: size for path, file in files.items() if (size := _size(file, path)) in _TELLING_SIZES}
    copies = {path: blob_id(file, any_id) if path in sizes else "" for path, file in files.items()}
    earlier = read_record(user_repo.git, name)
    all_sizes = tuple(sorted({*earlier.copy_sizes, *sizes.values()}))
    update_record(user_repo.git, name, copies=earlier.copies | copies, copy_sizes=all_sizes)


def _size(file: Path, path: str) -> int:
    return file.stat().st_size if file.is_file() and not is_generated(path) else 0


def record_setup(context: RepoContext, head: str, exclude: Sequence[str]) -> None:
    """Remember the files in ``exclude``, the ignored files and the submodules as they are now."""
    with temporary_index(context, head) as index:
        skipped = [f"--exclude={name}/" for name in DEPENDENCY_FOLDERS]
        untracked = untracked_files(index, head, *skipped)
        ignored = untracked and untracked - untracked_files(index, head, "--exclude-standard")
    links = submodule_work.gitlinks(context)
    inside = (file for link in links for file in submodule_work.files_written(context, link))
    paths = (*ignored, *inside, *_files_under(context, exclude, untracked))
    stamps = {path: stamp(context.directory / path) for path in paths if not is_generated(path)}
    commits = {link: commit for link, commit in links.items() if submodule_work.checked_out(context, link)}
    update_record(context.git, context.directory.name, from_setup=stamps | commits, excluded=tuple(exclude))


def _files_under(context: RepoContext, places: Sequence[str], untracked: set[str]) -> Iterator[str]:
    if places:
        exact, folders = set(places), tuple(f"{place}/" for place in places if (context.directory / place).is_dir())
        files = (*untracked, *listed(context, "ls-files", "-z"))
        yield from (path for path in files if path in exact or path.startswith(folders))
