"""Finds the Node.js that would run an agent's program, and checks its version against the program's package.json."""

import json
import operator
import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from attrs import frozen

from worksworn.adapters.agents.catalog import Agent

Version = tuple[int, ...]

_NODE = ("node", "nodejs")
_FIRST_LINE_BYTES = 512
_COMPARATOR = re.compile(r"(>=|<=|[<>=^~]?)v?((?:\d{1,9}|[xX*])(?:\.(?:\d{1,9}|[xX*])){0,2})")
_OPERATORS = {
    ">=": operator.ge,
    "<=": operator.le,
    ">": operator.gt,
    "<": operator.lt,
    "=": operator.eq,
    "": operator.eq,
}


@frozen
class NodeScript:
    """An agent program that runs on Node.js."""

    node: str | None
    """The path of ``node``, or None if it is not on the agent's PATH."""
    required_range: str | None
    """The version range in ``engines.node``, if the script's package declares one."""


def node_script(agent: Agent) -> NodeScript | None:
    """Return the program's Node.js details, or None if neither its command nor its ``#!`` line names Node.js."""
    program, *arguments = agent.command
    if os.path.basename(program) in _NODE:
        script = next((word for word in arguments if os.path.isabs(word) and os.path.isfile(word)), None)
        return NodeScript(program, _declared_range(script) if script else None)
    named = next((word for word in _interpreter(program) if os.path.basename(word) in _NODE), None)
    return NodeScript(shutil.which(named, path=agent.env.get("PATH")), _declared_range(program)) if named else None


def _interpreter(program: str) -> list[str]:
    with suppress(OSError), open(program, "rb") as file:
        line = file.readline(_FIRST_LINE_BYTES)
        return os.fsdecode(line[2:]).split() if line.startswith(b"#!") else []
    return []


def _declared_range(script: str) -> str | None:
    for folder in Path(script).resolve().parents:
        if folder.name == "node_modules":
            break
        with suppress(OSError, ValueError, RecursionError):
            match json.loads((folder / "package.json").read_bytes()):
                case {"engines": {"node": str(declared)}}:
                    return declared.strip() or None
                # This is the package's root. A package.json without a name only sets the module type of a subfolder.
                case {"name": _}:
                    break
    return None


def parse_version(output: str) -> Version | None:
    """Parse the output of ``node --version``."""
    found = re.search(r"^v(\d{1,9})\.(\d{1,9})\.(\d{1,9})", output, re.MULTILINE)
    return tuple(map(int, found.groups())) if found else None


def satisfies(version: Version, required_range: str) -> bool | None:
    """Return whether the version is in an npm range, or None if the range cannot be parsed."""
    required_range = re.sub(r"([^\s|]+)\s+-\s+([^\s|]+)", r">=\1 <=\2", required_range)
    required_range = re.sub(r"([<>=^~])\s+", r"\1", required_range)
    choices = [[_matches(version, word) for word in choice.split()] for choice in required_range.split("||")]
    if any(map(all, choices)):
        return True
    return None if any(None in choice for choice in choices) else False


def _matches(version: Version, comparator: str) -> bool | None:
    found = _COMPARATOR.fullmatch(comparator)
    if found is None:
        return None
    # Compare only the components that the bound has, so `<=20` includes 20.9.
    sign, bound = found[1], tuple(map(int, re.findall(r"\d+", re.split("[xX*]", found[2])[0])))
    if sign in _OPERATORS:
        return bool(_OPERATORS[sign](version[: len(bound)], bound))
    fixed = bound[: 1 if sign == "^" else 2]
    return version >= bound and version[: len(fixed)] == fixed
