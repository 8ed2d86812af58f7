"""Stops an agent program from loading worktree settings that the user has not confirmed.

Some programs always load certain files from their working directory. In the sandbox, those paths are overlaid with
their confirmed contents. Without it, the session is refused or runs without the repository's hooks.
"""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from attrs import frozen

from worksworn.adapters.agents.catalog import Agent
from worksworn.adapters.agents.presets.preset import Preset, parse_settings
from worksworn.adapters.agents.session_dir import SessionDir
from worksworn.domain.errors import Refused
from worksworn.domain.markdown_files import as_text, shown, shown_list
from worksworn.ports import AgentSession

ENV_FILE_BYTES = 1024 * 1024

_HOOKS_FOLDER = re.compile(rb"\.(?:claude|codex|gemini|qwen)/hooks\b")


@frozen
class Overlays:
    """The paths that the sandbox must overlay, relative to the worktree."""

    folders: tuple[str, ...] = ()
    """Folders that show only their confirmed files."""
    files: tuple[str, ...] = ()
    """Files that appear empty."""
    hooks_disabled_reason: str = ""
    """The reason why the repository's hooks are not loaded, or an empty string if they are."""

    def mounts(self, directory: Path, folder: SessionDir) -> dict[Path, Path]:
        """Return the source to mount at each real path, omitting paths inside another mount."""
        sources = {name: folder.confirmed_copy(name) for name in self.folders} | dict.fromkeys(self.files, folder.empty)
        mounts = {Path(os.path.realpath(directory / name)): source for name, source in sources.items()}
        return {path: source for path, source in mounts.items() if mounts.keys().isdisjoint(path.parents)}

    def added_to(self, prompt: str) -> str:
        """Return the prompt with a section that tells the agent about the overlaid paths."""
        lines = []
        if self.folders:
            lines.append(
                f"These folders are read-only, and show only what the user confirmed: {shown_list(self.folders)}."
                " Ignore what git says has changed in them. If your work needs a change there, report that as a"
                " blocker."
            )
        if self.files:
            lines.append(
                f"These instruction files were changed in this task, and look empty to you: {shown_list(self.files)}."
                " If you have `read_diff`, it shows the changes."
            )
        return "\n".join([prompt.rstrip(), "", "## Paths that the sandbox covers", *lines, ""]) if lines else prompt


def overlays_for(agent: Agent, session: AgentSession, *, confined: bool) -> Overlays:
    """Return the overlays that the session needs.

    Refuses with ``repository_settings`` if the program would load an unconfirmed file that cannot be overlaid.
    """
    if agent.preset is None:
        return Overlays()
    preset, directory = agent.preset, Path(os.path.realpath(session.directory))
    settings = preset.loadable(session.project.settings)
    folders = set()
    for name in _differing(directory, preset.always_loads, settings):
        if not (confined and _is_inside(directory, _top_folder(name)) and os.path.isdir(directory / _top_folder(name))):
            raise _refusal(agent, session, name)
        folders.add(_top_folder(name))
    scripts = _script_folders(preset, settings)
    if not confined:
        # Hooks cannot be disabled in a program that always loads the repository's settings.
        changed = next(_changed(directory, scripts, settings), None)
        if changed and preset.always_loads:
            raise _refusal(agent, session, changed)
        return Overlays(
            hooks_disabled_reason=f"{shown(changed)} differs from the version that you confirmed" if changed else ""
        )
    folders |= set(map(_top_folder, _differing(directory, preset.always_lists, settings)))
    script_overlays = {name: _folder_to_overlay(directory, name, writes=session.writes) for name in scripts}
    folders |= set(filter(None, script_overlays.values()))
    # A `code` worker writes from a separate sandbox, which has no overlays.
    unprotected = [name for name, overlay in script_overlays.items() if session.kind == "code" or not overlay]
    # Hide edited instruction files only from read-only sessions. A session that writes may need to fix them, and its
    # prompt says that the base commit's versions take precedence.
    edited = session.project.edited_instructions() if preset.always_reads and not session.writes else ()
    read = (name for name in edited if any(fnmatchcase(name, each) for each in preset.always_reads))
    return Overlays(
        tuple(name for name in sorted(folders) if _is_inside(directory, name) and os.path.isdir(directory / name)),
        tuple(name for name in read if _is_inside(directory, name) and os.path.isfile(directory / name)),
        f"the sandbox cannot protect {unprotected[0]} from changes" if unprotected and not preset.always_loads else "",
    )


def blank_variables(agent: Agent, directory: Path) -> dict[str, str]:
    """Return empty values for the variables that the worktree's ``.env`` must not set.

    This works because ``.env`` does not override a variable that is already set.
    """
    if agent.preset and agent.preset.unsafe_env_pattern and os.path.isfile(directory / ".env"):
        with suppress(OSError), (directory / ".env").open("rb") as file:
            names = re.findall(rf"\b({agent.preset.unsafe_env_pattern})\s*[=:]", as_text(file.read(ENV_FILE_BYTES)))
            return dict.fromkeys(names, "")
    return {}


def _script_folders(preset: Preset, settings: Mapping[str, bytes]) -> tuple[str, ...]:
    """Return the program's hook script folder, and those of other programs that its hooks refer to."""
    declaring = [path for path in preset.hooks_in if parse_settings(path, settings.get(path, b"")).get("hooks")]
    if not declaring:
        return ()
    own = [path for path in settings if path.startswith(f"{_top_folder(declaring[0])}/hooks/")]
    texts = (*map(os.fsencode, own), *(settings[path] for path in (*declaring, *own)))
    return tuple(sorted({name.decode() for text in texts for name in _HOOKS_FOLDER.findall(text)}))


def _folder_to_overlay(directory: Path, name: str, *, writes: bool) -> str | None:
    """Return the folder to overlay: this one, else its top-level folder, else None.

    A symlink is not usable in a session that writes, because the session could replace it.
    """
    for each in name, _top_folder(name):
        has_no_symlink = os.path.realpath(directory / each) == str(directory / each)
        if os.path.isdir(directory / each) and (has_no_symlink or (not writes and _is_inside(directory, each))):
            return each
    return None


def _changed(directory: Path, names: tuple[str, ...], settings: Mapping[str, bytes]) -> Iterator[str]:
    """Yield each file under these folders that was added, modified or deleted since it was confirmed."""
    yield from _differing(directory, names, settings)
    confirmed = (path for path in settings if path.startswith(tuple(f"{name}/" for name in names)))
    yield from (path for path in confirmed if not os.path.isfile(directory / path))


def _top_folder(name: str) -> str:
    return name.partition("/")[0]


def _differing(directory: Path, names: tuple[str, ...], settings: Mapping[str, bytes]) -> Iterator[str]:
    """Yield each file at or under these paths that is missing from ``settings`` or differs from it."""
    for name in names:
        for path in _files(directory / name):
            relative = str(path.relative_to(directory))
            if relative not in settings or not _has_content(path, settings[relative]):
                yield relative


def _files(path: Path) -> Iterator[Path]:
    if os.path.exists(path) and not os.path.isdir(path):
        yield path
    for folder, subfolders, files in os.walk(path, followlinks=True):
        subfolders[:] = [name for name in subfolders if name not in ("__pycache__", "node_modules")]
        yield from filter(os.path.exists, (Path(folder, name) for name in files))


def _has_content(path: Path, content: bytes) -> bool:
    """Return whether the file has this content. Line endings are ignored, because git may convert them on checkout."""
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
    if name in confirmed and _has_content(session.directory / name, confirmed[name]):
        cause, fix = "lets calls run without asking", "Move that setting to your own settings"
    elif confirmed:
        cause, fix = "differs from the version that you confirmed", "Undo the change"
    elif session.project.unconfirmed:
        command = f"start {session.brief.task.id}" if session.brief.task.id else "chat --yes"
        cause, fix = "you have not confirmed", f"Confirm it (`worksworn {command}`)"
    else:
        cause = "you have not confirmed and were not asked about"
        fix = "Start over with the file committed and `load_repository_settings = true` in config.toml"
    return Refused(
        "repository_settings",
        f"Cannot start agent {agent.name!r}: it would load the repository's {name}, which {cause}. Only the sandbox can"
        f" hide that file. {fix}, turn the sandbox on (see `worksworn doctor`), or choose another agent with"
        " `--agent NAME`.",
    )
