"""Finds the repository that a folder is in. This runs no git and writes nothing, so that completion can use it."""

from pathlib import Path

from worksworn.adapters.git.command import Git
from worksworn.adapters.git.identity import record_of, recorded_ids
from worksworn.adapters.git.repo_context import context_at
from worksworn.config import Config
from worksworn.domain.value_objects.ids import derive_id


def repository_ids(home: Path, config: Config, folder: Path) -> list[str]:
    """Return the ids under which the log may have the tasks of this folder's repository, or of a folder without git."""
    git = Git(home, config)
    ids: list[str] = []
    for top in folder, *folder.parents:
        ids.append(derive_id("r", top))
        if context := context_at(git, top):
            # Only an earlier release leaves a repository without a record.
            unrecorded = [] if record_of(git, context.repo_id) else [context.repo_id]
            return [*ids, *(recorded_ids(git, context.common_dir) or unrecorded)]
    return ids
