"""The ports for repositories, worktrees and merges."""

from collections.abc import Callable, Container, Mapping, Sequence
from pathlib import Path
from typing import Protocol, runtime_checkable

from attrs import frozen

from worksworn.domain.value_objects.git_facts import Change, CommitStyle, Repo
from worksworn.domain.value_objects.ids import CommitId
from worksworn.domain.value_objects.left_out import HandInPreview, LeftOut, WorkRules
from worksworn.domain.value_objects.message_text import MergeSubjects
from worksworn.domain.value_objects.secret_scan import SecretScan


@frozen
class Start:
    """The commit that a ref resolves to, from which work can start."""

    commit: CommitId
    branch: str | None
    """The local branch that the ref names, if it names one."""
    uncommitted: bool
    """Whether the checkout of that ref has uncommitted changes."""


class Repositories(Protocol):
    """Reads git repositories, and creates and deletes branches in them."""

    def find(self, path: Path) -> Repo:
        """Return the repository that contains ``path``. Refuses with ``not_a_git_repo`` or ``no_identity``."""

    def start(self, repo: Repo, ref: str | None) -> Start:
        """Resolve ``ref``, or HEAD if it is None. Refuses with ``no_commit`` or ``invalid_base_ref``."""

    def tip(self, repo: Repo, branch: str) -> CommitId | None:
        """Return the commit that the branch points to, or None if there is no such branch."""

    def ensure_branch(self, repo: Repo, branch: str, at: CommitId) -> CommitId:
        """Create the branch at ``at`` if it is missing, and return its tip. Refuses with ``invalid_branch``."""

    def delete_branch(self, repo: Repo, branch: str, kept_in: CommitId) -> None:
        """Delete a branch that worksworn made, unless it is checked out or has a commit that ``kept_in`` lacks."""

    def contains(self, repo: Repo, commit: CommitId, ancestor: CommitId) -> bool:
        """Return whether ``ancestor`` is ``commit`` or in its history. Return False if ``ancestor`` does not exist."""

    def read(self, repo: Repo, commit: CommitId, path: str) -> bytes | None:
        """Return a file's content in the commit, or None if it is missing. Symlinks within the commit are followed."""

    def changes(self, repo: Repo, old: CommitId, new: CommitId) -> Sequence[Change]:
        """Return the files that ``new`` has changed since its merge base with ``old``."""

    def diff(self, repo: Repo, old: CommitId, new: CommitId) -> str:
        """Return the patch of the files that ``changes`` returns."""

    def diff_of(self, repo: Repo, old: CommitId, new: CommitId, files: Sequence[Change]) -> str:
        """Return the part of ``diff`` for ``files``, which come from ``changes``.

        A very large file's patch is truncated with a note that says so, and never displaces another file's patch.
        """


@runtime_checkable
class CommitFiles(Protocol):
    """Optional methods of a ``Repositories`` adapter, for listing and reading many files of a commit.

    Without them, the engine finds only the instruction files and agent settings that have fixed paths.
    """

    def list_files(self, repo: Repo, commit: CommitId, wanted: Callable[[str], bool]) -> Mapping[str, str | None]:
        """Return each path in the commit, at any depth, that ``wanted`` accepts.

        A symlink maps to its target, and any other file to None.
        """

    def read_many(self, repo: Repo, commit: CommitId, paths: Sequence[str], most_bytes: int) -> Mapping[str, bytes]:
        """Return the first ``most_bytes`` of each path that is a file. Symlinks within the commit are followed."""


@runtime_checkable
class MixedCommits(CommitFiles, Protocol):
    """Optional methods of a ``Repositories`` adapter, for running one commit's tests on another's code.

    Without them, the proof of a change is "not measured".
    """

    def mix(self, repo: Repo, onto: CommitId, source: CommitId, paths: Sequence[str]) -> CommitId:
        """Return a commit with the files of ``onto``, except that ``paths`` are as ``source`` has them, or are absent.

        The paths are written as ``changes`` gives them. The same arguments give the same commit, and no ref names it.
        """


@runtime_checkable
class CommitMessages(Protocol):
    """Optional methods of a ``Repositories`` adapter, for reading commit messages.

    Without them, agents see no examples for the message that they propose, and a task is found only from the very
    commit as which it landed.
    """

    def named_commit(self, path: Path, revision: str) -> tuple[CommitId, str] | None:
        """Return the commit that ``revision`` names in the checkout that contains ``path``, and its message.

        Return None if there is no such checkout or commit. Nothing is written or fetched.
        """

    def commit_style(self, repo: Repo, commit: CommitId) -> CommitStyle:
        """Return how messages are written at ``commit``, with up to 20 subjects from its history.

        Merges are left out, and so are the commits that came with a task's merge.
        """


@runtime_checkable
class SecretScans(Protocol):
    """Optional methods of a ``Repositories`` adapter. Without them, no commit is scanned for credentials."""

    def secrets_in_message(self, message: str) -> Sequence[str]:
        """Return the kind of each credential in a commit message, such as ``github-pat``."""

    def find_secrets(self, repo: Repo, tip: CommitId, known: Sequence[CommitId]) -> SecretScan:
        """Scan the files and messages of the commits that are in the history of ``tip``, but of no ``known`` commit.

        A credential that a known commit's files have is not reported. Nothing is sent over the network.
        """


@frozen
class WorktreeStatus:
    """The state of a worktree, compared with its base."""

    head: CommitId
    dirty: bool
    """Whether it has uncommitted changes."""
    ahead_of_base: int
    """How many commits it has that its base lacks."""
    changes: tuple[Change, ...]
    unmerged: str | None
    """A description of the work that would be lost without a rescue ref, or None if there is none."""


class Worktrees(Protocol):
    """Manages the checkouts that belong to the engine's home, each identified by a name.

    An adapter never touches any other checkout.
    """

    def path(self, name: str) -> Path:
        """Return the folder of the worktree with this name, whether or not it exists."""

    def exists(self, repo: Repo, name: str) -> bool:
        """Return whether the worktree exists, is complete, and still belongs to this repository."""

    def open(self, repo: Repo, name: str, at: CommitId, branch: str | None) -> Path:
        """Create the worktree at the commit ``at``, on ``branch`` or else detached, and return its folder.

        A complete worktree is left unchanged, and one that a crash left incomplete is created again. If the branch
        already exists, it is used without being moved.
        """

    def merge_in(
        self, repo: Repo, name: str, commit: CommitId, exclude: Sequence[str] = (), *, hooks: bool = True
    ) -> tuple[str, ...]:
        """Commit the worktree's changes as ``collect`` does, merge ``commit``, and return the conflicting paths.

        Conflict markers are left in those files. If an earlier merge is still unresolved, nothing changes, and the
        conflicting paths of that merge are returned. If HEAD contains ``commit``, the changes need not be committed.
        """

    def collect(
        self, repo: Repo, name: str, message: str, exclude: Sequence[str] = (), *, hooks: bool = True
    ) -> CommitId:
        """Commit every change that is neither ignored nor in ``exclude``, and return HEAD. This is idempotent.

        The repository's commit hooks run unless ``hooks`` is false. Refuses with ``worktree_vanished``, or with
        ``unresolved_conflict`` if a merge left conflict markers.
        """

    def status(self, repo: Repo, name: str, base: CommitId, kept_in: CommitId | None) -> WorktreeStatus:
        """Compare the worktree with ``base``. Work that ``kept_in`` contains does not count as ``unmerged``."""

    def remove(
        self, repo: Repo, name: str, branch: str | None, kept_in: CommitId | None, *, keep_branch: bool = False
    ) -> str | None:
        """Remove the worktree and, unless ``keep_branch`` is set, its branch.

        Work that ``kept_in`` lacks is first saved under a rescue ref. Return that ref, or None if there was nothing to
        save. A repeated call returns the same ref, even if the first call crashed halfway.
        """

    def show(self, repo: Repo, name: str, commit: CommitId) -> Path:
        """Make a read-only session's checkout hold the files of ``commit``, and return its folder.

        A missing checkout is created. An existing one keeps its folder.
        """

    def discard(self, repo: Repo, name: str) -> None:
        """Delete a read-only session's checkout, if it exists, without saving anything."""


@runtime_checkable
class HandIns(Protocol):
    """Optional methods of a ``Worktrees`` adapter, for keeping what is not work out of a worktree's commits.

    Without them, every file that is not ignored is committed, and nothing is flagged ``left_out``.
    """

    def set_rules(self, repo: Repo, name: str, rules: WorkRules, given: Sequence[CommitId]) -> None:
        """Make every later commit of this worktree, and its removal, leave out and save what the rules say is not work.

        The history of the commits in ``given``, of which there is at least one, is not the worker's and is not judged.
        """

    def set_subjects(self, repo: Repo, name: str, subjects: MergeSubjects) -> None:
        """Give these subjects to the commits that a later ``merge_in`` makes in this worktree."""

    def record_setup(self, repo: Repo, name: str, exclude: Sequence[str]) -> None:
        """Note that the ignored files, and those in ``exclude``, are not the worker's. Only the first call counts."""

    def preview(self, repo: Repo, name: str, exclude: Sequence[str]) -> HandInPreview:
        """Return what a commit of the files as they are now would leave out or give away. Nothing is changed."""

    def left_out(self, repo: Repo, name: str) -> tuple[LeftOut, ...]:
        """Return what the worktree's latest commit or its removal left out, and where that is saved."""

    def rescue_folder(self, name: str) -> Path | None:
        """Return the folder on this machine that has files saved from the worktree, if any were."""


@frozen
class Conflicted:
    """The result of a merge that has conflicts."""

    files: tuple[str, ...]
    """The paths that conflict."""


@frozen
class TrialMerge:
    """What git makes of a merge by itself."""

    commit: CommitId
    """A commit without parents that has the merged files, with any conflict markers. It is only for comparison."""
    conflicts: tuple[str, ...] | None
    """The paths that conflict, or None if the merge is clean."""


@frozen
class Arrival:
    """Where the history of a branch got a change."""

    commit: CommitId
    """The first commit that has all of the change."""
    since: CommitId | None = None
    """The commit before the first one that has a part of it, if that is known."""
    reverted: bool = False
    """True if all of the change has been undone since."""


class Integrator(Protocol):
    """Makes merge commits and moves branches for the merge queue.

    The argument ``scene`` is the name of a conflict worktree: a worktree in which a conflict waits to be resolved.
    """

    def merge(self, repo: Repo, tip: CommitId, source: CommitId, message: str) -> CommitId | Conflicted:
        """Make and return one merge commit, as ``git merge --no-ff`` would, without moving any branch.

        Return ``tip`` itself if it already contains ``source``, and ``Conflicted`` if the merge has conflicts.
        """

    def stage_conflict(self, repo: Repo, scene: str, tip: CommitId, source: CommitId) -> None:
        """Create the detached worktree ``scene``, with the conflict markers of this merge. This is idempotent."""

    def resolution(
        self, repo: Repo, scene: str, tip: CommitId, source: CommitId, message: str, exclude: Sequence[str] = ()
    ) -> CommitId:
        """Return a merge commit of the current files in the worktree ``scene``, leaving out the paths in ``exclude``.

        The worktree can still be edited afterwards. Refuses with ``unresolved_conflict`` if a path is unmerged, if
        conflict markers are left, or if ``tip`` or ``source`` would not be an ancestor of the commit.
        """

    def advance(self, repo: Repo, branch: str, *, old: CommitId, new: CommitId) -> bool:
        """Durably move the branch to ``new``, only if it is at ``old``. Repeating a completed call is harmless.

        Return whether ``new`` has landed. A branch that is checked out is fast-forwarded in that checkout,
        keeping the user's uncommitted changes. If that is not possible, the call is refused with ``checkout_clash``.
        """

    def has_landed(self, repo: Repo, commit: CommitId, *, on: str) -> bool:
        """Return whether the branch ``on`` contains ``commit``.

        The answer comes from the repository, not from memory, because a new process must get the same answer.
        """


@runtime_checkable
class Landings(Protocol):
    """Optional methods of an ``Integrator`` adapter, for landing in a repository that others change meanwhile.

    Without them, work whose base was rewritten is refused with ``carry_unsupported``, only a task's branch keeps its
    commits, and a runner that froze just before ``advance`` can still move the branch when it wakes. A squash is
    refused with ``squash_unsupported``, and the review cannot say whether the work still merges.
    """

    def squash(self, repo: Repo, tip: CommitId, source: CommitId, message: str) -> CommitId | Conflicted:
        """Like ``merge``, but the commit's only parent is ``tip``. Return ``tip`` itself if no file would change."""

    def try_merge(self, repo: Repo, tip: CommitId, source: CommitId, base: CommitId | None = None) -> TrialMerge:
        """Merge ``source`` into ``tip`` for comparison. The same arguments give the same commit, which is unsigned.

        A ``base`` is the merge base, whatever their histories are.
        """

    def carry(
        self, repo: Repo, onto: CommitId, base: CommitId, source: CommitId, message: str
    ) -> CommitId | Conflicted:
        """Return a new commit, whose only parent is ``onto``, that makes the change from ``base`` to ``source``.

        This is a three-way merge with ``base`` as the merge base. Return ``onto`` itself if no file would change.
        With an empty ``message`` the commit is only for comparison, and is not signed.
        """

    def graft(self, repo: Repo, tip: CommitId, base: CommitId) -> CommitId:
        """Return a commit with the files of ``tip`` and the parents ``tip`` and ``base``.

        Merging it into work that was built on ``base`` replaces the files of ``base`` with those of ``tip``.
        """

    def merge_base(self, repo: Repo, tip: CommitId, source: CommitId) -> CommitId:
        """Return the newest commit that both contain, or ``tip`` if there is none."""

    def arriving(self, repo: Repo, tip: CommitId, sources: Sequence[CommitId]) -> Sequence[CommitId]:
        """Return the commits that any of ``sources`` contains and ``tip`` lacks, each before its parents."""

    def arrival(self, repo: Repo, tip: CommitId, base: CommitId, source: CommitId) -> Arrival | None:
        """Return where the history of ``tip`` got all of the change from ``base`` to ``source``, or None if it did not.

        The change may be in ``source`` itself or in other commits, and later commits may have edited it. If it came
        again after a revert, that is its arrival. The search of a long history may be cut short.
        """

    def new_name(self, repo: Repo, branch: str) -> str | None:
        """Return the branch that ``branch`` was renamed to, if that is known."""

    def former_tips(self, repo: Repo, branch: str) -> Container[CommitId]:
        """Return the commits that the branch is known to have been at. That may be none."""

    def hold(self, repo: Repo, name: str, commit: CommitId) -> None:
        """Keep ``commit`` from garbage collection under ``name``, unless what that name holds already contains it."""

    def release(self, repo: Repo, name: str) -> None:
        """Stop holding the commit under ``name``, if there is one."""

    def veto(self, repo: Repo, commit: CommitId) -> None:
        """Make sure that once this returns, no ``advance`` moves a branch to ``commit``, even one that has begun.

        After ``advance`` has returned False for it, repeating the merge gives another commit.
        """
