"""The changed files and the artifacts that the user reads at review."""

from attrs import frozen

from worksworn.domain.value_objects.git_facts import Change, DiffStat


@frozen
class Changes:
    """One page of the files that differ between the commits ``old`` and ``new``."""

    old: str
    new: str
    stat: DiffStat
    """The size of the whole diff, not only of this page."""
    files: tuple[Change, ...]


@frozen
class ArtifactPreview:
    """The content of a file that an agent named as a deliverable in its evidence."""

    path: str
    description: str
    how_verified: str
    subtask_id: str | None
    """The subtask whose evidence names the file, or None for the final check."""
    text: str
    """The file's text, or only its start if ``truncated`` is true."""
    size_bytes: int
    """The size of the whole file."""
    truncated: bool


@frozen
class WorkInProgress:
    """What a subtask's worker has changed in its folder so far, committed or not. No check has seen it."""

    subtask_id: str
    title: str
    folder: str
    stat: DiffStat
    files: tuple[Change, ...]
    diff: str
    filtered: tuple[str, ...] = ()
    """The changed files that are not in ``files`` or ``diff``, because a git filter such as LFS would have to run."""
