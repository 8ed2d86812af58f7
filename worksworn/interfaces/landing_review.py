"""What the command line and the board say about a task's landing and its last update, in the same words."""

from collections.abc import Sequence
from typing import Literal

from attrs import frozen

import worksworn as ww
from worksworn.projections.landing import UpdateView
from worksworn.projections.sanitize import exact_line

LISTED_FILES = 5
STYLES = {"squash": "one commit", "merge": "a merge commit"}
ORIGINS = {"user": "written by you", "agent": "proposed by an agent", "title": "from the task's title"}


@frozen
class Standing:
    """One sentence on how a task's work stands with the branch that it would land on."""

    tone: Literal["good", "bad", "unknown", "plain"]
    text: str


def mergeability(preview: ww.LandingPreview) -> Standing:
    branch = preview.branch
    match preview.state:
        case "current":
            return Standing("good", f"Up to date with {branch}")
        case "merges":
            return Standing("good", f"Still merges with {branch}, which has moved")
        case "conflicts":
            why = f": {preview.detail}" if preview.detail else ""
            return Standing("bad", f"Conflicts with {branch}{_in_files(preview.conflicts)}{why}")
        case "present":
            return Standing("plain", f"This change is already on {branch}")
        case "missing":
            return Standing("bad", f"Cannot land as it is: {preview.detail}")
    return Standing("unknown", f"Not known whether it merges: {preview.detail}")


def carried_text(engine: ww.Engine, preview: ww.LandingPreview | None) -> str | None:
    """Name the parents whose files land too, if there are any."""
    if not (preview and preview.parents):
        return None
    *others, last = (f"“{engine.task(parent).title}”" for parent in preview.parents)
    named = f"{', '.join(others)} and {last}, parents that have" if others else f"{last}, a parent that has"
    return f"This also lands the files of {named} not landed on {preview.branch}."


def update_outcome(update: UpdateView, changed_files: int | None) -> str:
    """Say what an update did. ``changed_files`` counts the files in its diff, and is None if git cannot tell."""
    merged = f"{update.branch} at {update.tip[:12]}"
    if not update.merged:
        return f"{merged} was not merged."
    if update.conflicts:
        return f"Merging {merged} conflicted{_in_files(update.conflicts)}, and the conflict was repaired."
    if changed_files:
        return f"{merged} merged without a conflict, but the work has changed beyond that merge."
    return f"{merged} merged cleanly" + (", and no agent changed anything." if changed_files == 0 else ".")


def changes_since_update(engine: ww.Engine, task: ww.TaskView) -> ww.Changes | None:
    """Return what a finished update changed beyond git's own merge, or None if the repository is out of reach."""
    try:
        return engine.changes(task.id, since_update=True)
    except ww.Fault:
        return None


def _in_files(paths: Sequence[str]) -> str:
    listed = ", ".join(exact_line(path, 200) for path in paths[:LISTED_FILES])
    more = f" and {len(paths) - LISTED_FILES} more" if len(paths) > LISTED_FILES else ""
    return f" in {listed}{more}" if paths else ""
