"""The Changes tab while workers have edits in their folders that are not merged yet."""

from starlette.requests import Request

import worksworn as ww
from worksworn.interfaces.web.pages.diffs import FILES, WINDOW, patches_by_path, window_of
from worksworn.interfaces.web.pages.paging import Page
from worksworn.interfaces.web.pages.renderer import PageContext, is_live_update

FRESH_S = 2


def work_in_progress(context: PageContext, request: Request, task: ww.TaskView) -> dict[str, object]:
    """Return the page's values. In the query, ``subtask`` shows one worker's edits, and ``file`` one of its files."""
    subtask_id, path = request.query_params.get("subtask") or None, request.query_params.get("file")
    drafts = context.drafts.get(
        (task.id, subtask_id),
        task.subtasks,
        lambda: context.engine.work_in_progress(task.id, subtask_id=subtask_id),
        FRESH_S,
        is_live_update=is_live_update(request),
    )
    patches = {draft.subtask_id: patches_by_path(draft.diff) for draft in drafts}
    # A worker can undo its edit at any time, so a file that is not listed is no error.
    changed = [(draft, file) for draft in drafts for file in draft.files if path in (None, file.path)]
    single_file = path is not None and len(changed) == 1
    page = Page.from_request(request, WINDOW if single_file else FILES).with_total(len(changed))
    files = []
    for draft, file in changed[page.offset : page.end]:
        patch = patches[draft.subtask_id].get(file.path, "")
        if single_file:
            page = Page.from_request(request, WINDOW).with_total(window_of(patch, file.path).total)
        is_shown = single_file or file.insertions + file.deletions <= WINDOW
        window = window_of(patch, file.path, page.offset if single_file else 0) if is_shown else None
        files.append((draft.subtask_id, file, window))
    return {
        "drafts": drafts,
        "files": files,
        "page": page,
        "single_file": single_file,
        "chosen": next((subtask for subtask in task.subtasks if subtask.id == subtask_id), None),
    }
