"""Finds the task that a commit came from: in the log, or else through the commit's trailer."""

import re
from pathlib import Path

from worksworn.domain.errors import Refused
from worksworn.domain.value_objects.message_text import TASK_TRAILER, task_named_in
from worksworn.engine.dependencies import Dependencies
from worksworn.engine.read.view_index import ViewIndex
from worksworn.ports import CommitMessages

# Git takes no shorter prefix. A task's id starts with "t", so it never matches.
_HASH = re.compile(r"[0-9a-f]{4,64}", re.IGNORECASE)


def find_task(deps: Dependencies, index: ViewIndex, name: str, folder: Path | None) -> str:
    """Return the task whose id starts with ``name``, or that landed as the commit that ``name`` stands for."""
    try:
        return index.complete("task", name)
    except Refused as refusal:
        if refusal.code != "task_not_found":
            raise
        if found := _commit_named(deps, folder, name) if folder else None:
            return _task_of_commit(index, *found)
        if task := _indexed_task(index, "landing", name) or _indexed_task(index, "arrival", name):
            return task
        if not _HASH.fullmatch(name):
            raise
    raise Refused(
        "task_not_found",
        f"There is no task {name!r}, and none landed as such a commit. For a copy of a landed commit, as after a"
        f" rebase, run `worksworn show {name}` in its repository.",
    )


def _commit_named(deps: Dependencies, folder: Path, name: str) -> tuple[str, str] | None:
    return deps.repositories.named_commit(folder, name) if isinstance(deps.repositories, CommitMessages) else None


def _indexed_task(index: ViewIndex, view: str, prefix: str) -> str | None:
    keys = index.keys(view, prefix.lower(), 5) if _HASH.fullmatch(prefix) else []
    tasks = sorted({key.split()[1] for key in keys})
    if len(tasks) > 1 and len({key.split()[0] for key in keys}) == 1:
        raise Refused("ambiguous_id", f"Commit {keys[0][:12]} brought several tasks: {', '.join(tasks)}. Name one.")
    if len(tasks) > 1:
        commits = ", ".join(key[: max(12, len(prefix) + 4)] for key in keys)
        raise Refused("ambiguous_id", f"{prefix!r} matches more than one landed commit: {commits}. Type more of it.")
    return next(iter(tasks), None)


def _task_of_commit(index: ViewIndex, commit: str, message: str) -> str:
    # The task that made a commit comes before any other whose change happens to be in it.
    task = _indexed_task(index, "landing", commit) or task_named_in(message) or _indexed_task(index, "arrival", commit)
    if task is None:
        why = f"it has no {TASK_TRAILER} trailer. Run `git log --grep={TASK_TRAILER}` to list those that have one."
    elif index.keys("task", task, 1) == [task]:
        return task
    else:
        why = f"it names task {task}, which is not in this home's log. Set WORKSWORN_HOME to the home that ran it."
    raise Refused("task_not_found", f"Cannot find the task of commit {commit[:12]}: {why}")
