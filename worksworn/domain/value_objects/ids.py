"""Ids, and the branch names that are made from them.

Only tasks and manual worktrees get random ids. Every other id is derived from its owner's id, so the same history
always produces the same ids.
"""

import re
import unicodedata
from base64 import b32encode
from collections.abc import Hashable
from functools import lru_cache
from hashlib import sha256
from typing import Literal, NewType, get_args

TaskId = NewType("TaskId", str)
SubtaskId = NewType("SubtaskId", str)
JobId = NewType("JobId", str)
LaneId = NewType("LaneId", str)
WorktreeId = NewType("WorktreeId", str)
SessionId = NewType("SessionId", str)
"""The id of one run of an agent."""
ApprovalId = NewType("ApprovalId", str)
RepoId = NewType("RepoId", str)
CommitId = NewType("CommitId", str)
"""The full hash of a git commit."""

BranchPrefix = Literal["worksworn/", "worksworn-work/"]
OUR_BRANCHES: BranchPrefix = "worksworn/"
OUR_PREFIXES: tuple[BranchPrefix, ...] = get_args(BranchPrefix)
"""What the names of our branches start with. The second is for a repository that has a branch named ``worksworn``."""


@lru_cache(1024, typed=True)
def derive_id(letter: str, *parts: Hashable) -> str:
    """Return an id made of ``letter``, which shows the kind of object, and 55 bits of a hash of ``parts``."""
    digest = sha256("\0".join(map(str, parts)).encode(errors="surrogatepass")).digest()
    return letter + b32encode(digest[:10])[:11].decode().lower()


def branch_name(title: str, unique: str, prefix: BranchPrefix = OUR_BRANCHES) -> str:
    """Return a valid git branch name under ``prefix``, for a title of any length and in any script."""
    plain = unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode().lower()
    slug = "-".join(re.findall("[a-z0-9]+", plain))[:40].rstrip("-")
    return f"{prefix}{slug}-{unique}" if slug else prefix + unique


def prefix_of(branch: str) -> BranchPrefix:
    """Return the prefix of a branch that ``branch_name`` named."""
    return next(filter(branch.startswith, OUR_PREFIXES), OUR_BRANCHES)
