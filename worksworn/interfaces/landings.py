"""Lets a page or a command that only reads show what git knows about landings, without a runner."""

from __future__ import annotations

from contextlib import suppress

import worksworn as ww

TIMEOUT_S = 2.0
"""After this long, a reader shows what is known so far."""


def notice_landings(engine: ww.Engine, task_id: str | None = None) -> None:
    """A log that cannot be written, as on a full disk, can still be read. If not, the read reports the fault."""
    with suppress(ww.Fault):
        engine.notice_landings(task_id, timeout_s=TIMEOUT_S)
