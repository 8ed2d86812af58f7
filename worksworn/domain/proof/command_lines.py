"""Splits shell scripts and Makefiles into commands, only as far as needed to see which programs they run."""

import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from posixpath import basename

from attrs import frozen

MOST_LINES = 500
MOST_WORDS = 200
LINE_LENGTH = 8_000

SHELL = re.compile(r"(ba|da|z)?sh")
_LAUNCHER = re.compile(
    r"env|time|exec|command|npx|uvx|(ba|da|z)?sh|python[\d.]*|node|tsx|ruby|perl|php|bats|if|then|else|do"
)
_TWO_WORD_LAUNCHER = re.compile(r"(uv|poetry|pdm|pipenv|hatch|coverage) run|(bundle|pnpm|npm) exec|timeout \d+\w?")
_OPTIONS_WITH_A_VALUE = ("--group", "--with", "--extra", "--python", "--project", "--package", "--from", "-W", "-X")
_RULE = re.compile(r"(?m)^([\w/-][^\n:=#]*):(?!=)([^\n;#]*)(?:;(.*)|.*)((?:\n\t.*|\n#.*|\n(?=\n|\t))*)")


@frozen
class Command:
    """One simple command."""

    words: tuple[str, ...]
    is_piped: bool = False
    """Whether its output goes to another command, a variable or a file."""

    @property
    def operands(self) -> list[str]:
        return [word for word in self.words[1:] if not word.startswith("-") and word != "run"]

    def values_of(self, *options: str) -> list[str]:
        split = (part for word in self.words for part in (word.split("=", 1) if word.startswith("--") else [word]))
        return [value for option, value in pairwise(split) if option in options]

    def launched(self) -> "Command":
        """Return the command without its variables and what only starts it, such as ``uv run`` or ``python -m``."""
        first, rest = self.words[0], self.words[1:]
        if _TWO_WORD_LAUNCHER.fullmatch(" ".join(self.words[:2])) or first in _OPTIONS_WITH_A_VALUE:
            rest = rest[1:]
        elif not (re.match(r"\w+=|-", first) or _LAUNCHER.fullmatch(basename(first))):
            return self
        # An interpreter that is given only options, as in `node --test`, is itself the program.
        return Command(rest, self.is_piped).launched() if any(word[:1] != "-" for word in rest) else self


def commands_in(script: str) -> Iterator[Command]:
    """Yield each simple command. A line whose quotes do not close is left out."""
    for line in script.replace("\\\n", " ").splitlines()[:MOST_LINES]:
        lexer = shlex.shlex(line[:LINE_LENGTH].replace("$(MAKE)", "make"), posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        with suppress(ValueError):
            yield from _split([*lexer][:MOST_WORDS])


def _split(tokens: list[str]) -> Iterator[Command]:
    words: list[str] = []
    is_piped = False
    for before, token in pairwise(("", *tokens, ";")):
        if _is_redirection(token):
            is_piped = is_piped or token in (">", ">>")
        elif token and not token.strip("();&|"):
            if words:
                yield Command(tuple(words), is_piped or token[0] == ")" or token in ("|", "|&"))
            words, is_piped = [], False
        elif not _is_redirection(before):
            words.append(token)


def _is_redirection(token: str) -> bool:
    return token in ("<", "<<", "<<<", ">", ">>", ">&", "&>")


@frozen
class Rule:
    """A rule of a Makefile."""

    prerequisites: tuple[str, ...]
    recipe: str


def make_rules(text: str) -> dict[str, Rule]:
    """Map each target of a Makefile to its rule, with plain variables filled in."""
    text = text.replace("\\\n", " ")
    variables = dict(re.findall(r"(?m)^(\w+) *[:?]?= *(.{0,200})", text))
    text = re.sub(r"\$[({](\w+)[)}]", lambda found: variables.get(found[1], found[0]), text)
    rules: dict[str, Rule] = {}
    for targets, prerequisites, inline, recipe in _RULE.findall(text):
        rule = Rule(tuple(prerequisites.split()[:MOST_WORDS]), re.sub(r"(?m)^[ \t@+-]+", "", inline + recipe))
        rules |= dict.fromkeys(targets.split(), rule)
    return rules
