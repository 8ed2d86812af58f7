"""Guesses the test command of a JavaScript or TypeScript project."""

import re
from typing import Any

from worksworn.project_guess.javascript_tools import Manager, find_manager
from worksworn.project_guess.project import MOST_FILES_READ, Guess, Project, table

_SCRIPTS = ("test", "test:ci", "test:run", "test:unit", "tests")
_RUNNERS = {"vitest": "vitest run", "jest": "jest", "mocha": "mocha", "ava": "ava"}
# `npm init` writes a script that only complains, and people replace it with one that does nothing.
_PLACEHOLDER = re.compile(r"""\s*((echo\b("[^"]*"|'[^']*'|[^&;|"'])*+|exit\s+\d+|true|false|:)[\s&;|]*+)*+""")
_WATCHES = re.compile(r"--watch(All)?(=true)?(?=\s|$)(?!\s+false)")
_NODE_TEST = re.compile(r"(test/.+|[^/]+[._-]test)\.[cm]?js")
_TEST = re.compile(r"((.*/)?(tests?|__tests__)/.+|.+[._-](test|spec))\.[cm]?[jt]sx?")


def is_project(project: Project) -> bool:
    return project.has("package.json")


def guess(project: Project) -> Guess | None:
    if not is_project(project):
        uses_node = _imports(project, _NODE_TEST, "node:test")
        return Guess("javascript", "node --test", "its tests import node:test") if uses_node else None
    package = project.data("package.json")
    manager, setup, reason = find_manager(project)
    scripts = {name: text for name, text in table(package, "scripts").items() if isinstance(text, str)}
    if found := _script(project, scripts, manager) or _runner(project, package, manager):
        return Guess("javascript", found[0], f"{found[1]}, and {reason}", setup)
    why_not = _why_not(project.path("package.json"), scripts)
    return Guess("javascript", None, why_not, may_be_workspace=_is_workspace(project, package))


def _script(project: Project, scripts: dict[str, str], manager: Manager) -> tuple[str, str] | None:
    for name in _SCRIPTS:
        if not (_PLACEHOLDER.fullmatch(text := scripts.get(name, "")) or _WATCHES.search(text)):
            command = manager.run(name)
            # These two wait for changes by default, even without a terminal.
            if re.search(r"\b(react-scripts|craco) test\b", text):
                command = f"CI=true {command}"
            elif text.strip() == "ng test":
                command += " --" * (manager.name == "npm") + " --watch=false"
            return command, f"{project.path('package.json')} has the script `{name}`"
    return None


def _runner(project: Project, package: dict[str, Any], manager: Manager) -> tuple[str, str] | None:
    """Return the command for tests that no script runs."""
    dependencies = table(package, "dependencies") | table(package, "devDependencies")
    if _is_workspace(project, package):
        return None
    for name, command in _RUNNERS.items():
        if name in dependencies and project.matching(_TEST):
            return f"{manager.execute} {command}", f"it has test files and depends on {name}"
    if _imports(project, _TEST, "bun:test"):
        return "bun test", "its tests import bun:test"
    return ("node --test", "its tests import node:test") if _imports(project, _NODE_TEST, "node:test") else None


def _is_workspace(project: Project, package: dict[str, Any]) -> bool:
    return "workspaces" in package or project.has("pnpm-workspace.yaml")


def _imports(project: Project, files: re.Pattern[str], module: str) -> bool:
    return any(module in project.text(path) for path in project.matching(files)[:MOST_FILES_READ])


def _why_not(file: str, scripts: dict[str, str]) -> str:
    if "test" not in scripts:
        others = f", only {', '.join(list(scripts)[:6])}{' and more' * (len(scripts) > 6)}" if scripts else ""
        return f"{file} has no `test` script{others}"
    fault = "waits for changes, and would never end" if _WATCHES.search(scripts["test"]) else "runs no tests"
    return f"the `test` script of {file} {fault}"
