"""A task's Changes tab."""

from typing import get_args

from starlette.requests import Request

import worksworn as ww
from worksworn.domain.value_objects.git_facts import Change
from worksworn.interfaces.web.pages.diffs import FILES, WINDOW, Since, Window, compared_since
from worksworn.interfaces.web.pages.paging import Page
from worksworn.interfaces.web.pages.receipts import takes_messages
from worksworn.interfaces.web.pages.renderer import PageContext, Values


def _has_work_in_progress(task: ww.TaskView) -> bool:
    return takes_messages(task) and any(subtask.session_ids and not subtask.delivery for subtask in task.subtasks)


def shows_work_in_progress(request: Request, task: ww.TaskView) -> bool:
    """The Changes tab opens on the workers' edits while there are any. A tab that is left open ends on the review."""
    query = request.query_params
    is_named = "subtask" in query or query.get("since") == "progress"
    is_default = _has_work_in_progress(task) and not ("since" in query or "file" in query)
    return bool(task.base_commit) and takes_messages(task) and (is_named or is_default)


def tab(context: PageContext, request: Request, task: ww.TaskView) -> Values:
    """Return the values for the Changes tab.

    In the query, ``since`` says what to compare with, and ``file`` shows one file with its lines paginated.
    """
    if task.base_commit is None:
        return {"changes": None}
    since, path = _since(request, task), request.query_params.get("file")
    try:
        changes = context.engine.changes(task.id, **compared_since(since))
    except ww.Fault as fault:
        if fault.code != "repo_unreachable":
            raise
        return {"changes": None}

    def window(file: Change, offset: int = 0) -> Window:
        return context.diffs.window(task.id, since, changes, file.path, offset)

    files: list[tuple[Change, Window | None]]
    if path is None:
        page = Page.from_request(request, FILES).with_total(len(changes.files))
        listed = changes.files[page.offset : page.end]
        files = [(file, window(file) if file.insertions + file.deletions <= WINDOW else None) for file in listed]
    elif file := next((file for file in changes.files if file.path == path), None):
        page = Page.from_request(request, WINDOW).with_total(window(file).total)
        files = [(file, window(file, page.offset))]
    else:
        raise ww.Refused("file_not_found", f"This diff does not include the file {path[:200]!r}.")
    return {
        "changes": changes,
        "files": files,
        "page": page,
        "since": since,
        "single_file": path is not None,
        "has_work_in_progress": _has_work_in_progress(task),
        "rejected": since == "rejection" or _was_rejected(context.engine, task),
        # Approving from this tab must approve the commit whose diff is displayed.
        "commit": task.commit and changes.new,
    }


def _since(request: Request, task: ww.TaskView) -> Since:
    """After an update, the tab opens on what that changed: the user has had the rest to read already."""
    named = request.query_params.get("since")
    # A rejection ends the update's round while a tab may still be open on it.
    offered: tuple[Since, ...] = tuple(since for since in get_args(Since) if since != "update" or task.update)
    is_updated = task.update and task.status == "review" and "file" not in request.query_params
    return next((since for since in offered if since == named), "update" if is_updated else "base")


def _was_rejected(engine: ww.Engine, task: ww.TaskView) -> bool:
    try:
        return bool(engine.changes(task.id, since_rejection=True, limit=0))
    except ww.Refused:
        return False
