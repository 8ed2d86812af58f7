"""A task's tabs. Each has its own URL, so a live update never switches tabs."""

from collections.abc import Callable

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

import worksworn as ww
from worksworn.interfaces.landing_review import changes_since_update
from worksworn.interfaces.landings import notice_landings
from worksworn.interfaces.web.pages import artifacts, changes, flow
from worksworn.interfaces.web.pages.forms import agent_choices
from worksworn.interfaces.web.pages.inbox_cards import cards_for
from worksworn.interfaces.web.pages.partial_diffs import adopted_edits, work_in_progress
from worksworn.interfaces.web.pages.renderer import PageContext, Values, is_live_update

_DECIDING_TABS = "review", "changes", "artifacts"


def default_tab(context: PageContext, request: Request) -> Response:
    """Redirect to the tab that suits the task's status."""
    task = _task(context, request)
    name = "review" if _has_review(task) else {"draft": "contract", "ready": "plan"}.get(task.status, "flow")
    return RedirectResponse(f"/tasks/{task.id}/{name}", 303)


def tab(context: PageContext, request: Request) -> Response:
    engine, task, name = context.engine, _task(context, request), request.path_params["tab"]
    if name not in _TABS:
        raise ww.Refused("page_not_found", f"A task has no tab {name[:40]!r}. Its tabs are {', '.join(_TABS)}.")
    cards, deciding = cards_for(engine, engine.inbox(task_id=task.id), task), name in _DECIDING_TABS
    unlanded = next((card for card in cards if card.item.kind == "unlanded"), None)
    landing = engine.queue.job(task.landing_job_id) if task.landing_job_id else None
    lands = unlanded or (deciding and _is_under_review(task)) or _lands_beside_pull_request(task, landing)
    into = unlanded.landing_branch if unlanded else None
    shared: Values = {
        "task": task,
        "tab": name,
        "has_review": _has_review(task),
        "commit": task.commit,
        "cards": cards,
        "deciding": deciding,
        "under_review": _is_under_review(task),
        "panel": context.landings.of(task, into, is_live_update=is_live_update(request)) if lands else None,
        "edits": context.edits(request, task.id, (task.status, task.commit), is_urgent=_has_review(task)),
        "landing": landing,
        "offer": unlanded and context.offers.of(unlanded, is_live_update=is_live_update(request)),
        "kept": context.kept_work(request, task),
        "marks": engine.lineage_marks([task.id]).get(task.id),
    }
    if name == "changes" and "adopted" in request.query_params:
        return context.page(request, "task/adopted", **shared | adopted_edits(context, request, task))
    if name == "changes" and changes.shows_work_in_progress(request, task):
        return context.page(request, "task/work_in_progress", **shared | work_in_progress(context, request, task))
    return context.page(request, f"task/{name}", **shared | _TABS[name](context, request, task))


def _task(context: PageContext, request: Request) -> ww.TaskView:
    task_id = context.engine.find("task", request.path_params["task"])
    notice_landings(context.engine, task_id)
    return context.engine.task(task_id)


def _has_review(task: ww.TaskView) -> bool:
    return bool(task.commit) or task.status in ("review", "done") or task.blocked_code == "round_limit"


def _is_under_review(task: ww.TaskView) -> bool:
    return task.status == "review" or task.blocked_code == "round_limit"


def _lands_beside_pull_request(task: ww.TaskView, landing: ww.JobView | None) -> bool:
    """A task with a pull request can still land here, although the inbox no longer asks for that."""
    is_queued = landing is not None and landing.state in ("queued", "applying")
    return bool(task.pull_request) and task.status == "done" and not (task.landed_commit or is_queued)


def _contract(context: PageContext, request: Request, task: ww.TaskView) -> Values:
    return {
        "parents": [context.engine.task(parent) for parent in task.parents],
        **agent_choices(context.engine),
    }


def _review(context: PageContext, request: Request, task: ww.TaskView) -> Values:
    return {
        "artifacts": artifacts.for_review(context.engine, task),
        "repair": changes_since_update(context.engine, task) if task.update and task.status == "review" else None,
    }


_TABS: dict[str, Callable[[PageContext, Request, ww.TaskView], Values]] = {
    "contract": _contract,
    "plan": lambda *_: {},
    "flow": flow.tab,
    "review": _review,
    "changes": changes.tab,
    "artifacts": artifacts.tab,
}
