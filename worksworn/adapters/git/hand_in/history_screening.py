"""Takes what is not work out of the commits that a worker made itself, since landing brings them along."""

from collections.abc import Collection, Container, Iterator

from worksworn.adapters.git.hand_in.file_facts import CommittedFile
from worksworn.adapters.git.hand_in.own_commits import OwnCommits, Version
from worksworn.adapters.git.hand_in.submodule_screening import may_point
from worksworn.adapters.git.hand_in.surroundings import Surroundings
from worksworn.adapters.git.worktree.entries import GITLINK, Entry, tree_entries
from worksworn.domain.hand_in import Screen
from worksworn.domain.value_objects.ids import CommitId


def clean_history(around: Surroundings, head: CommitId, kept_out: Container[str]) -> CommitId:
    """Move HEAD to a commit with the same files, whose history has no junk and none of the paths in ``kept_out``."""
    if around.record.keeps_everything:
        return head
    commits = OwnCommits.of(around.context, around.record, [head])
    if len(commits.parents) < 2:
        return head
    versions = commits.versions()
    earlier = versions and versions - tree_entries(around.context, head).items()
    if not earlier or not (unwanted := set(_unwanted(around, earlier, kept_out))):
        return head
    clean = commits.without(unwanted)[head]
    around.context.run("update-ref", "-m", "worksworn", "HEAD", clean, head)
    return CommitId(clean)


def _unwanted(around: Surroundings, versions: set[Version], kept_out: Container[str]) -> Iterator[Version]:
    links = {(path, entry) for path, entry in versions if entry.mode == GITLINK}
    if not around.record.rules.by_hand:
        yield from ((path, entry) for path, entry in links if not may_point(around, path, entry.id))
    added = {path for path, _ in versions if path not in around.base}
    screen = Screen(around.record.rules, around.base.keys(), added, around.deleted)
    for path, entry, size in _with_sizes(around, versions - links):
        if path in kept_out or screen.omission(CommittedFile(around, path, entry, size)):
            yield path, entry


def _with_sizes(around: Surroundings, versions: Collection[Version]) -> Iterator[tuple[str, Entry, int]]:
    ids = "".join(f"{entry.id}\n" for _, entry in versions).encode()
    sizes = around.context.run("cat-file", "--batch-check=%(objectsize)", stdin=ids, slow=True).line.splitlines()
    for (path, entry), size in zip(versions, sizes, strict=True):
        yield path, entry, int(size) if size.isdigit() else 0
