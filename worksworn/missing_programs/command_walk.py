"""Follows a shell command through its wrappers and package scripts, and collects what it would not find."""

import os
import re
from collections.abc import Sequence
from posixpath import basename, dirname, join

from worksworn.domain.value_objects.folders import TOP
from worksworn.gate.bash import parse_bash
from worksworn.gate.calls import Call
from worksworn.gate.syntax import (
    UNKNOWN,
    Assignment,
    Command,
    DepthLimit,
    Group,
    Node,
    Pipeline,
    Substitution,
    Unreadable,
    Value,
    Word,
)
from worksworn.gate.wrappers import NestedCommand, nested_commands
from worksworn.missing_programs.checkout_model import NODE_COMMANDS, CheckoutModel
from worksworn.missing_programs.installers import (
    NODE_MANAGERS,
    PYTHON_MANAGERS,
    folder_of,
    install_project,
    nearest,
    project_commands,
    record_step,
)
from worksworn.missing_programs.python_modules import module_gap
from worksworn.missing_programs.shell_state import CHECKOUT, Gap, ShellState, inside_checkout
from worksworn.project_guess.javascript_tools import MANAGERS
from worksworn.project_guess.makefile import first_commands, makefile, may_have_target
from worksworn.project_guess.project import BrokenFile, table

_BUILTIN = re.compile(
    r"[.:\[]|alias|break|cd|command|continue|echo|eval|exec|exit|export|false|getopts|hash|kill|printf|pwd|read"
    r"|return|set|shift|test|trap|true|type|ulimit|umask|unset|wait|bg|fg|jobs|times|unalias"
)
_BASH_BUILTIN = re.compile(r"source|pushd|popd|shopt|let|mapfile|readarray|builtin|disown|dirs|compgen")
# A condition counts for the whole script, because it may end the script early or install what is missing.
_HAS_CONDITION = re.compile(
    r"\|\|(?!\s*(exit|false)\b)|(^|[;&\n(])\s*(if|case|while|until|!|\[\[?|test|command -v|which|type|hash)\s"
)
_FUNCTION = re.compile(r"[\w-]+(?=\s*\(\s*\))|(?<=\bfunction )[\w-]+|(?<=\balias )[\w-]+")
# These start a program from the same PATH. Others, such as conda or nix-shell, bring an environment of their own.
_PLAIN_WRAPPER = re.compile(r"sh|env|cross-env|timeout|nice|ionice|nohup|setsid|stdbuf|exec|command|eval|xvfb-run")
_OTHER_PACKAGES = ("--filter", "-F", "-r", "--recursive", "-w", "--workspace", "--workspaces", "--if-present")
_MANAGERS_OWN = re.compile(
    r"add|audit|build|cache|check|ci|config|constraints|create|dedupe|deploy|dlx|env|fetch|global|i|install|link|list|ls"
    r"|node|outdated|pack|plugin|pm|prune|publish|rebuild|recursive|set|store|up|update|version|why|workspaces?"
    r"|approve-builds|bin|explain|info|licenses|npm|root|upgrade"
)
_SOURCE_FILE = re.compile(r".+\.(py|[cm]?[jt]s|sh|rb|pl|php)")
_MOST_COMMANDS = 500


def gaps_in(command: str, shell: ShellState, checkout: CheckoutModel) -> list[Gap]:
    """Return what the command lacks, and record in ``checkout`` what it would install."""
    walk = _Walk(checkout)
    try:
        if not walk.add(checkout.file_gap(shell.folder, f"its folder {inside_checkout(shell.folder)}")):
            walk.script(command, shell)
    except Unreadable as error:
        walk.add(Gap(f"it could not be read, because {error}", False))
    except BrokenFile as error:
        walk.add(Gap(str(error)))
    return walk.gaps


class _Walk:
    def __init__(self, checkout: CheckoutModel) -> None:
        self.gaps: list[Gap] = []
        self._checkout = checkout
        self._depth = DepthLimit()
        self._commands_left = _MOST_COMMANDS
        self._functions: set[str] = set()
        self._reported: set[str] = set()
        self._is_conditional = False

    def add(self, gap: Gap | None) -> bool:
        if gap and gap.is_certain and self._is_conditional:
            gap = Gap(f"{gap.detail} (the command has a condition, which may allow for that)", False)
        if gap and gap not in self.gaps:
            self.gaps.append(gap)
        return gap is not None

    def script(self, text: str, shell: ShellState) -> None:
        outer = self._is_conditional
        self._is_conditional = outer or bool(_HAS_CONDITION.search(text))
        self._functions.update(_FUNCTION.findall(text))
        self._node(parse_bash(text, DepthLimit()), shell)
        self._is_conditional = outer

    def _node(self, node: Node, shell: ShellState) -> None:
        match node:
            case Group([Group([Assignment(), *_] as assignments, subshell=True), Command() as command]):
                own = shell.child()
                self._node(Group([*assignments, command]), own)
                shell.folder = own.folder
            case Group(body, _, subshell):
                inner = shell.child() if subshell else shell
                for each in body:
                    self._node(each, inner)
            case Pipeline(stages):
                self._node(Group(stages), shell)
            case Assignment(name, Value([word]), False):
                shell.variables[name] = " ".join(self._expand([word], shell))
            case Assignment(name):
                shell.variables[name] = UNKNOWN
            case Value(words) if any(isinstance(part, Substitution) for word in words for part in word):
                # As in `export $(cat .env)`, which may set any variable.
                shell.put_first(UNKNOWN)
            case Command(words, redirects):
                if arguments := self._expand(words, shell):
                    self._call(arguments, shell)
                if any(operator == ">" and word != ["/dev/null"] for operator, word in redirects):
                    self._checkout.any_step = self._checkout.any_step or node.source

    def _expand(self, words: Sequence[Word], shell: ShellState) -> list[str]:
        for part in (part for word in words for part in word if isinstance(part, Substitution)):
            self._node(part.body, shell.child())
        return [argument for word in words for argument in shell.expand(word)]

    def _call(self, words: Sequence[str], shell: ShellState) -> None:
        self._commands_left -= 1
        if self._commands_left < 0:
            raise Unreadable("it runs too many commands")
        name, path = words[0], ""
        if UNKNOWN in name:
            self.add(Gap("the name of a program comes from a variable or another command", False))
            # As in `eval "$(fnm env)"`, which may set any variable.
            shell.put_first(UNKNOWN)
            return
        if _BASH_BUILTIN.fullmatch(name) and not shell.is_bash:
            self.add(Gap(f"commands run in /bin/sh, which has no `{name}`; write `bash -c '...'`"))
        elif not (
            _BUILTIN.fullmatch(name) or _BASH_BUILTIN.fullmatch(name) or name in self._functions | self._reported
        ):
            found = self._checkout.find_program(name, shell)
            if isinstance(found, Gap):
                self.add(found)
                self._reported.add(name)
            else:
                path = found
        with self._depth:
            self._follow(Call(words), words, path, shell)

    def _follow(self, call: Call, words: Sequence[str], path: str, shell: ShellState) -> None:
        """Look into what the program at ``path`` would do with its arguments. ``path`` is empty if it is not known."""
        program, first = call.program, next(iter(call.operands), "")
        if program in ("cd", "pushd"):
            shell.folder = UNKNOWN if first in ("", "-") else shell.absolute(first)
            if self.add(self._checkout.file_gap(shell.folder, f"the folder {first}")):
                shell.folder = UNKNOWN
        elif program == "popd":
            shell.folder = UNKNOWN
        elif program in (".", "source") and basename(first) == "activate":
            self.add(self._checkout.file_gap(shell.absolute(first), first))
            shell.put_first(shell.absolute(dirname(first)))
            shell.variables["VIRTUAL_ENV"] = dirname(shell.absolute(dirname(first)))
        elif program == "python" and call.values("-m"):
            self.add(module_gap(call.values("-m")[0], path, shell, self._checkout) if path else None)
            self._record(Call([*call.values("-m")[:1], *call.operands]), words, path, shell)
        elif program in PYTHON_MANAGERS and first == "run":
            self._in_project_environment(call, shell.child(folder_of(call, shell)), shell)
        elif program == "npx" or (program in NODE_MANAGERS and first in ("exec", "x")):
            self._package_command(call, call.words_from(program != "npx"), shell)
        elif program in NODE_MANAGERS and not call.has(*_OTHER_PACKAGES) and self._package_script(call, shell):
            return
        elif _PLAIN_WRAPPER.fullmatch(program) and not any(each.file for each in nested_commands(call)):
            for nested in nested_commands(call):
                self._nested(nested, words, shell)
        else:
            self._arguments(call, shell)
            self._record(call, words, path, shell)

    def _record(self, call: Call, words: Sequence[str], path: str, shell: ShellState) -> None:
        own = shell.child()
        own.put_first(dirname(path) or UNKNOWN)
        record_step(call, " ".join(words).replace(UNKNOWN, "…").replace(CHECKOUT, "$PWD"), own, self._checkout)

    def _nested(self, nested: NestedCommand, words: Sequence[str], shell: ShellState) -> None:
        inner = shell if nested.where == "same shell" else shell.child(nested.folder)
        if nested.words:
            before = words[1 : len(words) - len(nested.words)]
            inner.variables.update(word.partition("=")[::2] for word in before if re.match(r"\w+=", word))
            self._call(nested.words, inner)
        elif nested.script:
            inner.is_bash = inner.is_bash or basename(words[0]) in ("bash", "zsh")
            self.script(nested.script, inner)

    def _arguments(self, call: Call, shell: ShellState) -> None:
        """Look for the script file, the make target or the lock file that the call needs."""
        for file in (nested.file for nested in nested_commands(call) if nested.file):
            if _SOURCE_FILE.fullmatch(file) or call.program == "sh":
                self.add(self._checkout.file_gap(shell.absolute(file), file))
        if call.program in (".", "source"):
            shell.put_first(UNKNOWN)
        elif call.program == "make" and all(re.fullmatch(r"-j\d*|-[sk]|[^-].*", word) for word in call.words):
            self._make_targets([word for word in call.operands if not re.search(r"=|^\d+$", word)], shell)
        elif call.program == "npm" and call.operands[:1] == ["ci"]:
            folder = folder_of(call, shell)
            if inside_checkout(folder) and not nearest(folder, self._checkout, *MANAGERS[-1].locks):
                self.add(Gap("package-lock.json is not committed; commit it, or write `npm install`"))

    def _make_targets(self, names: list[str], shell: ShellState) -> None:
        project = self._checkout.project_at(shell.folder)
        file = makefile(project) if project else None
        if project and file:
            text = project.text(file)
            for name in names:
                if UNKNOWN not in name and not may_have_target(text, name):
                    # make needs no rule for a file that exists, and has its own for `name.c` and the like.
                    has_file = project.matching(re.compile(rf"{re.escape(name)}([./].+)?"))
                    self.add(Gap(f"{project.path(file)} has no target `{name}`", not has_file))
                for line in first_commands(text, name):
                    self.script(line, shell.child())
        elif project:
            self.add(self._checkout.file_gap(shell.absolute("Makefile"), "the Makefile"))

    def _in_project_environment(self, call: Call, inner: ShellState, shell: ShellState) -> None:
        """Follow ``uv run`` or the like. Only uv installs the project first."""
        words = call.words_from(1)
        root = self._checkout.project_at(nearest(inner.folder, self._checkout, "pyproject.toml", "Pipfile") or "")
        scripts = table(root.data("pyproject.toml"), "tool", "pdm", "scripts") if root else {}
        if not words or (root and words[0] in (scripts or table(root.data("Pipfile"), "scripts"))):
            return
        installs = call.program == "uv" and not call.has("--no-sync")
        commands = (install_project if installs else project_commands)(call, shell, self._checkout)
        if commands not in self._checkout.installed and not self._checkout.has(commands):
            install = f"{call.program} {'install' if call.program == 'poetry' else 'sync'}"
            detail = f"`{call.program} run` needs an environment, which a new checkout lacks"
            self.add(self._checkout.unless_installed(detail, f"add `{install}` to `setup`"))
            return
        inner.put_first(commands)
        is_python = words[0].endswith(".py") or call.words[call.operand_indexes[1] - 1] in ("-m", "--module")
        self._call(["python", *["-m"] * (not words[0].endswith(".py")), *words] if is_python else words, inner)

    def _package_command(self, call: Call, words: Sequence[str], shell: ShellState) -> None:
        if not words or call.has("-p", "--package", "-c", "--call", "-y", "--yes") or "@" in words[0]:
            return
        inner = _with_node_commands(shell, folder_of(call, shell))
        downloads = call.program in ("npx", "npm", "bun")
        if downloads and isinstance(self._checkout.find_program(words[0], inner), Gap):
            self.add(Gap(f"`{words[0]}` is not installed in a new checkout, so each run would download it", False))
        else:
            self._call(words, inner)

    def _package_script(self, call: Call, shell: ShellState) -> bool:
        """Follow a call that runs a script of package.json. Return False if it does something else."""
        is_run = call.operands[:1] in (["run"], ["run-script"])
        words = call.words_from(is_run)
        name = "test" if words and words[0] == "t" and not is_run else next(iter(words), "")
        is_npms = call.program == "npm" and name != "test"
        is_buns = call.program == "bun" and name == "test"
        is_own = _MANAGERS_OWN.fullmatch(name) and (name != "build" or call.program == "bun")
        if not name or UNKNOWN in name or (not is_run and (is_npms or is_buns or is_own)):
            return False
        folder = folder_of(call, shell)
        if self._checkout.project_at(folder) is None:
            return False
        root = nearest(folder, self._checkout, "package.json")
        project = self._checkout.project_at(root or folder)
        assert project is not None
        scripts, inner = table(project.data("package.json"), "scripts"), _with_node_commands(shell, root or folder)
        if call.program == "pnpm" and re.fullmatch(r"/.+/", name):
            # pnpm runs every script that this regular expression matches.
            self._checkout.any_step = self._checkout.any_step or f"pnpm run {name}"
        elif isinstance(scripts.get(name), str):
            if "no test specified" in scripts[name]:
                self.add(Gap(f"the `{name}` script of {project.path('package.json')} is only npm's placeholder"))
            for text in (scripts.get(each) for each in (f"pre{name}", name, f"post{name}")):
                self.script(text if isinstance(text, str) else "", inner.child())
        elif call.program == "bun" and _SOURCE_FILE.fullmatch(name):
            self.add(self._checkout.file_gap(shell.absolute(name), name))
        elif root is None:
            self.add(self._checkout.file_gap(join(folder, "package.json"), "package.json"))
        elif self._is_command(call, name, is_run, inner):
            self._call(words, inner)
        else:
            self.add(Gap(f"{project.path('package.json')} has no script `{name}`"))
        return True

    def _is_command(self, call: Call, name: str, is_run: bool, shell: ShellState) -> bool:
        """Return whether the manager would run an installed command, for lack of a script with this name."""
        if call.program == "npm" or name == "test" or (call.program == "pnpm" and is_run):
            return False
        found = self._checkout.find_program(name, shell)
        return not isinstance(found, Gap) or not found.is_certain or NODE_COMMANDS in found.detail


def _with_node_commands(shell: ShellState, folder: str) -> ShellState:
    inner = shell.child(folder)
    parts = (inside_checkout(folder) or TOP).split("/")
    above = (join(CHECKOUT, *parts[:depth], NODE_COMMANDS) for depth in range(len(parts), -1, -1))
    inner.put_first(*map(os.path.normpath, above))
    return inner
