"""Finds the latest thing that an agent did, reading each part of its transcript only once."""

import re
from functools import lru_cache

from attrs import frozen

from worksworn.domain import limits
from worksworn.domain.value_objects.ids import SessionId
from worksworn.ports import Files

TAIL_CHARS = 4 * limits.OUTPUT_BYTES
"""Enough to reach back over a few tool results to the call that they answer."""
REMEMBERED_SESSIONS = 256

# How the client for ACP starts a line for a tool call, by the protocol's kinds of tool, and for a thought.
_STEP = re.compile(
    r"^\[(read|edit|delete|move|search|execute|think|fetch|switch_mode|other|tool|asks|thinking)\] ", re.MULTILINE
)
_RESULT = re.compile(r"^\[(completed|failed|allowed|denied)\]", re.MULTILINE)
_TERMINAL_CODE = re.compile(r"\x1b\[[0-9;:?]*[A-Za-z]")


@frozen
class _Tail:
    position: int = 0
    text: str = ""
    latest: str | None = None


class TranscriptTails:
    def __init__(self, files: Files) -> None:
        self._files = files
        # A tail is replaced whole, so threads that race only repeat a read.
        self._slot = lru_cache(maxsize=REMEMBERED_SESSIONS)(lambda session: [_Tail()])

    def latest(self, session: SessionId) -> str | None:
        slot = self._slot(session)
        tail = slot[0]
        added, position = self._files.read_transcript(session, tail.position)
        if added:
            text = (tail.text + added[-TAIL_CHARS:])[-TAIL_CHARS:]
            slot[0] = tail = _Tail(position, text, latest_activity(text) or tail.latest)
        return tail.latest


def latest_activity(text: str) -> str | None:
    """Return the last tool call, which says more than the end of its output, or else the last line that has a word."""
    if steps := list(_STEP.finditer(text)):
        text = text[steps[-1].start() :]
        if steps[-1][1] != "thinking":
            return " ".join(_RESULT.split(text, maxsplit=1)[0].split())[: limits.NOTE]
    lines = (_TERMINAL_CODE.sub("", line).strip() for line in reversed(text.splitlines()))
    return next((line[: limits.NOTE] for line in lines if any(map(str.isalnum, line))), None)
