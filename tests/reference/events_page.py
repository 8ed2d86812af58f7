"""The page of stored events."""

import attrs

from tests.reference.introspection import attribute_docstrings, data_type, own_docstring
from tests.reference.page import Page, anchor, code
from tests.release import surface
from worksworn.domain.events import EVENT_TYPES
from worksworn.domain.world import KINDS

INTRODUCTION = """
    The log stores each change as an event. `worksworn log --json` and [`Engine.events`](python.md#engineevents) return
    them as [`EventView`](python.md#eventview) values: `type` is the event's name, and `data` has the fields below.

    Each event belongs to one stream, such as one task's or one merge job's. The id of that task or job is stored as
    `id`, and shown as the view's `subject`. An event's name never changes, and every later release can
    read each version of it.
"""
NESTED = "Objects in events"


def page():
    objects = dict(sorted((kind.__name__, kind) for kind in nested_classes(EVENT_TYPES.values())))
    sections = {
        f"The {stream} stream": [name for name, kind in EVENT_TYPES.items() if stream == kind.STREAM]
        for stream in KINDS
    }
    page = Page("events.md", "Events")
    page.add(INTRODUCTION)
    page.contents({**sections, NESTED: objects})
    for title, names in sections.items():
        page.heading(2, title)
        for name in names:
            kind = EVENT_TYPES[name]
            page.heading(3, code(name))
            page.add(page.prose(own_docstring(kind), required_for=f"event {name} ({kind.__module__}.{kind.__name__})"))
            page.add(f"Version {kind.VERSION}.")
            field_table(page, kind, leave_out="id")
    page.heading(2, NESTED)
    page.add("These names only label the shapes of JSON objects. They are not stored.")
    for name, kind in objects.items():
        page.heading(3, code(name))
        page.add(page.prose(own_docstring(kind)))
        field_table(page, kind)
    return page


def nested_classes(events):
    queue = list(events)
    for kind in queue:
        for _, hint in surface.fields_of(kind):
            queue += {part for part in surface.types_within(hint) if attrs.has(part) and part not in queue}
    return queue[len(events) :]


def field_table(page, kind, leave_out=None):
    def link(nested):
        return f"[{code(nested.__name__)}](#{anchor(nested.__name__)})"

    docstrings = attribute_docstrings(kind)
    rows = [
        (code(field.name), data_type(hint, link, "object"), page.prose(docstrings.get(field.name)))
        for field, hint in surface.fields_of(kind)
        if field.name != leave_out
    ]
    page.table(("Field", "Type", "Description"), rows)
