"""An inbox item, with all that its card must show for a person to answer it on the spot."""

from collections.abc import Iterable

from attrs import frozen

import worksworn as ww

_HEADINGS = {
    "approval": "Asks permission",
    "blocked": "Blocked",
    "conflict": "Conflict",
    "question": "A worker asks you",
    "review": "Ready for review",
    "unlanded": "Not landed",
}


@frozen
class Ask:
    item: ww.InboxItem
    heading: str
    state: str
    task: ww.TaskView | None
    subtask: ww.SubtaskView | None
    session: ww.SessionView | None
    job: ww.JobView | None


def asks_for(engine: ww.Engine, items: Iterable[ww.InboxItem], task: ww.TaskView | None = None) -> list[Ask]:
    """An item and its task are read at two moments. If they disagree, the event between them redraws the page."""
    return [ask for ask in (_ask_for(engine, item, task) for item in items) if _agrees(ask)]


def _agrees(ask: Ask) -> bool:
    task, subtask = ask.task, ask.subtask
    if task is None:
        return True
    match ask.item.kind:
        case "blocked":
            return bool(subtask.blocked_reason if subtask else task.blocked_reason)
        case "conflict":
            return bool(subtask and ask.job)
        case "confirmation":
            return bool(task.confirmation) or task.status in ("draft", "ready") or task.plan_open
        case "unlanded":
            return task.status == "done"
    return True


def _ask_for(engine: ww.Engine, item: ww.InboxItem, task: ww.TaskView | None) -> Ask:
    """An item's id starts with the id of what it is about."""
    subject = item.id.partition("-")[0]
    task = task or (engine.task(item.task_id) if item.task_id else None)
    if task is None:
        return Ask(item, _HEADINGS[item.kind], item.kind, None, None, None, engine.queue.job(subject))
    session = engine.session(item.session_id) if item.session_id else None
    subtask = next((s for s in task.subtasks if s.id == (session.subtask_id if session else subject)), None)
    job_id = subtask.job_id if subtask else task.landing_job_id
    state = "question" if item.kind == "blocked" and subtask and subtask.blocked_code == "question" else item.kind
    heading = _HEADINGS.get(state) or ("Needs your confirmation" if task.confirmation else "Waits for you")
    return Ask(item, heading, state, task, subtask, session, engine.queue.job(job_id) if job_id else None)
