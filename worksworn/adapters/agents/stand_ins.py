"""Keeps a program from what it loads from the worktree by itself, where that is not what the user confirmed."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from worksworn.adapters.agents.catalog import Agent
from worksworn.adapters.agents.folder import SessionFolder
from worksworn.domain.errors import Refused
from worksworn.domain.markdown_files import as_text
from worksworn.ports import AgentSession

ENV_FILE_BYTES = 1024 * 1024


def stand_ins(agent: Agent, session: AgentSession, folder: SessionFolder, *, confined: bool) -> dict[Path, Path]:
    """Map paths in the worktree to what the sandbox is to show there. Refuses with ``repository_settings``."""
    if agent.preset is None:
        return {}
    preset, directory = agent.preset, Path(os.path.realpath(session.directory))
    settings = preset.loadable(session.project.settings)
    covered = {}
    for name in _differing(directory, preset.always_obeys, settings):
        top = name.partition("/")[0]
        if not (confined and _is_inside(directory, top) and os.path.isdir(directory / top)):
            raise _refusal(agent, session, name)
        covered[directory / top] = folder.stand_in(top)
    if confined:
        tops = {name.partition("/")[0] for name in _differing(directory, preset.always_lists, settings)}
        covered |= {directory / top: folder.stand_in(top) for top in tops}
        # The prompt has the text of the base.
        edited = session.project.edited_instructions() if preset.always_reads else ()
        read = (name for name in edited if any(fnmatchcase(name, each) for each in preset.always_reads))
        covered |= {directory / name: folder.empty for name in read if os.path.isfile(directory / name)}
    return {Path(os.path.realpath(path)): source for path, source in covered.items() if _is_inside(directory, path)}


def blank_variables(agent: Agent, directory: Path) -> dict[str, str]:
    """Return empty values for what the worktree's ``.env`` must not set. A variable that is set already wins."""
    if agent.preset and agent.preset.steered_by and os.path.isfile(directory / ".env"):
        with suppress(OSError), (directory / ".env").open("rb") as file:
            names = re.findall(rf"\b({agent.preset.steered_by})\s*[=:]", as_text(file.read(ENV_FILE_BYTES)))
            return dict.fromkeys(names, "")
    return {}


def _differing(directory: Path, names: tuple[str, ...], settings: Mapping[str, bytes]) -> Iterator[str]:
    """Yield each file at or under these names that is not as in ``settings``."""
    for name in names:
        for path in _files(directory / name):
            relative = str(path.relative_to(directory))
            if relative not in settings or not _holds(path, settings[relative]):
                yield relative


def _files(path: Path) -> Iterator[Path]:
    if os.path.exists(path) and not os.path.isdir(path):
        yield path
    for folder, inner, files in os.walk(path, followlinks=True):
        inner[:] = [name for name in inner if name not in ("__pycache__", "node_modules")]
        yield from filter(os.path.exists, (Path(folder, name) for name in files))


def _holds(path: Path, content: bytes) -> bool:
    """Git may have changed the line ends when it checked the file out."""
    try:
        if not path.is_file() or path.stat().st_size > 2 * len(content):
            return False
        return path.read_bytes().replace(b"\r\n", b"\n") == content.replace(b"\r\n", b"\n")
    except OSError:
        return False


def _is_inside(directory: Path, path: str | Path) -> bool:
    return directory in Path(os.path.realpath(directory / path)).parents


def _refusal(agent: Agent, session: AgentSession, name: str) -> Refused:
    confirmed = session.project.settings
    if name in confirmed and _holds(session.directory / name, confirmed[name]):
        cause, way_out = "lets calls run without asking", "Move that to your own settings"
    elif confirmed:
        cause, way_out = "is not as you confirmed it", "Undo that change"
    else:
        cause, way_out = "you have not confirmed", "Confirm it (`worksworn start TASK`, or `chat --yes`)"
    return Refused(
        "repository_settings",
        f"agent {agent.name!r} would load the repository's {name}, which {cause}, and only the sandbox can hide it."
        f" {way_out}, turn the sandbox on (see `worksworn doctor`), or choose another agent with `--agent NAME`.",
    )
