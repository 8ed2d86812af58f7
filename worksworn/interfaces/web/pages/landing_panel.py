"""Loads what a task's Landing panel shows, without asking git again for every event in the log."""

from collections.abc import Mapping
from functools import partial
from typing import Literal

from attrs import evolve, frozen

import worksworn as ww
from worksworn.interfaces.landing_review import STYLES, carried_text
from worksworn.interfaces.web.pages.concerns import concerns
from worksworn.interfaces.web.pages.git_cache import GitCache
from worksworn.interfaces.web.pages.inbox_cards import InboxCard

FRESH_S = 10


@frozen
class LandingPanel:
    """A task's landing by default, and its message in each style. The user's own is the same in both."""

    preview: ww.LandingPreview
    messages: Mapping[str, str]
    carried: str | None
    """The sentences that name the parents whose files land with it, and what speaks against them."""

    @property
    def style(self) -> str:
        return STYLES[self.preview.style]

    @property
    def subject(self) -> str:
        return self.preview.message.text.partition("\n")[0]


class LandingPanels:
    def __init__(self, engine: ww.Engine) -> None:
        self._engine = engine
        self._recent = GitCache[ww.LandingPreview | None]()

    def of(self, task: ww.TaskView, into: str | None, *, is_live_update: bool) -> LandingPanel | None:
        """Return the task's panel, with its message in both styles."""
        panel = self._by_default(task, into, is_live_update)
        if panel is None or panel.preview.message.origin == "user":
            return panel
        other = self._preview(task, into, "merge" if panel.preview.style == "squash" else "squash", is_live_update)
        return evolve(panel, messages={**panel.messages, other.style: other.message.text}) if other else panel

    def for_card(self, card: InboxCard, *, is_live_update: bool) -> LandingPanel | None:
        """Return the default landing of a card's task, if the card can land it. Each one is a trial merge."""
        if card.task is None or card.item.kind != "unlanded" or card.is_about_pull_request:
            return None
        return self._by_default(card.task, card.landing_branch, is_live_update)

    def _by_default(self, task: ww.TaskView, into: str | None, is_live_update: bool) -> LandingPanel | None:
        if (preview := self._preview(task, into, None, is_live_update)) is None:
            return None
        return LandingPanel(preview, dict.fromkeys(STYLES, preview.message.text), self._carried(preview))

    def _carried(self, preview: ww.LandingPreview) -> str | None:
        parents = map(self._engine.task, preview.parents)
        against = [f" “{parent.title}” has {found.summary}." for parent in parents if (found := concerns(parent))]
        return (text := carried_text(self._engine, preview)) and text + "".join(against)

    def _preview(
        self, task: ww.TaskView, into: str | None, style: Literal["merge", "squash"] | None, is_live_update: bool
    ) -> ww.LandingPreview | None:
        """A live update reuses a recent answer, unless the task has changed or its parent has landed."""
        version = task, [self._engine.task(parent).landed_commit for parent in task.parents[:1]]
        load = partial(self._engine.landing, task.id, into=into, style=style)
        return self._recent.get((task.id, style), version, load, FRESH_S, is_live_update=is_live_update)
