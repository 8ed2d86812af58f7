"""The lane aggregate: the queue of merge jobs for one branch of one repository."""

from typing import ClassVar

from attrs import frozen

from worksworn.domain.events import Event
from worksworn.domain.fast_evolve import changed
from worksworn.domain.value_objects.git_facts import Repo
from worksworn.domain.value_objects.ids import CommitId, JobId, LaneId, derive_id


def lane_id(repo: Repo, branch: str) -> LaneId:
    return LaneId(derive_id("l", repo.id, branch))


@frozen
class Lane:
    """The current state of one lane."""

    STREAM: ClassVar[str] = "lane"

    id: LaneId
    repo: Repo
    branch: str
    jobs: tuple[JobId, ...] = ()
    """The jobs that are queued, being merged or conflicted, oldest first. A job that holds the lane is at the front."""
    joined: int = 0
    """How many times a job has joined the lane. New job ids are derived from this number."""
    tip: CommitId | None = None
    """The last commit that a job landed, or that the user added to a task."""


@frozen
class LaneEvent(Event):
    """The base class of a lane's events."""

    STREAM = Lane.STREAM


@frozen
class LaneOpened(LaneEvent):
    """A lane was created for a branch, because the first job was queued for it."""

    NAME = "lane.opened"
    repo: Repo
    branch: str


@frozen
class LaneJoined(LaneEvent):
    """A job was added to the end of the lane."""

    NAME = "lane.joined"
    job: JobId


@frozen
class LaneLeft(LaneEvent):
    """A job left the lane, either unmerged or merged as the commit ``landed``."""

    NAME = "lane.left"
    job: JobId
    landed: CommitId | None = None


@frozen
class LaneMoved(LaneEvent):
    """The user's own edits became the tip of a task's branch, without a job."""

    NAME = "lane.moved"
    tip: CommitId


def evolve(lane: Lane | None, event: Event) -> Lane:
    if isinstance(event, LaneOpened):
        return Lane(LaneId(event.id), event.repo, event.branch)
    assert lane is not None
    match event:
        case LaneJoined(job=job):
            return changed(lane, jobs=(*lane.jobs, job), joined=lane.joined + 1)
        case LaneLeft(job=job, landed=landed):
            return changed(lane, jobs=tuple(j for j in lane.jobs if j != job), tip=landed or lane.tip)
        case LaneMoved(tip=tip):
            return changed(lane, tip=tip)
    raise TypeError(f"{event!r} is not an event of a lane")
