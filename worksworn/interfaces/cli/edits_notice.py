"""Tells the user of their own edits that a task does not have, after a command that leaves them behind."""

import worksworn as ww
from worksworn.interfaces.cli.render.console import warn
from worksworn.interfaces.edits_text import kept_text, pending_text


def warn_of_edits(engine: ww.Engine, task_id: str, as_json: bool) -> None:
    if edits := engine.edits(task_id):
        warn(kept_text(edits) if edits.obstacle else pending_text(task_id, edits), as_json)
