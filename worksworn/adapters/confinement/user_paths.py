"""Expands the places where tools keep their files, which a variable of the tool's or of XDG's may move."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

_XDG = {
    "~/.config": "XDG_CONFIG_HOME",
    "~/.cache": "XDG_CACHE_HOME",
    "~/.local/share": "XDG_DATA_HOME",
}


def locations(place: str, environment: Mapping[str, str]) -> Iterator[Path]:
    """Yield the absolute paths for ``$VARIABLE/name`` or ``~/name``. One that XDG moves comes before the default."""
    first, _, name = place.partition("/")
    if first.startswith("$"):
        found = [f"{entry}/{name}" for entry in environment.get(first[1:], "").split(os.pathsep) if entry]
    else:
        moved = ((default, environment.get(variable)) for default, variable in _XDG.items())
        found = [place.replace(default, to, 1) for default, to in moved if to and place.startswith(f"{default}/")]
        found.append(place)
    for path in found:
        expanded = user_home(environment) / path[2:] if path.startswith("~/") else Path(path)
        if expanded.is_absolute() and "\0" not in path:
            yield expanded


def user_home(environment: Mapping[str, str]) -> Path:
    return Path(environment.get("HOME") or os.path.expanduser("~"))
