"""Resolves paths, and decides whether one is in the workspace, in the temporary folder, or outside both.

A Windows path is represented as ``/c:/name``, in lower case, so that all shells share one path format. The disk is read
only to resolve symbolic links, so no path needs to exist.
"""

import os
import posixpath
import re

from worksworn.gate.syntax import DECODED, DOWNLOADED, UNKNOWN, Unreadable

NEW_TEMP_PATH = f"/tmp/fresh{UNKNOWN}"
"""Stands for a file or folder that the same script created with ``mktemp``."""
UNKNOWN_OUTSIDE_PATH = f"/{UNKNOWN}"
"""Stands for an unknown location outside the workspace, on this machine or another."""
MAX_PATH_LENGTH = 4096

_DRIVE = re.compile(r"[A-Za-z]:(?:[\\/]|$)")
_PROVIDER = re.compile(r"[A-Za-z]{2,}:")
_NOT_A_FILE = re.compile(r"(?:env|variable|function|alias|temp):|nul$|con$", re.I)
_DEVICE = re.compile(r"/dev/(?:null|zero|full|u?random|std(?:in|out|err)|tty|(?:fd|pts|tcp|udp)/.*)|/proc/self/fd/\d+")
_TEMPORARY = re.compile(
    r"(?:/private)?(?:/tmp|/var/tmp|/var/folders)(?![^/])|/dev/shm(?![^/])"
    r"|/[a-z]:(?:/windows|/users/[^/]+/appdata/local)?/te?mp(?![^/])"
)
_PER_USER_VARIABLES = (
    "xdg_config_home xdg_data_home xdg_state_home xdg_cache_home xdg_bin_home zdotdir cargo_home gopath goroot"
)
_WINDOWS_VARIABLES = (
    "appdata localappdata programdata programfiles programfiles(x86) systemroot windir public allusersprofile"
)
_VARIABLES = {
    **dict.fromkeys(
        f"{_PER_USER_VARIABLES} {_WINDOWS_VARIABLES} java_home histfile profile pshome onedrive".split(),
        UNKNOWN_OUTSIDE_PATH,
    ),
    **dict.fromkeys(("tmpdir", "tmp", "temp", "runner_temp"), "/tmp"),
    "systemdrive": "C:",
    "null": "/dev/null",
    "true": "true",
    "false": "false",
}


def is_under(path: str, folder: str) -> bool:
    return path == folder or path.startswith(f"{folder.rstrip('/')}/")


def is_scratch(path: str) -> bool:
    """Return whether a path is temporary or a harmless device. Only its name is used, so the path may be remote."""
    return bool(_DEVICE.fullmatch(path) or _TEMPORARY.match(path))


def absolute(path: str, folder: str | None, *, windows: bool = False) -> str | None:
    """Return ``path`` resolved against ``folder``, or None if the result depends on an unknown value.

    ``..`` is not collapsed, because it may come after a symbolic link.
    """
    if path.startswith((UNKNOWN, DOWNLOADED, DECODED)):
        return None
    if _DRIVE.match(path):
        path = "/" + path.replace("\\", "/")
    elif windows:
        if _NOT_A_FILE.match(path):
            return "/dev/null"
        path = f"/{path}" if _PROVIDER.match(path) else path
        path = path.replace("\\", "/")
    if path == "~" or path.startswith("~/"):
        path = os.path.expanduser(path)
    if not path.startswith("/"):
        if folder is None:
            return None
        path = f"{folder}/{path}"
    if len(path) > MAX_PATH_LENGTH:
        raise Unreadable("a path is too long")
    return path.lower() if path[2:3] == ":" else path


class PathContext:
    """The workspace and the user's home directory, against which paths are classified."""

    def __init__(self, workspace: str) -> None:
        self.workspace = posixpath.normpath(absolute(workspace, None) or os.path.abspath(workspace))
        self._home = os.path.expanduser("~")
        self._real_workspace: str | None = None

    def variable(self, name: str) -> str | None:
        """Return the value to assume for a variable that the script does not set, or None if it is unknown."""
        # With this exact case, and without `env:`, these are usually a script's own variables, not the environment's.
        if name in ("tmp", "temp", "public", "PROFILE"):
            return None
        name = name.lower().removeprefix("env:")
        if name in ("home", "userprofile", "homepath"):
            return self._home
        return self.workspace if name in ("claude_project_dir", "github_workspace") else _VARIABLES.get(name)

    def from_top(self, path: str) -> str:
        """Return an absolute path or glob as a relative one, if it is in the workspace or may hold all of it."""
        if is_under(written := posixpath.normpath(path), self.workspace):
            return f".{written.removeprefix(self.workspace)}"
        start, glob, rest = written.partition("*")
        holds_it = self.workspace.startswith(start) if glob else is_under(self.workspace, written)
        return f"./{glob}{rest}" if holds_it else path

    def is_outside(self, path: str, *, follow_links: bool = True) -> bool:
        """Return whether a write to ``path`` would go outside both the workspace and the temporary folder.

        If ``follow_links`` is false and the path names a symbolic link, the write changes the link, not its target.
        """
        written = posixpath.normpath(path)
        if _DEVICE.fullmatch(written):
            return False
        folder, name = posixpath.split(path)
        real = (
            os.path.realpath(path)
            if follow_links or name in ("", ".", "..")
            else posixpath.join(os.path.realpath(folder), name)
        )
        self._real_workspace = self._real_workspace or os.path.realpath(self.workspace)
        if is_under(real, self._real_workspace):
            return False
        return is_under(written, self.workspace) or not self._is_temporary(real, self._real_workspace)

    def _is_temporary(self, path: str, workspace: str) -> bool:
        tmpdir = os.environ.get("TMPDIR", "").rstrip("/")
        found = _TEMPORARY.match(path)
        root = tmpdir if tmpdir and is_under(path, tmpdir) else found[0] if found else None
        if root is None:
            return False
        # The workspace or the user's home directory may itself be in the temporary folder. In that case, the other
        # files under the same top-level entry do not count as temporary.
        top = "/".join(path.split("/")[: root.count("/") + 2])
        # The same goes for the engine's home. Checkouts that are stored outside the home have a link back to it.
        link = posixpath.normpath(f"{workspace}/../../engine-home")
        protected = (workspace, self._home, *([os.path.realpath(link)] if os.path.islink(link) else ()))
        return top == root or not any(is_under(folder, top) for folder in protected)
