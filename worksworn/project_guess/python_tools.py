"""The tool that a Python project's lock file names, with the commands that install the project and run its tests."""

import re
from collections.abc import Callable, Iterable, Mapping
from fnmatch import fnmatchcase
from posixpath import relpath
from shlex import quote
from typing import Any

from attrs import frozen

from worksworn.project_guess.project import Project, strings, table

# A plugin, such as pytest-cov, brings pytest with it.
_PYTEST = re.compile(r"\s*pytest\b", re.IGNORECASE)
_LOCKED_PYTEST = re.compile(r'^name = "pytest"|"pytest": \{', re.MULTILINE)
_LOCKED_PACKAGE = re.compile(r'^\[\[package\]\]|"version": "==', re.MULTILINE)
_USUAL_GROUPS = ("test", "tests", "testing", "dev")


@frozen
class Tool:
    run: str
    """What goes before a command to run it in the project's environment."""
    setup: str
    reason: str
    lacks: str | None = None
    """Why the tests cannot run in that environment, if they cannot."""


@frozen
class _Locked:
    """A project with a lock file. ``root`` has that file, and is above ``project`` only in a workspace."""

    project: Project
    root: Project
    lock: str
    needs_pytest: bool

    @property
    def is_committed(self) -> bool:
        return self.root.has(self.lock)

    @property
    def manifest(self) -> dict[str, Any]:
        return self.project.data("pyproject.toml")

    def tool(self, name: str, setup: str, selection: str | None, add: str) -> Tool:
        """``selection`` has the options that install pytest, and is None if the project does not declare it."""
        reason = f"{self.root.path(self.lock)} names {name}" + ("" if self.is_committed else " (git ignores that file)")
        lacks = None
        if selection is None and self.lacks_pytest() and _LOCKED_PACKAGE.search(self.root.text(self.lock)):
            lacks = f"its tests need pytest, which {self.root.path(self.lock)} does not have. Run `{add}`"
        return Tool(f"{name} run", self.root.from_top(f"{setup} {selection or ''}".strip()), reason, lacks)

    def lacks_pytest(self) -> bool:
        return self.needs_pytest and not _LOCKED_PYTEST.search(self.root.text(self.lock))


def find_tool(project: Project, *, needs_pytest: bool) -> Tool | None:
    """Return the tool of the project's lock file, or None if it has none. Raises ``BrokenFile``."""
    locks = [lock for lock in _TOOLS if project.has(lock)] or [lock for lock in _TOOLS if project.ignores(lock)]
    # A lock file is often left behind when a project moves to another tool.
    settings = table(project.data("pyproject.toml"), "tool") if len(locks) > 1 else {}
    for lock in sorted(locks, key=lambda lock: lock.removesuffix(".lock") not in settings):
        if project.has("Pipfile" if lock == "Pipfile.lock" else "pyproject.toml"):
            return _TOOLS[lock](_Locked(project, project, lock, needs_pytest))
    root = next((folder for folder in project.above() if _is_uv_member(project, folder)), None)
    return _uv(_Locked(project, root, "uv.lock", needs_pytest)) if root else None


def _is_uv_member(project: Project, root: Project) -> bool:
    if not root.has("uv.lock"):
        return False
    workspace, path = (
        table(root.data("pyproject.toml"), "tool", "uv", "workspace"),
        relpath(project.folder, root.folder),
    )
    named = {key: any(fnmatchcase(path, each) for each in strings(workspace.get(key))) for key in workspace}
    # A folder with no manifest of its own, such as a Django site, is part of the project above it.
    return not project.has("pyproject.toml") or (named.get("members", False) and not named.get("exclude"))


def _uv(locked: _Locked) -> Tool:
    manifests = [locked.manifest, locked.root.data("pyproject.toml")]
    selection = next((found for each in manifests if (found := _uv_selection(each)) is not None), None)
    is_workspace = "workspace" in table(manifests[1], "tool", "uv")
    setup = "uv sync" + " --locked" * locked.is_committed + " --all-packages" * is_workspace
    tool = locked.tool("uv", setup, selection or "", "")
    if selection is None and locked.lacks_pytest():
        return Tool("uv run --with pytest", tool.setup, f"{tool.reason}; pytest is not among its dependencies")
    return tool


def _uv_selection(manifest: dict[str, Any]) -> str | None:
    settings, groups = table(manifest, "tool", "uv"), _dependency_groups(manifest)
    defaults = settings.get("default-groups", ["dev"])
    installed = [groups.get(name, []) for name in (groups if defaults == "all" else strings(defaults))]
    installed += [_dependencies(manifest), strings(settings.get("dev-dependencies"))]
    return _selection(installed, {"--group": groups, "--extra": _extras(manifest)})


def _poetry(locked: _Locked) -> Tool:
    manifest, settings = locked.manifest, table(locked.manifest, "tool", "poetry")
    groups = _dependency_groups(manifest)
    for name in table(settings, "group"):
        groups[name] = [*groups.get(name, []), *table(settings, "group", name, "dependencies")]
    optional = {name: each for name, each in groups.items() if table(settings, "group", name).get("optional")}
    required = [name for name, entry in table(settings, "dependencies").items() if not table(entry).get("optional")]
    installed = [each for name, each in groups.items() if name not in optional]
    installed += [_dependencies(manifest), required, list(table(settings, "dev-dependencies"))]
    extras = _extras(manifest) | _lists(table(settings, "extras"))
    selection = _selection(installed, {"--with": optional, "--extras": extras})
    # By default, Poetry and Pipenv would leave an environment in the user's home for every checkout.
    setup = "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install"
    if settings.get("package-mode") is not False and not _has_package(locked.project, manifest):
        setup += " --no-root"
    return locked.tool("poetry", setup, selection, "poetry add --group dev pytest")


def _has_package(project: Project, manifest: dict[str, Any]) -> bool:
    """Return whether Poetry would find the project's own package. If not, it fails to install the project."""
    settings = table(manifest, "tool", "poetry")
    name = re.sub(r"[-_.]+", "[-_.]", re.sub(r"[^\w.-]", "", str((settings | table(manifest, "project")).get("name"))))
    is_other_backend = "poetry" not in str(table(manifest, "build-system").get("build-backend", "poetry"))
    found = project.matching(re.compile(rf"(src/)?{name}(\.py|/.+)", re.IGNORECASE))
    return bool(found or is_other_backend or "packages" in settings)


def _pdm(locked: _Locked) -> Tool:
    manifest = locked.manifest
    groups = _dependency_groups(manifest) | _lists(table(manifest, "tool", "pdm", "dev-dependencies"))
    selection = _selection([_dependencies(manifest), *groups.values()], {"--group": _extras(manifest)})
    return locked.tool("pdm", "pdm sync" if locked.is_committed else "pdm install", selection, "pdm add --dev pytest")


def _pipenv(locked: _Locked) -> Tool:
    pipfile = locked.project.data("Pipfile")
    selection = _selection([list(table(pipfile, "packages")), list(table(pipfile, "dev-packages"))], {})
    setup = f"PIPENV_VENV_IN_PROJECT=1 pipenv {'sync' if locked.is_committed else 'install'} --dev"
    return locked.tool("pipenv", setup, selection, "pipenv install --dev pytest")


_TOOLS: dict[str, Callable[[_Locked], Tool]] = {
    "uv.lock": _uv,
    "poetry.lock": _poetry,
    "pdm.lock": _pdm,
    "Pipfile.lock": _pipenv,
}


def _selection(installed: Iterable[list[str]], optional: Mapping[str, Mapping[str, list[str]]]) -> str | None:
    """Return the option that adds pytest to what is ``installed`` anyway: "" if none is needed, None if none does."""
    if any(map(_has_pytest, installed)):
        return ""
    found = [(flag, name) for flag, groups in optional.items() for name in groups if _has_pytest(groups[name])]
    found.sort(key=lambda each: (*_USUAL_GROUPS, each[1]).index(each[1]))
    return f"{found[0][0]} {quote(found[0][1])}" if found else None


def _has_pytest(requirements: list[str]) -> bool:
    return any(map(_PYTEST.match, requirements))


def _dependencies(manifest: dict[str, Any]) -> list[str]:
    return strings(table(manifest, "project").get("dependencies"))


def _extras(manifest: dict[str, Any]) -> dict[str, list[str]]:
    return _lists(table(manifest, "project", "optional-dependencies"))


def _lists(groups: dict[str, Any]) -> dict[str, list[str]]:
    return {name: strings(entries) for name, entries in groups.items()}


def _dependency_groups(manifest: dict[str, Any]) -> dict[str, list[str]]:
    """Return the requirements of each group in ``[dependency-groups]``, with those of the groups that it includes."""
    groups = {name: entries for name, entries in table(manifest, "dependency-groups").items() if type(entries) is list}

    def requirements(name: str) -> list[str]:
        reached = [name]
        for each in reached:
            included = strings([table(entry).get("include-group") for entry in groups[each]])
            reached += [other for other in included if other in groups and other not in reached]
        return [requirement for each in reached for requirement in strings(groups[each])]

    return {name: requirements(name) for name in groups}
