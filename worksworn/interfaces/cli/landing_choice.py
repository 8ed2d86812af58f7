"""The options with which ``land`` and ``approve`` choose a landing's branch, style and message."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Self

from attrs import evolve, frozen
from click import UsageError, option

import worksworn as ww
from worksworn.domain.value_objects.checks import LandingStyle
from worksworn.domain.value_objects.message_text import checked_message
from worksworn.interfaces.cli.message_editor import edited_message
from worksworn.interfaces.cli.options import flag, repeatable
from worksworn.projections.sanitize import plain

_OPTIONS = (
    option("--into", metavar="BRANCH", help="The branch to land on. Default: the one that the task started from."),
    flag("--squash", help="Land the whole change as one commit. Default: `landing` in worksworn.toml."),
    flag(
        "--merge", help="Land a merge commit, which keeps the workers' commits. Default: `landing` in worksworn.toml."
    ),
    repeatable(
        "--message",
        "-m",
        "paragraphs",
        metavar="TEXT",
        help="The commit message. Repeatable: each is a paragraph. Default: the one that `worksworn show` gives.",
    ),
    flag("--edit", "-e", help="Edit the commit message first, in the editor that git uses."),
)


def landing_options(function: Callable[..., None]) -> Callable[..., None]:
    """Add the options whose values ``LandingChoice.from_options`` takes."""
    for add in reversed(_OPTIONS):
        function = add(function)
    return function


@frozen
class LandingChoice:
    """What the user has named for a landing. The engine decides whatever is None."""

    into: str | None = None
    style: LandingStyle | None = None
    message: str | None = None
    edit: bool = False
    is_proposal: bool = False
    """True if the user saw ``message`` in their editor and left it as it was, so that it is not their own."""

    @classmethod
    def from_options(cls, into: str | None, squash: bool, merge: bool, paragraphs: tuple[str, ...], edit: bool) -> Self:
        if squash and merge:
            raise UsageError("Give --squash or --merge, not both.")
        message = "\n\n".join(paragraphs) if paragraphs else None
        # With --edit, the user can still correct it.
        if message is not None and not edit:
            message = checked_message(message)
        return cls(into or None, "squash" if squash else "merge" if merge else None, message, edit)

    @property
    def shapes_commit(self) -> bool:
        return bool(self.style or self.message or self.edit)

    @contextmanager
    def edited(self, engine: ww.Engine, task: ww.TaskView) -> Iterator[Self]:
        """Yield the choice after any editing. If the block is refused, print the edited text so that it is not lost."""
        if not self.edit:
            yield self
            return
        shown = self.message if self.message is not None else self._proposal(engine, task)
        text = edited_message(engine, task, shown)
        try:
            message = checked_message(text)
            yield evolve(self, message=message, is_proposal=self.message is None and message == shown)
        except ww.WorkswornError:
            if text.strip() not in ("", shown):
                print(f"Your message was:\n{plain(text.strip())}\n", file=sys.stderr)
            raise

    def command(self, engine: ww.Engine, task: ww.TaskView) -> ww.LandTask:
        now = self._preview(engine, task) if self.is_proposal else None
        message = None if now and now.message.text == self.message else self.message
        return ww.LandTask(task.id, into=self.into, style=self.style, message=message, seen=task.fingerprint)

    def _preview(self, engine: ww.Engine, task: ww.TaskView) -> ww.LandingPreview | None:
        # A task that has landed can land again, on another branch or after a revert.
        return engine.landing(task.id, into=self.into or task.target_branch, style=self.style)

    def _proposal(self, engine: ww.Engine, task: ww.TaskView) -> str:
        preview = self._preview(engine, task)
        if preview and preview.state != "present":
            return preview.message.text
        why = f"{preview.branch} already has its change" if preview else "it has no commit to land"
        raise ww.Refused(
            "nothing_to_land", f"Cannot edit the message of task {task.id}: {why}. Run `worksworn show {task.id}`."
        )
