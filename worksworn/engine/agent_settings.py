"""Finds a repository's settings for agent programs: MCP servers, hooks and skills, which all run code."""

import json
import re
import tomllib
from collections.abc import Iterator, Mapping
from hashlib import sha256
from itertools import groupby

from worksworn.domain.checks import AgentSettings
from worksworn.domain.markdown_files import as_text, shown
from worksworn.engine.project_files import ProjectFiles
from worksworn.ports import Json
from worksworn.strict import loose_json

MOST_FILES = 1_000
FILE_BYTES = 1024 * 1024
MOST_LINES = 200
LINE = 2_000

_FILES = (
    ".claude/settings.json",
    ".codex/config.toml",
    ".codex/hooks.json",
    ".gemini/.env",
    ".gemini/settings.json",
    ".mcp.json",
    ".opencode/opencode.json",
    ".opencode/opencode.jsonc",
    ".qwen/settings.json",
    "opencode.json",
    "opencode.jsonc",
)
# The programs' own folders match too, since they may be symlinks.
_PATH = re.compile(
    "|".join(map(re.escape, _FILES))
    + r"|\.(?:agents|claude|codex|gemini|opencode|qwen)(?:/skills?(?:/.*)?)?"
    + r"|\.(?:claude|codex|gemini|qwen)/hooks(?:/.*)?|\.codex/rules(?:/.*)?",
    re.S,
)
_SKILL = re.compile(r"\.\w+/skills?/[^/]+/")
# These can only hide other lines: no allowance in them is obeyed.
_NOT_SHOWN = ("$schema", "permissions", "permission")


def read_settings(files: ProjectFiles) -> tuple[AgentSettings | None, dict[str, bytes]]:
    """Return what the user is asked to confirm, if there is anything, and the files that it stands for."""
    found = [path for path in files.find(_PATH, _FILES) if path in _FILES or path.count("/") > 1]
    paths = sorted(found, key=lambda path: (path not in _FILES, bool(_SKILL.match(path)), path.count("/"), path))
    read = files.read(paths[:MOST_FILES], FILE_BYTES + 1)
    contents = {path: content for path, content in sorted(read.items()) if len(content) <= FILE_BYTES}
    if not read:
        return None, {}
    lines = [*_left_out([*sorted(read.keys() - contents.keys()), *paths[MOST_FILES:]]), *_summary(contents)]
    digest = sha256(repr([(ascii(path), sha256(data).hexdigest()) for path, data in contents.items()]).encode())
    return AgentSettings(digest.hexdigest(), tuple(_bounded(lines)), files.commit), contents


def _summary(contents: Mapping[str, bytes]) -> Iterator[str]:
    for path in (path for path in _FILES if path in contents):
        yield from [f"{path}: {entry}" for entry in _entries(path, contents[path])] or [path]
    others = sorted((path for path in contents if path not in _FILES), key=lambda path: bool(_SKILL.match(path)))
    for name, group in groupby(others, lambda path: skill[0] if (skill := _SKILL.match(path)) else path):
        count = len(list(group))
        yield f"{name}: a skill of {count} file{'s' * (count > 1)}" if name.endswith("/") else name


def _entries(path: str, content: bytes) -> Iterator[str]:
    text = as_text(content)
    if path.endswith(".env"):
        # Its values are often keys, and this line goes into the log and into notifications.
        yield "sets " + ", ".join(re.findall(r"(?m)^[ \t]*(?:export )?([\w.-]+)[ \t]*[=:]", text))
        return
    try:
        settings = tomllib.loads(text) if path.endswith(".toml") else loose_json(text)
    except (ValueError, RecursionError) as error:
        yield f"is not loaded, since it cannot be read ({error})"
        return
    for key, value in settings.items():
        if key not in _NOT_SHOWN:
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
