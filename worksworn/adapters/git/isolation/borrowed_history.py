"""What a borrower did to the history in its private git directory, and which part of that is the task's work.

The user's other branches are there too. Only what the borrower made itself may reach our branch: neither the commits of
a branch that it switched to, nor the absence of ours from that branch.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from worksworn.adapters.git.disk import read_line
from worksworn.adapters.git.isolation import ref_files
from worksworn.adapters.git.isolation.carry import commit_change
from worksworn.adapters.git.isolation.loan import Loan, Outcome, Terms
from worksworn.adapters.git.isolation.private_dir import REBASE_DIRS
from worksworn.adapters.git.merge.conflicts import read_heads
from worksworn.adapters.git.refs import HEADS
from worksworn.adapters.git.repo_context import ANY_STATUS
from worksworn.adapters.git.worktree.metadata import read_metadata

_FETCHED = re.compile(r"(?:fetch|pull)\b.*: (?:storing \w+|[Ff]ast-forward|forced-update)$")


class BorrowedHistory:
    """The private objects must already be in the user's repository, where every git call runs."""

    def __init__(self, loan: Loan, terms: Terms) -> None:
        self._linked, self._private, self._terms = loan.linked, loan.private, terms
        self._given = ref_files.packed_refs(loan.given_refs)
        self._refs = ref_files.all_refs(loan.private)
        self._moves = ref_files.reflog(loan.private / "logs/HEAD")
        self._branch, self.head = ref_files.head_of(loan.private, self._refs)

    def outcome(self, has_files: bool) -> Outcome:
        """Decide what our branch, the index and the files become."""
        tip, head = self._own_tip(), self.head
        if head is None or not self.is_whole(head) or self._was_pointed_elsewhere():
            return Outcome(tip)
        if rebased := self._rebased_branch():
            if rebased == (self._terms.branch or "detached HEAD"):
                return Outcome(tip, keeps_state=True, rebase_at=head)
        elif head == tip:
            return Outcome(tip, keeps_state=True)
        fork = self._fork(head, tip)
        if not rebased and self._linked.contains(head, tip) and (fork is None or self._is_ours(fork, tip)):
            return Outcome(head, keeps_state=True)
        change = commit_change(self._linked, self._private, fork, tip) if fork and has_files else None
        return Outcome(tip, change=change)

    def _own_tip(self) -> str:
        """Return where the borrower left our branch or, if it has reset it to other history, where it was."""
        start = self._terms.tip
        tip = self._refs.get(self._terms.branch or "", start)
        if tip == start or not self.is_whole(tip):
            return start
        base, fork = read_metadata(self._linked.git_dir).base, self._fork(tip, start)
        if self._linked.contains(tip, start):
            return tip if fork is None or self._is_ours(fork, start) or self._has_merged() else start
        # The borrower may amend or drop what earlier attempts committed, but not what the worktree was created from.
        return tip if base and fork and self._is_ours(fork, start) and self._linked.contains(fork, base) else start

    def _has_merged(self) -> bool:
        """Return whether the borrower merged into our branch. That is work, even if it only fast-forwarded."""
        moves = ref_files.reflog(self._private / f"logs/{self._terms.branch}")
        return any(move.message.startswith(("merge", "pull")) for move in moves)

    def _is_ours(self, commit: str, tip: str) -> bool:
        """Return whether the commit is in our branch, or in the merge that the borrower was given to finish."""
        sides = (tip, *read_heads(self._linked, "MERGE_HEAD"))
        return any(self._linked.contains(side, commit) for side in sides)

    def _fork(self, head: str, tip: str) -> str | None:
        """Return the commit on which the borrower's own commits up to ``head`` are built, or None for a new root."""
        own = self._commits([head], [tip], "--first-parent")
        return self._linked.commit(f"{own[-1]}^") if own else head

    def _commits(self, heads: Iterable[str], without: Sequence[str], *options: str) -> list[str]:
        """Return the commits up to ``heads`` that the borrower made, newest first."""
        request = "".join(f"{line}\n" for line in (*heads, *(f"^{known}" for known in (*without, *self._not_made))))
        command = ("rev-list", *options, "--ignore-missing", "--stdin")
        return self._linked.run(*command, stdin=request.encode(), slow=True).line.split()

    @cached_property
    def _not_made(self) -> set[str]:
        """The tips of what the borrower was given, or has fetched."""
        logs = [move for log in ref_files.files_under(self._private / "logs") for move in ref_files.reflog(log)]
        fetched = {move.new for move in logs if _FETCHED.match(move.message)}
        fetched |= {line.partition("\t")[0] for line in read_line(self._private / "FETCH_HEAD").split("\n")}
        # A fetch also brings back what the borrower has pushed.
        fetched -= {move.new for move in logs if move.message.startswith(("commit", "update by push"))}
        return {self._terms.head, *self._given.values(), *filter(ref_files.is_id, fetched)}

    def _rebased_branch(self) -> str:
        return "".join(read_line(self._private / folder / "head-name") for folder in REBASE_DIRS)

    def _was_pointed_elsewhere(self) -> bool:
        """Return whether HEAD last changed branch through `git symbolic-ref`, which leaves the files as they were."""
        switches = [move for move in self._moves if not move.message or move.message.startswith("checkout:")]
        last = switches[-1] if switches else None
        return last is not None and not last.message and last.old != last.new and self._branch != self._terms.branch

    def is_whole(self, commit: str) -> bool:
        """Return whether the repository has all that the commit needs. The user may have pruned some meanwhile."""
        options = ("--objects", "--quiet", "--missing=allow-promisor", f"{commit}^{{commit}}", "--not", "--all")
        return (
            commit == self._terms.head
            or self._linked.offline().run("rev-list", *options, ok=ANY_STATUS, slow=True).code == 0
        )

    def other_work(self, delivered: Sequence[str]) -> dict[str, str]:
        """Describe each commit that the borrower made and left behind, and that is not in ``delivered``."""
        places = {commit: what for commit, what in reversed(list(self._places())) if commit not in delivered}
        made = set(self._commits(places, delivered)) if places else set()
        return {commit: what for commit, what in places.items() if commit in made and self.is_whole(commit)}

    def _places(self) -> Iterator[tuple[str, str]]:
        changed = {name: value for name, value in self._refs.items() if self._given.get(name) != value}
        visited = {move.new for move in self._moves}
        for name, value in changed.items():
            if name.startswith(HEADS):
                yield value, f"the branch {name.removeprefix(HEADS)}"
            elif name.startswith("refs/tags/") and value in visited:
                yield value, f"the tag {name.removeprefix('refs/tags/')}"
        stashes = [move.new for move in ref_files.reflog(self._private / "logs/refs/stash")]
        yield from ((stash, "a stash") for stash in filter(None, (*stashes, changed.get("refs/stash"))))
        for folder in (self._private, *self._private.glob("worktrees/*")):
            heads = [read_line(folder / "HEAD"), *(read_line(folder / name / "autostash") for name in REBASE_DIRS)]
            left = [move.old for move in self._moves if move.message.startswith(f"checkout: moving from {move.old} ")]
            yield from ((head, "a commit on no branch") for head in (*heads, *left) if ref_files.is_id(head))
