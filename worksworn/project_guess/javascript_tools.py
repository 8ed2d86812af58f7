"""The package manager that a JavaScript project names, in ``packageManager`` or by its lock file."""

import re
from fnmatch import fnmatchcase
from posixpath import normpath, relpath

from attrs import frozen

from worksworn.project_guess.project import Project, strings, table


@frozen
class Manager:
    name: str
    locks: tuple[str, ...]
    locked_install: str
    install: str
    """The command for a checkout that has no lock file."""
    execute: str
    """What goes before an installed package's command."""

    def run(self, script: str) -> str:
        # `bun test` is Bun's own runner, and ignores the script.
        return f"{self.name} test" if script == "test" and self.name != "bun" else f"{self.name} run {script}"


_NPM = Manager("npm", ("package-lock.json", "npm-shrinkwrap.json"), "npm ci", "npm install --no-package-lock", "npx")
_YARN_BERRY = Manager("yarn", ("yarn.lock",), "yarn install --immutable", "yarn install --no-immutable", "yarn run")
# npm comes last, because one `npm install` by mistake leaves its lock file beside the real one.
MANAGERS = (
    Manager("bun", ("bun.lock", "bun.lockb"), "bun install --frozen-lockfile", "bun install --no-save", "bun run"),
    Manager("pnpm", ("pnpm-lock.yaml",), "pnpm install --frozen-lockfile", "pnpm install --no-lockfile", "pnpm exec"),
    Manager("yarn", ("yarn.lock",), "yarn install --frozen-lockfile", "yarn install --no-lockfile", "yarn run"),
    _NPM,
)
_LOCKS = {lock: manager for manager in MANAGERS for lock in manager.locks}
_LIST_ITEM = re.compile(r"""^\s*-\s*['"]?([^'"#\s]+)""", re.MULTILINE)


def find_manager(project: Project) -> tuple[Manager, str, str]:
    """Return a package's manager, its setup command and the reason for choosing it. Raises ``BrokenFile``."""
    root = project
    if not project.has(*_LOCKS):
        root = next((folder for folder in project.above() if _is_member(project, folder)), project)
    name, version = _named_manager(root)
    locks = [lock for lock in _LOCKS if root.has(lock)] or [lock for lock in _LOCKS if root.ignores(lock)]
    if manager := next((each for each in MANAGERS if each.name == name), None):
        reason = f"{root.path('package.json')} names {name}"
    elif locks:
        manager = _LOCKS[locks[0]]
        reason = f"{root.path(locks[0])} names {manager.name}" + " (git ignores that file)" * root.ignores(locks[0])
    elif root.has("pnpm-workspace.yaml"):
        manager, reason = _LOCKS["pnpm-lock.yaml"], f"{root.path('pnpm-workspace.yaml')} names pnpm"
    else:
        manager, reason = _NPM, "no lock file names a package manager"
    if unused := [lock for lock in locks if lock not in manager.locks]:
        reason += f"; {' and '.join(unused)} {'is' if len(unused) == 1 else 'are'} not used"
    if manager.name == "yarn" and _is_berry(root, version if name == "yarn" else ""):
        manager = _YARN_BERRY
    return manager, root.from_top(manager.locked_install if root.has(*manager.locks) else manager.install), reason


def _named_manager(root: Project) -> tuple[str, str]:
    package = root.data("package.json")
    if isinstance(named := package.get("packageManager"), str):
        name, _, version = named.partition("@")
        return name, version
    wanted = table(package, "devEngines", "packageManager")
    return str(wanted.get("name")), str(wanted.get("version", ""))


def _is_berry(root: Project, version: str) -> bool:
    if major := re.match(r"[\^~>=v]*(\d+)", version):
        return int(major[1]) > 1
    lock = root.text("yarn.lock")
    return "\n__metadata:" in f"\n{lock}" or (root.has(".yarnrc.yml") and "yarn lockfile v1" not in lock)


def _is_member(project: Project, root: Project) -> bool:
    listed = root.data("package.json").get("workspaces")
    patterns = strings(listed) + strings(table(listed).get("packages"))
    patterns += _LIST_ITEM.findall(root.text("pnpm-workspace.yaml"))
    path = relpath(project.folder, root.folder)
    found = [each for each in patterns if fnmatchcase(path, normpath(each.removeprefix("!")))]
    return bool(found) and not any(each.startswith("!") for each in found)
