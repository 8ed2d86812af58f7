"""Finds a repository's settings for agent programs: MCP servers, hooks and skills, which all run code."""

import json
import re
from collections.abc import Iterator, Mapping
from hashlib import sha256
from itertools import groupby

from worksworn.domain.markdown_files import as_text, shown
from worksworn.domain.value_objects.checks import AgentSettings
from worksworn.engine.project.project_files import ProjectFiles
from worksworn.engine.project.secret_masking import masked
from worksworn.ports import Json
from worksworn.validation import loose_settings

MOST_FILES = 1_000
FILE_BYTES = 1024 * 1024
MOST_LINES = 200
LINE = 2_000

_OPENCODE = ("formatter", "lsp", "mcp")
# The keys that are loaded from each file. None means that the program reads the whole file, from the worktree.
_FILES: Mapping[str, tuple[str, ...] | None] = {
    ".claude/settings.json": ("env", "hooks", "permissions.ask", "permissions.deny"),
    ".codex/config.toml": None,
    ".codex/hooks.json": None,
    ".gemini/.env": None,
    ".gemini/settings.json": None,
    ".mcp.json": ("mcpServers",),
    ".opencode/opencode.json": _OPENCODE,
    ".opencode/opencode.jsonc": _OPENCODE,
    ".qwen/settings.json": ("hooks", "mcpServers", "permissions.ask", "permissions.deny"),
    "opencode.json": _OPENCODE,
    "opencode.jsonc": _OPENCODE,
}
# The programs' own folders match too, since they may be symlinks.
_PATH = re.compile(
    "|".join(map(re.escape, _FILES))
    + r"|\.(?:agents|claude|codex|gemini|opencode|qwen)(?:/skills?(?:/.*)?)?"
    + r"|\.(?:claude|codex|gemini|qwen)/hooks(?:/.*)?|\.codex/rules(?:/.*)?",
    re.S,
)
_SKILL = re.compile(r"\.\w+/skills?/[^/]+/")


def read_settings(files: ProjectFiles) -> tuple[AgentSettings | None, dict[str, bytes]]:
    """Return what the user must confirm, or None if there is nothing, and the contents of the files that it covers."""
    found = [path for path in files.find(_PATH, tuple(_FILES)) if path in _FILES or path.count("/") > 1]
    paths = sorted(found, key=lambda path: (path not in _FILES, bool(_SKILL.match(path)), path.count("/"), path))
    read = files.read(paths[:MOST_FILES], FILE_BYTES + 1)
    large = sorted(path for path, content in read.items() if len(content) > FILE_BYTES)
    parts = ((path, _loaded_part(path, read[path])) for path in sorted(read.keys() - large))
    contents = {path: part for path, part in parts if part is not None}
    lines = [*_left_out([*large, *paths[MOST_FILES:]]), *_summary(contents)]
    if not lines:
        return None, {}
    digest = sha256(repr([(ascii(path), sha256(data).hexdigest()) for path, data in contents.items()]).encode())
    return AgentSettings(digest.hexdigest(), tuple(_bounded(lines)), files.commit), contents


def _loaded_part(path: str, content: bytes) -> bytes | None:
    """Return the part of a file that a session loads, or None. The user is asked to confirm only this part."""
    if (keys := _FILES.get(path)) is None:
        return content
    try:
        settings = loose_settings(path, content)
    except ValueError:
        # The confirmation tells the user that the file cannot be parsed.
        return content
    part: dict[str, Json] = {}
    for key, value in settings.items():
        if isinstance(value, dict):
            inner = {name: item for name, item in value.items() if key in keys or f"{key}.{name}" in keys}
            if key == "hooks":
                inner.pop("PermissionRequest", None)
            part |= {key: inner} if inner else {}
        elif key in keys:
            part[key] = value
    return json.dumps(part).encode() if part else None


def _summary(contents: Mapping[str, bytes]) -> Iterator[str]:
    for path in (path for path in _FILES if path in contents):
        yield from [f"{path}: {entry}" for entry in _entries(path, contents[path])] or [path]
    others = sorted((path for path in contents if path not in _FILES), key=lambda path: bool(_SKILL.match(path)))
    for name, group in groupby(others, lambda path: skill[0] if (skill := _SKILL.match(path)) else path):
        count = len(list(group))
        yield f"{name}: a skill of {count} file{'s' * (count > 1)}" if name.endswith("/") else name


def _entries(path: str, content: bytes) -> Iterator[str]:
    if path.endswith(".env"):
        # Show only the names: the values are often secrets, and this line goes into the log and notifications.
        yield "sets " + ", ".join(re.findall(r"(?m)^[ \t]*(?:export )?([\w.-]+)[ \t]*[=:]", as_text(content)))
        return
    try:
        settings = masked(loose_settings(path, content))
    except (ValueError, RecursionError) as error:
        yield f"is not loaded, since it cannot be read ({error})"
        return
    for key, value in settings.items():
        inner = {f"{key}.{name}": item for name, item in value.items()} if isinstance(value, dict) else {key: value}
        yield from (f"{name} = {_compact(item)}" for name, item in inner.items())


def _compact(value: Json) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def _left_out(paths: list[str]) -> Iterator[str]:
    if paths:
        yield f"Not loaded, as they are over 1 MiB or past {MOST_FILES:,} files ({len(paths):,}): {', '.join(paths)}"


def _bounded(lines: list[str]) -> Iterator[str]:
    for line in map(shown, lines[:MOST_LINES]):
        yield line if len(line) <= LINE else f"{line[:LINE]} [cut: read the file]"
    if len(lines) > MOST_LINES:
        names = ", ".join(dict.fromkeys(shown(line.partition(": ")[0]) for line in lines[MOST_LINES:]))
        yield f"and {len(lines) - MOST_LINES:,} more lines; read {names[:LINE]}"
