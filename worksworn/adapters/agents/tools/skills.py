"""Makes skills available to any agent, through a list in its prompt and a ``read_skill`` tool.

The programs' built-in skill tools are not used, because they would also load unconfirmed skills from the worktree, and
would apply a skill's `allowed-tools` and hooks.
"""

import asyncio
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from attrs import evolve, frozen

from worksworn import validation
from worksworn.adapters.agents.presets.preset import ConfigPath
from worksworn.adapters.sandbox import Sandbox
from worksworn.domain.errors import Refused
from worksworn.domain.markdown_files import as_text, is_set, shown, value_of
from worksworn.ports import AgentSession, Json, Tool

MAX_FILE_BYTES = 100_000
MAX_DESCRIPTION_CHARS = 1_024
MAX_LISTING_CHARS = 20_000
MAX_EXCLUDED_SKILLS = 200

_USER_FOLDERS = (
    ConfigPath("HOME", "~", ".agents/skills"),
    ConfigPath("CLAUDE_CONFIG_DIR", "~/.claude", "skills"),
    ConfigPath("CODEX_HOME", "~/.codex", "skills"),
    ConfigPath("GEMINI_CLI_HOME", "~", ".gemini/skills"),
    ConfigPath("XDG_CONFIG_HOME", "~/.config", "opencode/skills"),
    ConfigPath("QWEN_HOME", "~/.qwen", "skills"),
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
    """A skill's folder, and the text of its SKILL.md."""

    folder: Path
    """A resolved path, with no symlinks."""
    text: str


@frozen
class _ReadSkillArguments:
    name: str
    file: str = "SKILL.md"


def user_skills(patterns: Sequence[str], environment: Mapping[str, str], sandbox: Sandbox) -> dict[str, Skill]:
    """Return the user's skills that match these patterns. Refuses with ``invalid_config`` if a pattern matches none."""
    if not patterns:
        return {}
    folders = [location.locate(environment) for location in _USER_FOLDERS]
    # A session can create a symlink in these folders, and we follow it from outside the sandbox. So skip any skill that
    # would expose what the sandbox hides.
    skills = {name: skill for name, skill in _skills_in(reversed(folders)) if not sandbox.hides_part_of(skill.folder)}
    for pattern in patterns:
        if pattern != "*" and not any(fnmatchcase(name, pattern) for name in skills):
            raise Refused(
                "invalid_config",
                f"Cannot start the session: `skills` in config.toml names {pattern!r}, but you have no such skill."
                f" Yours are: {', '.join(sorted(skills)) or 'none'}. Fix the name, or add the skill as a folder with a"
                f" SKILL.md in one of: {', '.join(map(str, folders))}.",
            )
    return {name: skill for name, skill in skills.items() if any(fnmatchcase(name, each) for each in patterns)}


def repository_skills(settings: Mapping[str, bytes], copy: Path) -> dict[str, Skill]:
    """Return the skills among the repository's confirmed files, with folders under their copy in ``copy``."""
    paths = (path for path in map(Path, settings) if path.match("skill*/*/SKILL.md") and len(path.parts) == 4)
    copy = copy.resolve()
    return {path.parent.name: Skill(copy / path.parent, as_text(settings[str(path)])) for path in paths}


def find_skill_files(directory: Path, folders: Sequence[str]) -> tuple[str, ...] | None:
    """Return every SKILL.md in ``folders``, searching from ``directory`` up to the repository root.

    Return None if there are too many to exclude one by one.
    """
    above = [directory, *directory.parents]
    top = next((index for index, path in enumerate(above) if os.path.exists(path / ".git")), 0)
    roots = (path / name for path in above[: top + 1] if path != Path.home() for name in folders)
    found, seen = set(), set()
    for folder, subfolders, files in (step for root in roots for step in os.walk(root, followlinks=True)):
        if (real := os.path.realpath(folder)) in seen:
            subfolders.clear()
        seen.add(real)
        found |= {os.path.realpath(Path(folder, name)) for name in files if name.lower() == "skill.md"}
    return tuple(sorted(found)) if len(found) <= MAX_EXCLUDED_SKILLS else None


def with_skills(session: AgentSession, skills: Mapping[str, Skill]) -> AgentSession:
    """Return the session with a skill list and ``read_skill`` added, if the model may invoke any of the skills."""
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
        # Skip broken symlinks.
        with suppress(OSError):
            # Some installers symlink each file of a skill, so use the folder that really contains its SKILL.md.
            real = Path(os.path.realpath(file))
            if real.name == file.name and (content := _read_inside(real.parent, real.name)) is not None:
                yield file.parent.name, Skill(real.parent, as_text(content))


def _listing(skills: Mapping[str, Skill]) -> str:
    share = min(MAX_DESCRIPTION_CHARS, MAX_LISTING_CHARS // len(skills))
    lines = (f"- {shown(name)}: {value_of('description', skill.text)[:share]}" for name, skill in skills.items())
    return "\n".join(["If one of these fits your work, first call `read_skill` with its name, and follow it.", *lines])


def _read(skills: Mapping[str, Skill], arguments: Json) -> Json:
    wanted = validation.parse(_ReadSkillArguments, arguments, "invalid_arguments", "the call of read_skill")
    if wanted.name not in skills:
        raise Refused(
            "unknown_skill", f"There is no skill {wanted.name!r}. Choose one of: {', '.join(map(shown, skills))}."
        )
    folder = skills[wanted.name].folder
    try:
        content = _read_inside(folder, wanted.file)
    except OSError as error:
        raise Refused("file_not_found", f"Cannot read {wanted.file!r}: {error.strerror}.") from error
    if content is None:
        raise Refused("file_not_found", f"The skill has no file {wanted.file!r}. Pass a path inside its folder.")
    return {"folder": str(folder), "text": as_text(content[:MAX_FILE_BYTES]), "cut": len(content) > MAX_FILE_BYTES}


def _read_inside(folder: Path, name: str) -> bytes | None:
    """Return the first bytes of a file, or None unless it is a regular file whose real path is in the folder."""
    if not os.path.isfile(path := folder / name):
        return None
    with path.open("rb") as file:
        # Where /proc exists, check the file that was opened, so that a symlink swapped in the meantime has no effect.
        opened = f"/proc/self/fd/{file.fileno()}"
        real = Path(os.path.realpath(opened if os.path.exists(opened) else path))
        return file.read(MAX_FILE_BYTES + 1) if real.is_relative_to(folder) else None
