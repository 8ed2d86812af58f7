"""Writes a session's transcript, and holds text back while the disk is full, so that the agent need not wait."""

from threading import Lock

from worksworn.domain.errors import StorageFault, tells_of_full_disk
from worksworn.domain.value_objects.ids import SessionId
from worksworn.engine.work.machine_watch import MachineWatch
from worksworn.ports import Files

HELD_CHARS = 8 * 1024 * 1024
"""A transcript keeps no more than this either."""


class Transcript:
    def __init__(self, files: Files, session: SessionId, machine: MachineWatch) -> None:
        self._files = files
        self._session = session
        self._machine = machine
        self._lock = Lock()
        self._held = ""

    def append(self, text: str) -> None:
        """Write the text after what is held. Other faults are not retried: the text may have got through."""
        with self._lock:
            text, self._held = self._held + text, ""
            try:
                self._files.append_transcript(self._session, text)
            except StorageFault as fault:
                if not tells_of_full_disk(fault.message):
                    raise
                self._held = text[-HELD_CHARS:]
                self._machine.note_full_disk()

    def flush(self) -> None:
        """Write what is held. If that fails, keep it and raise the fault."""
        with self._lock:
            if self._held:
                self._files.append_transcript(self._session, self._held)
                self._held = ""
