"""Describes the paths that a ``find`` call lists, as one pattern for each folder that it searches."""

import re
from collections.abc import Sequence
from itertools import takewhile

from worksworn.gate.calls import Call
from worksworn.gate.syntax import NAME_BREAK, UNKNOWN, WORD_BREAK

ALL_FILES = "/**"
"""The suffix of a path that stands for every file in a folder, as an unfiltered recursive listing prints them."""

_FILTERS = "-maxdepth -name -iname -path -ipath -regex -iregex -empty -size -mtime -mmin -newer -xtype"
_NOT_PLAIN = ("-L", "-H", "-D", "-follow", "-files0-from", "-printf", "-ls", "-execdir", "-okdir")
_MOST_CHARACTERS = 200

# These match the words of an expression, joined by spaces.
_NAME = r"-i?name [\w.*?@+-]+ "
_NAMES = rf"{_NAME}(?:-or? {_NAME})*"
_TEST = r"(?:(?:-not |! )?(?:-(?:i?name|i?path|type|m(?:ax|in)depth|size|mtime|mmin) \S+ |-empty )|-prune |-depth |-a )"
_SKIPPED = r"(?:-(?:path|name) \S+ -prune -o )*"
_ACTION = r"(?:(?:-delete |-print0? |-exec (?:(?![;+] )\S+ )+[;+] )(?:-prune )?)*"
_BY_NAME = rf"{_SKIPPED}{_TEST}*?(?:({_NAME})|\( ({_NAMES})\) ){_TEST}*{_ACTION}|({_NAMES})"


def find_output(find: Call) -> str:
    """Return a path pattern for each folder that a ``find`` call searches."""
    words = [word for word in find.words if word not in ("-L", "-H", "-P")]
    roots = list(takewhile(lambda word: word[:1] not in "-(!", words))
    narrowed = find.has(*_FILTERS.split()) and not find.has("-not") and "!" not in find.words
    below = f"/{UNKNOWN}" if narrowed else ALL_FILES
    names = NAME_BREAK.join(["", *_names(find, words[len(roots) :]), ""])
    # Without room for the names, the pattern still covers all that is listed.
    names = names if len(names) * len(roots) < _MOST_CHARACTERS else ""
    return WORD_BREAK.join(root + below + names for root in roots or ["."])


def _names(find: Call, expression: Sequence[str]) -> list[str]:
    """Return globs of which one matches the name of everything that the expression acts on."""
    text = "".join(f"{word} " for word in expression)
    is_simple = len(text) < 2 * _MOST_CHARACTERS and len(text.split()) == len(expression)
    if not (found := is_simple and re.fullmatch(_BY_NAME, text)):
        return ["*"]
    # With no action, find also prints the folders that it skips.
    if "-prune -o " in text and not find.has("-exec", "-delete", "-print", "-print0"):
        return ["*"]
    names = found[found.lastindex or 0].split()[1::3]
    # Whatever reads a plain listing splits a path at its spaces. The empty name stands for that.
    return names if find.has("-exec", "-delete", "-print0") and not find.has("-print") else [*names, ""]


def is_plain_find(find: Call) -> bool:
    """Return whether the call follows no link, and passes on the paths as it finds them."""
    return not find.has(*_NOT_PLAIN) and not any(option.startswith("-O") for option in find.options)


def is_whole_listing(path: str) -> bool:
    return path.partition(NAME_BREAK)[0].endswith(ALL_FILES)


def searched(path: str) -> tuple[str, list[str]] | None:
    """Return the folder and the names' globs of a pattern that stands for paths at any depth, or else None."""
    start, *names = path.split(NAME_BREAK)
    if names:
        folder, _, below = start.rpartition("/")
        is_intact = below in (UNKNOWN, "**") and not names[-1]
        return (folder or "/", [name or "* *" for name in names[:-1]]) if is_intact else None
    found = re.fullmatch(r"(?:(.*)/)?\*\*(?:/([^/]+))?", path, re.S)
    return ("." if found[1] is None else found[1] or "/", [found[2] or "*"]) if found else None
