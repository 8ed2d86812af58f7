"""Confines a command with bubblewrap: it writes only where it is told, and never sees the engine's home.

The machine's files are visible and read-only. The folders in which the person's programs listen on
sockets are replaced by empty ones, and what a command needs from those is put back. The network is shared.
"""

import logging
import os
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Literal

from worksworn.adapters import apparmor
from worksworn.adapters.git import Git
from worksworn.adapters.git.disk import read_line
from worksworn.adapters.git.repo_context import RepoContext, site_at
from worksworn.adapters.transcripts_and_artifacts import make_folder, storing
from worksworn.config import Config
from worksworn.domain.errors import Refused

PROBE_TIMEOUT_S = 30

_SYSTEM = ("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc")
_APART = ("--unshare-pid", "--unshare-ipc", "--die-with-parent", "--new-session")
_PRIVATE = ("/tmp", "/var/tmp", "/run")
# Often links into /run: name lookup, and the programs of NixOS.
_FROM_RUN = ("/etc/resolv.conf", "/run/current-system", "/run/opengl-driver")
# These tools fail or complain when their cache is read-only, and nothing that they install points into it.
_CACHES = {
    "npm_config_cache": "~/.npm",
    "PIP_CACHE_DIR": "~/.cache/pip",
    "UV_CACHE_DIR": "~/.cache/uv",
    "GOCACHE": "~/.cache/go-build",
}
_MOST_LINKS = 40

_Access = Literal["read", "write", "private", "hidden"]
_probing = Lock()


class Sandbox:
    """Its methods block, and any thread may call them."""

    def __init__(self, home: Path, config: Config) -> None:
        self._home = _real(home)
        self._config = config
        self._git = Git(home, config)
        self._program: str | None = None

    def obstacle(self) -> str | None:
        """Why bubblewrap cannot be used here, and the way out."""
        with _probing:
            found = self._program or shutil.which("bwrap")
            if found is None:
                return "bubblewrap is not installed; install the package `bubblewrap` (Linux only)"
            self._program = os.path.abspath(found)
            return _probe(self._program)

    def confines(self) -> bool:
        """Whether commands are confined. Refuses with ``sandbox_unavailable`` if they must be and cannot."""
        if self._config.sandbox == "off":
            return False
        obstacle = self.obstacle()
        if obstacle and self._config.sandbox == "required":
            way_out = f'Or set `sandbox = "auto"` in {self._home / "config.toml"} to run unconfined'
            raise Refused("sandbox_unavailable", f"a sandbox is required, but {obstacle}. {way_out}")
        if obstacle and self._program:
            with _probing:
                _warn_once(obstacle)
        return obstacle is None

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
        covered: Mapping[Path, Path] | None = None,
    ) -> tuple[str, ...] | None:
        """The command that runs ``command`` confined, or None if it is to run as it is. Refuses as ``confines`` does.

        Start it on a thread that outlives it, since it is killed when that *thread* ends. Paths that
        do not exist are left out. A program that cannot be started shows as exit status 126 or 127.
        ``git_file`` is a writable stand-in for the directory's ``.git`` file. ``offline`` takes the network away,
        and leaves writable only what is named here. ``covered`` maps paths to read-only stand-ins for them.
        """
        if not self.confines():
            return None
        assert self._program
        with storing(f"prepare the sandbox for {directory}"):
            make_folder(self._home)
            make_folder(root := self._git.checkout_root)
            view = _View(self._home, root)
            view.open([*([directory] if writes else []), *writable, *(() if offline else self.configured())])
            view.guard([*([] if writes else [directory]), *self._git_paths(directory), *(covered or ())])
            view.show([*readable, *_named_by(command), *_installation(), *_search_path()])
            view.show(path for path in self._surroundings(directory) if not self._is_ours(path))
            stand_in = ("--bind", str(git_file), str(_real(directory) / ".git")) if git_file else ()
            covers = (word for path, by in (covered or {}).items() for word in ("--ro-bind", str(by), str(path)))
            options = (*view.options(), *stand_in, *covers, *_variables(view), "--chdir", str(_real(directory)))
        return _wrapped(self._program, (*options, *["--unshare-net"] * offline), command)

    def configured(self) -> Iterator[str]:
        """The paths of ``sandbox_writable``. Refuses with ``invalid_config``."""
        for entry in self._config.sandbox_writable:
            if "\0" in entry or not os.path.isabs(path := os.path.expanduser(entry)):
                raise Refused(
                    "invalid_config", f"`sandbox_writable` has {entry!r}; give a path that starts with / or ~"
                )
            yield path

    def hides_part_of(self, folder: Path) -> bool:
        """Whether a resolved folder is inside the engine's home or its checkouts, or holds one of them."""
        hidden = self._home, self._git.checkout_root
        return self._is_ours(folder) or any(path.is_relative_to(folder) for path in hidden)

    def _is_ours(self, path: Path) -> bool:
        return any(map(_real(path).is_relative_to, (self._home, self._git.checkout_root)))

    def _git_paths(self, directory: Path) -> list[Path]:
        """Whoever can write to these can give git a hook, a filter or a merge driver to run."""
        site = site_at(self._git, directory)
        if site is None or not (site.common / "objects").is_dir():
            return []
        return [directory / ".git", site.git_dir, site.common, *(_submodules(site) if self._is_ours(directory) else ())]

    def _surroundings(self, directory: Path) -> Iterator[Path]:
        """What the person's tools may refer to: their home, their checkouts and their Python environments."""
        named = (os.environ.get(name) for name in ("HOME", "VIRTUAL_ENV", "CONDA_PREFIX"))
        folders = [Path(path) for path in (*named, *sys.path, *_FROM_RUN) if path]
        # Only in a checkout of ours is it certain that no agent wrote the .git that is followed here.
        if self._is_ours(directory) and (site := site_at(self._git, directory)):
            folders += [path for path in _users_folders(site.common) if not self._is_ours(path)]
        yield from folders
        for folder in (*(path.parent for path in _search_path()), *(path / ".venv" for path in (directory, *folders))):
            if os.path.isfile(folder / "pyvenv.cfg"):
                yield folder
                if os.path.isfile(python := _real(folder / "bin/python")) and python.parent.name == "bin":
                    yield from (folder / "bin/python", python.parents[1])


def could_not_start(status: int, output: str) -> bool:
    """Whether bubblewrap gave up before the command began. It has no exit status of its own for that."""
    return status == 1 and output.startswith("bwrap: ") and output.count("\n") == 1


class _View:
    """What a command sees of the files. Each path has the access of the deepest mount above it."""

    def __init__(self, home: Path, checkout_root: Path) -> None:
        private = (*_PRIVATE, os.environ.get("XDG_RUNTIME_DIR", ""))
        self._mounts: dict[Path, _Access] = {_real(path): "private" for path in private if os.path.isdir(path)}
        self._mounts |= {Path("/"): "read", home: "hidden", checkout_root: "hidden"}
        self._links: dict[Path, str] = {}

    def access(self, real: Path) -> _Access:
        return next(self._mounts[path] for path in (real, *real.parents) if path in self._mounts)

    def open(self, paths: Sequence[str | Path]) -> None:
        reals = {_real(path) for path in paths}
        for path in paths:
            # A link in a writable folder may be an agent's, and could lead anywhere.
            if all(reals.isdisjoint(link.parents) for link in _links_in(path)):
                self._mount(path, "write")

    def guard(self, paths: Iterable[Path]) -> None:
        """Make these read-only even inside a writable folder."""
        for path in paths:
            self._mount(path, "read")
        # A mount cannot be renamed, but a folder above it could be, and a forgery put in its place.
        for path in [path for path, access in self._mounts.items() if access in ("read", "hidden")]:
            self._mounts |= {parent: "write" for parent in path.parents if self.access(parent) == "write"}

    def show(self, paths: Iterable[str | Path]) -> None:
        """Make these visible, and take no access away."""
        for path in sorted(set(paths), key=_real):
            if _real(path) not in self._mounts and self._is_empty(_real(path)):
                self._mount(path, "read")
            self._links |= _links_in(path)

    def options(self) -> Iterator[str]:
        for path, access in sorted(self._mounts.items()):
            if access in ("private", "hidden"):
                yield from ("--tmpfs", str(path))
            elif path != path.parent:
                yield from ("--bind" if access == "write" else "--ro-bind", str(path), str(path))
        for link, target in self._links.items():
            if self._is_empty(link):
                yield from ("--symlink", target, str(link))
        # Or our own command line would start an empty log there, and seem to work.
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
    """Each symbolic link on the way to a path, by where it really is."""
    links: dict[Path, str] = {}
    waiting = [Path(path).absolute()]
    while waiting and len(links) < _MOST_LINKS:
        last = waiting.pop()
        for step in filter(os.path.islink, (last, *last.parents)):
            if (link := _real(step.parent) / step.name) not in links:
                links[link] = os.readlink(link)
                waiting.append(link.parent / links[link])
    return links


def _named_by(command: Sequence[str]) -> list[str]:
    """The program, and the script or other file that it is given."""
    return [word for word in command if os.path.isabs(word) and os.path.isfile(word)]


def _installation() -> list[str | Path]:
    return [sys.executable, sys.prefix, sys.base_prefix, Path(__file__).parents[1]]


def _search_path() -> list[Path]:
    return [Path(entry) for entry in os.get_exec_path() if os.path.isabs(entry)]


def _submodules(site: RepoContext) -> Iterator[Path]:
    """The ``.git`` file of each, or all of one that is not filled: git obeys whatever repository it finds there."""
    for entry in site.run("ls-files", "--stage", "-z", keep=lambda entry: entry.startswith(b"160000"), slow=True).paths:
        folder = _real(site.directory) / entry.partition("\t")[2]
        inner = site_at(site.git, folder)
        if inner and inner.git_dir.is_relative_to(site.git_dir):
            yield from (folder / ".git", *_submodules(inner))
        elif _real(folder) == folder:
            yield folder


def _users_folders(common: Path) -> list[Path]:
    """A repository's checkouts, and the object stores that it borrows from."""
    linked = [(file.parent / read_line(file)).parent for file in common.glob("worktrees/*/gitdir")]
    borrowed = [common / "objects" / line for line in read_line(common / "objects/info/alternates").splitlines()]
    return [*([common.parent] if common.name == ".git" else []), *linked, *borrowed]


def _variables(view: _View) -> Iterator[str]:
    yield from ("--setenv", "TMPDIR", "/tmp", "--unsetenv", "SSH_AUTH_SOCK", "--unsetenv", "DBUS_SESSION_BUS_ADDRESS")
    for name, usual in _CACHES.items():
        if view.access(_real(os.environ.get(name) or os.path.expanduser(usual))) != "write":
            yield from ("--setenv", name, f"/tmp/.cache/{name.lower()}")


def _wrapped(program: str, options: Sequence[str], command: Sequence[str]) -> tuple[str, ...]:
    start = (program, *_SYSTEM, *_APART, *_against_root(), *options, "--")
    # `env` would take a path with "=" in it for a variable.
    if not _env_sets_signals() or "=" in program + command[0]:
        return (*start, "/bin/sh", "-c", 'exec "$@"', "sh", *command)
    # If TERM ended bubblewrap, all inside would be killed at once, with no time to clean up.
    return ("/usr/bin/env", "--ignore-signal=TERM", *start, "/usr/bin/env", "--default-signal=TERM", *command)


def _against_root() -> Iterator[str]:
    # A root without its powers would confuse tar and npm, so it gets another name.
    if os.geteuid() == 0:
        yield from ("--unshare-user", "--uid", "65534", "--gid", "65534", "--cap-drop", "ALL")
    # Under any name it still owns the kernel's settings, some of which name a program to run.
    if os.access("/proc/sys/kernel/core_pattern", os.W_OK):
        yield from ("--ro-bind", "/proc/sys", "/proc/sys")


@cache
def _env_sets_signals() -> bool:
    """As GNU coreutils does since 8.31."""
    return _complaint(("/usr/bin/env", "--ignore-signal=INT", "--default-signal=TERM", "/bin/sh", "-c", ":")) is None


@cache
def _probe(program: str) -> str | None:
    if complaint := _complaint(_wrapped(program, ("--tmpfs", "/tmp"), ("/bin/sh", "-c", ":"))):
        way_out = apparmor.way_out() or "let it create user namespaces"
        return f"{program} cannot start ({complaint}); {way_out}, then start worksworn again"
    return None


def _complaint(command: Sequence[str]) -> str | None:
    try:
        done = subprocess.run(command, cwd="/", input=b"", capture_output=True, timeout=PROBE_TIMEOUT_S)
    except OSError as error:
        return str(error)
    except subprocess.TimeoutExpired:
        return f"no answer in {PROBE_TIMEOUT_S} s"
    said = done.stderr.decode(errors="replace").strip()[-500:]
    return (said or f"exit status {done.returncode}") if done.returncode else None


@cache
def _warn_once(obstacle: str) -> None:
    logging.getLogger("worksworn").warning("Sessions and checks run unconfined: %s", obstacle)
