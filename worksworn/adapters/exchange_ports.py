"""Wraps the git and checks ports for a machine that shares repositories with others through an exchange.

Each call fetches the commits that it names, and then goes to the local adapter with this machine's clone in place of
the repository. A commit that the log may come to name is pushed before the call returns it.
"""

from collections.abc import Callable, Collection, Container, Mapping, Sequence
from pathlib import Path
from threading import Event as Stop

from attrs import evolve

from worksworn import ports
from worksworn.adapters.git.exchange import Exchange
from worksworn.domain.value_objects.checks import CheckResult, Recipe
from worksworn.domain.value_objects.git_facts import Change, Repo
from worksworn.domain.value_objects.ids import CommitId, RepoId
from worksworn.ports.checks import WholeOutputs
from worksworn.ports.draft_diffs import DraftDiff, DraftDiffs
from worksworn.ports.hooks import CommitHooks, Draft, HookRun
from worksworn.ports.isolation import Isolation
from worksworn.ports.user_checkout import CopySources, MovableRepositories, PrivateDetails


class _Wrapper:
    def __init__(self, exchange: Exchange) -> None:
        self._exchange = exchange

    def _clone(self, repo: Repo, *needed: CommitId | None) -> Repo:
        """Return this machine's clone of the repository, with the needed commits fetched."""
        for commit in filter(None, needed):
            self._exchange.fetch_commit(repo, commit)
        return self._exchange.local_clone(repo)

    def _pushed(self, repo: Repo, commit: CommitId) -> CommitId:
        self._exchange.push_commit(repo, commit)
        return commit


def shared_repositories(local: ports.Repositories, exchange: Exchange) -> ports.Repositories:
    """Wrap the adapter, and offer ``CommitFiles`` and ``MixedCommits`` exactly if it does."""
    if isinstance(local, ports.MixedCommits):
        return _SharedRepositoriesWithMixes(local, local, exchange)
    if isinstance(local, ports.CommitFiles):
        return _SharedRepositoriesWithFiles(local, local, exchange)
    return _SharedRepositories(local, exchange)


class _SharedRepositories(_Wrapper):
    """Only the primary machine has the branches. A secondary one works from the tips that the log names."""

    def __init__(self, local: ports.Repositories, exchange: Exchange) -> None:
        super().__init__(exchange)
        self._local = local
        self._movable = local if isinstance(local, MovableRepositories) else None

    def find(self, path: Path) -> Repo:
        return self._exchange.with_shared_id(self._local.find(path))

    def current(self, repo: Repo) -> Repo:
        # The configuration says where a shared repository is.
        return self._movable.current(repo) if self._movable and repo.id not in self._exchange.shared else repo

    def notice_move(self, path: Path) -> RepoId | None:
        return self._movable.notice_move(path) if self._movable else None

    def reconnect(self, repo: Repo, path: Path, branch: str | None, commit: CommitId | None) -> None:
        if self._movable and repo.id not in self._exchange.shared:
            self._movable.reconnect(repo, path, branch, commit)

    def start(self, repo: Repo, ref: str | None) -> ports.Start:
        start = self._local.start(self._clone(repo), ref)
        self._exchange.push_commit(repo, start.commit)
        return start

    def tip(self, repo: Repo, branch: str) -> CommitId | None:
        if self._exchange.role(repo) == "secondary":
            return None
        tip = self._local.tip(self._clone(repo), branch)
        return self._pushed(repo, tip) if tip else None

    def ensure_branch(self, repo: Repo, branch: str, at: CommitId) -> CommitId:
        self._exchange.fetch_commit(repo, at)
        if self._exchange.role(repo) == "secondary":
            return at
        return self._pushed(repo, self._local.ensure_branch(self._clone(repo), branch, at))

    def delete_branch(self, repo: Repo, branch: str, kept_in: CommitId) -> None:
        self._local.delete_branch(self._clone(repo, kept_in), branch, kept_in)

    def contains(self, repo: Repo, commit: CommitId, ancestor: CommitId) -> bool:
        return self._local.contains(self._clone(repo, commit, ancestor), commit, ancestor)

    def read(self, repo: Repo, commit: CommitId, path: str) -> bytes | None:
        return self._local.read(self._clone(repo, commit), commit, path)

    def copy_problems(self, repo: Repo, patterns: Sequence[str]) -> Sequence[str]:
        local = self._local
        return local.copy_problems(self._clone(repo), patterns) if isinstance(local, CopySources) else ()

    def changes(self, repo: Repo, old: CommitId, new: CommitId) -> Sequence[Change]:
        return self._local.changes(self._clone(repo, old, new), old, new)

    def diff(self, repo: Repo, old: CommitId, new: CommitId) -> str:
        return self._local.diff(self._clone(repo, old, new), old, new)

    def diff_of(self, repo: Repo, old: CommitId, new: CommitId, files: Sequence[Change]) -> str:
        return self._local.diff_of(self._clone(repo, old, new), old, new, files)

    def named_commit(self, path: Path, revision: str) -> tuple[CommitId, str] | None:
        return self._local.named_commit(path, revision) if isinstance(self._local, ports.CommitMessages) else None

    def commit_style(self, repo: Repo, commit: CommitId) -> ports.CommitStyle:
        if not isinstance(self._local, ports.CommitMessages):
            return ports.CommitStyle()
        return self._local.commit_style(self._clone(repo, commit), commit)

    def secrets_in_message(self, message: str) -> Sequence[str]:
        return self._local.secrets_in_message(message) if isinstance(self._local, ports.SecretScans) else ()

    def secrets_in_text(self, text: str) -> Sequence[str]:
        return self._local.secrets_in_text(text) if isinstance(self._local, PrivateDetails) else ()

    def copied_secrets(self, repo: Repo, patterns: Sequence[str]) -> Sequence[str]:
        local = self._local
        return local.copied_secrets(self._clone(repo), patterns) if isinstance(local, PrivateDetails) else ()

    def own_folders(self) -> Sequence[str]:
        return self._local.own_folders() if isinstance(self._local, PrivateDetails) else ()

    def find_secrets(self, repo: Repo, tip: CommitId, known: Sequence[CommitId]) -> ports.SecretScan:
        if not isinstance(self._local, ports.SecretScans):
            return ports.SecretScan()
        return self._local.find_secrets(self._clone(repo, tip, *known), tip, known)


class _SharedRepositoriesWithFiles(_SharedRepositories):
    def __init__(self, local: ports.Repositories, files: ports.CommitFiles, exchange: Exchange) -> None:
        super().__init__(local, exchange)
        self._files = files

    def list_files(self, repo: Repo, commit: CommitId, wanted: Callable[[str], bool]) -> Mapping[str, str | None]:
        return self._files.list_files(self._clone(repo, commit), commit, wanted)

    def read_many(self, repo: Repo, commit: CommitId, paths: Sequence[str], most_bytes: int) -> Mapping[str, bytes]:
        return self._files.read_many(self._clone(repo, commit), commit, paths, most_bytes)


class _SharedRepositoriesWithMixes(_SharedRepositoriesWithFiles):
    def __init__(self, local: ports.Repositories, mixes: ports.MixedCommits, exchange: Exchange) -> None:
        super().__init__(local, mixes, exchange)
        self._mixes = mixes

    def mix(self, repo: Repo, onto: CommitId, source: CommitId, paths: Sequence[str]) -> CommitId:
        # It is not pushed, because any machine that needs it can make the same commit.
        return self._mixes.mix(self._clone(repo, onto, source), onto, source, paths)


class SharedWorktrees(_Wrapper):
    def __init__(self, local: ports.Worktrees, exchange: Exchange) -> None:
        super().__init__(exchange)
        self._local = local

    def path(self, name: str) -> Path:
        return self._local.path(name)

    def exists(self, repo: Repo, name: str) -> bool:
        return self._local.exists(self._clone(repo), name)

    def open(self, repo: Repo, name: str, at: CommitId, branch: str | None) -> Path:
        return self._local.open(self._clone(repo, at), name, at, branch)

    def merge_in(
        self, repo: Repo, name: str, commit: CommitId, exclude: Sequence[str] = (), *, hooks: bool = True
    ) -> tuple[str, ...]:
        return self._local.merge_in(self._clone(repo, commit), name, commit, exclude, hooks=hooks)

    def collect(
        self, repo: Repo, name: str, message: str, exclude: Sequence[str] = (), *, hooks: bool = True
    ) -> CommitId:
        return self._pushed(repo, self._local.collect(self._clone(repo), name, message, exclude, hooks=hooks))

    def status(self, repo: Repo, name: str, base: CommitId, kept_in: CommitId | None) -> ports.WorktreeStatus:
        return self._local.status(self._clone(repo, base, kept_in), name, base, kept_in)

    def remove(
        self, repo: Repo, name: str, branch: str | None, kept_in: CommitId | None, *, keep_branch: bool = False
    ) -> str | None:
        rescue_ref = self._local.remove(self._clone(repo, kept_in), name, branch, kept_in, keep_branch=keep_branch)
        if rescue_ref:
            self._exchange.push_rescue_ref(repo, rescue_ref)
        return rescue_ref

    def show(self, repo: Repo, name: str, commit: CommitId) -> Path:
        return self._local.show(self._clone(repo, commit), name, commit)

    def discard(self, repo: Repo, name: str) -> None:
        self._local.discard(self._clone(repo), name)


def shared_integrator(local: ports.Integrator, exchange: Exchange) -> ports.Integrator:
    """Wrap the adapter, and offer ``Landings`` exactly if it does."""
    if isinstance(local, ports.Landings):
        return _SharedIntegratorWithLandings(local, local, exchange)
    return SharedIntegrator(local, exchange)


def shared_worktrees(local: ports.Worktrees, exchange: Exchange) -> ports.Worktrees:
    """Wrap the adapter, and offer ``HandIns`` exactly if it does. ``DraftDiffs`` is offered only along with that."""
    if isinstance(local, ports.HandIns) and isinstance(local, DraftDiffs):
        return _SharedWorktreesWithDrafts(local, local, local, exchange)
    if isinstance(local, ports.HandIns):
        return _SharedWorktreesWithHandIns(local, local, exchange)
    return SharedWorktrees(local, exchange)


class _SharedWorktreesWithHandIns(SharedWorktrees):
    def __init__(self, local: ports.Worktrees, hand_ins: ports.HandIns, exchange: Exchange) -> None:
        super().__init__(local, exchange)
        self._hand_ins = hand_ins

    def set_rules(self, repo: Repo, name: str, rules: ports.WorkRules, given: Sequence[CommitId]) -> None:
        self._hand_ins.set_rules(self._clone(repo, *given), name, rules, given)

    def set_subjects(self, repo: Repo, name: str, subjects: ports.MergeSubjects) -> None:
        self._hand_ins.set_subjects(self._clone(repo), name, subjects)

    def record_setup(self, repo: Repo, name: str, exclude: Sequence[str]) -> None:
        self._hand_ins.record_setup(self._clone(repo), name, exclude)

    def preview(self, repo: Repo, name: str, exclude: Sequence[str]) -> ports.HandInPreview:
        return self._hand_ins.preview(self._clone(repo), name, exclude)

    def left_out(self, repo: Repo, name: str) -> tuple[ports.LeftOut, ...]:
        return self._hand_ins.left_out(self._clone(repo), name)

    def rescue_folder(self, name: str) -> Path | None:
        return self._hand_ins.rescue_folder(name)


class _SharedWorktreesWithDrafts(_SharedWorktreesWithHandIns):
    def __init__(self, local: ports.Worktrees, hand_ins: ports.HandIns, drafts: DraftDiffs, exchange: Exchange) -> None:
        super().__init__(local, hand_ins, exchange)
        self._drafts = drafts

    def draft_diff(self, repo: Repo, name: str) -> DraftDiff | None:
        return self._drafts.draft_diff(self._clone(repo), name)


class SharedIntegrator(_Wrapper):
    def __init__(self, local: ports.Integrator, exchange: Exchange) -> None:
        super().__init__(exchange)
        self._local = local

    def merge(self, repo: Repo, tip: CommitId, source: CommitId, message: str) -> CommitId | ports.Conflicted:
        return self._local.merge(self._clone(repo, tip, source), tip, source, message)

    def stage_conflict(self, repo: Repo, scene: str, tip: CommitId, source: CommitId) -> None:
        self._local.stage_conflict(self._clone(repo, tip, source), scene, tip, source)

    def resolution(
        self, repo: Repo, scene: str, tip: CommitId, source: CommitId, message: str, exclude: Sequence[str] = ()
    ) -> CommitId:
        return self._local.resolution(self._clone(repo, tip, source), scene, tip, source, message, exclude)

    def advance(self, repo: Repo, branch: str, *, old: CommitId, new: CommitId) -> bool:
        clone = self._clone(repo, old, new)
        return self._local.advance(clone, branch, old=old, new=self._pushed(repo, new))

    def has_landed(self, repo: Repo, commit: CommitId, *, on: str) -> bool:
        return self._local.has_landed(self._clone(repo, commit), commit, on=on)


class _SharedIntegratorWithLandings(SharedIntegrator):
    def __init__(self, local: ports.Integrator, landings: ports.Landings, exchange: Exchange) -> None:
        super().__init__(local, exchange)
        self._landings = landings

    def carry(
        self, repo: Repo, onto: CommitId, base: CommitId, source: CommitId, message: str
    ) -> CommitId | ports.Conflicted:
        return self._landings.carry(self._clone(repo, onto, base, source), onto, base, source, message)

    def squash(self, repo: Repo, tip: CommitId, source: CommitId, message: str) -> CommitId | ports.Conflicted:
        return self._landings.squash(self._clone(repo, tip, source), tip, source, message)

    def try_merge(self, repo: Repo, tip: CommitId, source: CommitId, base: CommitId | None = None) -> ports.TrialMerge:
        return self._landings.try_merge(self._clone(repo, tip, source, base), tip, source, base)

    def graft(self, repo: Repo, tip: CommitId, base: CommitId) -> CommitId:
        return self._pushed(repo, self._landings.graft(self._clone(repo, tip, base), tip, base))

    def merge_base(self, repo: Repo, tip: CommitId, source: CommitId) -> CommitId:
        return self._landings.merge_base(self._clone(repo, tip, source), tip, source)

    def arriving(self, repo: Repo, tip: CommitId, sources: Sequence[CommitId]) -> Sequence[CommitId]:
        return self._landings.arriving(self._clone(repo, tip, *sources), tip, sources)

    def arrival(self, repo: Repo, tip: CommitId, base: CommitId, source: CommitId) -> ports.Arrival | None:
        return self._landings.arrival(self._clone(repo, tip, base, source), tip, base, source)

    def new_name(self, repo: Repo, branch: str) -> str | None:
        return self._landings.new_name(self._clone(repo), branch)

    def former_tips(self, repo: Repo, branch: str) -> Container[CommitId]:
        return self._landings.former_tips(self._clone(repo), branch)

    def hold(self, repo: Repo, name: str, commit: CommitId) -> None:
        self._landings.hold(self._clone(repo, commit), name, commit)

    def release(self, repo: Repo, name: str) -> None:
        self._landings.release(self._clone(repo), name)

    def veto(self, repo: Repo, commit: CommitId) -> None:
        self._landings.veto(self._clone(repo), commit)


class SharedIsolation(_Wrapper):
    def __init__(self, local: Isolation, exchange: Exchange) -> None:
        super().__init__(exchange)
        self._local = local

    def isolate(self, repo: Repo, directory: Path, tag: str, who: str, *, keeps_work: bool) -> Mapping[str, str]:
        return self._local.isolate(self._clone(repo), directory, tag, who, keeps_work=keeps_work)

    def release(self, tag: str, report: Callable[[Sequence[str]], object]) -> None:
        self._local.release(tag, report)


class SharedHooks(_Wrapper):
    def __init__(self, local: CommitHooks, exchange: Exchange) -> None:
        super().__init__(exchange)
        self._local = local

    def installed(self, repo: Repo) -> Collection[str]:
        return self._local.installed(self._clone(repo))

    def knows_worktrees(self) -> bool:
        return self._local.knows_worktrees()

    def confines(self) -> bool:
        return self._local.confines()

    def draft(self, repo: Repo, worktree: Path, exclude: Sequence[str]) -> Draft | None:
        return self._local.draft(self._clone(repo), worktree, exclude)

    def check_work(self, run: HookRun, worktree: Path, exclude: Sequence[str], stop: Stop) -> CheckResult | None:
        return self._local.check_work(evolve(run, repo=self._clone(run.repo)), worktree, exclude, stop)

    def check_base(self, run: HookRun, commit: CommitId, stop: Stop) -> CheckResult:
        return self._local.check_base(evolve(run, repo=self._clone(run.repo, commit)), commit, stop)

    def forget(self, repo: Repo) -> None:
        self._local.forget(self._clone(repo))

    def check_message(self, run: HookRun, draft: Draft, message: str, stop: Stop) -> tuple[str, CheckResult | None]:
        return self._local.check_message(evolve(run, repo=self._clone(run.repo, draft.commit)), draft, message, stop)


def shared_checks(local: ports.Checks, exchange: Exchange) -> ports.Checks:
    """Wrap the adapter, and offer ``CaseResults`` exactly if it does."""
    if isinstance(local, ports.CaseResults):
        return _SharedChecksWithCases(local, local, exchange)
    return _SharedChecks(local, exchange)


class _SharedChecks(_Wrapper):
    def __init__(self, local: ports.Checks, exchange: Exchange) -> None:
        super().__init__(exchange)
        self._local = local

    def run(self, run: ports.CheckRun, stop: Stop) -> tuple[CheckResult, ...]:
        if run.repo and run.commit:
            clone = self._clone(run.repo, run.commit, run.set_up_at)
            run = evolve(run, repo=clone, workspace=Path(clone.path))
        return self._local.run(run, stop)

    def whole_output(self, output_ref: str) -> str | None:
        return self._local.whole_output(output_ref) if isinstance(self._local, WholeOutputs) else None

    def set_up(self, repo: Repo, directory: Path, recipe: Recipe, tag: str, stop: Stop) -> Mapping[str, str]:
        return self._local.set_up(self._clone(repo), directory, recipe, tag, stop)

    def setup_files(self, repo: Repo, directory: Path) -> tuple[str, ...]:
        return self._local.setup_files(self._clone(repo), directory)

    def forget(self, repo: Repo) -> None:
        self._local.forget(self._clone(repo))


class _SharedChecksWithCases(_SharedChecks):
    def __init__(self, local: ports.Checks, cases: ports.CaseResults, exchange: Exchange) -> None:
        super().__init__(local, exchange)
        self._cases = cases

    def case_results(self, report: ports.JUnitReport) -> Sequence[ports.CaseResult] | None:
        return self._cases.case_results(report)
