"""Offers skills to any agent: a list in its prompt, and a tool that reads them.

The programs' own skill tools would also load what is in the worktree, and obey a skill's `allowed-tools` and hooks.
"""

import asyncio
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from attrs import evolve, frozen

from worksworn import validation
from worksworn.adapters.agents.presets.preset import Place
from worksworn.adapters.sandbox import Sandbox
from worksworn.domain.errors import Refused
from worksworn.domain.markdown_files import as_text, is_set, shown, value_of
from worksworn.ports import AgentSession, Json, Tool

FILE_BYTES = 100_000
DESCRIPTION = 1_024
LIST = 20_000
MOST_LEFT_OUT = 200

_OWN_FOLDERS = (
    Place("HOME", "~", ".agents/skills"),
    Place("CLAUDE_CONFIG_DIR", "~/.claude", "skills"),
    Place("CODEX_HOME", "~/.codex", "skills"),
    Place("GEMINI_CLI_HOME", "~", ".gemini/skills"),
    Place("XDG_CONFIG_HOME", "~/.config", "opencode/skills"),
    Place("QWEN_HOME", "~/.qwen", "skills"),
)
_SCHEMA = {
    "type": "object",
    "properties": {
        "name": {"type": "string"},
        "file": {"type": "string", "description": "Another file of the skill, relative to its folder."},
    },
    "required": ["name"],
}


@frozen
class Skill:
    folder: Path
    """With no symlink in it."""
    text: str


@frozen
class _Wanted:
    name: str
    file: str = "SKILL.md"


def own_skills(patterns: Sequence[str], environment: Mapping[str, str], sandbox: Sandbox) -> dict[str, Skill]:
    """Return the user's skills whose names match. Refuses with ``invalid_config`` if a pattern matches none."""
    if not patterns:
        return {}
    folders = [place.locate(environment) for place in _OWN_FOLDERS]
    # A session can leave a link in these folders, and we read it from outside the sandbox.
    skills = {name: skill for name, skill in _skills_in(reversed(folders)) if not sandbox.hides_part_of(skill.folder)}
    for pattern in patterns:
        if pattern != "*" and not any(fnmatchcase(name, pattern) for name in skills):
            raise Refused(
                "invalid_config",
                f"`skills` in config.toml names {pattern!r}, but you have no such skill. Yours are:"
                f" {', '.join(sorted(skills)) or 'none'}. A skill is a folder with a SKILL.md, in one of:"
                f" {', '.join(map(str, folders))}",
            )
    return {name: skill for name, skill in skills.items() if any(fnmatchcase(name, each) for each in patterns)}


def repository_skills(settings: Mapping[str, bytes], copy: Path) -> dict[str, Skill]:
    """Return the skills among these files, which will be in the folder ``copy``."""
    paths = (path for path in map(Path, settings) if path.match("skill*/*/SKILL.md") and len(path.parts) == 4)
    copy = copy.resolve()
    return {path.parent.name: Skill(copy / path.parent, as_text(settings[str(path)])) for path in paths}


def skill_files_around(directory: Path, folders: Sequence[str]) -> tuple[str, ...] | None:
    """Return each SKILL.md in these folders, here and up to the repository's root. None if there are too many."""
    above = [directory, *directory.parents]
    top = next((index for index, path in enumerate(above) if os.path.exists(path / ".git")), 0)
    roots = (path / name for path in above[: top + 1] if path != Path.home() for name in folders)
    found, seen = set(), set()
    for folder, inner, files in (step for root in roots for step in os.walk(root, followlinks=True)):
        if (real := os.path.realpath(folder)) in seen:
            inner.clear()
        seen.add(real)
        found |= {os.path.realpath(Path(folder, name)) for name in files if name.lower() == "skill.md"}
    return tuple(sorted(found)) if len(found) <= MOST_LEFT_OUT else None


def with_skills(session: AgentSession, skills: Mapping[str, Skill]) -> AgentSession:
    """Add the list and the tool, if there is a skill that a model may choose by itself."""
    offered = {n: s for n, s in sorted(skills.items()) if not is_set("disable-model-invocation", s.text)}
    if not offered:
        return session
    description = "Read a skill, or another file in its folder."
    tool = Tool(
        "read_skill", description, _SCHEMA, lambda given: asyncio.to_thread(_read, offered, given), read_only=True
    )
    prompt = f"{session.prompt.rstrip()}\n\n## Skills\n{_listing(offered)}\n"
    return evolve(session, prompt=prompt, tools={**session.tools, tool.name: tool})


def _skills_in(folders: Iterable[Path]) -> Iterator[tuple[str, Skill]]:
    for file in (file for folder in folders for file in folder.glob("*/SKILL.md")):
        # A broken link is no skill.
        with suppress(OSError):
            # Some tools link a skill's files one by one, so its folder is where its SKILL.md really is.
            real = Path(os.path.realpath(file))
            if real.name == file.name and (content := _start_of(real.parent, real.name)) is not None:
                yield file.parent.name, Skill(real.parent, as_text(content))


def _listing(skills: Mapping[str, Skill]) -> str:
    share = min(DESCRIPTION, LIST // len(skills))
    lines = (f"- {shown(name)}: {value_of('description', skill.text)[:share]}" for name, skill in skills.items())
    return "\n".join(["If one of these fits your work, first call `read_skill` with its name, and follow it.", *lines])


def _read(skills: Mapping[str, Skill], arguments: Json) -> Json:
    wanted = validation.parse(_Wanted, arguments, "invalid_arguments", "the call of read_skill")
    if wanted.name not in skills:
        raise Refused("unknown_skill", f"there is no skill {wanted.name!r}; there are: {', '.join(map(shown, skills))}")
    folder = skills[wanted.name].folder
    try:
        content = _start_of(folder, wanted.file)
    except OSError as error:
        raise Refused("file_not_found", f"{wanted.file!r} cannot be read: {error.strerror}") from error
    if content is None:
        raise Refused("file_not_found", f"the skill has no file {wanted.file!r}; give a path inside its folder")
    return {"folder": str(folder), "text": as_text(content[:FILE_BYTES]), "cut": len(content) > FILE_BYTES}


def _start_of(folder: Path, name: str) -> bytes | None:
    """Return None unless it is a file that is really inside the folder."""
    if not os.path.isfile(path := folder / name):
        return None
    with path.open("rb") as file:
        # Where the system says which file was opened, a link that changes meanwhile cannot mislead us.
        opened = f"/proc/self/fd/{file.fileno()}"
        real = Path(os.path.realpath(opened if os.path.exists(opened) else path))
        return file.read(FILE_BYTES + 1) if real.is_relative_to(folder) else None
