"""Loads what a task's Landing panel shows, without asking git again for every event in the log."""

from collections.abc import Mapping
from functools import partial

from attrs import frozen

import worksworn as ww
from worksworn.interfaces.landing_review import STYLES
from worksworn.interfaces.web.pages.git_cache import GitCache
from worksworn.interfaces.web.pages.inbox_cards import InboxCard

FRESH_S = 10


@frozen
class LandingPanel:
    """A task's landing by default, and its message in each style. The user's own is the same in both."""

    preview: ww.LandingPreview
    messages: Mapping[str, str]
    parents: tuple[ww.TaskView, ...]
    """The tasks whose files land with it."""

    @property
    def style(self) -> str:
        return STYLES[self.preview.style]

    @property
    def subject(self) -> str:
        return self.preview.message.text.partition("\n")[0]


class LandingPanels:
    def __init__(self, engine: ww.Engine) -> None:
        self._engine = engine
        self._recent = GitCache[LandingPanel | None]()

    def of(
        self, task: ww.TaskView, into: str | None, *, is_live_update: bool, offers_styles: bool = True
    ) -> LandingPanel | None:
        """Return the task's panel. A live update reuses a recent one, unless the task changed or a parent landed."""
        version = task, [self._engine.task(parent).landed_commit for parent in task.parents[:1]]
        load = partial(self._load, task, into, offers_styles)
        return self._recent.get((task.id, offers_styles), version, load, FRESH_S, is_live_update=is_live_update)

    def for_card(self, card: InboxCard, *, is_live_update: bool) -> LandingPanel | None:
        """Return the default landing of a card's task, if that is to be reviewed or landed."""
        if card.task is None or card.item.kind not in ("review", "unlanded") or card.is_about_pull_request:
            return None
        into = card.landing_branch if card.item.kind == "unlanded" else None
        return self.of(card.task, into, is_live_update=is_live_update, offers_styles=False)

    def _load(self, task: ww.TaskView, into: str | None, offers_styles: bool) -> LandingPanel | None:
        if (preview := self._engine.landing(task.id, into=into)) is None:
            return None
        messages = dict.fromkeys(STYLES, preview.message.text)
        if offers_styles and preview.message.origin != "user":
            other = self._engine.landing(task.id, into=into, style="merge" if preview.style == "squash" else "squash")
            messages |= {other.style: other.message.text} if other else {}
        return LandingPanel(preview, messages, tuple(map(self._engine.task, preview.parents)))
