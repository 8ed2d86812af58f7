"""The ``log`` and ``transcript`` commands."""

import json
import sys
import time
from collections.abc import Iterable

import attrs
from click import argument, command, option

import worksworn as ww
from worksworn.interfaces.cli.context import open_home, print_json
from worksworn.interfaces.cli.options import COUNT, flag, json_flag
from worksworn.interfaces.cli.render.console import format_time
from worksworn.interfaces.proof_review import proof_outcome
from worksworn.interfaces.sanitize import one_line, plain

POLL_INTERVAL_S = 0.1


@command
@argument("task", required=False)
@option(
    "--after",
    metavar="POSITION",
    type=COUNT,
    default=0,
    help="Show only events after this log position. Default: 0, the start.",
)
@flag("--follow", "-f", help="Keep printing new events until interrupted.")
@flag("--json", "as_json", help="Print one JSON document, or with --follow one JSON object per event.")
def log(task: str | None, after: int, follow: bool, as_json: bool) -> None:
    """Show the event log, oldest first.

    TASK is the id of a task or a subtask, and limits the output to its events. Each line shows an event's position,
    time, actor, type and subject, and the start of its data.

    \b
    Example:
      worksworn log TASK --follow
    """
    with open_home() as engine:
        subject = task and engine.find("subtask" if task.startswith("s") else "task", task)
        if as_json and not follow:
            return _print_events(engine.events(subject, after=after))
        while True:
            for event in engine.events(subject, after=after):
                after = event.position
                print_json(event) if as_json else print(_event_line(event))
            if not follow:
                return None
            sys.stdout.flush()
            time.sleep(POLL_INTERVAL_S)


def _print_events(events: Iterable[ww.EventView]) -> None:
    # Stream the document, so that memory use does not grow with the log.
    sys.stdout.write('{"events": [')
    for index, event in enumerate(events):
        sys.stdout.write(", " * bool(index) + json.dumps(attrs.asdict(event, recurse=False)))
    print("]}")


def _event_line(event: ww.EventView) -> str:
    data = one_line(json.dumps(event.data, ensure_ascii=False), 100) if event.data else ""
    if event.type == "task.proof_measured":
        data = one_line(proof_outcome(event.data["proof"]))
    when = format_time(event.at, date=True)
    return plain(f"{event.position:>6}  {when}  {event.actor:<6}  {event.type:<28}  {event.subject}  {data}".rstrip())


@command
@argument("session")
@flag("--follow", "-f", help="Keep printing new output until the session ends.")
@json_flag
def transcript(session: str, follow: bool, as_json: bool) -> None:
    """Show what an agent said and did in one session.

    SESSION is a session id. To find one, look at the session.started events in `worksworn log TASK`.

    \b
    Example:
      worksworn transcript SESSION --follow
    """
    with open_home() as engine:
        session_id, after, chunks = engine.find("session", session), 0, []
        while True:
            ended = not follow or engine.session(session_id).ending is not None
            text, after = engine.transcript(session_id, after=after)
            chunks.append(text) if as_json else print(plain(text), end="", flush=True)
            if ended:
                break
            time.sleep(POLL_INTERVAL_S)
        if as_json:
            print_json({**attrs.asdict(engine.session(session_id)), "text": "".join(chunks)})
