"""Lets a page or a command that only reads show what git knows about landings, without a runner."""

from __future__ import annotations

from contextlib import suppress

import worksworn as ww


def notice_landings(engine: ww.Engine, task_id: str | None = None) -> None:
    """A log that cannot be written, as on a full disk, can still be read. If not, the read reports the fault."""
    with suppress(ww.Fault):
        engine.notice_landings(task_id)
