"""What a user does to a task in review."""

from pathlib import Path

import worksworn as ww
from tests.engine.agents import settle
from tests.support import commit, git, write


def tried(engine, task, files=None, **options):
    """Open the try checkout, write the files there, and return its folder."""
    with engine.try_out(task, **options) as checkout:
        write(checkout.path, files or {})
        return Path(checkout.path)


def adopt(engine, task):
    engine.send(ww.AdoptEdits(task))
    settle(engine)
    return engine.task(task)


def next_round(engine, task):
    engine.send(ww.RejectTask(task, "Again."))
    settle(engine)
    return engine.task(task)


def commit_on_branch(engine, task, project, files):
    """Commit on the task's branch in the user's own checkout, and go back to main."""
    git(project, "switch", engine.task(task).integration_branch)
    made = commit(project, files)
    git(project, "switch", "main")
    return made


def paths(edits):
    return [change.path for change in edits.files]


def flags(view):
    return [flag.code for flag in view.flags]
