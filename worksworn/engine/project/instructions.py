"""Gathers a project's instruction files, and what they import, into one bounded text for a prompt."""

import re
from collections.abc import Iterator, Sequence, Set

from attrs import frozen

from worksworn.domain.markdown_files import as_text, body, shown_list, value_of
from worksworn.engine.project.file_tree import resolve_relative
from worksworn.engine.project.project_files import MOST_FOLDERS, ProjectFiles

FILE_BYTES = 32_000
SEARCHED_BYTES = 500_000
"""How much of a file is searched for imports."""
TOTAL_BYTES = 100_000
MOST_FILES = 500
MOST_IMPORTS = 2_000
IMPORT_DEPTH = 5

_USUAL = (
    "AGENTS.override.md",
    "AGENTS.md",
    "CLAUDE.md",
    ".claude/CLAUDE.md",
    "CLAUDE.local.md",
    "GEMINI.md",
    "QWEN.md",
    ".qwen/QWEN.local.md",
)
# The programs' own folders match too, since they may be symlinks. A skill's files need a confirmation.
_FILE = re.compile(
    r"(?!(?:.*/)?\.\w+/skills?/)(?P<folder>(?:.*?/)??)"
    rf"(?:(?P<usual>{'|'.join(map(re.escape, _USUAL))})|\.(?:claude|qwen)(?P<rule>/rules(?:/.*)?)?)",
    re.S,
)
# The ranges are the punctuation of Chinese and Japanese, which has no space after it.
_WIDE = r"\u3001\u3002\u3008-\u3011\uff01\uff08\uff09\uff0c\uff1a\uff1b\uff1f"
_IMPORT = re.compile(rf"(?<![^\s*({_WIDE}])@((?:\\ |(?!(?<=[{_WIDE}])@)[^\s\\#])+)")
_OPENING = (
    "These are the project's instruction files, as the user left them. They outrank any other version that you find"
    " or that your program loads. Where two differ, the one for the narrower folder wins, and so does an override file."
)


@frozen
class _Use:
    """One way in which a file is reached: by its own name, or by imports from the file ``origin``."""

    path: str
    real: str
    origin: str
    scope: str


class Instructions:
    def __init__(self, files: ProjectFiles) -> None:
        self._files = files
        self._contents: dict[str, bytes] = {}
        self._imports: dict[str, list[str]] = {}
        self._uses: list[_Use] = []
        found = files.find(_FILE, _USUAL)
        paths = sorted(filter(_is_instruction_file, found), key=_rank)
        self._unread = paths[MOST_FILES:]
        self._contents |= files.read(paths[:MOST_FILES], FILE_BYTES + 1)
        read = [path for path in paths if path in self._contents]
        self._follow_imports([_Use(path, found[path], path, _scope(path, self._text(path))) for path in read])

    def text(self) -> str:
        """Return each distinct text once, widest scope first, and then a list of what was left out. It may be empty."""
        by_text: dict[str, list[_Use]] = {}
        for use in sorted(self._uses, key=_widest_first):
            if (text := self._body(use.path)) and "\0" not in text:
                by_text.setdefault(text, []).append(use)
        sections, left_out, room = [], [], TOTAL_BYTES
        for text, uses in by_text.items():
            section = self._section(text, uses)
            if (size := len(section.encode())) <= room:
                sections.append(section)
                room -= size
            else:
                left_out += [use.path for use in uses]
        used = {use.path for use in self._uses}
        sections += self._omissions([*left_out, *(path for path in self._unread if path not in used)])
        return "\n\n".join([_OPENING, *sections]) if sections else ""

    def affected_by(self, changed: Set[str]) -> list[str]:
        """Return the instruction files that are among these paths, or that import or link to one of them."""
        reached = (use.origin for use in self._uses if not changed.isdisjoint([use.real, *self._imported_by(use)]))
        return sorted({*filter(_is_instruction_file, changed), *reached})

    def _follow_imports(self, level: list[_Use]) -> None:
        seen = {(use.path, use.origin) for use in level}
        for _ in range(IMPORT_DEPTH + 1):
            self._uses += level
            named = [self._import(use, path) for use in level for path in self._imported_by(use)]
            named = [use for use in dict.fromkeys(named) if (use.path, use.origin) not in seen]
            seen |= {(use.path, use.origin) for use in named}
            new = list(dict.fromkeys(use.path for use in named if use.path not in self._contents))
            self._unread += new[MOST_IMPORTS:]
            self._contents |= self._files.read(new[:MOST_IMPORTS], FILE_BYTES + 1)
            level = [use for use in named if use.path in self._contents]
        self._unread += [use.path for use in level]

    def _import(self, by: _Use, path: str) -> _Use:
        return _Use(path, self._files.tree.real(path) or path, by.origin, by.scope)

    def _imported_by(self, use: _Use) -> list[str]:
        if use.real not in self._imports:
            names = (name for word in _mentions(self._searched(use.path)) for name in _spellings(word))
            paths = (resolve_relative(use.real, name) for name in names if not name.startswith("~"))
            self._imports[use.real] = list(dict.fromkeys(filter(None, paths)))
        return self._imports[use.real]

    def _text(self, path: str) -> str:
        return as_text(self._contents[path][:FILE_BYTES])

    def _searched(self, path: str) -> str:
        content = self._contents[path]
        if len(content) > FILE_BYTES and "\0" not in self._text(path):
            content = self._files.read([path], SEARCHED_BYTES).get(path, content)
        return as_text(content)

    def _body(self, path: str) -> str:
        """Return a file's text. A rule's front matter is left out, since its scope goes in the heading."""
        match = _FILE.fullmatch(path)
        return (body(self._text(path)) if match and match["rule"] else self._text(path)).strip()

    def _section(self, text: str, uses: Sequence[_Use]) -> str:
        scopes = [use.scope for use in uses]
        scope = shown_list(scopes) if all(scopes) else "the whole project"
        long = [use.path for use in uses if len(self._contents[use.path]) > FILE_BYTES]
        cut = (
            f"\n[Cut after {FILE_BYTES:,} bytes. Read the rest in {shown_list(long)}, with its imports.]"
            if long
            else ""
        )
        return f"### {shown_list([use.path for use in uses])} (for {scope})\n{text}{cut}"

    def _omissions(self, paths: Sequence[str]) -> Iterator[str]:
        if paths:
            yield (
                f"### Left out for lack of room\n{shown_list(paths)}\nBefore you work in a folder, read those that"
                f" apply to it. Look in it and above it for {', '.join(_USUAL)} and .claude/rules/."
            )
        if not self._files.tree.whole:
            yield f"Only {MOST_FOLDERS:,} folders were searched. Look for instruction files where you work."


def _is_instruction_file(path: str) -> bool:
    match = _FILE.fullmatch(path)
    return match is not None and bool(match["usual"] or (match["rule"] and path.endswith(".md")))


def _rank(path: str) -> tuple[int, str, int, str]:
    match = _FILE.fullmatch(path)
    assert match
    kind = _USUAL.index(match["usual"]) if match["usual"] else len(_USUAL)
    return match["folder"].count("/"), match["folder"], kind, path


def _widest_first(use: _Use) -> tuple[bool, tuple[int, str], bool]:
    return bool(use.scope), _rank(use.origin)[:2], use.path != use.origin


def _scope(path: str, text: str) -> str:
    """Describe what a file applies to. An empty string means the whole project."""
    match = _FILE.fullmatch(path)
    assert match
    folder, patterns = match["folder"], value_of("paths", text) if match["rule"] else ""
    return folder if not patterns else f"paths {patterns}" + (f" in {folder}" if folder else "")


def _mentions(text: str) -> Iterator[str]:
    """Yield each word after an ``@``, except in code and in comments."""
    if not _IMPORT.search(text):
        return
    # Imported late, as most projects import nothing.
    from markdown_it import MarkdownIt

    # With emphasis, the parser would take `__init__.md` apart.
    parser = MarkdownIt("commonmark", {"html": False}).disable("emphasis")
    for block in parser.parse(re.sub(r"(?m)^ {0,3}<!--(?s:.*?)(?:-->|\Z)", "", text)):
        prose = " ".join(token.content for token in block.children or () if token.type == "text")
        yield from (word.replace("\\ ", " ") for word in _IMPORT.findall(re.sub("<!--.*?(?:-->|$)", "", prose)))


def _spellings(word: str) -> tuple[str, ...]:
    """Return the word with and without trailing punctuation, since a sentence may continue right after a path."""
    return word, word.rstrip(".,;:!?)*"), re.split(r"[^\w ./@+~-]", word)[0].rstrip(".")
