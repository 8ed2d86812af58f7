"""Puts other people's text into GitHub Flavored Markdown.

Whatever Markdown could interpret goes into a code span or a code block. Only there does a code host leave HTML, links,
@mentions and issue numbers alone.
"""

import re
from collections.abc import Callable

from attrs import frozen

from worksworn.domain.failure_search import failures_in
from worksworn.domain.limits import truncated
from worksworn.projections.sanitize import one_line, plain, without_colours

_OUTPUT_LINES, _OUTPUT_CHARACTERS = 30, 3_000
# A word is plain if it has only letters, digits and inner hyphens, with brackets and punctuation around it.
_PLAIN_WORD = re.compile(
    r"""(?!.*\bGH-)[("\u201c]?[+-]?[^\W_]+([-',\u2013\u2014\u2019][^\W_]+)*%?[)"\u201d]?[.,:;?!]?"""
    r"|[\u2013\u2014]|\(?(e\.g|i\.e)\.,?",
    re.IGNORECASE,
)
# No host interprets a version, a path, an option or a call either, as long as it is no address.
_PLAIN_NAME = re.compile(
    r"""(?!.*(\bGH-|www\.))[("'\u201c]?(--?|[./])?[^\W_]+([-'./_=][^\W_]+)*(\(\))?[)"'\u201d]?[.,:;?!]?""",
    re.IGNORECASE,
)
_BULLET = re.compile(r"\s*[-*+]\s+")
_FENCED = re.compile(r"^ *```[\w+-]*\n(.*?)\n *```$", re.MULTILINE | re.DOTALL)


@frozen
class Markdown:
    """Quotes text. ``hide`` gets each text before it is truncated, while any secret in it is still whole."""

    characters: int = 1_000
    """The length to which a sentence or a name is truncated."""
    hide: Callable[[str], str] = str
    marks_names: bool = True
    """If false, a name such as ``shop.py`` stays as it is, so that a search finds the sentence around it."""

    def prose(self, text: str) -> str:
        """Return a sentence whose quoted code, and any word that Markdown could interpret, is in a code span."""
        return self._prose(self.hide(text))

    def code(self, text: str) -> str:
        return _code(one_line(self.hide(text), self.characters))

    def quote(self, text: str) -> str:
        """Return a block quote that keeps the text's paragraphs, bullet points and code blocks."""
        text = self.hide(text).strip()
        parts = _FENCED.split(truncated(text, self.characters))
        lines: list[str] = []
        for at, part in enumerate(parts):
            lines += _fenced(plain(part)).splitlines() if at % 2 else map(self._line, part.splitlines())
        return "\n".join(f"> {line}".rstrip() for line in lines)

    def output(self, text: str) -> str:
        """Return a code block with a program's first failure and its last lines, or "" if it printed nothing."""
        lines = plain(self.hide(without_colours(text))).rstrip().splitlines()
        end = "\n".join(lines[-_OUTPUT_LINES:])[-_OUTPUT_CHARACTERS:]
        earlier = "".join(f"{truncated(lines[at], 200)}\n…\n" for at in failures_in(lines)[:1] if lines[at] not in end)
        return _fenced(earlier + end[len(earlier) - _OUTPUT_CHARACTERS :])

    def _line(self, line: str) -> str:
        bullet = _BULLET.match(line)
        return f"- {self._prose(line[bullet.end() :])}" if bullet else self._prose(line)

    def _prose(self, text: str) -> str:
        words = re.findall(r"(?<!\S)`([^`]+)`([.,:;]?)(?!\S)|(\S+?)([.,:;]?)(?!\S)", one_line(text, self.characters))
        return " ".join(
            word + end if self._is_plain(word + end) else _code(quoted or word) + after + end
            for quoted, after, word, end in words
        )

    def _is_plain(self, word: str) -> bool:
        return bool(_PLAIN_WORD.fullmatch(word) or (not self.marks_names and _PLAIN_NAME.fullmatch(word)))


def folded(summary: str, *blocks: str) -> str:
    """Return the blocks behind a line that the reader can open, or "" if all are empty. ``summary`` is HTML."""
    content = "\n\n".join(filter(None, blocks))
    return f"<details><summary>{summary}</summary>\n\n{content}\n\n</details>" if content else ""


def _fenced(text: str) -> str:
    fence = _backticks(text, at_least=3)
    return f"{fence}text\n{text}\n{fence}" if text else ""


def _code(line: str) -> str:
    ticks, pad = _backticks(line, at_least=1), " " * ("`" in line)
    return f"{ticks}{pad}{line.strip() or ' '}{pad}{ticks}"


def _backticks(text: str, at_least: int) -> str:
    """Return a run of backticks that is longer than any in the text, so that the text cannot end its span or block."""
    return "`" * max([at_least, *(len(run) + 1 for run in re.findall("`+", text))])
