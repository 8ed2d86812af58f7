"""What all events share: a stored name, a stream, and the record that the log wraps them in."""

from typing import ClassVar, Literal

from attrs import frozen

from worksworn.domain.value_objects.ids import TaskId

ActorKind = Literal["human", "agent", "system"]


@frozen
class Actor:
    """Who acted. ``id`` is the host's name for the person, or the session's id."""

    kind: ActorKind
    id: str = ""


SYSTEM = Actor("system")

EVENT_TYPES: "dict[str, type[Event]]" = {}


@frozen
class Event:
    """A fact about the aggregate ``id``, stored under ``NAME`` and ``VERSION`` for good."""

    STREAM: ClassVar[str]
    NAME: ClassVar[str]
    VERSION: ClassVar[int] = 1

    id: str

    @classmethod
    def __attrs_init_subclass__(cls) -> None:
        if "NAME" in vars(cls):
            EVENT_TYPES[cls.NAME] = cls

    @property
    def stream(self) -> str:
        return f"{self.STREAM}/{self.id}"


@frozen
class Record:
    """An event as the log holds it. Positions grow, with gaps; ``at`` is Unix time."""

    position: int
    version: int
    event: Event
    at: float
    actor: Actor
    request_id: str
    cause: str
    task_id: TaskId | None
