"""What all events have in common: the base class, the actor, and the record in which the log stores an event."""

from typing import ClassVar, Literal

from attrs import frozen

from worksworn.domain.value_objects.ids import TaskId

ActorKind = Literal["human", "agent", "system"]


@frozen
class Actor:
    """The sender of a command: the user (``human``), an ``agent``, or the engine or its host (``system``)."""

    kind: ActorKind
    id: str = ""
    """The host's name for the user, or the id of the agent's session."""


SYSTEM = Actor("system")

EVENT_TYPES: "dict[str, type[Event]]" = {}


@frozen
class Event:
    """Something that happened to the aggregate ``id``. The log stores it permanently under ``NAME`` and ``VERSION``."""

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
        """The name of the stream that the event belongs to: its aggregate's kind and id."""
        return f"{self.STREAM}/{self.id}"


@frozen
class Record:
    """An event with the metadata that the log stores for it."""

    position: int
    """The event's place in the whole log. Positions increase, but may have gaps."""
    version: int
    """The event's place in its own stream, counted from 1."""
    event: Event
    at: float
    """When the event happened, in Unix time."""
    actor: Actor
    request_id: str
    cause: str
    """The class name of the command that caused the event."""
    task_id: TaskId | None
