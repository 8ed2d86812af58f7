"""Reads a check's command: whether it runs tests, and which of the repository's files it runs them with."""

import json
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from posixpath import basename, dirname, join, normpath

from attrs import define, field

from worksworn.domain.proof.command_lines import SHELL, Command, commands_in, make_rules
from worksworn.domain.value_objects.checks import Check

ReadFile = Callable[[str], str | None]
"""Returns the text of a file of one commit, or None if there is no such file."""

MOST_SCRIPTS = 100

_TEST_WORD = re.compile(r"(?<![a-z])(run|py|unit|smoke|self|vi)?(tests?|specs?|e2e|unit|integration)(?![a-z])", re.I)
_CHECK_WORD = re.compile(r"(?<![a-z])(checks?|verify|assert|smoke)(?![a-z])", re.I)
_LINT_WORD = re.compile(
    r"""(?<![a-z])([a-z]*lint(er|ers|ing)?|format(ting)?|[a-z]*fmt|style|types?|typing|type-?check|build|compile(all)?
    |docs|sphinx|mkdocs|[a-z]*spell|audit|ruff|mypy|(based)?pyright|ty|flake8|pyflakes|pycodestyle|black|isort|bandit
    |pre-commit|prettier|biome|tsc|shellcheck|clippy|vet|staticcheck|rubocop|phpstan)(?![a-z])""",
    re.I | re.VERBOSE,
)
_TESTS_NOTHING = re.compile(
    r"[:.!]|true|false|exit|echo|printf|set|export|sleep|grep|cat|ls|mkdir|rm|cp|touch|git|tee|pip|source"
    r"|(npm|yarn|pnpm|bun|uv|poetry) (ci|i|install|sync|pip)"
)
_JUDGES = re.compile(
    r"""^[ \t]*(function\ +)?_*(assert|expect)[\w-]*\ *[({] | (^|[|;{])[ \t]*(diff|cmp)\ +[-"$<]""",
    re.MULTILINE | re.VERBOSE,
)
_PACKAGE_MANAGERS = ("npm", "yarn", "pnpm", "bun")
_WITH_SUBCOMMANDS = (*_PACKAGE_MANAGERS, "go", "cargo", "dotnet", "deno", "make", "just", "tox", "nox", "uv", "poetry")
_RUNNERS = frozenset({"pytest", "tox", "coverage", "node", "tsx", "jest", "vitest", "mocha", "ava", "playwright"})
_SETTINGS_OPTIONS = ("-c", "--config", "--config-file", "--rcfile", "-r", "--require", "--import", "--test-reporter")
_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_READ_FROM_ITS_FOLDER = {
    # A module of the runner's name would be imported in its place.
    **{name: (f"{name}.py", f"{name}/__init__.py", f"{name}/__main__.py") for name in ("pytest", "unittest")},
    # A linter that shares a check with the tests must judge them by the rules that they were written for.
    "ruff": ("ruff.toml", ".ruff.toml"),
    "flake8": (".flake8",),
    "mypy": ("mypy.ini", ".mypy.ini"),
    "eslint": tuple(f"{name}.{end}" for name in (".eslintrc", "eslint.config") for end in ("js", "cjs", "mjs", "json")),
    "prettier": (".prettierrc", ".prettierrc.json", ".prettierignore"),
}


@define
class Expansion:
    """A check's command, followed through ``make``, ``npm run`` and shell scripts in one commit."""

    read: ReadFile
    programs: list[str] = field(factory=list)
    """The programs that it ends up running, each with its subcommand if it has one."""
    scripts: set[str] = field(factory=set)
    """The repository's scripts that run the tests, or are the tests."""
    settings: set[str] = field(factory=set)
    """The Makefiles that it reads, and the files that its runners take as settings."""
    package_scripts: set[tuple[str, str]] = field(factory=set)
    """The path of the package.json and the text, of each script that it runs from one."""
    _seen: set[tuple[str, str]] = field(factory=set)

    def follow(self, script: str, folder: str, *, in_script: bool = False) -> None:
        if (script, folder) in self._seen or len(self._seen) >= MOST_SCRIPTS:
            return
        self._seen.add((script, folder))
        commands = list(commands_in(script))
        for command in commands:
            first = command.words[0]
            if first == "cd":
                folder = _in(folder, command.words[-1])
            elif first in (".", "source") and command.operands:
                self._follow_library(command.operands[0], folder)
            elif SHELL.fullmatch(basename(first)) and (inline := command.values_of("-c", "-ec", "-lc")):
                self.follow(inline[0], folder, in_script=in_script)
            else:
                if not _RUNNERS.isdisjoint(map(basename, command.words)):
                    self._add_settings(folder, command.values_of(*_SETTINGS_OPTIONS))
                self._follow_program(command.launched(), folder, is_last=command is commands[-1] and not in_script)

    def _follow_program(self, command: Command, folder: str, *, is_last: bool) -> None:
        word = command.words[0]
        program, path = basename(word), _in(folder, word)
        self._add_settings(folder, _READ_FROM_ITS_FOLDER.get(program, ()))
        if (program == "make" and self._follow_make(command, folder)) or (
            program in _PACKAGE_MANAGERS and self._follow_package_script(command, folder)
        ):
            self.programs += [f"{program} {target}" for target in command.operands if _TEST_WORD.search(target)]
            return
        # A program whose output is examined is under test, and so is most of what a test script calls.
        judges = _TEST_WORD.search(program) or (not command.is_piped and (is_last or _CHECK_WORD.search(program)))
        if judges and (text := self._script(word, path)) is not None:
            self._follow_script(path, text, folder)
        elif program in ("[", "test"):
            self.programs += re.findall(r"\$\(([^\s()]+)", " ".join(command.operands))
        else:
            self.programs.append(" ".join((program, *command.operands[: program in _WITH_SUBCOMMANDS])))

    def _follow_script(self, path: str, text: str, folder: str) -> None:
        self.scripts.add(path)
        self.programs.append(path)
        if path.endswith(".sh") or re.match(r"#!.*sh\b", text):
            known = len(self.programs)
            self.follow(text, folder, in_script=True)
            # Even a lint script runs programs that are unknown, so only those named for tests say anything.
            self.programs[known:] = [program for program in self.programs[known:] if _TEST_WORD.search(program)]

    def _follow_library(self, word: str, folder: str) -> None:
        """Add a sourced file that judges results. Any other may be the product, if that is a shell library."""
        # A variable at the start mostly stands for the folder of the script.
        name = re.sub(r"^\$(\(.*\)|\{.*\}|\w+)/", "", word)
        for start in (folder,) if name == word else {folder, *map(dirname, self.scripts)}:
            path = _in(start, name)
            if (text := self._script(word, path)) is not None and (_TEST_WORD.search(path) or _JUDGES.search(text)):
                self.scripts.add(path)

    def _script(self, word: str, path: str) -> str | None:
        return self.read(path) if "/" in word or "." in word else None

    def _follow_make(self, command: Command, folder: str) -> bool:
        folder = _in(folder, *command.values_of("-C", "--directory"))
        names = command.values_of("-f", "--file") or _MAKEFILES
        text = next(filter(None, (self.read(_in(folder, name)) for name in names)), "")
        self._add_settings(folder, (*names, *re.findall(r"(?m)^-?include +(\S+)", text)))
        rules = make_rules(text)
        targets = [word for word in command.operands if word in rules] or list(rules)[:1]
        for target in targets:
            if len(targets) < MOST_SCRIPTS:
                targets += [name for name in rules[target].prerequisites if name in rules and name not in targets]
            self.follow(rules[target].recipe, folder)
        return any(rules[target].recipe.strip() for target in targets)

    def _follow_package_script(self, command: Command, folder: str) -> bool:
        folder = _in(folder, *command.values_of("--prefix", "-C", "--dir", "--cwd"))
        path = _in(folder, "package.json")
        scripts = json_object(self.read(path)).get("scripts")
        named = ({"t": "test"}.get(word, word) for word in command.operands)
        if not isinstance(scripts, dict) or not (name := next((name for name in named if name in scripts), None)):
            return False
        # `npm ci` installs, even if there is a script of that name.
        if command.words[1] in ("ci", "install"):
            return False
        script = "\n".join(str(scripts.get(key, "")) for key in (f"pre{name}", name))
        self.package_scripts.add((path, script))
        self.follow(script, folder)
        return True

    def _add_settings(self, folder: str, names: Iterable[str]) -> None:
        self.settings.update(_in(folder, name) for name in names)


def _in(folder: str, *paths: str) -> str:
    return normpath(join(folder, *paths))


def expand(check: Check, read: ReadFile) -> Expansion:
    expansion = Expansion(read)
    expansion.follow(check.run, check.folder or ".")
    return expansion


def runs_tests(check: Check, expansion: Expansion, *, gave_report: bool) -> bool:
    """Return whether the check is run again for the proof. One that is not known to be a linter or a build is."""
    if check.proof is not None:
        return check.proof
    if gave_report or check.report:
        return True
    says_test, says_lint = (bool(word.search(check.name)) for word in (_TEST_WORD, _LINT_WORD))
    if check.name != check.run and says_test != says_lint:
        return says_test
    return any(
        not _TESTS_NOTHING.fullmatch(program) and (_TEST_WORD.search(program) or not _LINT_WORD.search(program))
        for program in expansion.programs
    )


def json_object(text: str | None) -> dict[str, object]:
    """Return the object in a JSON file, or an empty one if the file is missing or invalid."""
    with suppress(ValueError, RecursionError):
        if isinstance(parsed := json.loads(text or ""), dict):
            return parsed
    return {}
