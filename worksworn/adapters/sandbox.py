"""Confines a command with bubblewrap, so that it writes only to allowed paths and cannot see worksworn's home.

The rest of the file system is visible and read-only. Folders where the user's programs keep their sockets, such as /tmp
and /run, are replaced with empty ones, and only the paths that the command needs are mounted back. The network is
shared with the machine.
"""

import logging
import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import filterfalse
from pathlib import Path
from threading import Lock
from typing import Literal

from worksworn.adapters.checkout_root import venv_beside
from worksworn.adapters.confinement.bubblewrap import bubblewrap_command, error_from
from worksworn.adapters.confinement.credentials import Credentials
from worksworn.adapters.confinement.git_paths import repository_folders, submodule_paths
from worksworn.adapters.confinement.host_tokens import Tokens
from worksworn.adapters.confinement.mounts import MountTable, real_path
from worksworn.adapters.confinement.token_files import stand_ins
from worksworn.adapters.confinement.tool_storage import environment_options
from worksworn.adapters.git import Git
from worksworn.adapters.git.repo_context import context_at
from worksworn.adapters.private_files import as_storage_fault, make_folder
from worksworn.config import Config, ConfigSource, source_of
from worksworn.domain.errors import Refused

# These are in /run or often link into it, and are needed for DNS and for the programs of NixOS.
_NEEDED_FROM_RUN = ("/etc/resolv.conf", "/run/current-system", "/run/opengl-driver")
APPARMOR_RESTRICTION = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
"""The kernel setting with which Ubuntu 24.04 prevents bubblewrap from starting."""
_APPARMOR_PROFILE = "bwrap-userns-restrict"
_APPARMOR_FIX = (
    "AppArmor restricts user namespaces here, as on Ubuntu 24.04. Load Ubuntu's profile for /usr/bin/bwrap with"
    " `sudo apt install apparmor-profiles"
    f" && sudo cp /usr/share/apparmor/extra-profiles/{_APPARMOR_PROFILE} /etc/apparmor.d/"
    f" && sudo apparmor_parser -r /etc/apparmor.d/{_APPARMOR_PROFILE}`"
)

_probe_lock = Lock()


class Sandbox:
    """Wraps commands in bubblewrap according to the ``sandbox`` setting. Its methods block, and are thread-safe.

    ``other_homes`` are hidden as ``home`` is.
    """

    def __init__(self, home: Path, config: Config | ConfigSource, other_homes: Iterable[Path] = ()) -> None:
        self._home = real_path(home)
        self._other_homes = [real_path(path) for path in other_homes if os.path.isdir(path)]
        self._config = source_of(config)
        self._git = Git(home, config)
        self._program: str | None = None

    def credentials(self, untrusted: bool) -> Credentials:
        """Return what to keep from a command, which depends on whether it is for an untrusted task."""
        return Credentials(self._config(), untrusted)

    def unavailable_reason(self) -> str | None:
        """Return why bubblewrap cannot be used on this machine and how to fix that, or None if it works."""
        with _probe_lock:
            found = self._program or shutil.which("bwrap")
            if found is None:
                return "bubblewrap is not installed. Install the package `bubblewrap` (Linux only)"
            self._program = os.path.abspath(found)
            return _probe(self._program)

    def confines(self) -> bool:
        """Return whether commands are confined.

        Refuses with ``sandbox_unavailable`` if the sandbox is required and cannot be used.
        """
        if self._config().sandbox == "off":
            return False
        reason = self.unavailable_reason()
        if reason and self._config().sandbox == "required":
            fix = f'Or set `sandbox = "auto"` in {self._home / "config.toml"} to run without one.'
            raise Refused(
                "sandbox_unavailable", f"Cannot run sessions or checks: a sandbox is required, but {reason}. {fix}"
            )
        if reason and self._program:
            with _probe_lock:
                _warn_once(reason)
        return reason is None

    def confine(
        self,
        command: Sequence[str],
        *,
        directory: Path,
        writes: bool,
        readable: Iterable[str | Path] = (),
        writable: Iterable[str | Path] = (),
        git_file: Path | None = None,
        offline: bool = False,
        overlays: Mapping[Path, Path] | None = None,
        secret: Iterable[Path] = (),
        untrusted: bool = False,
    ) -> tuple[str, ...] | None:
        """Return ``command`` wrapped in bubblewrap, or None if it is to run unconfined. Refuses as ``confines`` does.

        Start the result on a thread that outlives it, because it is killed when that *thread* ends. Paths that do not
        exist are skipped. A program that cannot be started results in exit status 126 or 127.

        - ``directory`` is the working directory, which is writable if ``writes`` is true.
        - ``readable`` and ``writable`` are further paths to make visible or writable.
        - ``git_file`` is a writable file to mount over the directory's ``.git`` file.
        - ``offline`` disables the network, and ignores the ``sandbox_writable`` setting.
        - ``overlays`` maps paths to the files or folders to mount over them, read-only.
        - ``secret`` are files and folders to show as empty, except for what the other arguments or the settings name.
        - ``untrusted`` hides the code hosts' credentials whatever the settings name.
        """
        if not self.confines():
            return None
        assert self._program
        with as_storage_fault(f"prepare the sandbox for {directory}"):
            make_folder(self._home)
            make_folder(root := self._git.checkout_root)
            mounts = MountTable((self._home, root, *self._other_homes))
            own = [directory, *([venv_beside(directory)] if self._is_managed(directory) else [])]
            credentials = self.credentials(untrusted)
            barred = credentials.barred_paths()
            shared = [] if offline else self.configured_paths("sandbox_writable")
            mounts.make_writable([*(own if writes else []), *writable, *_outside(shared, barred)])
            mounts.make_read_only([*([] if writes else own), *self._git_paths(directory), *(overlays or ())])
            needed = [*readable, *_files_in_command(command), *_installation(), *_search_path()]
            mounts.make_visible(needed)
            mounts.make_visible(path for path in self._tool_paths(directory) if not self._is_managed(path))
            allowed = [path for path in self.configured_paths("sandbox_readable") if not self._is_managed(path)]
            mounts.hide((*barred, *_outside(secret, allowed)), self._empty_file())
            mounts.make_visible([*_outside(allowed, barred), *needed])
            if tokens := credentials.barred():
                mounts.replace(self._files_without(tokens, directory))
            git_mount = ("--bind", str(git_file), str(real_path(directory) / ".git")) if git_file else ()
            overlay_mounts = (
                word for path, source in (overlays or {}).items() for word in ("--ro-bind", str(source), str(path))
            )
            options = (
                *mounts.options(),
                *git_mount,
                *overlay_mounts,
                *environment_options(mounts, credentials.known() | tokens),
                "--chdir",
                str(real_path(directory)),
            )
        return bubblewrap_command(self._program, (*options, *["--unshare-net"] * offline), command)

    def configured_paths(self, key: Literal["sandbox_writable", "sandbox_readable"]) -> Iterator[Path]:
        """Yield the paths in this setting. Refuses with ``invalid_config`` if one is not absolute."""
        for entry in getattr(self._config(), key):
            if "\0" in entry or not os.path.isabs(path := os.path.expanduser(entry)):
                raise Refused(
                    "invalid_config",
                    f"Cannot use {entry!r} in `{key}`: it is not an absolute path. Use a path that starts with / or ~.",
                )
            yield Path(path)

    def hides_part_of(self, folder: Path) -> bool:
        """Return whether a resolved folder is inside the home or the checkout root, or contains either."""
        hidden = self._home, self._git.checkout_root
        return self._is_managed(folder) or any(path.is_relative_to(folder) for path in hidden)

    def _empty_file(self) -> Path:
        path = self._home / "empty"
        if not path.exists():
            path.touch(0o600)
        return path

    def _files_without(self, tokens: Tokens, directory: Path) -> dict[Path, Path]:
        """Return stand-ins for the user's settings files. An agent's login shell would read a token from one again."""
        context = context_at(self._git, directory) if self._is_managed(directory) else None
        git_dir = context.common_dir if context else None
        checkouts = repository_folders(git_dir) if git_dir else [directory]
        return stand_ins(tokens, filterfalse(self._is_managed, checkouts), git_dir, self._home / "without-tokens")

    def _is_managed(self, path: Path) -> bool:
        """Return whether the path is inside the home or the checkout root."""
        return any(map(real_path(path).is_relative_to, (self._home, self._git.checkout_root)))

    def _git_paths(self, directory: Path) -> list[Path]:
        """Return the git paths to protect. Write access would let a command add a hook, a filter or a merge driver."""
        context = context_at(self._git, directory)
        if context is None or not (context.common_dir / "objects").is_dir():
            return []
        return [
            directory / ".git",
            context.git_dir,
            context.common_dir,
            *(submodule_paths(context) if self._is_managed(directory) else ()),
        ]

    def _tool_paths(self, directory: Path) -> Iterator[Path]:
        """Yield the paths that the user's tools may need: their home directory, checkouts and Python environments."""
        named = (os.environ.get(name) for name in ("HOME", "VIRTUAL_ENV", "CONDA_PREFIX", "UV_PROJECT_ENVIRONMENT"))
        folders = [Path(path) for path in (*named, *sys.path, *_NEEDED_FROM_RUN) if path]
        # Follow .git only in a checkout that worksworn made. Anywhere else, an agent may have written it.
        if self._is_managed(directory) and (context := context_at(self._git, directory)):
            folders += [path for path in repository_folders(context.common_dir) if not self._is_managed(path)]
        yield from folders
        for folder in (*(path.parent for path in _search_path()), *(path / ".venv" for path in (directory, *folders))):
            if os.path.isfile(folder / "pyvenv.cfg"):
                yield folder
                if os.path.isfile(python := real_path(folder / "bin/python")) and python.parent.name == "bin":
                    yield from (folder / "bin/python", python.parents[1])


def could_not_start(status: int, output: str) -> bool:
    """Return whether bubblewrap failed before it started the command. It has no distinct exit status for that."""
    return status == 1 and output.startswith("bwrap: ") and output.count("\n") == 1


def _outside(paths: Iterable[Path], folders: Sequence[Path]) -> Iterator[Path]:
    return (path for path in paths if not _is_inside(path, folders))


def _is_inside(path: Path, folders: Sequence[Path]) -> bool:
    """Return whether the path is in one of the folders, or is a link that is, or leads into one."""
    places = real_path(path), real_path(path.parent) / path.name
    return any(place.is_relative_to(real_path(folder)) for place in places for folder in folders)


def _files_in_command(command: Sequence[str]) -> list[str]:
    """Return the existing files that the command names by absolute path, such as the program and its script."""
    return [word for word in command if os.path.isabs(word) and os.path.isfile(word)]


def _installation() -> list[str | Path]:
    return [sys.executable, sys.prefix, sys.base_prefix, Path(__file__).parents[1]]


def _search_path() -> list[Path]:
    return [Path(entry) for entry in os.get_exec_path() if os.path.isabs(entry)]


@cache
def _probe(program: str) -> str | None:
    """Try to start bubblewrap. Return the error and its fix, or None if it works."""
    if error := error_from(bubblewrap_command(program, ("--tmpfs", "/tmp"), ("/bin/sh", "-c", ":"))):
        fix = _APPARMOR_FIX if _apparmor_restricts_namespaces() else "Allow it to create user namespaces"
        return f"{program} cannot start ({error}). {fix}, then restart worksworn"
    return None


def _apparmor_restricts_namespaces() -> bool:
    with suppress(OSError):
        return APPARMOR_RESTRICTION.read_bytes().strip() == b"1"
    return False


@cache
def _warn_once(reason: str) -> None:
    logging.getLogger("worksworn").warning("Sessions and checks run unconfined: %s.", reason)
