"""The port that keeps an unconfined session's git commands away from the user's repository."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Protocol

from worksworn.domain.value_objects.git_facts import Repo


class Isolation(Protocol):
    """Gives a checkout a private git directory while a program runs in it. An engine also works without one."""

    def isolate(self, repo: Repo, directory: Path, tag: str, who: str, *, keeps_work: bool) -> Mapping[str, str]:
        """Isolate the checkout for the processes with this tag, and return the environment variables to give them.

        ``who`` names the program for the user. With ``keeps_work``, its commits, index and merge state are brought back
        to the checkout's own branch afterwards. A folder that is not a checkout of this adapter's is left alone.
        """

    def release(self, tag: str, report: Callable[[Sequence[str]], object]) -> None:
        """End the tag's isolation, once its processes have ended. Any process may call this, any number of times.

        If the tag's sessions, setups or checks changed the user's repository all the same, ``report`` is called with a
        description of each change. It is called again by the next ``release`` unless it returns.
        """
