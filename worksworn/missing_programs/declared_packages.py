"""Reads the names of the packages and commands that installing a project would bring."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress

from worksworn.project_guess.project import BrokenFile, Project, table

_MOST_FILES = 50
_NODE_FILES = re.compile(r"(.*/)?(package\.json|(package-lock|npm-shrinkwrap)\.json|(bun|yarn)\.lock)")
_PYTHON_FILES = re.compile(r"(.*/)?(pyproject\.toml|setup\.(py|cfg)|Pipfile|(uv|poetry|pdm)\.lock)")
_LOCKED_COMMANDS = re.compile(r'"bin": \{([^}]*)\}|^  bin:\n((?:    .*\n)+)', re.MULTILINE)
_PYTHON_TABLES = (
    ("project", "optional-dependencies"),
    ("dependency-groups",),
    ("tool", "pdm", "dev-dependencies"),
    *(("tool", "poetry", key) for key in ("dependencies", "dev-dependencies", "group")),
)


def node_packages(project: Project | None) -> str:
    return _names(project, _NODE_FILES, _in_node_file)


def python_packages(project: Project | None) -> str:
    return _names(project, _PYTHON_FILES, _in_python_file)


def _names(project: Project | None, files: re.Pattern[str], read: Callable[[Project, str], Iterator[str]]) -> str:
    if project is None:
        return ""
    found: list[str] = []
    for path in sorted(project.matching(files), key=lambda path: path.count("/"))[:_MOST_FILES]:
        # A broken manifest further down is often a test's input.
        with suppress(BrokenFile):
            found += read(project, path)
    return "\n".join(found)


def _in_node_file(project: Project, path: str) -> Iterator[str]:
    if path.endswith("package.json"):
        for key in "dependencies", "devDependencies", "optionalDependencies", "bin":
            yield from (name for name in table(project.data(path), key) if not name.startswith("@types/"))
    else:
        for block in _LOCKED_COMMANDS.finditer(project.text(path)):
            yield from re.findall(r'([\w.-]+)"?:', block[1] or block[2] or "")


def _in_python_file(project: Project, path: str) -> Iterator[str]:
    if path.endswith(".lock"):
        yield from re.findall(r'(?m)^name = "(.+)"', project.text(path))
    elif path.endswith("pyproject.toml"):
        data = project.data(path)
        yield from (str(table(data, *keys)) for keys in _PYTHON_TABLES)
        yield str([table(data, "project").get("dependencies"), table(data, "tool", "uv").get("dev-dependencies")])
        yield from (*table(data, "project", "scripts"), *table(data, "tool", "poetry", "scripts"))
    else:
        yield project.text(path)
