"""Writes merge commits as the repository asks, without a checkout."""

from attrs import frozen

from worksworn.adapters.git.repo_context import RepoContext
from worksworn.domain.value_objects.ids import CommitId

_FALSE = ("false", "no", "off", "0", "")


@frozen
class MergeConfig:
    """What the repository's configuration asks of a merge. ``drivers`` are the keys of its merge drivers."""

    signs: bool
    renormalizes: bool
    drivers: tuple[str, ...]


def read_merge_config(context: RepoContext) -> MergeConfig:
    keys = r"^(commit\.gpgsign|merge\.renormalize|merge\..+\.driver)$"
    listed = context.run("config", "-z", "--get-regexp", keys, ok=(0, 1))
    # A key with no value at all is true.
    values = {key: value if split else "true" for key, split, value in (line.partition("\n") for line in listed.paths)}
    signs, renormalizes = (values.pop(key, "").lower() not in _FALSE for key in ("commit.gpgsign", "merge.renormalize"))
    return MergeConfig(signs, renormalizes, tuple(values))


def message_bytes(message: str) -> bytes:
    return message.replace("\0", "").rstrip().encode(errors="replace") + b"\n"


def merge_commit(
    context: RepoContext, merge_config: MergeConfig, tree: str, tip: CommitId, source: CommitId, message: str
) -> CommitId:
    # commit-tree does not read commit.gpgsign.
    options = ["-p", tip, "-p", source, *(["-S"] if merge_config.signs else [])]
    return CommitId(context.run("commit-tree", *options, tree, stdin=message_bytes(message)).line)
