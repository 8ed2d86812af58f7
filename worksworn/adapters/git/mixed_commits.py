"""Makes a commit that has some files from one commit and the rest from another, without a checkout."""

import os
from collections.abc import Sequence

from worksworn.adapters.git.command import readable
from worksworn.adapters.git.disk import scratch_dir
from worksworn.adapters.git.merge.commits import OUR_IDENTITY, commit_tree
from worksworn.adapters.git.repo_context import RepoContext
from worksworn.adapters.git.worktree.entries import differences, set_entries
from worksworn.domain.value_objects.ids import CommitId

_MESSAGE = "Mix the tests of one commit with the code of another"
_SETTINGS = {
    "core.hooksPath": os.devnull,
    "core.sparseCheckout": "false",
    "core.splitIndex": "false",
    "i18n.commitEncoding": "UTF-8",
    "index.sparse": "false",
}


def mix(context: RepoContext, onto: CommitId, source: CommitId, paths: Sequence[str]) -> CommitId:
    """Return the mixed commit, whose parents are both commits. Where a file and a folder clash, ``paths`` win."""
    wanted = frozenset(paths)
    differing = differences(context, "diff-tree", "-r", "--ignore-submodules=none", "--end-of-options", onto, source)
    entries = {each.path: each.new for each in differing if readable(os.fsencode(each.path)) in wanted}
    dates = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), _latest_date(context, onto, source))
    with scratch_dir(context.git) as folder:
        draft = context.using(_SETTINGS, GIT_INDEX_FILE=str(folder / "index"), **OUR_IDENTITY, **dates)
        draft.run("read-tree", "--end-of-options", onto, slow=True)
        set_entries(draft, entries)
        # Without this option, a partial clone would fetch every file of the commit.
        tree = draft.run("write-tree", "--missing-ok", slow=True).line
        return commit_tree(draft, tree, tuple(dict.fromkeys((onto, source))), _MESSAGE)


def _latest_date(context: RepoContext, *commits: CommitId) -> str:
    """A commit that is older than its parents would make git search the whole history for a merge base."""
    rows = context.run("rev-list", "--no-walk", "--timestamp", "--end-of-options", *commits, "--").line.splitlines()
    return f"@{max(int(row.split()[0]) for row in rows)} +0000"


def mixed_from(context: RepoContext, commit: str) -> list[str]:
    """Return the commits that ``commit`` was mixed from, or nothing if it is an ordinary commit."""
    options = ("--no-walk", "--parents", "--fixed-strings", f"--grep={_MESSAGE}", "--end-of-options")
    return context.run("rev-list", *options, commit, "--").line.split()[1:]
