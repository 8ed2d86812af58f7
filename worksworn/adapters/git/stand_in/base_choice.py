"""Chooses the commit that a change is compared with. Names are looked up in the user's repository."""

from collections.abc import Iterator
from shlex import quote

from attrs import frozen

from worksworn.adapters.git.isolation.private_dir import Ref, list_refs
from worksworn.adapters.git.refs import HEADS
from worksworn.adapters.git.repo_context import RepoContext
from worksworn.domain.errors import Refused
from worksworn.domain.value_objects.ids import CommitId

_REMOTES = "refs/remotes/"
_USUAL_BRANCHES = ("main", "master", "trunk")
_UNSHALLOW = "git fetch --unshallow origin '+refs/heads/*:refs/remotes/origin/*'"
_FETCH_HISTORY = (
    f"This clone is shallow. Fetch its history with `{_UNSHALLOW}` or, in GitHub Actions, give actions/checkout"
    " `fetch-depth: 0`."
)


@frozen
class ChosenBase:
    commit: CommitId
    reason: str
    """How it was chosen, as a phrase such as "the merge base with origin/main"."""


@frozen
class BaseChoice:
    """The choice for the commit ``head``, which may exist only in ``stand_in``."""

    user: RepoContext
    stand_in: RepoContext
    head: CommitId

    def named(self, name: str) -> ChosenBase:
        """Return the merge base with ``name``. Refuses with ``invalid_base_ref``."""
        # A clone in CI often has the remote's branches and no local ones.
        if self.user.named_commit(name) is None and self.user.named_commit(f"origin/{name}"):
            name = f"origin/{name}"
        return self._nearest({name: commit_named(self.user, name)})

    def default(self, *, is_working_tree: bool) -> ChosenBase:
        """Return the merge base with the default branch, or the parent of a named commit that is in that branch."""
        tips = {_short(ref.name): CommitId(ref.value) for ref in self._default_branches(is_working_tree)}
        if not tips:
            raise _refusal(
                self.user, "Cannot find a default branch to compare with.", "Name the base with `--base REF`."
            )
        base = self._nearest(tips)
        if is_working_tree or base.commit != self.head:
            return base
        if parent := self.stand_in.commit(f"{self.head}^"):
            branch = next(name for name, tip in tips.items() if self.stand_in.contains(tip, self.head))
            return ChosenBase(parent, f"its parent, since {branch} already contains it")
        raise _refusal(self.user, f"Cannot find the parent of {self.head[:12]}.", "It is the first commit.")

    def _default_branches(self, is_working_tree: bool) -> list[Ref]:
        refs = {ref.name: ref for ref in list_refs(self.user)}
        current = self.user.run("symbolic-ref", "--quiet", "HEAD", ok=(0, 1)).line
        remotes = sorted({name.split("/")[2] for name in refs if name.startswith(_REMOTES)})
        # Other remotes than these are usually other people's forks, which may already have the change.
        remotes = [remote for remote in ("origin", "upstream") if remote in remotes] or remotes[:1]
        for branch in _branch_names(refs, remotes):
            remote = [refs[name] for each in remotes if (name := f"{_REMOTES}{each}/{branch}") in refs]
            # On the default branch itself, the change is all that has not been pushed.
            is_the_change = remote and is_working_tree and current == HEADS + branch
            if found := remote + ([refs[HEADS + branch]] if HEADS + branch in refs and not is_the_change else []):
                return found
        branches = [ref for ref in refs.values() if ref.name.startswith((HEADS, _REMOTES))]
        return branches if [ref.name for ref in branches] == [current] and not _is_shallow(self.user) else []

    def _nearest(self, tips: dict[str, CommitId]) -> ChosenBase:
        """Return the latest merge base with any of the tips. One of them may be behind the others."""
        nearest: ChosenBase | None = None
        for name, tip in tips.items():
            found = self.stand_in.run("merge-base", tip, self.head, ok=(0, 1), slow=True).line
            if found and not (nearest and self.stand_in.contains(nearest.commit, found)):
                nearest = ChosenBase(CommitId(found), f"the merge base with {name}")
        if nearest is None:
            problem = f"Cannot find a commit that the change shares with {' or '.join(tips)}."
            raise _refusal(self.user, problem, "Name another base with `--base REF`.")
        return nearest


def commit_named(user: RepoContext, name: str) -> CommitId:
    """Return the commit that the user means. Refuses with ``invalid_base_ref``."""
    if commit := user.named_commit(name):
        return commit
    problem = f"Cannot find a commit named {quote(name)} in {user.directory}."
    raise _refusal(user, problem, "Give a branch, a tag or a commit, and fetch it first if only a remote has it.")


def _branch_names(refs: dict[str, Ref], remotes: list[str]) -> Iterator[str]:
    """Yield the names that the default branch may have, the most certain first."""
    for remote in remotes:
        if (head := refs.get(f"{_REMOTES}{remote}/HEAD")) and head.target:
            yield head.target.removeprefix(f"{_REMOTES}{remote}/")
    yield from _USUAL_BRANCHES


def _short(ref: str) -> str:
    return ref.removeprefix(HEADS).removeprefix(_REMOTES)


def _is_shallow(user: RepoContext) -> bool:
    return (user.common_dir / "shallow").exists()


def _refusal(user: RepoContext, problem: str, advice: str) -> Refused:
    return Refused("invalid_base_ref", f"{problem} {_FETCH_HISTORY if _is_shallow(user) else advice}")
