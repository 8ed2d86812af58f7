"""Keeps a submodule's pointer only if others can get its commit, and finds the submodules with work left in them."""

from pathlib import Path

from worksworn.adapters.git.hand_in import submodule_work
from worksworn.adapters.git.hand_in.surroundings import Surroundings
from worksworn.adapters.git.worktree.entries import GITLINK, Difference, Entry, absent, set_entries
from worksworn.domain.hand_in import Omission
from worksworn.domain.value_objects.file_names import is_generated

_GITMODULES = ".gitmodules"


def stage_new_submodules(around: Surroundings) -> None:
    """Stage the submodules that only ``.gitmodules`` names, or they would be taken for ordinary folders."""
    if (around.context.directory / _GITMODULES).is_file():
        paths = around.submodule_names.keys() - submodule_work.gitlinks(around.context).keys()
        inside = (path for path in paths if _is_inside(around.context.directory, path))
        found = {path: submodule_work.checked_out(around.context, path) for path in inside}
        commits = {path: inner.commit("HEAD") for path, inner in found.items() if inner}
        set_entries(around.context, {path: Entry(GITLINK, commit) for path, commit in commits.items() if commit})


def judge_submodules(around: Surroundings, moved: dict[str, Difference]) -> dict[str, Omission]:
    """Unstage those of the ``moved`` pointers that would dangle, and return what is left out."""
    if not moved and GITLINK not in around.committed_packages:
        return {}
    added = {path for path, change in moved.items() if change.old.mode != GITLINK}
    new_submodules = added & around.submodule_names.keys()
    # If a merge moved the pointer, the submodule's folder is still where setup left it.
    stale = {path for path, change in moved.items() if change.new.id == (around.record.from_setup or {}).get(path)}
    dangling = {path for path in moved.keys() - stale if not may_point(around, path, moved[path].new.id)}
    omitted = {}
    if dangling & new_submodules:
        # They share one file, so they land together or not at all.
        dangling |= new_submodules
        omitted[_GITMODULES] = Omission("submodule")
    # A repository that is not a submodule is committed as its files.
    submodules = submodule_work.gitlinks(around.context).keys() - (added - new_submodules)
    around.restore(stale | dangling)
    with_work = (path for path in submodules if path in dangling or _has_edits(around, path))
    return omitted | {path: Omission("submodule", path) for path in with_work}


def may_point(around: Surroundings, path: str, commit: str) -> bool:
    names = around.submodule_names
    is_submodule = path in names or around.base.get(path, absent(commit)).mode == GITLINK
    return is_submodule and submodule_work.is_published(around.context, around.user_repo, names, path, commit)


def _has_edits(around: Surroundings, submodule: str) -> bool:
    files = submodule_work.files_written(around.context, submodule)
    written = any(not (is_generated(path) or around.is_as_setup_left_it(path)) for path in files)
    return written or submodule_work.has_other_commits(around.context, submodule)


def _is_inside(directory: Path, path: str) -> bool:
    return directory.resolve() in (directory / path).resolve().parents
