"""The exceptions that the library raises deliberately. Each has a stable code."""

import re
from collections.abc import Iterable

# The system's words for ENOSPC, EDQUOT, EFBIG and SIGXFSZ, git's, and SQLite's. SQLite reports a quota, and a full disk
# under its shared memory file, as an I/O error.
_FULL_DISK = re.compile(
    r"No space left on device|Dis[kc] quota exceeded|27\] File too large|File size limit exceeded|Out of diskspace"
    "|database or disk is full|disk I/O error"
)


class WorkswornError(Exception):
    """The base class of the library's exceptions.

    ``code`` is a stable identifier for programs to match on. ``message`` is for users and agents, and may change.
    """

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


class Refused(WorkswornError):
    """A request was invalid or broke a rule. Nothing was changed."""


class Fault(WorkswornError):
    """Something outside the rules failed, such as git, another program or the disk."""


class StorageFault(Fault):
    """The log or another store cannot be read or written. The stored data is unchanged."""

    @property
    def may_pass(self) -> bool:
        """Whether a later retry may succeed: the store is busy or unreachable, or its disk is full."""
        return self.code in ("storage_busy", "storage_unreachable") or tells_of_full_disk(self.message)


def tells_of_full_disk(message: str) -> bool:
    """Return whether an error's message says that a disk is full. Other programs give nothing else to go by."""
    return bool(_FULL_DISK.search(message))


def refuse_all(code: str, subject: str, problems: Iterable[str]) -> None:
    """Raise ``Refused`` with a list of all ``problems``, if there are any, so that one retry can fix them all.

    ``subject`` is a sentence without its full stop, such as "Cannot create the task".
    """
    found = list(problems)
    if found:
        heading = f"{subject}. Fix {'this' if len(found) == 1 else 'these'} and try again:"
        raise Refused(code, "\n- ".join((heading, *found)))
