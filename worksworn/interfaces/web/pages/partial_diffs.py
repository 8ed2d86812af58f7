"""The Changes tab's two views of who changed what: each worker's edits in progress, and the user's adopted edits."""

from collections.abc import Callable, Mapping, Sequence

from starlette.requests import Request

import worksworn as ww
from worksworn.domain.value_objects.git_facts import Change
from worksworn.domain.value_objects.patch_text import patches_by_path
from worksworn.interfaces.web.pages.diffs import FILES, WINDOW, window_of
from worksworn.interfaces.web.pages.paging import Page
from worksworn.interfaces.web.pages.renderer import PageContext, is_live_update

FRESH_S = 2


def work_in_progress(context: PageContext, request: Request, task: ww.TaskView) -> dict[str, object]:
    """Return the page's values. In the query, ``subtask`` shows only one worker's edits."""
    subtask_id = request.query_params.get("subtask") or None
    drafts = context.drafts.get(
        (task.id, subtask_id),
        task.subtasks,
        lambda: context.engine.work_in_progress(task.id, subtask_id=subtask_id),
        FRESH_S,
        is_live_update=is_live_update(request),
    )
    chosen = next((subtask for subtask in task.subtasks if subtask.id == subtask_id), None)
    files, patches = (
        {draft.subtask_id: draft.files for draft in drafts},
        {draft.subtask_id: draft.diff for draft in drafts},
    )
    return {"drafts": drafts, "chosen": chosen, **_page_of_files(request, files, lambda key, _: patches[key])}


def adopted_edits(context: PageContext, request: Request, task: ww.TaskView) -> dict[str, object]:
    """Return the page's values. In the query, ``adopted`` is the commit of one adoption."""
    commit = request.query_params["adopted"]
    adoption = next((each for each in task.adopted if each.commit == commit), None)
    if adoption is None:
        raise ww.Refused("page_not_found", f"Task {task.id} has adopted no edits as commit {commit[:64]!r}.")

    def patch(key: str, paths: Sequence[str]) -> str:
        return context.engine.adopted_diff(task.id, key, paths=paths)

    return {"adoption": adoption, **_page_of_files(request, {commit: adoption.files}, patch)}


def _page_of_files(
    request: Request, parts: Mapping[str, Sequence[Change]], patch: Callable[[str, Sequence[str]], str]
) -> dict[str, object]:
    """Return a page of the parts' files. ``patch`` reads some files of a part. The query's ``file`` shows only that."""
    path = request.query_params.get("file")
    # A worker can undo its edit at any time, so a file that is not listed is no error.
    changed = [(key, file) for key, files in parts.items() for file in files if path in (None, file.path)]
    single_file = path is not None and len(changed) == 1
    page = Page.from_request(request, WINDOW if single_file else FILES).with_total(len(changed))
    listed = changed[page.offset : page.end]
    patches = {
        key: patches_by_path(patch(key, [file.path for owner, file in listed if owner == key]))
        for key in dict.fromkeys(key for key, _ in listed)
    }
    shown = []
    for key, file in listed:
        own = patches[key].get(file.path, "")
        if single_file:
            page = Page.from_request(request, WINDOW).with_total(window_of(own, file.path, 0).total)
        fits = single_file or file.insertions + file.deletions <= WINDOW
        shown.append((key, file, window_of(own, file.path, page.offset if single_file else 0) if fits else None))
    return {"files": shown, "page": page, "single_file": single_file}
