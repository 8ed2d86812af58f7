"""A task's Artifacts tab, and the previews of its files."""

from attrs import frozen
from starlette.requests import Request

import worksworn as ww
from worksworn.interfaces.web.pages.markdown import markdown
from worksworn.interfaces.web.pages.renderer import PageContext, Values


@frozen
class Preview:
    """An artifact's preview. ``html`` is set for a Markdown file. If there is no ``file``, ``problem`` explains why."""

    file: ww.ArtifactPreview | None = None
    html: str | None = None
    problem: str | None = None


def preview_of(engine: ww.Engine, task: ww.TaskView, path: str, subtask_id: str | None) -> Preview:
    try:
        file = engine.artifact(task.id, path, subtask_id=subtask_id)
    except ww.Refused as refusal:
        return Preview(problem=refusal.message)
    return Preview(file, markdown(file.text) if path.lower().endswith((".md", ".markdown")) else None)


def tab(context: PageContext, request: Request, task: ww.TaskView) -> Values:
    """Return the values for the Artifacts tab. The query's ``path`` selects an artifact, and ``subtask`` its owner."""
    owners = [(None, task.evidence), *((subtask, subtask.evidence) for subtask in task.subtasks)]
    declared = [(owner, artifact) for owner, evidence in owners if evidence for artifact in evidence.artifacts]
    path, owner_id = request.query_params.get("path"), request.query_params.get("subtask")
    if path is None and declared:
        path, owner_id = declared[0][1].path, declared[0][0].id if declared[0][0] else None
    preview = preview_of(context.engine, task, path, owner_id) if path else None
    return {"declared": declared, "selected": (path, owner_id), "preview": preview}
