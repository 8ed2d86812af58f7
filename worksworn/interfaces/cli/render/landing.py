"""Prints how a task would land, how it has landed, and what its last update changed."""

from rich.text import Text

import worksworn as ww
from worksworn.interfaces.cli.render.changes import file_lines, patch_lines, stat_text
from worksworn.interfaces.cli.render.console import echo, heading, indented, show_quoted, styled
from worksworn.interfaces.cli.render.proof import MARKS
from worksworn.interfaces.landing_review import ORIGINS, STYLES, changes_since_update, mergeability, update_outcome
from worksworn.projections.sanitize import one_line

INLINE_LINES, INLINE_CHARACTERS, LISTED_FILES = 60, 8000, 20


def show_landing(preview: ww.LandingPreview | None, carried: str | None) -> None:
    if preview is None:
        return
    where = f" on {one_line(preview.branch)}" if preview.branch else ""
    heading("Landing", f"as {STYLES[preview.style]}{where} (--{preview.style})")
    found = mergeability(preview)
    indented(Text.assemble(styled(*MARKS[found.tone]), " ", styled(found.text)))
    if carried:
        indented(styled(carried, "yellow"))
    indented(styled(f"Message, {ORIGINS[preview.message.origin]}. Change it with -m or --edit:", "dim"))
    show_quoted(preview.message.text.split("\n"))


def show_landed(job: ww.JobView) -> None:
    assert job.integrated_commit is not None
    if job.added_nothing:
        return echo(f"{one_line(job.integration_branch)} already has this change, so no commit was made.")
    return echo(
        f"Landed on {one_line(job.integration_branch)} as {STYLES[job.style]}: ",
        styled(job.integrated_commit[:12], "dim"),
        f" {one_line(job.title)}",
    )


def show_update(engine: ww.Engine, task: ww.TaskView, *, with_patch: bool = False) -> None:
    """Print what the task's last update changed, if the task is in review after one."""
    if task.update is None or task.status != "review":
        return
    changes = changes_since_update(engine, task)
    heading("Update", f"since commit {task.update.reviewed_commit[:12]}")
    indented(update_outcome(task.update, changes.stat.files if changes else None))
    if task.update.summary:
        indented(styled(f"agent: {one_line(task.update.summary, 500)}", "dim"))
    if changes and changes.files and not (with_patch and _show_short_patch(engine, task, changes)):
        for line in file_lines(changes.files[:LISTED_FILES]):
            indented(line)
        indented(styled(f"{stat_text(changes.stat)}. Read it with: worksworn diff {task.id} --since-update", "dim"))
    if task.update.earlier_verdicts:
        indented(styled("The final check's verdicts were given before this update.", "dim"))


def _show_short_patch(engine: ww.Engine, task: ww.TaskView, changes: ww.Changes) -> bool:
    """Print the update's diff and return True, if it is short."""
    if changes.stat.files + changes.stat.insertions + changes.stat.deletions > INLINE_LINES:
        return False
    patch = engine.diff(task.id, since_update=True)
    if len(patch) > INLINE_CHARACTERS or patch.count("\n") > INLINE_LINES:
        return False
    for line in patch_lines(patch):
        echo("  ", line)
    if task.update and task.update.conflicts:
        indented(styled("This compares the result with git's own merge, where the task's side comes first.", "dim"))
    return True
