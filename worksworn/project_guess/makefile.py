"""Reads the targets of a Makefile, without running make."""

import re

from worksworn.project_guess.project import Project

_NAMES = ("GNUmakefile", "makefile", "Makefile")
_RULE = re.compile(r"^(?!\t)([^:=#\n]+)::?(?![:=])", re.MULTILINE)
_INCLUDE = re.compile(r"^ *[-s]?include\s|\$\(eval\b", re.MULTILINE)


def makefile(project: Project) -> str | None:
    """Return the name of the file that make would read."""
    return next(filter(project.has, _NAMES), None)


def targets(text: str) -> set[str]:
    return {target for rule in _RULE.findall(text.replace("\\\n", " ")) for target in rule.split()}


def may_have_target(text: str, name: str) -> bool:
    """Return False only if the file is sure to have no rule for this target."""
    patterns = (re.sub(r"%|\\\$.*", ".*", re.escape(target)) for target in targets(text))
    return bool(_INCLUDE.search(text)) or any(each == r"\.DEFAULT" or re.fullmatch(each, name) for each in patterns)
