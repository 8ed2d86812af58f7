"""Judges the diff since an update, which is all that a user who has read the task before will read of it."""

from pathlib import Path

from attrs import frozen

from tests.real_git.landings import lines_in, lines_of
from tests.real_git.reading import Broken


@frozen
class Update:
    """The lines of the task when the user last read it, those that it added, and those of each tip merged since."""

    read: set
    own: set
    tips: set


def judge_update(project: Path, update: Update, commit: str, since: str):
    now, (added, removed) = lines_in(project, commit), lines_of(since)
    # A line that only moves to a renamed file is in no diff.
    known = {line for _, line in update.read | update.tips}
    if hidden := {(path, line) for path, line in now - added if line not in known}:
        raise Broken("the_update_shows_the_repair", f"an agent added {sorted(hidden)}, and the diff does not say so")
    kept = {line for _, line in now | removed}
    if hidden := {(path, line) for path, line in update.own if line not in kept}:
        raise Broken("the_update_shows_the_repair", f"the task lost {sorted(hidden)}, and the diff does not say so")
    if theirs := (added - removed) & update.tips - update.read:
        raise Broken("the_update_shows_the_repair", f"the diff shows {sorted(theirs)}, which the branch brought")
