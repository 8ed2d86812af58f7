"""A task's artifacts with their previews, for the Artifacts tab and the review."""

from urllib.parse import urlencode

from attrs import evolve, frozen
from starlette.requests import Request

import worksworn as ww
from worksworn.interfaces.web.downloads import OTHER, SVG, media_type
from worksworn.interfaces.web.pages.markdown import markdown
from worksworn.interfaces.web.pages.renderer import PageContext, Values

REVIEW_PREVIEWS = 12


@frozen
class Preview:
    """What a page shows of an artifact. ``problem`` says why it has neither an ``image`` nor a text ``file``."""

    size_bytes: int | None = None
    """None if there is no saved copy, and so nothing to download."""
    image: str | None = None
    """The image's address."""
    file: ww.ArtifactPreview | None = None
    html: str | None = None
    """The text of a Markdown file, rendered."""
    problem: str | None = None


@frozen
class Listed:
    """An artifact, and the subtask whose evidence names it. The final check's have no ``owner``."""

    task_id: str
    artifact: ww.Artifact
    owner: ww.SubtaskView | None
    preview: Preview | None = None

    @property
    def owner_id(self) -> str | None:
        return self.owner.id if self.owner else None

    @property
    def page(self) -> str:
        return _address(f"/tasks/{self.task_id}/artifacts", path=self.artifact.path, subtask=self.owner_id)

    def download(self, version: str | None = None) -> str:
        query = {"task_id": self.task_id, "path": self.artifact.path, "subtask_id": self.owner_id, "version": version}
        return _address("/api/artifact/download", **query)


def tab(context: PageContext, request: Request, task: ww.TaskView) -> Values:
    """Return the values for the Artifacts tab. The query's ``path`` selects an artifact, and ``subtask`` its owner."""
    declared, query = _declared(task), request.query_params
    path, owner_id = query.get("path") or None, query.get("subtask") or None
    named = (each for each in declared if path in (None, each.artifact.path) and owner_id in (None, each.owner_id))
    # A new round can drop the artifact that is on screen, and its preview then says so.
    selected = next(named, Listed(task.id, ww.Artifact(path), None) if path else None)
    return {"declared": declared, "selected": selected and _with_preview(context.engine, selected, with_text=True)}


def for_review(engine: ww.Engine, task: ww.TaskView) -> list[Listed]:
    """Return the final check's artifacts, or else the workers'. The first has its preview, and so do images."""
    declared = _declared(task)
    listed = [each for each in declared if each.owner is None] or declared
    first = (_with_preview(engine, each, with_text=each is listed[0]) for each in listed[:REVIEW_PREVIEWS])
    return [*first, *listed[REVIEW_PREVIEWS:]]


def _declared(task: ww.TaskView) -> list[Listed]:
    owners = [(None, task.evidence), *((subtask, subtask.evidence) for subtask in task.subtasks)]
    return [Listed(task.id, each, owner) for owner, evidence in owners if evidence for each in evidence.artifacts]


def _with_preview(engine: ww.Engine, listed: Listed, *, with_text: bool) -> Listed:
    path, preview = listed.artifact.path, Preview()
    try:
        copy = engine.artifact_file(listed.task_id, path, subtask_id=listed.owner_id)
        saved, kind = copy.stat(), media_type(copy, path)
        # A new round's image needs a new address, or an open page would keep the old one.
        preview = Preview(saved.st_size, None if kind == OTHER else listed.download(str(saved.st_mtime_ns)))
        if with_text and kind in (OTHER, SVG):
            file = engine.artifact(listed.task_id, path, subtask_id=listed.owner_id)
            is_markdown = path.lower().endswith((".md", ".markdown"))
            preview = evolve(preview, file=file, html=markdown(file.text) if is_markdown else None)
    except (ww.Refused, ww.Fault) as error:
        preview = evolve(preview, problem=error.message)
    return evolve(listed, preview=preview)


def _address(route: str, **query: str | None) -> str:
    given = {key: value for key, value in query.items() if value is not None}
    return f"{route}?{urlencode(given, errors='backslashreplace')}"
