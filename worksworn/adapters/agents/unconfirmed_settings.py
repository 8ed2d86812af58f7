"""Keeps a program from what it loads from the worktree by itself, where that is not what the user confirmed."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from attrs import frozen

from worksworn.adapters.agents.catalog import Agent
from worksworn.adapters.agents.presets.preset import Preset, parsed
from worksworn.adapters.agents.session_dir import SessionFolder
from worksworn.domain.errors import Refused
from worksworn.domain.markdown_files import as_text, shown
from worksworn.ports import AgentSession

ENV_FILE_BYTES = 1024 * 1024
PATHS_TOLD = 40

_HOOKS_FOLDER = re.compile(rb"\.(?:claude|codex|gemini|qwen)/hooks\b")


@frozen
class StandIns:
    """What the sandbox is to cover, by its path in the worktree."""

    folders: tuple[str, ...] = ()
    """Shown with only their confirmed files."""
    files: tuple[str, ...] = ()
    """Shown as empty."""
    no_hooks: str = ""
    """Why the repository's hooks are not loaded, if that is so."""

    def mounts(self, directory: Path, folder: SessionFolder) -> dict[Path, Path]:
        sources = {name: folder.stand_in(name) for name in self.folders} | dict.fromkeys(self.files, folder.empty)
        mounts = {Path(os.path.realpath(directory / name)): source for name, source in sources.items()}
        return {path: source for path, source in mounts.items() if mounts.keys().isdisjoint(path.parents)}

    def added_to(self, prompt: str) -> str:
        lines = []
        if self.folders:
            lines.append(
                f"These folders are read-only, and show only what the user confirmed: {_some(self.folders)}. Ignore"
                " what git says has changed in them. If your work needs a change there, report that as a blocker."
            )
        if self.files:
            lines.append(
                f"These instruction files were changed in this task, and look empty to you: {_some(self.files)}."
                " If you have `read_diff`, it shows the changes."
            )
        return "\n".join([prompt.rstrip(), "", "## Paths that the sandbox covers", *lines, ""]) if lines else prompt


def stand_ins(agent: Agent, session: AgentSession, *, confined: bool) -> StandIns:
    """Refuses with ``repository_settings``."""
    if agent.preset is None:
        return StandIns()
    preset, directory = agent.preset, Path(os.path.realpath(session.directory))
    settings = preset.loadable(session.project.settings)
    folders = set()
    for name in _differing(directory, preset.always_obeys, settings):
        if not (confined and _is_inside(directory, _top(name)) and os.path.isdir(directory / _top(name))):
            raise _refusal(agent, session, name)
        folders.add(_top(name))
    scripts = _script_folders(preset, settings)
    if not confined:
        # A program that reads its own settings cannot be told to load no hooks.
        changed = next(_changed(directory, scripts, settings), None)
        if changed and preset.always_obeys:
            raise _refusal(agent, session, changed)
        return StandIns(no_hooks=f"{shown(changed)} is not as you confirmed it" if changed else "")
    folders |= set(map(_top, _differing(directory, preset.always_lists, settings)))
    covers = {name: _cover_for(directory, name, writes=session.writes) for name in scripts}
    folders |= set(filter(None, covers.values()))
    # A `code` worker writes from another sandbox, which has no covers.
    loose = [name for name, cover in covers.items() if session.kind == "code" or not cover]
    # A session that writes may have to fix these. Its prompt says that the base outranks them.
    edited = session.project.edited_instructions() if preset.always_reads and not session.writes else ()
    read = (name for name in edited if any(fnmatchcase(name, each) for each in preset.always_reads))
    return StandIns(
        tuple(name for name in sorted(folders) if _is_inside(directory, name) and os.path.isdir(directory / name)),
        tuple(name for name in read if _is_inside(directory, name) and os.path.isfile(directory / name)),
        f"the sandbox cannot keep {loose[0]} as you confirmed it" if loose and not preset.always_obeys else "",
    )


def blank_variables(agent: Agent, directory: Path) -> dict[str, str]:
    """Return empty values for what the worktree's ``.env`` must not set. A variable that is set already wins."""
    if agent.preset and agent.preset.steered_by and os.path.isfile(directory / ".env"):
        with suppress(OSError), (directory / ".env").open("rb") as file:
            names = re.findall(rf"\b({agent.preset.steered_by})\s*[=:]", as_text(file.read(ENV_FILE_BYTES)))
            return dict.fromkeys(names, "")
    return {}


def _script_folders(preset: Preset, settings: Mapping[str, bytes]) -> tuple[str, ...]:
    """Return the program's own folder of hook scripts, and another program's that its hooks name."""
    declaring = [path for path in preset.hooks_in if parsed(path, settings.get(path, b"")).get("hooks")]
    if not declaring:
        return ()
    own = [path for path in settings if path.startswith(f"{_top(declaring[0])}/hooks/")]
    texts = (*map(os.fsencode, own), *(settings[path] for path in (*declaring, *own)))
    return tuple(sorted({name.decode() for text in texts for name in _HOOKS_FOLDER.findall(text)}))


def _cover_for(directory: Path, name: str, *, writes: bool) -> str | None:
    """Return this folder or else the one above it. A link will not do for a session that could replace it."""
    for each in name, _top(name):
        is_plain = os.path.realpath(directory / each) == str(directory / each)
        if os.path.isdir(directory / each) and (is_plain or (not writes and _is_inside(directory, each))):
            return each
    return None


def _changed(directory: Path, names: tuple[str, ...], settings: Mapping[str, bytes]) -> Iterator[str]:
    yield from _differing(directory, names, settings)
    confirmed = (path for path in settings if path.startswith(tuple(f"{name}/" for name in names)))
    yield from (path for path in confirmed if not os.path.isfile(directory / path))


def _top(name: str) -> str:
    return name.partition("/")[0]


def _some(names: tuple[str, ...]) -> str:
    more = f" and {len(names) - PATHS_TOLD:,} more" if len(names) > PATHS_TOLD else ""
    return ", ".join(map(shown, names[:PATHS_TOLD])) + more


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
    elif session.project.unconfirmed:
        command = f"start {session.brief.task.id}" if session.brief.task.id else "chat --yes"
        cause, way_out = "you have not confirmed", f"Confirm it (`worksworn {command}`)"
    else:
        cause = "you have not confirmed and were not asked about"
        way_out = "Start over with it committed and `load_repository_settings = true` in config.toml"
    return Refused(
        "repository_settings",
        f"agent {agent.name!r} would load the repository's {name}, which {cause}, and only the sandbox can hide it."
        f" {way_out}, turn the sandbox on (see `worksworn doctor`), or choose another agent with `--agent NAME`.",
    )
