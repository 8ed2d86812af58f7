"""What a reviewer reads beside the evidence."""

from attrs import frozen

from worksworn.domain.value_objects.git_facts import Change, DiffStat


@frozen
class Changes:
    """A page of the files that differ between the commits ``old`` and ``new``. ``stat`` counts them all."""

    old: str
    new: str
    stat: DiffStat
    files: tuple[Change, ...]


@frozen
class ArtifactPreview:
    """``text`` is the start of the file if ``truncated``; ``size_bytes`` is of the whole."""

    path: str
    description: str
    how_verified: str
    subtask_id: str | None
    text: str
    size_bytes: int
    truncated: bool
