"""Reads what a reviewer sees of a task: its changed files, its diff and its artifacts, each in bounded memory."""

import codecs
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path, PurePosixPath
from typing import Literal

from worksworn.domain import limits
from worksworn.domain.aggregates.task import Task
from worksworn.domain.errors import Refused, StorageFault, refuse_all
from worksworn.domain.value_objects.evidence import Artifact
from worksworn.domain.value_objects.git_facts import Repo, Source, diff_stat
from worksworn.domain.value_objects.ids import CommitId, SessionId
from worksworn.domain.world import World
from worksworn.engine.dependencies import Dependencies
from worksworn.engine.landed_work import exists
from worksworn.engine.write.ledger import Ledger
from worksworn.ports import Json, Landings, MixedCommits, TrialMerge
from worksworn.projections.changes import ArtifactPreview, Changes

Since = Literal["base", "rejection", "update"]

PREVIEW_BYTES = 256 * 1024
DIFF_PATHS = 200
DIFF_PAGE = 24_000
"""In characters. Agent programs cut or refuse a tool result that is much longer."""


class DiffReader:
    def __init__(self, deps: Dependencies, ledger: Ledger) -> None:
        self._deps = deps
        self._ledger = ledger
        # Commits never change, and each page of one diff needs the same list.
        self._changes_between = lru_cache(maxsize=4)(lambda repo, old, new: deps.repositories.changes(repo, old, new))
        self._with_target = lru_cache(maxsize=4)(self._merge_target)

    def changes(self, task_id: str, since: Since, limit: int | None, offset: int) -> Changes:
        repo, old, new = self._commit_range(task_id, since)
        files = self._changes_between(repo, old, new)
        page = files[max(offset, 0) :][: None if limit is None else max(limit, 0)]
        return Changes(old, new, diff_stat(files), tuple(page))

    def diff(self, task_id: str, since: Since, paths: Sequence[str] | None) -> str:
        span = self._commit_range(task_id, since)
        if paths is None:
            return self._deps.repositories.diff(*span)
        refuse_all("invalid_paths", "Cannot show the diff", limits.count_problems("`paths`", paths, DIFF_PATHS))
        wanted = set(paths)
        return self._deps.repositories.diff_of(*span, [c for c in self._changes_between(*span) if c.path in wanted])

    def diff_page(self, task_id: str, paths: Sequence[str], offset: int) -> Json:
        """Return a page of the diff that fits in a tool result. ``paths`` may name folders; empty means all."""
        diff = "".join(self._diff_under(task_id, paths)) if paths else self.diff(task_id, "base", None)
        if not 0 <= offset <= len(diff):
            raise Refused("invalid_arguments", f"The diff has {len(diff):,} characters. Give an offset within it.")
        end = offset + DIFF_PAGE
        if end >= len(diff):
            return {"diff": diff[offset:]}
        # Cut at the end of a line, unless one line fills the page.
        end = diff.rfind("\n", offset, end) + 1 or end
        return {"diff": diff[offset:end], "next_offset": end, "total_characters": len(diff)}

    def _diff_under(self, task_id: str, paths: Sequence[str]) -> Iterator[str]:
        refuse_all("invalid_paths", "Cannot show the diff", limits.count_problems("`paths`", paths, DIFF_PATHS))
        span, found = self._commit_range(task_id, "base"), []
        for path in map(PurePosixPath, paths):
            under = [c for c in self._changes_between(*span) if _is_under(c.path, path) or _is_under(c.old_path, path)]
            if not under:
                named = str(path)[: limits.NOTE]
                raise Refused("invalid_paths", f"Nothing changed at {named!r}. Give a path relative to your folder.")
            found += under
        files = list(dict.fromkeys(found))
        for start in range(0, len(files), DIFF_PATHS):
            yield self._deps.repositories.diff_of(*span, files[start : start + DIFF_PATHS])

    def _commit_range(self, task_id: str, since: Since) -> tuple[Repo, CommitId, CommitId]:
        world = self._ledger.now()
        task = world.task(task_id)
        if task.source is None:
            raise Refused("no_git", f"Task {task.id} runs without git, so it has no diff. Look in its folder instead.")
        lane = world.lane_of(task)
        tip = task.final.commit or (lane.tip if lane else None) or task.source.commit
        if task.status == "archived" and not exists(self._deps, task.source.repo, tip):
            return self._landed_range(task, task.source.repo, since)
        if since == "base":
            return task.source.repo, task.source.compared_with, tip
        return task.source.repo, self._with_target(task.source, *_last_read(task, since), tip), tip

    def _merge_target(self, source: Source, old: CommitId, base: CommitId | None, tip: CommitId) -> CommitId:
        """Merge into ``old`` what ``tip`` has since taken from the target branch, which nobody need review again.

        With the ``base`` that ``old`` was shown against, the result has only the change that the user read. Without it,
        whatever an agent had undone of a commit that it merged from the target would stay out of sight.
        """
        contains, integrator = partial(self._deps.repositories.contains, source.repo), self._deps.integrator
        if not (source.merges and isinstance(integrator, Landings) and contains(tip, source.merges)):
            return old
        if source.merges == base or (base is None and contains(old, source.merges)):
            return old
        trial = integrator.try_merge(source.repo, old, source.merges, base)
        return self._showing(source.repo, trial, tip, (source.merges, old))

    def _showing(self, repo: Repo, trial: TrialMerge, tip: CommitId, sides: Sequence[CommitId]) -> CommitId:
        """Return the trial's commit, in which each conflict that has no markers has the side that ``tip`` gave up.

        A binary file, or one that a side deleted, is resolved by leaving it alone, which no diff would show.
        """
        repositories, commit, unseen = self._deps.repositories, trial.commit, set(trial.conflicts or ())
        integrator = self._deps.integrator
        if not (unseen and isinstance(repositories, MixedCommits) and isinstance(integrator, Landings)):
            return commit
        for side in sides:
            unseen -= {path for c in repositories.changes(repo, commit, tip) for path in (c.path, c.old_path)}
            if unseen:
                # A diff starts at the merge base. A trial has no parents, so its own files are compared.
                mixed = repositories.mix(repo, commit, side, sorted(unseen))
                commit = integrator.try_merge(repo, mixed, mixed).commit
        return commit

    def _landed_range(self, task: Task, repo: Repo, since: Since) -> tuple[Repo, CommitId, CommitId]:
        """After a squash, ``git gc`` deletes an archived task's own commits. What landed is then all there is."""
        if not (task.landed and exists(self._deps, repo, task.landed)):
            raise Refused("commits_gone", f"Cannot show the diff of task {task.id}: git no longer has its commits.")
        if since != "base":
            _last_read(task, since)
            raise Refused(
                "commits_gone",
                f"Cannot show the diff of task {task.id} since its {since}: git no longer has the commits of its"
                f" rounds. Run `worksworn diff {task.id}` for what landed.",
            )
        return repo, task.landed_since or self._deps.repositories.start(repo, f"{task.landed}^").commit, task.landed

    def artifact(self, task_id: str, path: str, subtask_id: str | None) -> ArtifactPreview:
        owner, artifact, copy = self._saved(task_id, path, subtask_id)
        with _reading(path), copy.open("rb") as file:
            start, size = file.read(PREVIEW_BYTES), os.fstat(file.fileno()).st_size
        text, cut = _text(start, path, whole=size <= len(start)), size > len(start)
        return ArtifactPreview(path, artifact.description, artifact.how_verified, owner, text, size, cut)

    def artifact_file(self, task_id: str, path: str, subtask_id: str | None) -> Path:
        return self._saved(task_id, path, subtask_id)[2]

    def _saved(self, task_id: str, path: str, subtask_id: str | None) -> tuple[str | None, Artifact, Path]:
        """Return the subtask that declared the artifact, its declaration and its saved copy."""
        for owner, session, artifact in _declared(self._ledger.now(), task_id):
            if artifact.path == path and subtask_id in (None, owner):
                return owner, artifact, _readable_copy(self._deps.files.artifact(session, path), path)
        raise Refused(
            "artifact_not_found",
            f"Task {task_id} has no artifact {path[: limits.NOTE]!r}. Its evidence lists its artifacts.",
        )


def compared_with(since_rejection: bool, since_update: bool) -> Since:
    if since_rejection and since_update:
        raise Refused("invalid_arguments", "Cannot show the diff since both the rejection and the update. Choose one.")
    return "rejection" if since_rejection else "update" if since_update else "base"


def _last_read(task: Task, since: Since) -> tuple[CommitId, CommitId | None]:
    """Return the commit that was under review before the task's last rejection or update, and its base if known."""
    whole = f"Run `worksworn diff {task.id}` for the whole diff."
    if since == "update":
        if task.update is None:
            raise Refused("never_updated", f"Task {task.id} has not been updated in this round. {whole}")
        return task.update.reviewed.commit, task.update.reviewed.base
    if task.rejected_commit is None:
        raise Refused("never_rejected", f"Task {task.id} has not been rejected. {whole}")
    return task.rejected_commit, None


def _is_under(name: str | None, path: PurePosixPath) -> bool:
    return name is not None and PurePosixPath(name).is_relative_to(path)


def _declared(world: World, task_id: str) -> Iterator[tuple[str | None, SessionId, Artifact]]:
    """Yield the declared artifacts. The task's own come first, since they belong to the final commit."""
    task = world.task(task_id)
    handed_in = [(subtask.id, subtask.evidence_session, subtask.evidence) for subtask in world.subtasks(task)]
    for owner, session, evidence in (None, task.final.session, task.final.evidence), *handed_in:
        if session and evidence:
            yield from ((owner, session, artifact) for artifact in evidence.artifacts)


def _readable_copy(copy: Path, path: str) -> Path:
    with _reading(path):
        # The engine saves plain files only, so a link was put there by something else.
        if "\0" in path or copy.resolve() != copy or not copy.is_file():
            raise Refused("artifact_not_found", f"There is no saved copy of the artifact {path!r}.")
        copy.open("rb").close()
    return copy


@contextmanager
def _reading(path: str) -> Iterator[None]:
    try:
        yield
    except (OSError, RuntimeError, ValueError) as error:
        raise StorageFault("storage_failed", f"Cannot read the artifact {path!r}: {error}") from error


def _text(start: bytes, path: str, *, whole: bool) -> str:
    if b"\0" in start:
        raise Refused("artifact_binary", f"Cannot preview the artifact {path!r}: it is not text.")
    return codecs.utf_8_decode(start, "replace", whole)[0]
