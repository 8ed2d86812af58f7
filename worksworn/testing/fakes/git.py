"""An in-memory git."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from os import fspath
from pathlib import Path
from threading import RLock

from worksworn.domain import limits
from worksworn.domain.errors import Fault, Refused
from worksworn.domain.value_objects.git_facts import Change, Repo
from worksworn.domain.value_objects.ids import CommitId, RepoId, derive_id
from worksworn.domain.value_objects.message_text import MergeSubjects, task_named_in
from worksworn.ports import Arrival, CommitStyle, Conflicted, Start, TrialMerge, WorktreeStatus
from worksworn.testing.fakes.commit_graph import Edits, Tree, changes_between, edited, edits_between, mixed, patch
from worksworn.testing.fakes.repository import Checkout, Repository

WORKTREES = Path("/nonexistent/worksworn/worktrees")


class FakeGit:
    """A fake of the ``Repositories``, ``Worktrees`` and ``Integrator`` ports, with a real commit graph.

    It is also a ``GitDriver``: use ``init``, ``commit`` and ``write`` to set up a test, and ``files`` and ``history``
    to inspect the result. Files are text, and a file that both sides of a merge changed differently always conflicts.
    There are no symbolic links, tags, renames, reflogs or hooks.
    """

    def __init__(self) -> None:
        self._lock = RLock()
        self._repositories: dict[RepoId, Repository] = {}
        self._checkouts: dict[str, tuple[RepoId, Checkout]] = {}
        self._plain_folders: dict[str, dict[str, str]] = {}

    # Setting up and inspecting a test

    def init(self, path: str | Path, files: Tree | None = None) -> Repo:
        """Create a repository with one commit of ``files``, and with ``main`` checked out at ``path``.

        Nothing is written to the disk, but an engine requires that the folder ``path`` really exists.
        """
        repo = Repo(RepoId(derive_id("r", Path(path))), str(Path(path)))
        with self._lock:
            repository = self._repositories[repo.id] = Repository(dict(files or {}))
            self._checkouts[repo.path] = repo.id, repository.main_checkout
        return repo

    def commit(self, repo: Repo, branch: str, files: Edits) -> CommitId:
        """Commit ``files`` on ``branch``, and return the commit's id.

        A new branch starts from ``main``. A file whose text is None is deleted.
        """
        with self._lock:
            repository = self._repository(repo)
            tip = repository.history[repository.ensure_branch(branch, repository.branches["main"])]
            repository.branches[branch] = repository.history.add(edited(tip.files, files), f"On {branch}", tip.id)
            return repository.branches[branch]

    def write(self, directory: str | Path, files: Edits) -> None:
        """Change files in a worktree, a repository's main checkout or a plain folder, without committing them.

        A file whose text is None is deleted. Refuses with ``worktree_vanished`` if the worktree is gone.
        """
        with self._lock:
            if checkout := self._checkout_at(directory):
                checkout.edits.update(files)
            else:
                self._plain_folders[fspath(directory)] = edited(self.read_files(directory), files)

    def read_files(self, directory: str | Path) -> dict[str, str]:
        """Return the path and text of every file in a checkout or a plain folder, including uncommitted changes."""
        with self._lock:
            checkout = self._checkout_at(directory)
            return checkout.files if checkout else dict(self._plain_folders.get(fspath(directory), {}))

    def delete(self, directory: str | Path) -> None:
        """Delete a worktree's folder without telling the engine."""
        with self._lock:
            repo_id, _ = self._checkouts.pop(fspath(directory))
            del self._repositories[repo_id].worktrees[Path(directory).name]

    def worktrees(self, repo: Repo) -> list[Path]:
        """Return the folders of the repository's worktrees, without its main checkout."""
        with self._lock:
            return sorted(map(self.path, self._repository(repo).worktrees))

    def files(self, repo: Repo, ref: str) -> dict[str, str]:
        """Return the path and text of every file in a branch, a rescue ref or a commit."""
        with self._lock:
            repository = self._repository(repo)
            return dict(repository.history[repository.resolve(ref)].files)

    def history(self, repo: Repo, branch: str) -> list[tuple[CommitId, tuple[CommitId, ...]]]:
        """Return the branch's first-parent history, newest first, as pairs of a commit and its parents."""
        with self._lock:
            repository = self._repository(repo)
            line = [repository.history[repository.resolve(branch)]]
            while line[-1].parents:
                line.append(repository.history[line[-1].parents[0]])
            return [(commit.id, commit.parents) for commit in line]

    def is_kept(self, repo: Repo, path: str) -> bool:
        """Return whether a worktree, or a commit reachable from a branch or a rescue ref, has the file ``path``."""
        with self._lock:
            repository = self._repository(repo)
            reached = repository.history.between((), (*repository.branches.values(), *repository.rescue_refs.values()))
            checkouts = repository.worktrees.values()
            return any(path in commit.files for commit in reached) or any(path in each.files for each in checkouts)

    # Repositories

    def find(self, path: Path) -> Repo:
        for folder in map(str, (path, *path.parents)):
            if found := self._checkouts.get(folder):
                return Repo(found[0], folder)
        raise Refused("not_a_git_repo", f"{path} is not in a git repository. Create one with FakeGit.init.")

    def start(self, repo: Repo, ref: str | None) -> Start:
        with self._lock:
            repository = self._repository(repo)
            if ref is None or ref in ("HEAD", "@"):
                here = self._checkouts[repo.path][1] if repo.path in self._checkouts else repository.main_checkout
                return Start(here.head, here.branch, here.dirty)
            if (branch := ref.removeprefix("refs/heads/")) not in repository.branches:
                return Start(repository.resolve(ref), None, False)
            checkout = repository.checkout_of(branch)
            return Start(repository.branches[branch], branch, checkout is not None and checkout.dirty)

    def tip(self, repo: Repo, branch: str) -> CommitId | None:
        return self._repository(repo).branches.get(branch)

    def ensure_branch(self, repo: Repo, branch: str, at: CommitId) -> CommitId:
        with self._lock:
            return self._repository(repo).ensure_branch(branch, at)

    def delete_branch(self, repo: Repo, branch: str, kept_in: CommitId) -> None:
        with self._lock:
            if (tip := self.tip(repo, branch)) and self.contains(repo, kept_in, tip):
                self._repository(repo).delete_branch(branch)

    def contains(self, repo: Repo, commit: CommitId, ancestor: CommitId) -> bool:
        return self._repository(repo).history.contains(commit, ancestor)

    def read(self, repo: Repo, commit: CommitId, path: str) -> bytes | None:
        text = self._repository(repo).history[commit].files.get(path)
        return None if text is None else text.encode()

    def list_files(self, repo: Repo, commit: CommitId, wanted: Callable[[str], bool]) -> Mapping[str, str | None]:
        return dict.fromkeys(filter(wanted, self._repository(repo).history[commit].files))

    def read_many(self, repo: Repo, commit: CommitId, paths: Sequence[str], most_bytes: int) -> Mapping[str, bytes]:
        files = self._repository(repo).history[commit].files
        return {path: files[path].encode()[:most_bytes] for path in paths if path in files}

    def mix(self, repo: Repo, onto: CommitId, source: CommitId, paths: Sequence[str]) -> CommitId:
        with self._lock:
            history = self._repository(repo).history
            return history.add(mixed(history[onto].files, history[source].files, paths), "Mix", onto, source)

    def named_commit(self, path: Path, revision: str) -> tuple[CommitId, str] | None:
        with self._lock, suppress(Refused):
            repository = self._repository(self.find(path))
            commit = repository.main_checkout.head if revision == "HEAD" else repository.resolve(revision)
            return commit, repository.history[commit].message
        return None

    def commit_style(self, repo: Repo, commit: CommitId) -> CommitStyle:
        with self._lock:
            wanted, subjects = {commit}, []
            for each in reversed(self._repository(repo).history.between((), (commit,))):
                if each.id in wanted:
                    wanted.update(each.parents[:1] if task_named_in(each.message) else each.parents)
                    subjects += [each.message.partition("\n")[0]] if len(each.parents) < 2 else []
            return CommitStyle(tuple(subjects[: limits.SUBJECTS]))

    def changes(self, repo: Repo, old: CommitId, new: CommitId) -> Sequence[Change]:
        history = self._repository(repo).history
        return changes_between(history.merge_base_files(old, new), history[new].files)

    def diff(self, repo: Repo, old: CommitId, new: CommitId) -> str:
        return self.diff_of(repo, old, new, self.changes(repo, old, new))

    def diff_of(self, repo: Repo, old: CommitId, new: CommitId, files: Sequence[Change]) -> str:
        history = self._repository(repo).history
        return "".join(patch(file.path, history.merge_base_files(old, new), history[new].files) for file in files)

    # Worktrees

    def path(self, name: str) -> Path:
        return WORKTREES / name

    def exists(self, repo: Repo, name: str) -> bool:
        return name in self._repository(repo).worktrees

    def open(self, repo: Repo, name: str, at: CommitId, branch: str | None) -> Path:
        with self._lock:
            repository = self._repository(repo)
            if name not in repository.worktrees:
                if branch and repository.checkout_of(branch):
                    raise Fault("git_failed", f"Cannot check out branch {branch}: another worktree is using it.")
                if branch:
                    repository.ensure_branch(branch, at)
                repository.worktrees[name] = Checkout(repository, repository.history[at].id, branch)
                self._checkouts[f"{WORKTREES}/{name}"] = repo.id, repository.worktrees[name]
        return self.path(name)

    def merge_in(
        self, repo: Repo, name: str, commit: CommitId, exclude: Sequence[str] = (), *, hooks: bool = True
    ) -> tuple[str, ...]:
        with self._lock:
            checkout = self._worktree(repo, name)
            if earlier := checkout.unresolved():
                return earlier
            checkout.collect(MergeSubjects().saved, exclude)
            if conflicts := checkout.start_merge(commit):
                return conflicts
            checkout.collect(MergeSubjects().merged, exclude)
            return ()

    def collect(
        self, repo: Repo, name: str, message: str, exclude: Sequence[str] = (), *, hooks: bool = True
    ) -> CommitId:
        with self._lock:
            return self._worktree(repo, name).collect(message, exclude)

    def status(self, repo: Repo, name: str, base: CommitId, kept_in: CommitId | None) -> WorktreeStatus:
        with self._lock:
            repository = self._repository(repo)
            history, checkout = repository.history, repository.worktrees.get(name) or Checkout(repository, base)
            kept = (base, kept_in or base)
            reproducible = checkout.is_reproducible(kept)
            dirty = checkout.dirty and not reproducible
            commits = 0 if reproducible else len(history.between(kept, (checkout.head,)))
            risks = (commits and f"{commits} unmerged commit{'s' * (commits > 1)}", dirty and "uncommitted changes")
            return WorktreeStatus(
                head=checkout.head,
                dirty=dirty,
                ahead_of_base=len(history.between((base,), (checkout.head,))),
                changes=changes_between(history.merge_base_files(base, checkout.head), checkout.tracked),
                unmerged=", ".join(risk for risk in risks if risk) or None,
            )

    def remove(
        self, repo: Repo, name: str, branch: str | None, kept_in: CommitId | None, *, keep_branch: bool = False
    ) -> str | None:
        with self._lock:
            saved = self._repository(repo).rescue(name, branch, kept_in)
            self.discard(repo, name)
            if branch and not keep_branch:
                self._repository(repo).delete_branch(branch)
            return saved

    def show(self, repo: Repo, name: str, commit: CommitId) -> Path:
        with self._lock:
            self.discard(repo, name)
            return self.open(repo, name, commit, None)

    def discard(self, repo: Repo, name: str) -> None:
        with self._lock:
            if self._repository(repo).worktrees.pop(name, None):
                del self._checkouts[f"{WORKTREES}/{name}"]

    # Integrator

    def merge(self, repo: Repo, tip: CommitId, source: CommitId, message: str) -> CommitId | Conflicted:
        with self._lock:
            history = self._repository(repo).history
            if history.contains(tip, source):
                return tip
            files, conflicts = history.merge(tip, source)
            return (
                Conflicted(conflicts) if conflicts else self._repository(repo).merge_commit(files, message, tip, source)
            )

    def stage_conflict(self, repo: Repo, scene: str, tip: CommitId, source: CommitId) -> None:
        with self._lock:
            if not self.exists(repo, scene):
                self.open(repo, scene, tip, None)
                checkout = self._worktree(repo, scene)
                checkout.start_merge(source)
                checkout.reproducible.append((checkout.files, tip))

    def resolution(
        self, repo: Repo, scene: str, tip: CommitId, source: CommitId, message: str, exclude: Sequence[str] = ()
    ) -> CommitId:
        with self._lock:
            history, checkout = self._repository(repo).history, self._worktree(repo, scene)
            if history.between((checkout.head, checkout.merging or checkout.head), (tip, source)):
                raise Refused(
                    "unresolved_conflict",
                    f"Cannot resolve the conflict: {self.path(scene)} does not contain both sides. Retry the job.",
                )
            commit = self._repository(repo).merge_commit(checkout.files_to_commit(exclude), message, tip, source)
            checkout.reproducible.append((checkout.files, commit))
            return commit

    def advance(self, repo: Repo, branch: str, *, old: CommitId, new: CommitId) -> bool:
        with self._lock:
            repository = self._repository(repo)
            if repository.branches.get(branch) != old or new in repository.vetoed:
                return self.has_landed(repo, new, on=branch)
            files = repository.history[new].files
            if (checkout := repository.checkout_of(branch)) and checkout.edits:
                edits = edits_between(checkout.committed, checkout.files)
                if clashes := [path for path in edits if files.get(path) != checkout.committed.get(path)]:
                    raise Refused(
                        "checkout_clash",
                        f"Cannot update branch {branch}: its checkout has uncommitted changes to {clashes[0]}.",
                    )
                checkout.edits = edits
            repository.branches[branch] = new
            return True

    def has_landed(self, repo: Repo, commit: CommitId, *, on: str) -> bool:
        tip = self.tip(repo, on)
        return tip is not None and self.contains(repo, tip, commit)

    # Landings

    def squash(self, repo: Repo, tip: CommitId, source: CommitId, message: str) -> CommitId | Conflicted:
        with self._lock:
            repository = self._repository(repo)
            files, conflicts = repository.history.merge(tip, source)
            if conflicts:
                return Conflicted(conflicts)
            return tip if files == repository.history[tip].files else repository.merge_commit(files, message, tip)

    def try_merge(self, repo: Repo, tip: CommitId, source: CommitId, base: CommitId | None = None) -> TrialMerge:
        with self._lock:
            history = self._repository(repo).history
            files, conflicts = history.merge(tip, source, since=base)
            return TrialMerge(history.add(files, "Try a merge"), conflicts or None)

    def carry(
        self, repo: Repo, onto: CommitId, base: CommitId, source: CommitId, message: str
    ) -> CommitId | Conflicted:
        with self._lock:
            history = self._repository(repo).history
            files, conflicts = history.merge(onto, source, since=base)
            if conflicts:
                return Conflicted(conflicts)
            return onto if files == history[onto].files else history.add(files, message, onto)

    def graft(self, repo: Repo, tip: CommitId, base: CommitId) -> CommitId:
        with self._lock:
            history = self._repository(repo).history
            return history.add(history[tip].files, "Follow the rewritten branch", tip, base)

    def merge_base(self, repo: Repo, tip: CommitId, source: CommitId) -> CommitId:
        return self._repository(repo).history.merge_base(tip, source).id

    def arriving(self, repo: Repo, tip: CommitId, sources: Sequence[CommitId]) -> Sequence[CommitId]:
        return [commit.id for commit in reversed(self._repository(repo).history.between((tip,), tuple(sources)))]

    def arrival(self, repo: Repo, tip: CommitId, base: CommitId, source: CommitId) -> Arrival | None:
        with self._lock:
            return self._repository(repo).history.arrival(tip, base, source)

    def new_name(self, repo: Repo, branch: str) -> str | None:
        return None

    def former_tips(self, repo: Repo, branch: str) -> Sequence[CommitId]:
        return ()

    def hold(self, repo: Repo, name: str, commit: CommitId) -> None:
        with self._lock:
            held = self._repository(repo).held
            if name not in held or not self.contains(repo, held[name], commit):
                held[name] = commit

    def release(self, repo: Repo, name: str) -> None:
        self._repository(repo).held.pop(name, None)

    def veto(self, repo: Repo, commit: CommitId) -> None:
        with self._lock:
            self._repository(repo).vetoed.add(commit)

    def _repository(self, repo: Repo) -> Repository:
        if repo.id not in self._repositories:
            raise Fault("repo_unreachable", f"There is no repository at {repo.path}. Create one with FakeGit.init.")
        return self._repositories[repo.id]

    def _worktree(self, repo: Repo, name: str) -> Checkout:
        if (checkout := self._repository(repo).worktrees.get(name)) is None:
            raise _vanished(self.path(name))
        return checkout

    def _checkout_at(self, directory: str | Path) -> Checkout | None:
        found = self._checkouts.get(fspath(directory))
        if found is None and Path(directory).parent == WORKTREES:
            raise _vanished(directory)
        return found[1] if found else None


def _vanished(directory: str | Path) -> Refused:
    return Refused("worktree_vanished", f"The worktree {directory} is gone. Clean it up to save its commits.")


@contextmanager
def locked(git: FakeGit, repo: Repo) -> Iterator[Repository]:
    """Hold a repository for another fake to read or change. As a method, this would be a part of the public API."""
    with git._lock:
        yield git._repository(repo)
