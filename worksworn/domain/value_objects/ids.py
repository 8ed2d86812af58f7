"""Ids, and the branch names made from them.

Only a task and a hand-made worktree need a fresh id. Every other id is derived from its owner's,
so the same history always gives the same ids.
"""

import re
import unicodedata
from base64 import b32encode
from collections.abc import Hashable
from functools import lru_cache
from hashlib import sha256
from typing import NewType

TaskId = NewType("TaskId", str)
SubtaskId = NewType("SubtaskId", str)
JobId = NewType("JobId", str)
LaneId = NewType("LaneId", str)
WorktreeId = NewType("WorktreeId", str)
SessionId = NewType("SessionId", str)
ApprovalId = NewType("ApprovalId", str)
RepoId = NewType("RepoId", str)
CommitId = NewType("CommitId", str)

OUR_BRANCHES = "worksworn/"


@lru_cache(1024, typed=True)
def derive_id(letter: str, *parts: Hashable) -> str:
    """A letter for the kind, then 55 bits of a hash of ``parts``."""
    digest = sha256("\0".join(map(str, parts)).encode(errors="surrogatepass")).digest()
    return letter + b32encode(digest[:10])[:11].decode().lower()


def branch_name(title: str, unique: str) -> str:
    """A branch of ours that git can create, whatever the title's script or length."""
    plain = unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode().lower()
    slug = "-".join(re.findall("[a-z0-9]+", plain))[:40].rstrip("-")
    return f"{OUR_BRANCHES}{slug}-{unique}" if slug else OUR_BRANCHES + unique
