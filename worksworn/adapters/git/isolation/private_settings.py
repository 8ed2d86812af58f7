"""Gives a private git directory its own configuration, global configuration and hooks, with the user's values."""

import os
import re
import shlex
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from worksworn.adapters.git.disk import read_line
from worksworn.adapters.git.repo_context import RepoContext

GLOBAL_CONFIG = "global-config"
Setting = tuple[str, str | None]
"""A key, and its value. A key without a value means true."""

# These describe the layout of the user's git directory, or have already been followed.
_NOT_COPIED = re.compile(
    r"core\.(bare|worktree|hookspath)|extensions\.(refstorage|worktreeconfig|relativeworktrees)|include(if\..*)?\.path"
)
_OVERRIDES: tuple[Setting, ...] = (
    ("core.bare", "false"),
    # The reflogs show where HEAD has been.
    ("core.logallrefupdates", "true"),
    # Background maintenance would outlive the program, for a directory that is about to be deleted.
    ("gc.auto", "0"),
    ("maintenance.auto", "false"),
)


def write_config(linked: RepoContext, private: Path) -> None:
    """Write the local and the global configuration. A file that the setup has changed is kept."""
    scoped = read_config(linked)
    local = [pair for scope, pair in scoped if scope in ("local", "worktree") and not _NOT_COPIED.fullmatch(pair[0])]
    local += [*_hooks_setting(scoped, private), *_lfs_storage(linked, scoped), *_OVERRIDES]
    _write_unless_edited(private / "config", local)
    _write_unless_edited(private / GLOBAL_CONFIG, [("include.path", file) for file in global_config_files()])


def read_config(context: RepoContext) -> list[tuple[str, Setting]]:
    """Return each of the user's settings with its scope, from the weakest to the strongest."""
    fields = context.run("config", "--list", "--show-scope", "-z").paths
    entries = ((scope, entry.partition("\n")) for scope, entry in zip(fields[::2], fields[1::2], strict=True))
    return [(scope, (key, value if given else None)) for scope, (key, given, value) in entries if scope != "command"]


def global_config_files() -> list[str]:
    """Return the user's global files. Git expands the ~ each time, so a test suite that sets HOME stays isolated."""
    if (named := os.environ.get("GIT_CONFIG_GLOBAL")) is not None:
        return [os.path.abspath(named)] if named else []
    if "HOME" not in os.environ:
        return []
    return [f"{os.environ.get('XDG_CONFIG_HOME') or '~/.config'}/git/config", "~/.gitconfig"]


def _hooks_setting(scoped: list[tuple[str, Setting]], private: Path) -> Iterator[Setting]:
    paths = [(scope, value or "") for scope, (key, value) in scoped if key == "core.hookspath"]
    if paths and _is_in_checkout(paths[-1][1]):
        yield "core.hookspath", paths[-1][1]
    elif any(scope in ("system", "global") for scope, _ in paths):
        # Set the key only to override it, because pre-commit refuses to install its hook while it is set.
        yield "core.hookspath", str(private / "hooks")


def _is_in_checkout(path: str) -> bool:
    return not path.startswith(("/", "~", "%(")) and Path(os.path.normpath(path)).parts[:1] != (os.pardir,)


def _lfs_storage(linked: RepoContext, scoped: list[tuple[str, Setting]]) -> Iterator[Setting]:
    # Git LFS finds the default storage through the alternates. Another one is relative to the user's git directory.
    for _, (key, value) in scoped:
        if key == "lfs.storage" and value:
            yield key, str(linked.common_dir / value)


def _write_unless_edited(file: Path, settings: Iterable[Setting]) -> None:
    given = file.with_name(f"{file.name}.given")
    if read_line(file) == read_line(given):
        for copy in (file, given):
            copy.write_bytes(config_text(settings))


def config_text(settings: Iterable[Setting]) -> bytes:
    """Return the settings in the syntax of git-config(1)."""
    lines, previous = [], None
    for key, value in settings:
        group, _, name = key.rpartition(".")
        section, dotted, subsection = group.partition(".")
        if group != previous:
            lines.append(f"[{section} {_quoted(subsection)}]\n" if dotted else f"[{section}]\n")
        lines.append(f"\t{name}\n" if value is None else f"\t{name} = {_quoted(value)}\n")
        previous = group
    return os.fsencode("".join(lines))


def _quoted(text: str) -> str:
    return '"{}"'.format(text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n"))


def copy_hooks(linked: RepoContext, private: Path) -> None:
    """Give the private directory the user's hooks, as files that can be replaced without changing the user's."""
    source, target = linked.hooks_folder(), private / "hooks"
    target.mkdir()
    if source.is_relative_to(linked.directory) or not source.is_dir():
        return
    is_default = source == linked.common_dir / "hooks"
    for hook in (hook for hook in source.iterdir() if hook.suffix != ".sample"):
        if hook.is_file() and os.access(hook, os.X_OK) and (hook.is_symlink() or not is_default):
            # Such a hook often finds other files through its own path, so it must run where it is.
            (target / hook.name).write_bytes(os.fsencode(f'#!/bin/sh\nexec {shlex.quote(str(hook))} "$@"\n'))
            (target / hook.name).chmod(0o700)
        elif is_default and hook.is_dir():
            shutil.copytree(hook, target / hook.name, ignore_dangling_symlinks=True)
        elif is_default and hook.is_file():
            shutil.copy(hook, target)
