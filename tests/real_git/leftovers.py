"""Looks for what is left of a task that has landed and been archived."""

from pathlib import Path

from tests.real_git.belongings import OUR_REFS
from tests.real_git.reading import Broken, contains, refs_in


def judge_leftovers(project: Path, view):
    """A ref of saved work may stay, if it has anything that the approved commit and its history lack."""
    names = {view.id, *(subtask.worktree_id for subtask in view.subtasks if subtask.worktree_id)}
    left = [str(path) for name in names for path in project.with_name("home").glob(f"worktrees/{name}")]
    for ref, tip in refs_in(project / ".git").items():
        if ref.startswith(OUR_REFS) and any(name in ref for name in names):
            is_saved = ref.startswith(("refs/worksworn/rescue/", "refs/worksworn/aside/"))
            if not is_saved or contains(project, view.commit, tip):
                left.append(ref)
    if left:
        raise Broken("nothing_is_left_after_archive", f"task {view.id} has landed, and left {left}")
