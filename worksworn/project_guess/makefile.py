"""Reads the targets of a Makefile, without running make."""

import re
from itertools import takewhile

from worksworn.project_guess.project import Project

_NAMES = ("GNUmakefile", "makefile", "Makefile")
_RULE = re.compile(r"^(?!\t)([^:=#\n]+)::?(?![:=])", re.MULTILINE)
_INCLUDE = re.compile(r"^ *[-s]?include\s|\$\(eval\b", re.MULTILINE)
_CHANGES_HOW_RECIPES_RUN = re.compile(r"^(?!\t).*\b(PATH|SHELL|ONESHELL|IGNORE|ifn?eq|ifn?def)\b", re.MULTILINE)


def makefile(project: Project) -> str | None:
    """Return the name of the file that make would read."""
    return next(filter(project.has, _NAMES), None)


def targets(text: str) -> set[str]:
    return {target for rule in _RULE.findall(text.replace("\\\n", " ")) for target in rule.split()}


def may_have_target(text: str, name: str) -> bool:
    """Return False only if the file is sure to have no rule for this target."""
    patterns = (re.sub(r"%|\\\$.*", ".*", re.escape(target)) for target in targets(text))
    return bool(_INCLUDE.search(text)) or any(each == r"\.DEFAULT" or re.fullmatch(each, name) for each in patterns)


def first_commands(text: str, name: str) -> list[str]:
    """Return the shell commands with which make would start on this target, as far as that needs no evaluation."""
    text = text.replace("\\\n", " ")
    rule = re.search(rf"^{re.escape(name)} *:[ \t]*(#.*)?\n((\t.*\n?)+)", text, re.MULTILINE)
    if rule is None or _INCLUDE.search(text) or _CHANGES_HOW_RECIPES_RUN.search(text):
        return []
    lines = (line.lstrip("\t@+ ") for line in rule[2].splitlines())
    return list(takewhile(lambda line: "$" not in line and not line.startswith("-"), lines))
