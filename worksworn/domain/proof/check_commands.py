"""Reads a check's command: whether it runs tests, and which of the repository's files it runs them with."""

import json
import re
import shlex
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import pairwise
from posixpath import basename, dirname, join, normpath

from attrs import define, field

from worksworn.domain.value_objects.checks import Check

ReadFile = Callable[[str], str | None]
"""Returns the text of a file of one commit, or None if there is no such file."""

MOST_COMMANDS = 200

_TEST_WORD = re.compile(r"(?<![a-z])(run|py|unit|smoke|self)?(tests?|specs?|e2e|unit|integration)(?![a-z])", re.I)
_RUNNER_WORD = re.compile(r"test|spec|check|verify|assert|e2e|smoke", re.I)
_JUDGES = re.compile(
    r"""^[ \t]*(function\ +)?_*(assert|expect)[\w-]*\ *[({] | (^|[|;{])[ \t]*(diff|cmp)\ +[-"$<]""",
    re.MULTILINE | re.VERBOSE,
)
_LINT_WORD = re.compile(
    r"""(?<![a-z])([a-z]*lint(er|ers|ing)?|format(ting)?|[a-z]*fmt|style|types?|typing|type-?check|build|compile(all)?
    |docs|sphinx|mkdocs|[a-z]*spell|audit|ruff|mypy|(based)?pyright|ty|flake8|pyflakes|pycodestyle|black|isort|bandit
    |pre-commit|prettier|biome|tsc|shellcheck|clippy|vet|staticcheck|rubocop|phpstan)(?![a-z])""",
    re.I | re.VERBOSE,
)
_TESTS_NOTHING = frozenset(
    {":", "true", "false", "exit", "echo", "printf", "set", "export", "sleep", "test", "[", "!", "grep", "cat", "ls"}
    | {"mkdir", "rm", "cp", "touch", "git", "tee", "pip", "source", "."}
)
_LAUNCHER = re.compile(
    r"(\w+=.*|env|time|exec|command|npx|uvx|(ba|da|z)?sh|python[\d.]*|node|tsx|ruby|perl|php|bats|-.*|if|then|else|do)"
)
_TWO_WORD_LAUNCHERS = ("uv", "poetry", "pdm", "pipenv", "hatch", "coverage", "bundle", "pnpm", "timeout")
_WITH_SUBCOMMANDS = ("go", "cargo", "dotnet", "deno", "make", "just", "npm", "yarn", "pnpm", "bun")
_SETTINGS_OPTIONS = ("-c", "--config", "--config-file", "--rcfile", "-r", "--require", "--import", "--test-reporter")
_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")


@define
class Expansion:
    """A check's command, followed through ``make`` and ``npm run`` in one commit."""

    read: ReadFile
    programs: list[str] = field(factory=list)
    """The programs that it ends up running, each with its subcommand if it has one."""
    scripts: set[str] = field(factory=set)
    """The repository's scripts that run the tests, or are the tests."""
    settings: set[str] = field(factory=set)
    """The Makefiles that it reads, and the files that it names as a runner's settings."""
    _seen: set[tuple[str, str]] = field(factory=set)

    def follow(self, script: str, folder: str, *, in_script: bool = False) -> None:
        if (script, folder) in self._seen or len(self._seen) >= MOST_COMMANDS:
            return
        self._seen.add((script, folder))
        commands = list(_commands(script))
        for words, is_piped in commands:
            if words[0] == "cd":
                folder = normpath(join(folder, words[-1]))
                continue
            if words[0] in (".", "source") and words[1:]:
                self._follow_library(words[1], folder)
            self.settings.update(normpath(join(folder, path)) for path in _option_values(words, *_SETTINGS_OPTIONS))
            if words := _without_launchers(words):
                # A program whose output is examined is under test, and so is most of what a test script calls.
                self._follow_program(words, folder, words[-1:] == commands[-1][0][-1:] and not (is_piped or in_script))

    def _follow_program(self, words: list[str], folder: str, decides: bool) -> None:
        program, path = basename(words[0]), normpath(join(folder, words[0]))
        if program in ("make", "$(MAKE)") and self._follow_make(words, folder):
            return
        if program in ("npm", "yarn", "pnpm", "bun") and self._follow_package_script(words, folder):
            return
        if (decides or _RUNNER_WORD.search(program)) and (text := self._script(words[0], path)) is not None:
            self.scripts.add(path)
            if path.endswith(".sh") or re.match(r"#!.*sh\b", text):
                outer = list(self.programs)
                self.follow(text, folder, in_script=True)
                self.programs = outer
        self.programs.append(" ".join((program, *_operands(words)[: program in _WITH_SUBCOMMANDS])))

    def _follow_library(self, word: str, folder: str) -> None:
        """Add a sourced file that judges results. Any other may be the product, if that is a shell library."""
        # A variable at the start mostly stands for the folder of the script.
        name = re.sub(r"^\$(\(.*\)|\{.*\}|\w+)/", "", word)
        for start in (folder,) if name == word else {folder, *map(dirname, self.scripts)}:
            path = normpath(join(start, name))
            if (text := self._script(word, path)) is not None and (_TEST_WORD.search(path) or _JUDGES.search(text)):
                self.scripts.add(path)

    def _script(self, word: str, path: str) -> str | None:
        return self.read(path) if ("/" in word or "." in word) and not path.startswith(("/", "..")) else None

    def _follow_make(self, words: list[str], folder: str) -> bool:
        folder = normpath(join(folder, *_option_values(words, "-C", "--directory")))
        paths = (normpath(join(folder, name)) for name in _option_values(words, "-f", "--file") or _MAKEFILES)
        path, text = next(((path, text) for path in paths if (text := self.read(path)) is not None), ("", ""))
        self.settings.update(normpath(join(dirname(path), name)) for name in re.findall(r"(?m)^-?include +(\S+)", text))
        self.settings.update(normpath(join(folder, name)) for name in (*_MAKEFILES, basename(path)))
        rules = _make_rules(text)
        waiting = [word for word in words[1:] if word in rules] or list(rules)[:1]
        for target in waiting:
            prerequisites, recipe = rules[target]
            waiting += [name for name in prerequisites if name in rules and name not in waiting]
            self.follow(recipe, folder)
        return any(rules[target][1].strip() for target in waiting)

    def _follow_package_script(self, words: list[str], folder: str) -> bool:
        folder = normpath(join(folder, *_option_values(words, "--prefix", "-C", "--dir", "--cwd")))
        scripts = json_object(self.read(normpath(join(folder, "package.json")))).get("scripts")
        named = ({"t": "test"}.get(word, word) for word in words[1:])
        if not isinstance(scripts, dict) or not (name := next((name for name in named if name in scripts), None)):
            return False
        self.follow("\n".join(str(scripts.get(key, "")) for key in (f"pre{name}", name)), folder)
        return True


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
        program not in _TESTS_NOTHING and (_TEST_WORD.search(program) or not _LINT_WORD.search(program))
        for program in expansion.programs
    )


def json_object(text: str | None) -> dict[str, object]:
    """Return the object in a JSON file, or an empty one if the file is missing or invalid."""
    with suppress(ValueError, RecursionError):
        if isinstance(parsed := json.loads(text or ""), dict):
            return parsed
    return {}


def _commands(script: str) -> Iterator[tuple[list[str], bool]]:
    """Yield the words of each simple command, and whether its output goes to a pipe or a file."""
    for line in script.replace("\\\n", " ").splitlines()[:MOST_COMMANDS]:
        lexer = shlex.shlex(line.replace("$(MAKE)", "make"), posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        words: list[str] = []
        with suppress(ValueError):
            for word in (*lexer, ";"):
                if word.strip("();&|<>") or not word:
                    words.append(word)
                    continue
                if words and word not in ("<", ">&"):
                    yield words, word in ("|", ">", ")")
                # What follows a redirection is a file's name, which ":" stands in front of.
                words = words if word in ("<", ">&") else [":"] * (">" in word)


def _without_launchers(words: list[str]) -> list[str]:
    while words:
        if words[0] in _TWO_WORD_LAUNCHERS and re.fullmatch(r"run|exec|\d+\w?", "".join(words[1:2])):
            words = words if words[:2] == ["pnpm", "run"] else words[2:]
        if not words or not _LAUNCHER.fullmatch(basename(words[0]) if "=" not in words[0] else words[0]):
            break
        # An interpreter that is given only options, as in `node --test`, is itself the program.
        if not _operands(words):
            break
        words = words[1:]
    return words


def _operands(words: list[str]) -> list[str]:
    return [word for word in words[1:] if not word.startswith("-") and word != "run"]


def _option_values(words: list[str], *options: str) -> list[str]:
    split = [part for word in words for part in (word.split("=", 1) if word.startswith("--") else [word])]
    return [value for option, value in pairwise(split) if option in options]


def _make_rules(text: str) -> dict[str, tuple[list[str], str]]:
    """Map each target of a Makefile to its prerequisites and its recipe, with plain variables filled in."""
    text = text.replace("\\\n", " ")
    variables = dict(re.findall(r"(?m)^(\w+) *[:?]?= *(.{0,200})", text))
    text = re.sub(r"\$[({](\w+)[)}]", lambda found: variables.get(found[1], found[0]), text)
    rules = re.findall(r"(?m)^([\w/-][^\n:=#]*):(?!=)([^\n;#]*)(?:;(.*)|.*)((?:\n\t.*|\n#.*|\n(?=\n|\t))*)", text)
    return {
        target: (prerequisites.split(), re.sub(r"(?m)^[\s@+-]+", "", f"{inline}{recipe}"))
        for targets, prerequisites, inline, recipe in rules
        for target in targets.split()
    }
