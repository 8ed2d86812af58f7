"""One ``FakeGit`` repository, with its refs and checkouts. The caller must hold the ``FakeGit``'s lock."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from attrs import define, field

from worksworn.domain.errors import Refused
from worksworn.domain.value_objects.ids import OUR_PREFIXES, CommitId
from worksworn.domain.value_objects.message_text import with_trailers
from worksworn.testing.fakes.commit_graph import MARKER, History, Tree, edited, edits_between

# The names that git-check-ref-format(1) forbids.
_BAD_BRANCH = re.compile(r"[\0- ~^:?*\[\\\x7f]|\.\.|@\{|//|(^|/)\.|\.lock(/|$)|^[-/]|[/.]$|^(HEAD|@|)$")


@define(eq=False)
class Checkout:
    """A working tree, whose files are those of its head with ``edits`` applied. Its head follows ``branch``, if set."""

    repository: "Repository"
    base: CommitId
    branch: str | None = None
    detached_at: CommitId | None = None
    edits: dict[str, str | None] = field(factory=dict)
    merging: CommitId | None = None
    """The commit that is being merged in, like git's MERGE_HEAD."""
    reproducible: list[tuple[Tree, CommitId]] = field(factory=list)
    """Pairs of files and a commit. While the commit is kept, a checkout with those files needs no rescue."""

    @property
    def head(self) -> CommitId:
        return self.repository.branches[self.branch] if self.branch else self.detached_at or self.base

    @property
    def committed(self) -> Tree:
        return self.repository.history[self.head].files

    @property
    def files(self) -> dict[str, str]:
        return edited(self.committed, self.edits)

    @property
    def tracked(self) -> dict[str, str]:
        """The files that git would track: all but the new ones whose name or folder ``.gitignore`` matches."""
        files = self.files
        if patterns := [line.strip("/") for line in files.get(".gitignore", "").split()]:
            for path in self.edits.keys() - self.committed.keys():
                if any(fnmatchcase(part, pattern) for part in (path, *path.split("/")) for pattern in patterns):
                    files.pop(path, None)
        return files

    @property
    def dirty(self) -> bool:
        return bool(self.edits) and self.tracked != self.committed

    def unresolved(self) -> tuple[str, ...]:
        if self.merging is None:
            return ()
        return tuple(sorted(path for path, text in self.edits.items() if text and MARKER.search(text)))

    def files_to_commit(self, exclude: Sequence[str]) -> Tree:
        """Return the files that a commit would contain. Refuses with ``unresolved_conflict``."""
        if paths := self.unresolved():
            raise Refused(
                "unresolved_conflict", f"Cannot commit: conflict markers remain in {', '.join(paths)}. Remove them."
            )
        folders = tuple(path.rstrip("/") + "/" for path in exclude)
        return edited(self.tracked, {p: self.committed.get(p) for p in self.edits if f"{p}/".startswith(folders)})

    def collect(self, message: str, exclude: Sequence[str]) -> CommitId:
        tree = self.files_to_commit(exclude)
        if self.merging or tree != self.committed:
            files = self.files
            commit = self.repository.history.add(tree, message, self.head, *filter(None, [self.merging]))
            self.edits, self.merging = edits_between(tree, files), None
            if self.branch:
                self.repository.branches[self.branch] = commit
            else:
                self.detached_at = commit
        return self.head

    def move_head(self, commit: CommitId) -> None:
        """Detach the head at ``commit``, and leave the files as they are."""
        files = self.files
        self.branch, self.detached_at = None, commit
        self.edits = edits_between(self.committed, files)

    def follow(self, commit: CommitId) -> bool:
        """Check out ``commit`` with the edits, unless one clashes or the checkout has commits of its own."""
        history, edits = self.repository.history, edits_between(self.committed, self.files)
        if self.head == self.base or not history.contains(self.head, commit):
            clashes = any(history[commit].files.get(path) != self.committed.get(path) for path in edits)
            if clashes or not (self.head == self.base or history.contains(commit, self.head)):
                return False
            self.detached_at, self.edits = commit, edits
        self.detached_at, self.base = self.head, commit
        return True

    def start_merge(self, commit: CommitId) -> tuple[str, ...]:
        if self.repository.history.contains(self.head, commit):
            return ()
        files, conflicts = self.repository.history.merge(self.head, commit)
        self.edits.update(edits_between(self.committed, files))
        self.merging = commit
        return conflicts

    def is_reproducible(self, kept: tuple[CommitId, ...]) -> bool:
        history = self.repository.history
        return any(files == self.files and not history.between(kept, (commit,)) for files, commit in self.reproducible)


class Repository:
    def __init__(self, files: Tree) -> None:
        self.history = History()
        self.branches = {"main": self.history.add(files, "Begin")}
        self.rescue_refs: dict[str, CommitId] = {}
        self.held: dict[str, CommitId] = {}
        self.vetoed: set[CommitId] = set()
        self.main_checkout = Checkout(self, self.branches["main"], "main")
        self.worktrees: dict[str, Checkout] = {}

    def resolve(self, ref: str) -> CommitId:
        found = self.branches.get(ref.removeprefix("refs/heads/")) or self.rescue_refs.get(ref)
        if found is None and ref not in self.history:
            raise Refused("invalid_base_ref", f"Cannot find {ref!r} in the repository. Name a branch or a commit.")
        return found or CommitId(ref)

    def merge_commit(self, files: Tree, message: str, *parents: CommitId) -> CommitId:
        while (commit := self.history.add(files, message, *parents)) in self.vetoed:
            message = with_trailers(message, f"Worksworn-Replaces: {commit}")
        return commit

    def checkout_of(self, branch: str) -> Checkout | None:
        return next((found for found in (self.main_checkout, *self.worktrees.values()) if found.branch == branch), None)

    def ensure_branch(self, branch: str, at: CommitId) -> CommitId:
        if branch not in self.branches:
            nested = any(other.startswith(f"{branch}/") or branch.startswith(f"{other}/") for other in self.branches)
            if nested or _BAD_BRANCH.search(branch):
                raise Refused("invalid_branch", f"Git cannot create a branch named {branch!r}. Choose another name.")
            self.branches[branch] = self.history[at].id
        return self.branches[branch]

    def delete_branch(self, branch: str) -> None:
        if branch.startswith(OUR_PREFIXES) and self.checkout_of(branch) is None:
            self.branches.pop(branch, None)

    def rescue(self, name: str, branch: str | None, kept_in: CommitId | None) -> str | None:
        """Save any work that ``kept_in`` does not contain under a rescue ref, and return the ref if it exists.

        An existing rescue ref keeps everything that it already had.
        """
        ref, checkout = f"refs/worksworn/rescue/{name}", self.worktrees.get(name)
        earlier = self.rescue_refs.get(ref)
        head, base = (checkout.head, self._base_if_on_another_branch(checkout, branch)) if checkout else (None, None)
        tips = tuple(dict.fromkeys(filter(None, (head, self.branches.get(branch or "")))))
        kept = tuple(filter(None, (kept_in, earlier, base)))
        if checkout and checkout.is_reproducible(kept):
            kept += (checkout.head,)
            checkout = None
        dirty = checkout is not None and checkout.dirty
        if dirty or self.history.between(kept, tips):
            parents = (*tips, *filter(None, [earlier]))
            files = checkout.tracked if checkout else self.history[tips[0]].files
            plain = len(parents) == 1 and not dirty
            self.rescue_refs[ref] = tips[0] if plain else self.history.add(files, f"Save the work of {name}", *parents)
        return ref if ref in self.rescue_refs else None

    def _base_if_on_another_branch(self, checkout: Checkout, branch: str | None) -> CommitId | None:
        """Return the checkout's starting commit if another branch contains it, so that it needs no rescue."""
        others = (tip for name, tip in self.branches.items() if name not in (branch, checkout.branch))
        return checkout.base if any(self.history.contains(tip, checkout.base) for tip in others) else None
