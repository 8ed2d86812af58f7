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
from worksworn.interfaces.sanitize import one_line, plain

POLL_INTERVAL_S = 0.1

follow_flag = flag("--follow", "-f", help="Go on printing what comes.")


@command
@argument("task", required=False)
@option("--after", metavar="POSITION", type=COUNT, default=0, help="Start after this position.")
@follow_flag
@json_flag
def log(task: str | None, after: int, follow: bool, as_json: bool) -> None:
    """Show the events in the log, or those of one task or subtask.

    With --follow, --json prints one event a line.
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
    # Written as it is read, so that a long log needs no more memory than a short one.
    sys.stdout.write('{"events": [')
    for index, event in enumerate(events):
        sys.stdout.write(", " * bool(index) + json.dumps(attrs.asdict(event, recurse=False)))
    print("]}")


def _event_line(event: ww.EventView) -> str:
    data = one_line(json.dumps(event.data, ensure_ascii=False), 100) if event.data else ""
    when = format_time(event.at, date=True)
    return plain(f"{event.position:>6}  {when}  {event.actor:<6}  {event.type:<28}  {event.subject}  {data}".rstrip())


@command
@argument("session")
@follow_flag
@json_flag
def transcript(session: str, follow: bool, as_json: bool) -> None:
    """Show what an agent said and did in one session."""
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
