"""Creates merge commits without a checkout, following the repository's git configuration."""

from collections.abc import Sequence

from attrs import frozen

from worksworn.adapters.git.repo_context import RepoContext
from worksworn.domain.value_objects.ids import CommitId

_FALSE = ("false", "no", "off", "0", "")

OUR_IDENTITY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "worksworn"), ("EMAIL", "worksworn@localhost"))
}
"""The variables for a commit that must succeed without the user's identity."""
IN_UTF8 = {"i18n.commitEncoding": "UTF-8"}
"""The setting for committing ``message_bytes``. Git does not convert a message: it only labels it with this."""


@frozen
class MergeConfig:
    """The git configuration that affects a merge: ``commit.gpgsign``, ``merge.renormalize`` and merge drivers."""

    signs: bool
    renormalizes: bool
    drivers: tuple[str, ...]
    """The ``merge.NAME.driver`` keys that are set."""


def read_merge_config(context: RepoContext) -> MergeConfig:
    keys = r"^(commit\.gpgsign|merge\.renormalize|merge\..+\.driver)$"
    listed = context.run("config", "-z", "--get-regexp", keys, ok=(0, 1))
    # Git treats a key without a value as true.
    values = {key: value if split else "true" for key, split, value in (line.partition("\n") for line in listed.paths)}
    signs, renormalizes = (values.pop(key, "").lower() not in _FALSE for key in ("commit.gpgsign", "merge.renormalize"))
    return MergeConfig(signs, renormalizes, tuple(values))


def reproducible(context: RepoContext) -> RepoContext:
    """Return a context in which repeating a comparison makes the same commits, and needs no identity of the user's."""
    return context.using(None, **OUR_IDENTITY, GIT_AUTHOR_DATE="@0 +0000", GIT_COMMITTER_DATE="@0 +0000")


def message_bytes(message: str) -> bytes:
    """Encode a commit message, removing the NUL characters that git would reject."""
    return message.replace("\0", "").rstrip().encode(errors="replace") + b"\n"


def commit_tree(
    context: RepoContext, tree: str, parents: Sequence[CommitId], message: str, *, signed: bool = False
) -> CommitId:
    # commit-tree ignores commit.gpgsign, so signing must be requested explicitly.
    options = [*(f"-p{parent}" for parent in parents), *(["-S"] if signed else [])]
    return CommitId(context.using(IN_UTF8).run("commit-tree", *options, tree, stdin=message_bytes(message)).line)
