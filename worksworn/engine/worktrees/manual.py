"""Creates, merges and removes worktrees without a task, for users and hosts that run their own agents."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from threading import Event as Stop

from attrs import evolve, frozen

from worksworn.domain.aggregates.merge_lane import Lane, lane_id
from worksworn.domain.aggregates.work_claim import Work
from worksworn.domain.aggregates.worktree import Worktree, WorktreeState
from worksworn.domain.check_selection import merge_checks
from worksworn.domain.commands import ConfirmCommands, OrderWorktree, QueueWorktree, RetireWorktree
from worksworn.domain.confirmation import is_trusted
from worksworn.domain.errors import Fault, Refused, WorkswornError
from worksworn.domain.events import Actor
from worksworn.domain.rules.worktrees import require_mergeable
from worksworn.domain.value_objects.checks import RECIPE_FILE, Recipe
from worksworn.domain.value_objects.git_facts import Base, Change, Repo, Source
from worksworn.domain.value_objects.ids import OUR_PREFIXES, CommitId
from worksworn.engine.branch_prefix import free_prefix
from worksworn.engine.dependencies import Dependencies
from worksworn.engine.git_operations import setup_files, target_tip, warn_of_changes
from worksworn.engine.merge.queue import MergeQueue
from worksworn.engine.moved_repositories import last_known
from worksworn.engine.paths import absolute, existing_folder, path_from, require_within_roots
from worksworn.engine.project.base_warnings import base_warnings
from worksworn.engine.project.repo_config import recipe_at
from worksworn.engine.read.kept_work import saved_places
from worksworn.engine.read.view_index import ViewIndex
from worksworn.engine.work import commit_hooks, hand_ins
from worksworn.engine.work.chore_runner import ChoreRunner
from worksworn.engine.worktrees.reconcile import being_created, is_reachable, reconcile
from worksworn.engine.write.ledger import Ledger
from worksworn.ports import Landings
from worksworn.projections.queue import JobView, WorktreeView, worktree_view
from worksworn.projections.rows import Query

DEFAULT_TARGETS = tuple(f"{prefix}integration" for prefix in OUR_PREFIXES)
USER = Actor("human")


@frozen
class WorktreeReport:
    """A worktree's current state according to git. ``unmerged`` describes any work that its target branch lacks."""

    id: str
    state: WorktreeState
    path: str
    head: str | None
    dirty: bool
    ahead_of_base: int
    changes: tuple[Change, ...]
    unmerged: str | None
    merge: JobView | None


class WorktreeDesk:
    """Creates, merges and removes worktrees without a task. This is ``Engine.worktrees``.

    ``repo`` is any folder of a repository. ``confirm=True`` means that the user allows the commands in the repository's
    ``worksworn.toml``. Without it, a call that would run an unconfirmed command refuses with ``unconfirmed``. An agent
    ``actor`` outside ``allowed_roots`` is refused with ``repo_not_registered``.
    """

    def __init__(
        self,
        deps: Dependencies,
        ledger: Ledger,
        index: ViewIndex,
        queue: MergeQueue,
        chores: ChoreRunner,
        stop: Stop | None = None,
    ) -> None:
        self._deps = deps
        self._ledger = ledger
        self._index = index
        self._queue = queue
        self._chores = chores
        self._stop = stop or Stop()

    def create(
        self,
        name: str,
        *,
        repo: str | Path = ".",
        base: str | None = None,
        into: str | None = None,
        note: str = "",
        origin: str | None = None,
        correlation_id: str | None = None,
        confirm: bool = False,
        actor: Actor = USER,
    ) -> WorktreeView:
        """Create a worktree at ``base`` (default: HEAD), and run the repository's setup in it.

        Its work is meant for the branch ``into``, which is created from HEAD if it is new. The default target,
        ``worksworn/integration``, is first moved up to HEAD if no work would be lost. Faults with
        ``worktree_creation_failed``.
        """
        found = self._find_repo(repo, actor)
        self._deps.topology.require_primary(found, "create a worktree")
        start = self._deps.repositories.start(found, base)
        recipe = recipe_at(self._deps.repositories, found, start.commit)
        prefix = free_prefix(self._deps.repositories, found)
        target = into or DEFAULT_TARGETS[0]
        order = OrderWorktree(found, name, target, start.commit, note, origin, correlation_id, prefix, start.branch)
        self._ledger.rehearse(order, actor)
        if recipe.setup:
            self._require_trust(found, recipe, confirm, actor)
        source = Source(found, start.commit, start.branch, base, start.uncommitted)
        planned = Base(source, recipe, path_from(found.path, Path(repo).resolve()))
        warnings = tuple(base_warnings(self._deps.repositories, planned, Path(found.path)))
        if into:
            self._target(found, into)
        else:
            order = evolve(order, integration_branch=self._default_target(found))
            self._catch_up(found, order.integration_branch, start.commit if base is None else self._head(found))
        with being_created(self._deps, found, name):
            worktree = self._load(self._ledger.submit(order, actor).id)
            self._open(worktree, start.commit, recipe)
        return evolve(self._view(worktree), start_warnings=warnings)

    def _open(self, worktree: Worktree, at: CommitId, recipe: Recipe) -> None:
        spec = worktree.spec
        try:
            path = self._deps.worktrees.open(spec.repo, worktree.id, at, spec.branch)
            hand_ins.set_manual_rules(self._deps, worktree, recipe, at)
            self._deps.checks.set_up(spec.repo, path, recipe, worktree.id, self._stop)
            hand_ins.record_manual_setup(self._deps, worktree, recipe)
        except WorkswornError as error:
            with suppress(WorkswornError):
                self.cleanup(worktree.id, force=True, acknowledge=True)
            raise Fault("worktree_creation_failed", f"Could not create the worktree {spec.name!r}. {error}") from error
        finally:
            if self._deps.isolation:
                self._deps.isolation.release(worktree.id, warn_of_changes)

    def list(self, *, repo: str | Path | None = None) -> Sequence[WorktreeView]:
        """Return every worktree that has not been removed, oldest first, including those of tasks."""
        where = () if repo is None else (("repo", self._find_repo(repo, USER).id),)
        rows = self._index.rows(Query("worktree", "kept", where=where))
        return [self._view(self._reconciled(self._load(row["id"]))) for row in rows]

    def saved(self, task_id: str) -> Sequence[str]:
        """Return the folders and git refs in which files from the task's worktrees and its try checkout were saved."""
        world = self._ledger.now()
        return saved_places(self._deps, world, world.task(task_id))

    def named(self, name: str, *, repo: str | Path = ".") -> WorktreeView | None:
        """Return the repository's worktree with this name, or None if there is none or its folder is gone."""
        found = dict(self._ledger.now().repository(self._find_repo(repo, USER).id).named).get(name)
        worktree = self._reconciled(self._load(found)) if found else None
        return self._view(worktree) if worktree and worktree.status != "vanished" else None

    def status(self, id_or_path: str | Path) -> WorktreeReport:
        """Return what a worktree has changed, and the state of its merge. Refuses with ``worktree_not_found``."""
        worktree = self._reconciled(self._find(id_or_path))
        spec, path = worktree.spec, str(self._deps.worktrees.path(worktree.id))
        job = self._queue.job(worktree.job) if worktree.job else None
        if worktree.removed or not self._deps.worktrees.exists(spec.repo, worktree.id):
            return WorktreeReport(worktree.id, worktree.status, path, None, False, 0, (), None, job)
        world = self._ledger.now()
        source = world.task(spec.task).source if spec.task else None
        base = spec.base or (source.commit if source else None)
        assert base is not None
        seen = self._deps.worktrees.status(spec.repo, worktree.id, base, target_tip(self._deps, world, worktree))
        facts = seen.head, seen.dirty, seen.ahead_of_base, seen.changes, seen.unmerged
        return WorktreeReport(worktree.id, worktree.status, path, *facts, job)

    def merge(
        self,
        id_or_path: str | Path,
        *,
        into: str | None = None,
        message: str | None = None,
        commit_message: str | None = None,
        override_checks: str | None = None,
        drain: bool = True,
        confirm: bool = False,
        actor: Actor = USER,
    ) -> JobView | None:
        """Commit the worktree's changes and queue them for merging. With ``drain``, also perform the merge now.

        Return the merge job, or None if the worktree changes nothing. ``override_checks`` is a reason to merge even if
        a check fails. Without ``auto_collect``, uncommitted changes refuse with ``dirty_not_collected``.
        """
        worktree = self._reconciled(self._find(id_or_path))
        require_mergeable(worktree)
        repositories, spec = self._deps.repositories, worktree.spec
        self._require_allowed(spec.repo, actor)
        # A dirty worktree has no head here, so it never counts as the commit that is already queued.
        head = self._head_unless_dirty(worktree) if worktree.status in ("merging", "conflicted") else None
        self._ledger.rehearse(QueueWorktree(worktree.id, head or CommitId(""), into, message, override_checks), actor)
        tip = self._target(spec.repo, into or spec.integration_branch)
        recipe = recipe_at(repositories, spec.repo, tip)
        if merge_checks(recipe.checks):
            self._require_trust(spec.repo, recipe, confirm, actor)
        if not self._deps.config.auto_collect and self.status(worktree.id).dirty:
            raise Refused(
                "dirty_not_collected",
                f"Cannot merge worktree {worktree.id}: it has uncommitted changes. Commit them first.",
            )
        commit = self._commit(worktree, recipe, commit_message or spec.name, actor)
        if commit == spec.base or not repositories.changes(spec.repo, tip, commit):
            return None
        job = self._ledger.submit(QueueWorktree(worktree.id, commit, into, message, override_checks), actor).id
        return self._queue.finish(job) if drain else self._queue.job(job)

    def _commit(self, worktree: Worktree, recipe: Recipe, message: str, actor: Actor) -> CommitId:
        deps, repo = self._deps, worktree.spec.repo
        if actor.kind != "agent":
            return deps.worktrees.collect(repo, worktree.id, message, setup_files(deps, repo, worktree.id))
        confirmed = recipe if is_trusted(self._ledger.now(), repo.id, recipe) else evolve(recipe, setup=())
        return commit_hooks.commit_for_agent(deps, worktree, confirmed, message, self._stop)

    def cleanup(
        self,
        id_or_path: str | Path,
        *,
        force: bool = False,
        acknowledge: bool = False,
        keep_branch: bool = False,
        actor: Actor = USER,
    ) -> WorktreeView:
        """Remove a worktree and, unless ``keep_branch`` is set, its branch. Faults with ``cleanup_failed``.

        Work that the target branch lacks needs both ``force`` and ``acknowledge``, and is saved under ``rescue_ref``.
        """
        worktree = self._find(id_or_path)
        self._require_allowed(worktree.spec.repo, actor)
        unmerged = self._unmerged(worktree) if worktree.usable else None
        self._ledger.submit(RetireWorktree(worktree.id, unmerged, force, acknowledge, keep_branch), actor)
        while self._chores.try_now(Work("cleanup", worktree.id)):
            pass
        worktree = self._load(worktree.id)
        if not worktree.removed:
            raise Fault(
                "cleanup_failed", f"Could not remove worktree {worktree.id}, so it was left as it is. {worktree.error}"
            )
        return self._view(worktree)

    def _unmerged(self, worktree: Worktree) -> str | None:
        report, spec = self.status(worktree.id), worktree.spec
        if report.head:
            return report.unmerged
        if Path(report.path).exists():
            return "its folder is no longer a worktree, so its files cannot be compared"
        head = self._deps.repositories.tip(spec.repo, spec.branch) if spec.branch else None
        tip = target_tip(self._deps, self._ledger.now(), worktree)
        if head in (None, spec.base) or (head and tip and self._deps.repositories.contains(spec.repo, tip, head)):
            return None
        return f"its folder is gone, and its branch {spec.branch} has commits of its own"

    def _find_repo(self, path: str | Path, actor: Actor) -> Repo:
        repo = self._deps.repositories.find(existing_folder(path, "repo_unknown"))
        self._require_allowed(repo, actor)
        return repo

    def _require_allowed(self, repo: Repo, actor: Actor) -> None:
        """A user or a host may name any repository. An agent may name only one inside the allowed roots."""
        if actor.kind == "agent":
            require_within_roots(self._deps.config, last_known(self._deps, repo).path)

    def _target(self, repo: Repo, branch: str) -> CommitId:
        repositories = self._deps.repositories
        return repositories.tip(repo, branch) or repositories.ensure_branch(repo, branch, self._head(repo))

    def _default_target(self, repo: Repo) -> str:
        """Return the default target that exists, or else create the first that no branch is in the way of."""
        usual, spare = DEFAULT_TARGETS
        if existing := next((name for name in (usual, spare) if self._deps.repositories.tip(repo, name)), None):
            return existing
        try:
            self._target(repo, usual)
        except Refused:
            self._target(repo, spare)
            return spare
        return usual

    def _head(self, repo: Repo) -> CommitId:
        return self._deps.repositories.start(repo, None).commit

    def _head_unless_dirty(self, worktree: Worktree) -> CommitId | None:
        report = self.status(worktree.id)
        return CommitId(report.head) if report.head and not report.dirty else None

    def _catch_up(self, repo: Repo, branch: str, head: CommitId) -> None:
        """Move the default target up to HEAD. Otherwise merges would keep running the checks of an old commit."""
        tip = self._target(repo, branch)
        if tip == head:
            return
        if self._deps.repositories.contains(repo, head, tip) or self._was_dropped(repo, branch, tip, head):
            with suppress(Refused):
                self._deps.integrator.advance(repo, branch, old=tip, new=head)

    def _was_dropped(self, repo: Repo, target: str, commit: CommitId, head: CommitId) -> bool:
        """Return whether the default target only mirrors a commit that the user has since taken off their branch."""
        lane = self._ledger.now().find(Lane, lane_id(repo, target))
        if lane and lane.tip and not self._deps.repositories.contains(repo, head, lane.tip):
            return False
        branch, integrator = self._deps.repositories.start(repo, None).branch, self._deps.integrator
        if branch is None or not isinstance(integrator, Landings):
            return False
        return commit in integrator.former_tips(repo, branch)

    def _require_trust(self, repo: Repo, recipe: Recipe, confirm: bool, actor: Actor) -> None:
        if is_trusted(self._ledger.now(), repo.id, recipe):
            return
        if not confirm:
            commands = "".join(f"\n  {command}" for command in recipe.commands)
            raise Refused("unconfirmed", f"{RECIPE_FILE} would run commands that the user has not confirmed:{commands}")
        self._ledger.submit(ConfirmCommands(repo, recipe), actor)

    def _find(self, id_or_path: str | Path) -> Worktree:
        given = str(id_or_path)
        if "\0" in given or ("/" not in given and given not in (".", "..")):
            return self._load(self._index.complete("worktree", given))
        path, world = Path(os.path.realpath(absolute(given, "worktree_not_found"))), self._ledger.now()
        for folder in (path, *path.parents):
            worktree = world.find(Worktree, folder.name)
            if worktree and self._deps.worktrees.path(worktree.id).resolve() == folder:
                return worktree
        raise Refused(
            "worktree_not_found",
            f"{path} is not in a worktree of worksworn. Run `worksworn worktree list` to see them.",
        )

    def _reconciled(self, worktree: Worktree) -> Worktree:
        return reconcile(self._deps, self._ledger, worktree)

    def _load(self, worktree_id: str) -> Worktree:
        return self._ledger.now().worktree(worktree_id)

    def _view(self, worktree: Worktree) -> WorktreeView:
        path = str(self._deps.worktrees.path(worktree.id))
        view = worktree_view(worktree, path, is_reachable(self._deps, worktree))
        return evolve(view, repo=last_known(self._deps, worktree.spec.repo).path)
