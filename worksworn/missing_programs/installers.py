"""Records what a command would install, so that later commands may count on it."""

import re
from posixpath import dirname, join

from worksworn.gate.calls import Call
from worksworn.missing_programs.checkout_model import NODE_COMMANDS, CheckoutModel
from worksworn.missing_programs.declared_packages import node_packages, python_packages
from worksworn.missing_programs.shell_state import CHECKOUT, ShellState, inside_checkout
from worksworn.project_guess.javascript_tools import MANAGERS
from worksworn.project_guess.project import table

NODE_MANAGERS = frozenset(manager.name for manager in MANAGERS)
PYTHON_MANAGERS = frozenset(("uv", "poetry", "pdm", "pipenv"))
_NODE_INSTALLS = ("install", "i", "ci", "clean-install", "add")
_INSTALLS = frozenset((*_NODE_INSTALLS, "enable", "link"))
_CREATES_NOTHING = re.compile(
    r"[:\[]|cat|cd|command|diff|echo|exit|export|false|grep|head|ls|printf|pwd|rm|set|sleep|tail|test|true|type|which"
)
_ONLY_CREATES_FILES = frozenset(("mkdir", "touch", "tee", "cargo", "go", "tsc", "cc", "gcc", "pytest", "git"))


def record_step(call: Call, line: str, shell: ShellState, checkout: CheckoutModel) -> None:
    """Record the effect of a call that runs no other command."""
    if _CREATES_NOTHING.fullmatch(call.program) or _installs_node_packages(call, line, shell, checkout):
        return
    if _installs_python_packages(call, shell, checkout):
        return
    checkout.any_step = checkout.any_step or line
    # Installing is what setup is for. A check does it only if it says so.
    if _INSTALLS.intersection(call.operands) or not (checkout.is_set_up or call.program in _ONLY_CREATES_FILES):
        checkout.unknown_step = checkout.unknown_step or line


def folder_of(call: Call, shell: ShellState) -> str:
    """Return the folder that a package manager works in."""
    named = call.values("--prefix", "-C", "--dir", "--cwd", "--directory")
    return shell.absolute(named[-1]) if named else shell.folder


def nearest(folder: str, checkout: CheckoutModel, *names: str) -> str | None:
    """Return the first folder, from this one up to the top, that has one of these files."""
    project = checkout.project_at(folder)
    found = next((each for each in ([project, *project.above()] if project else ()) if each.has(*names)), None)
    return join(CHECKOUT, found.folder).removesuffix("/.") if found else None


def install_project(call: Call, shell: ShellState, checkout: CheckoutModel) -> str:
    """Record the environment that uv, Poetry, PDM or Pipenv fills, and return its folder of commands."""
    commands = project_commands(call, shell, checkout)
    root = dirname(dirname(commands)) if inside_checkout(commands) else folder_of(call, shell)
    _add(checkout, commands, python_packages(checkout.project_at(root)), *call.values("--with"))
    return commands


def project_commands(call: Call, shell: ShellState, checkout: CheckoutModel) -> str:
    """Return the folder of commands in the environment that uv, Poetry, PDM or Pipenv uses."""
    if call.program != "uv" and (active := shell.variables.get("VIRTUAL_ENV")):
        return join(shell.absolute(active), "bin")
    folder = shell.absolute(call.values("--project")[-1]) if call.values("--project") else folder_of(call, shell)
    root = nearest(folder, checkout, "uv.lock") or nearest(folder, checkout, "pyproject.toml", "Pipfile")
    return join(root or folder, ".venv/bin")


def _installs_node_packages(call: Call, line: str, shell: ShellState, checkout: CheckoutModel) -> bool:
    action = call.operands[0] if call.operands else "install" if call.program == "yarn" else ""
    if call.program not in NODE_MANAGERS or action not in _NODE_INSTALLS or call.has("-g", "--global"):
        return False
    folder = folder_of(call, shell)
    folder = nearest(folder, checkout, "package.json") or folder
    project = checkout.project_at(folder)
    _add(checkout, join(folder, NODE_COMMANDS), node_packages(project), *call.operands[1:])
    # An installation runs these scripts, which often build the project or install one further down.
    scripts = table(project.data("package.json"), "scripts") if project else {}
    if hooks := [str(scripts[name]) for name in ("preinstall", "install", "postinstall", "prepare") if name in scripts]:
        checkout.any_step = checkout.any_step or line
        if _INSTALLS.union(NODE_MANAGERS).intersection(" ".join(hooks).split()):
            checkout.unknown_step = checkout.unknown_step or line
    return True


def _installs_python_packages(call: Call, shell: ShellState, checkout: CheckoutModel) -> bool:
    words = [call.program, *call.operands]
    words = words[1:] if words[:2] in (["uv", "pip"], ["uv", "venv"]) else words
    if words[0] in ("venv", "virtualenv"):
        _add(checkout, join(shell.absolute(words[-1] if words[1:] else ".venv"), "bin"))
    elif words[:2] == ["pip", "install"]:
        # uv installs into the project's environment, and pip into the one that it was started from.
        is_uv = call.program == "uv" and "VIRTUAL_ENV" not in shell.variables
        commands = shell.absolute(".venv/bin") if is_uv else shell.search_path()[0]
        _add(checkout, commands, *call.words, *(_requirements(word, shell, checkout) for word in words[2:]))
    elif call.program in PYTHON_MANAGERS and words[1:2] in (["sync"], ["install"]):
        install_project(call, shell, checkout)
    else:
        return False
    return True


def _requirements(word: str, shell: ShellState, checkout: CheckoutModel) -> str:
    """Return the text of the requirements file or the project that an argument of pip names."""
    path = shell.absolute(word.partition("[")[0])
    project = checkout.project_at(dirname(path))
    if project and project.has(path.rpartition("/")[2]):
        text = project.text(path.rpartition("/")[2])
        included = map(project.text, re.findall(r"(?m)^-r\s*(\S+)", text))
        return re.sub(r"#.*", "", "\n".join((text, *included)))
    return python_packages(checkout.project_at(path))


def _add(checkout: CheckoutModel, commands: str, *texts: str) -> None:
    checkout.installed[commands] = "\n".join((checkout.installed.get(commands, ""), *texts))
