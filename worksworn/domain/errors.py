"""The exceptions that the library raises deliberately. Each has a stable code."""

from collections.abc import Iterable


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
        """Whether the fault is temporary, so that a later retry may succeed."""
        return self.code in ("storage_busy", "storage_unreachable")


def refuse_all(code: str, subject: str, problems: Iterable[str]) -> None:
    """Raise ``Refused`` with a list of all ``problems``, if there are any, so that one retry can fix them all.

    ``subject`` is a sentence without its full stop, such as "Cannot create the task".
    """
    found = list(problems)
    if found:
        heading = f"{subject}. Fix {'this' if len(found) == 1 else 'these'} and try again:"
        raise Refused(code, "\n- ".join((heading, *found)))
