"""Confines a command with bubblewrap, so that it writes only to allowed paths and cannot see worksworn's home.

The rest of the file system is visible and read-only. Folders where the user's programs keep their sockets, such as /tmp
and /run, are replaced with empty ones, and only the paths that the command needs are mounted back. The network is
shared with the machine.
"""

import logging
import os
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Literal

from worksworn.adapters.checkout_root import venv_beside
from worksworn.adapters.git import Git
from worksworn.adapters.git.disk import read_line
from worksworn.adapters.git.repo_context import RepoContext, context_at
from worksworn.adapters.git.worktree.other_checkouts import checkouts_in
from worksworn.adapters.private_files import as_storage_fault, make_folder
from worksworn.config import Config
from worksworn.domain.errors import Refused

PROBE_TIMEOUT_S = 30

_SYSTEM = ("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc")
_ISOLATION = ("--unshare-pid", "--unshare-ipc", "--die-with-parent", "--new-session")
_PRIVATE = ("/tmp", "/var/tmp", "/run")
# These are in /run or often link into it, and are needed for DNS and for the programs of NixOS.
_NEEDED_FROM_RUN = ("/etc/resolv.conf", "/run/current-system", "/run/opengl-driver")
# These tools fail or warn if their cache is read-only. A temporary cache is safe, because nothing that they install
# refers to it.
_CACHES = {
    "npm_config_cache": "~/.npm",
    "PIP_CACHE_DIR": "~/.cache/pip",
    "UV_CACHE_DIR": "~/.cache/uv",
    "GOCACHE": "~/.cache/go-build",
}
_MAX_LINKS = 40

APPARMOR_RESTRICTION = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
"""The kernel setting with which Ubuntu 24.04 prevents bubblewrap from starting."""
_APPARMOR_PROFILE = "bwrap-userns-restrict"
_APPARMOR_FIX = (
    "AppArmor restricts user namespaces here, as on Ubuntu 24.04. Load Ubuntu's profile for /usr/bin/bwrap with"
    " `sudo apt install apparmor-profiles"
    f" && sudo cp /usr/share/apparmor/extra-profiles/{_APPARMOR_PROFILE} /etc/apparmor.d/"
    f" && sudo apparmor_parser -r /etc/apparmor.d/{_APPARMOR_PROFILE}`"
)

_Access = Literal["read", "write", "private", "hidden"]
_probe_lock = Lock()


class Sandbox:
    """Wraps commands in bubblewrap according to the ``sandbox`` setting. Its methods block, and are thread-safe."""

    def __init__(self, home: Path, config: Config) -> None:
        self._home = _real(home)
        self._config = config
        self._git = Git(home, config)
        self._program: str | None = None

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
        if self._config.sandbox == "off":
            return False
        reason = self.unavailable_reason()
        if reason and self._config.sandbox == "required":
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
    ) -> tuple[str, ...] | None:
        """Return ``command`` wrapped in bubblewrap, or None if it is to run unconfined. Refuses as ``confines`` does.

        Start the result on a thread that outlives it, because it is killed when that *thread* ends. Paths that do not
        exist are skipped. A program that cannot be started results in exit status 126 or 127.

        - ``directory`` is the working directory, which is writable if ``writes`` is true.
        - ``readable`` and ``writable`` are further paths to make visible or writable.
        - ``git_file`` is a writable file to mount over the directory's ``.git`` file.
        - ``offline`` disables the network, and ignores the ``sandbox_writable`` setting.
        - ``overlays`` maps paths to the files or folders to mount over them, read-only.
        """
        if not self.confines():
            return None
        assert self._program
        with as_storage_fault(f"prepare the sandbox for {directory}"):
            make_folder(self._home)
            make_folder(root := self._git.checkout_root)
            mounts = _MountTable(self._home, root)
            own = [directory, *([venv_beside(directory)] if self._is_managed(directory) else [])]
            mounts.make_writable(
                [*(own if writes else []), *writable, *(() if offline else self.configured_writable_paths())]
            )
            mounts.make_read_only([*([] if writes else own), *self._git_paths(directory), *(overlays or ())])
            mounts.make_visible([*readable, *_files_in_command(command), *_installation(), *_search_path()])
            mounts.make_visible(path for path in self._tool_paths(directory) if not self._is_managed(path))
            git_mount = ("--bind", str(git_file), str(_real(directory) / ".git")) if git_file else ()
            overlay_mounts = (
                word for path, source in (overlays or {}).items() for word in ("--ro-bind", str(source), str(path))
            )
            options = (
                *mounts.options(),
                *git_mount,
                *overlay_mounts,
                *_environment_options(mounts),
                "--chdir",
                str(_real(directory)),
            )
        return _bubblewrap_command(self._program, (*options, *["--unshare-net"] * offline), command)

    def configured_writable_paths(self) -> Iterator[str]:
        """Yield the paths in ``sandbox_writable``. Refuses with ``invalid_config`` if one is not absolute."""
        for entry in self._config.sandbox_writable:
            if "\0" in entry or not os.path.isabs(path := os.path.expanduser(entry)):
                raise Refused(
                    "invalid_config",
                    f"Cannot use {entry!r} in `sandbox_writable`: it is not an absolute path. Use a path that starts"
                    " with / or ~.",
                )
            yield path

    def hides_part_of(self, folder: Path) -> bool:
        """Return whether a resolved folder is inside the home or the checkout root, or contains either."""
        hidden = self._home, self._git.checkout_root
        return self._is_managed(folder) or any(path.is_relative_to(folder) for path in hidden)

    def _is_managed(self, path: Path) -> bool:
        """Return whether the path is inside the home or the checkout root."""
        return any(map(_real(path).is_relative_to, (self._home, self._git.checkout_root)))

    def _git_paths(self, directory: Path) -> list[Path]:
        """Return the git paths to protect. Write access would let a command add a hook, a filter or a merge driver."""
        context = context_at(self._git, directory)
        if context is None or not (context.common_dir / "objects").is_dir():
            return []
        return [
            directory / ".git",
            context.git_dir,
            context.common_dir,
            *(_submodules(context) if self._is_managed(directory) else ()),
        ]

    def _tool_paths(self, directory: Path) -> Iterator[Path]:
        """Yield the paths that the user's tools may need: their home directory, checkouts and Python environments."""
        named = (os.environ.get(name) for name in ("HOME", "VIRTUAL_ENV", "CONDA_PREFIX"))
        folders = [Path(path) for path in (*named, *sys.path, *_NEEDED_FROM_RUN) if path]
        # Follow .git only in a checkout that worksworn made. Anywhere else, an agent may have written it.
        if self._is_managed(directory) and (context := context_at(self._git, directory)):
            folders += [path for path in _repository_folders(context.common_dir) if not self._is_managed(path)]
        yield from folders
        for folder in (*(path.parent for path in _search_path()), *(path / ".venv" for path in (directory, *folders))):
            if os.path.isfile(folder / "pyvenv.cfg"):
                yield folder
                if os.path.isfile(python := _real(folder / "bin/python")) and python.parent.name == "bin":
                    yield from (folder / "bin/python", python.parents[1])


def could_not_start(status: int, output: str) -> bool:
    """Return whether bubblewrap failed before it started the command. It has no distinct exit status for that."""
    return status == 1 and output.startswith("bwrap: ") and output.count("\n") == 1


class _MountTable:
    """The mounts that make up a command's view of the file system. A path has the access of its nearest mount.

    ``private`` is an empty writable folder, and ``hidden`` is an empty read-only one.
    """

    def __init__(self, home: Path, checkout_root: Path) -> None:
        private = (*_PRIVATE, os.environ.get("XDG_RUNTIME_DIR", ""))
        self._mounts: dict[Path, _Access] = {_real(path): "private" for path in private if os.path.isdir(path)}
        self._mounts |= {Path("/"): "read", home: "hidden", checkout_root: "hidden"}
        self._links: dict[Path, str] = {}

    def access(self, real: Path) -> _Access:
        return next(self._mounts[path] for path in (real, *real.parents) if path in self._mounts)

    def make_writable(self, paths: Sequence[str | Path]) -> None:
        """Make these paths writable."""
        real_paths = {_real(path) for path in paths}
        for path in paths:
            # Skip a path behind a symlink in a writable folder: an agent may have created the link, to point anywhere.
            if all(real_paths.isdisjoint(link.parents) for link in _links_in(path)):
                self._mount(path, "write")

    def make_read_only(self, paths: Iterable[Path]) -> None:
        """Make these paths read-only, even inside a writable folder."""
        for path in paths:
            self._mount(path, "read")
        # A mount point cannot be renamed, but a writable folder above it could be renamed and replaced with a forged
        # copy. So make those folders mount points too.
        for path in [path for path, access in self._mounts.items() if access in ("read", "hidden")]:
            self._mounts |= {parent: "write" for parent in path.parents if self.access(parent) == "write"}

    def make_visible(self, paths: Iterable[str | Path]) -> None:
        """Make these paths visible, without reducing any existing access."""
        for path in sorted(set(paths), key=_real):
            if _real(path) not in self._mounts and self._is_empty(_real(path)):
                self._mount(path, "read")
            self._links |= _links_in(path)

    def options(self) -> Iterator[str]:
        """Yield the bubblewrap arguments for these mounts."""
        for path, access in sorted(self._mounts.items()):
            if access in ("private", "hidden"):
                yield from ("--tmpfs", str(path))
            elif path != path.parent:
                yield from ("--bind" if access == "write" else "--ro-bind", str(path), str(path))
        for link, target in self._links.items():
            if self._is_empty(link):
                yield from ("--symlink", target, str(link))
        # If the hidden home were writable, `worksworn` would create an empty log there and appear to work.
        for path in (path for path, access in self._mounts.items() if access == "hidden"):
            yield from ("--remount-ro", str(path))

    def _is_empty(self, real: Path) -> bool:
        return self.access(real) in ("private", "hidden")

    def _mount(self, path: str | Path, access: _Access) -> None:
        if os.path.exists(path) and self._mounts.get(_real(path)) != "hidden":
            self._mounts[_real(path)] = access
            self._links |= _links_in(path)


def _real(path: str | Path) -> Path:
    return Path(os.path.realpath(path))


def _links_in(path: str | Path) -> dict[Path, str]:
    """Return the target of each symlink that is followed to resolve the path, keyed by the link's real location."""
    links: dict[Path, str] = {}
    waiting = [Path(path).absolute()]
    while waiting and len(links) < _MAX_LINKS:
        last = waiting.pop()
        for step in filter(os.path.islink, (last, *last.parents)):
            if (link := _real(step.parent) / step.name) not in links:
                links[link] = os.readlink(link)
                waiting.append(link.parent / links[link])
    return links


def _files_in_command(command: Sequence[str]) -> list[str]:
    """Return the existing files that the command names by absolute path, such as the program and its script."""
    return [word for word in command if os.path.isabs(word) and os.path.isfile(word)]


def _installation() -> list[str | Path]:
    return [sys.executable, sys.prefix, sys.base_prefix, Path(__file__).parents[1]]


def _search_path() -> list[Path]:
    return [Path(entry) for entry in os.get_exec_path() if os.path.isabs(entry)]


def _submodules(context: RepoContext) -> Iterator[Path]:
    """Yield each submodule's ``.git`` file, or its whole folder if it is not checked out.

    These must be read-only, because git uses the configuration of any repository that it finds there.
    """
    for entry in context.run(
        "ls-files", "--stage", "-z", keep=lambda entry: entry.startswith(b"160000"), slow=True
    ).paths:
        folder = _real(context.directory) / entry.partition("\t")[2]
        inner = context_at(context.git, folder)
        if inner and inner.git_dir.is_relative_to(context.git_dir):
            yield from (folder / ".git", *_submodules(inner))
        elif _real(folder) == folder:
            yield folder


def _repository_folders(common_dir: Path) -> list[Path]:
    """Return a repository's checkouts and its alternate object stores."""
    borrowed = [
        common_dir / "objects" / line for line in read_line(common_dir / "objects/info/alternates").splitlines()
    ]
    return [*checkouts_in(common_dir), *borrowed]


def _environment_options(mounts: _MountTable) -> Iterator[str]:
    yield from ("--setenv", "TMPDIR", "/tmp", "--unsetenv", "SSH_AUTH_SOCK", "--unsetenv", "DBUS_SESSION_BUS_ADDRESS")
    for name, default in _CACHES.items():
        if mounts.access(_real(os.environ.get(name) or os.path.expanduser(default))) != "write":
            yield from ("--setenv", name, f"/tmp/.cache/{name.lower()}")


def _bubblewrap_command(program: str, options: Sequence[str], command: Sequence[str]) -> tuple[str, ...]:
    """Return the full bubblewrap command line."""
    start = (program, *_SYSTEM, *_ISOLATION, *_drop_root_options(), *options, "--")
    # `env` would treat a path that contains "=" as a variable assignment.
    if not _env_sets_signals() or "=" in program + command[0]:
        return (*start, "/bin/sh", "-c", 'exec "$@"', "sh", *command)
    # Bubblewrap ignores SIGTERM. If it exited, every process inside would be killed with no time to clean up.
    return ("/usr/bin/env", "--ignore-signal=TERM", *start, "/usr/bin/env", "--default-signal=TERM", *command)


def _drop_root_options() -> Iterator[str]:
    """Yield the arguments that remove root's privileges, if worksworn runs as root."""
    # Also change the uid, because tar and npm misbehave as a root user without capabilities.
    if os.geteuid() == 0:
        yield from ("--unshare-user", "--uid", "65534", "--gid", "65534", "--cap-drop", "ALL")
    # Even with another uid, the process owns the kernel's settings, and some of those name a program to run.
    if os.access("/proc/sys/kernel/core_pattern", os.W_OK):
        yield from ("--ro-bind", "/proc/sys", "/proc/sys")


@cache
def _env_sets_signals() -> bool:
    """Return whether `env` supports --ignore-signal and --default-signal, as GNU coreutils does since 8.31."""
    return _error_from(("/usr/bin/env", "--ignore-signal=INT", "--default-signal=TERM", "/bin/sh", "-c", ":")) is None


@cache
def _probe(program: str) -> str | None:
    """Try to start bubblewrap. Return the error and its fix, or None if it works."""
    if error := _error_from(_bubblewrap_command(program, ("--tmpfs", "/tmp"), ("/bin/sh", "-c", ":"))):
        fix = _APPARMOR_FIX if _apparmor_restricts_namespaces() else "Allow it to create user namespaces"
        return f"{program} cannot start ({error}). {fix}, then restart worksworn"
    return None


def _apparmor_restricts_namespaces() -> bool:
    with suppress(OSError):
        return APPARMOR_RESTRICTION.read_bytes().strip() == b"1"
    return False


def _error_from(command: Sequence[str]) -> str | None:
    """Run the command, and return its error message, or None if it succeeds."""
    try:
        done = subprocess.run(command, cwd="/", input=b"", capture_output=True, timeout=PROBE_TIMEOUT_S)
    except OSError as error:
        return str(error)
    except subprocess.TimeoutExpired:
        return f"no answer in {PROBE_TIMEOUT_S} s"
    stderr = done.stderr.decode(errors="replace").strip()[-500:]
    return (stderr or f"exit status {done.returncode}") if done.returncode else None


@cache
def _warn_once(reason: str) -> None:
    logging.getLogger("worksworn").warning("Sessions and checks run unconfined: %s.", reason)
