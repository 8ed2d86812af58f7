"""Finds the user's edits to a task, on its branch and in its try checkout, and joins them with its work."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from shlex import quote

from attrs import evolve, frozen

from worksworn.domain import limits
from worksworn.domain.aggregates.task import Task
from worksworn.domain.commands import AdoptEdits, RecordEdits
from worksworn.domain.commit_message import mentioned
from worksworn.domain.errors import Fault, Refused, StorageFault, WorkswornError
from worksworn.domain.rules.task_adopt import (
    agent_could_commit,
    latest_work,
    nothing_to_adopt,
    picks_up_commits,
    refusal,
    require_adoptable,
)
from worksworn.domain.value_objects.adoption import Adoption, report_patterns
from worksworn.domain.value_objects.git_facts import diff_stat
from worksworn.domain.value_objects.ids import CommitId
from worksworn.domain.value_objects.left_out import describe_left_out
from worksworn.domain.world import World
from worksworn.engine.adoptions import adoption_of, compared_with, merged_target, own_changes
from worksworn.engine.dependencies import Dependencies
from worksworn.engine.git_operations import branch_rewound, hold, integration_tip
from worksworn.engine.landed_work import has_changes_of
from worksworn.engine.write.arrivals import Send
from worksworn.ports import Conflicted, Landings
from worksworn.ports.tries import CheckoutState
from worksworn.projections.edits import PendingEdits


def try_name(task: Task) -> str:
    return f"try-{task.id}"


@frozen
class _Found:
    """The task's ``work``, and the ``commit`` that has the user's edits too."""

    work: CommitId
    commit: CommitId
    on_branch: bool = False
    checkout: CheckoutState | None = None
    """The state of the try checkout, if it has edits."""
    conflicts: tuple[str, ...] = ()
    problem: Refused | None = None


class _Search:
    """One look at a task's edits. Without ``to_keep``, the commits that it makes are only for comparison."""

    def __init__(self, deps: Dependencies, world: World, task: Task, *, to_keep: bool) -> None:
        assert task.source is not None
        assert task.integration_branch is not None
        self._deps, self._task, self._to_keep = deps, task, to_keep
        self._repo, self._branch = task.source.repo, task.integration_branch
        self._work = latest_work(world, task)
        self._contains = partial(deps.repositories.contains, self._repo)
        self._landings = deps.integrator if isinstance(deps.integrator, Landings) else None

    def run(self) -> _Found:
        task, found = self._task, _Found(self._work, self._work)
        # A task that is still at work picks up its branch's commits by itself.
        if task.final.checked or task.status in ("cancelled", "archived"):
            found = self._with_branch(found)
        message = f"Edit {mentioned(task.title)} by hand" if self._to_keep else ""
        tries = self._deps.tries
        state = tries.state(self._repo, try_name(task), report_patterns(task.checks), message) if tries else None
        return self._with_checkout(found, state) if state else found

    def _with_branch(self, found: _Found) -> _Found:
        tip = self._deps.repositories.tip(self._repo, self._branch)
        if tip is None or tip == self._work or self._contains(self._work, tip):
            return found
        is_added = self._contains(tip, self._work)
        if self._is_on_target(tip, self._work) and (self._task.landed or not is_added):
            return evolve(found, problem=branch_rewound(self._branch, self._work))
        if is_added:
            return evolve(found, commit=tip, on_branch=True)
        if self._landings is None:
            return evolve(found, commit=tip, on_branch=True, problem=branch_rewound(self._branch, self._work))
        # The branch was amended or rebased. Its files count, and the reviewed commit stays in the history.
        return evolve(found, commit=self._landings.graft(self._repo, tip, self._work), on_branch=True)

    def _with_checkout(self, found: _Found, state: CheckoutState) -> _Found:
        joined = self._joined(found.commit, state) if self._has_edits(found.commit, state) else found.commit
        if joined == found.commit and not (state.left_out or state.unfinished):
            return found
        found, folder = evolve(found, checkout=state), _folder(self._deps, self._task)
        if state.unfinished:
            why = f"a {state.unfinished} is in progress in {folder}. Finish or abort it, and adopt again."
            found = evolve(found, problem=refusal("edits_conflict", self._task, why))
        if not isinstance(joined, Conflicted):
            return evolve(found, commit=joined)
        onto = self._branch if found.on_branch else self._work[:12]
        why = (
            f"they conflict with newer work in {limits.excerpt(', '.join(joined.files), limits.NOTE)}. Nothing was"
            f" changed. In {folder}, commit them, run `git merge {quote(onto)}`, resolve the conflicts, commit, and"
            " adopt again."
        )
        problem = found.problem or refusal("edits_conflict", self._task, why)
        return evolve(found, conflicts=joined.files, problem=problem)

    def _has_edits(self, onto: CommitId, state: CheckoutState) -> bool:
        if state.commit == state.base or self._contains(onto, state.commit):
            return False
        return not self._is_on_target(state.commit, state.base)

    def _is_on_target(self, commit: CommitId, start: CommitId) -> bool:
        """Return whether the user has only checked out their own branch, or has put the edits there themselves."""
        assert self._task.source is not None
        branch = self._task.landed_on or self._task.source.target_branch
        if (tip := self._deps.repositories.tip(self._repo, branch) if branch else None) is None:
            return False
        if self._task.landed:
            return has_changes_of(self._deps, self._repo, tip, commit, [start])
        return self._contains(tip, commit)

    def _joined(self, onto: CommitId, state: CheckoutState) -> CommitId | Conflicted:
        """Return a commit with the checkout's edits on ``onto``, or ``onto`` itself if they change nothing there."""
        repo, edited, integrator = self._repo, state.commit, self._deps.integrator
        # If the user has amended or rebased the work, their edits are still the change from the checkout's base.
        rewritten = None if self._contains(edited, state.base) else state.base
        if rewritten and self._landings and self._to_keep:
            edited = self._landings.graft(repo, edited, rewritten)
        joined: CommitId | Conflicted
        if self._contains(edited, onto):
            joined = edited
        elif self._landings and not self._to_keep:
            trial = self._landings.try_merge(repo, onto, edited, rewritten)
            joined = trial.commit if trial.conflicts is None else Conflicted(trial.conflicts)
        else:
            joined = integrator.merge(repo, onto, edited, f"Merge the edits to {mentioned(self._task.title)}")
        return joined if isinstance(joined, Conflicted) or self._deps.repositories.changes(repo, onto, joined) else onto


def pending_edits(deps: Dependencies, world: World, task: Task) -> PendingEdits | None:
    """Return the edits that the task lacks. Faults if git cannot tell."""
    if task.source is None or not deps.topology.is_primary(task.source.repo):
        return None
    found, repo = _Search(deps, world, task, to_keep=False).run(), task.source.repo
    if not (found.on_branch or found.checkout):
        return None
    merged = merged_target(deps, task, found.work, found.commit, _target_tip(deps, task))
    files = own_changes(deps, repo, found.work, found.commit, merged)
    if found.checkout and found.conflicts:
        more = deps.repositories.changes(repo, found.checkout.base, found.checkout.commit)
        files = tuple({change.path: change for change in (*files, *more)}.values())
    try:
        require_adoptable(world, task)
        _require_adoption(deps, task, found)
        obstacle = ""
    except Refused as refused:
        obstacle = refused.message
    return PendingEdits(
        diff_stat(files),
        files,
        _folder(deps, task) if found.checkout else None,
        task.integration_branch if found.on_branch else None,
        found.conflicts,
        found.checkout.left_out if found.checkout else (),
        obstacle,
    )


def observe_adoption(deps: Dependencies, world: World, command: AdoptEdits) -> AdoptEdits:
    task = world.task(command.task_id)
    require_adoptable(world, task)
    assert task.source is not None
    deps.topology.require_primary(task.source.repo, "adopt edits")
    found = _Search(deps, world, task, to_keep=True).run()
    _require_adoption(deps, task, found)
    if deps.topology.is_shared(task.source.repo):
        # Resolving a commit sends it to the exchange, which must have it before the log names it.
        deps.repositories.start(task.source.repo, found.commit)
    if found.checkout and deps.tries:
        # No file changes. If the process dies before the log has the adoption, these are still edits to adopt.
        deps.tries.commit(task.source.repo, try_name(task), found.checkout)
    return evolve(command, adoption=_described(deps, task, found))


def place_adoption(deps: Dependencies, world: World, task: Task) -> None:
    """Bring the task's branch and its try checkout to a recorded adoption. If this fails, their next use does it."""
    assert task.source is not None
    if task.unplaced:
        with suppress(Fault, Refused):
            hold(deps, task, latest_work(world, task))
            tip = integration_tip(deps, world, task)
            if deps.tries:
                deps.tries.follow(task.source.repo, try_name(task), tip)


def notice_commits(deps: Dependencies, world: World, send: Send, task: Task, tip: CommitId | None = None) -> None:
    """Record the new commits on the task's branch that its next step will pick up, and whether they are the user's.

    Give the branch's ``tip`` if it is known: then git is asked nothing unless the branch has moved.
    """
    source, branch = task.source, task.integration_branch
    if not (source and branch and picks_up_commits(world, task) and deps.topology.is_primary(source.repo)):
        return
    try:
        work = latest_work(world, task)
        if tip is None:
            tip = integration_tip(deps, world, task) if task.unplaced else deps.repositories.tip(source.repo, branch)
        if not tip or tip == work or not deps.repositories.contains(source.repo, tip, work):
            return
        if agent_could_commit(world, task):
            send(RecordEdits(task.id, Adoption(work, tip), by_user=False))
        else:
            send(RecordEdits(task.id, _described(deps, task, _Found(work, tip))))
    except StorageFault:
        raise
    except WorkswornError as error:
        # The step that needs the branch reports the fault.
        logging.getLogger("worksworn").debug("Could not read the branch of task %s: %s", task.id, error)


def adopted_diff(deps: Dependencies, task: Task, commit: str, paths: Sequence[str] | None) -> str:
    adoption = next((each for each in task.adopted if each.commit == commit), None)
    if adoption is None or task.source is None:
        raise Refused("nothing_to_adopt", f"Task {task.id} has no adopted edits at that commit. Name one that it has.")
    repo = task.source.repo
    span = repo, compared_with(deps, repo, adoption.base, adoption.merged), adoption.commit
    if paths is None:
        return deps.repositories.diff(*span)
    return deps.repositories.diff_of(*span, [file for file in deps.repositories.changes(*span) if file.path in paths])


def _require_adoption(deps: Dependencies, task: Task, found: _Found) -> None:
    if found.problem:
        raise found.problem
    if found.commit != found.work:
        return
    if found.checkout is None:
        raise nothing_to_adopt(task)
    raise refusal(
        "nothing_to_adopt",
        task,
        f"the only ones do not belong in a commit: {'; '.join(describe_left_out(found.checkout.left_out))}. To include"
        f" a file, commit it in {_folder(deps, task)}, and adopt again.",
    )


def _described(deps: Dependencies, task: Task, found: _Found) -> Adoption:
    adoption = adoption_of(deps, task, found.work, found.commit, _target_tip(deps, task))
    return evolve(adoption, left_out=found.checkout.left_out if found.checkout else ())


def _target_tip(deps: Dependencies, task: Task) -> CommitId | None:
    assert task.source is not None
    return deps.repositories.tip(task.source.repo, branch) if (branch := task.source.target_branch) else None


def _folder(deps: Dependencies, task: Task) -> str:
    assert deps.tries is not None
    return str(deps.tries.path(try_name(task)))
