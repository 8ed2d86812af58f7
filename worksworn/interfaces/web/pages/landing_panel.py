"""Loads what a task's Landing panel shows, without asking git again for every event in the log."""

from collections.abc import Mapping

from attrs import frozen

import worksworn as ww
from worksworn.interfaces.landing_review import STYLES
from worksworn.interfaces.web.pages.git_cache import GitCache

FRESH_S = 10


@frozen
class LandingPanel:
    """A task's landing by default, and its message in each style. The user's own is the same in both."""

    preview: ww.LandingPreview
    messages: Mapping[str, str]


class LandingPanels:
    def __init__(self, engine: ww.Engine) -> None:
        self._engine = engine
        self._recent = GitCache[LandingPanel | None]()

    def of(self, task: ww.TaskView, into: str | None, *, is_live_update: bool) -> LandingPanel | None:
        """Return the task's panel. A live update reuses a recent one, unless the task itself has changed."""
        return self._recent.get(task.id, task, lambda: self._load(task, into), FRESH_S, is_live_update=is_live_update)

    def _load(self, task: ww.TaskView, into: str | None) -> LandingPanel | None:
        if (preview := self._engine.landing(task.id, into=into)) is None:
            return None
        messages = dict.fromkeys(STYLES, preview.message.text)
        if preview.message.origin != "user":
            other = self._engine.landing(task.id, into=into, style="merge" if preview.style == "squash" else "squash")
            messages |= {other.style: other.message.text} if other else {}
        return LandingPanel(preview, messages)
