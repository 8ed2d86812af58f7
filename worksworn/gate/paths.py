"""Where a path leads: into the workspace, into the temporary folder, or outside both.

Windows paths are kept as ``/c:/name``, in lower case, so that one kind of path serves every shell. The disk is
consulted only for symbolic links, so nothing needs to exist.
"""

import os
import posixpath
import re

from worksworn.gate.syntax import DECODED, DOWNLOADED, UNKNOWN, Unreadable

NEW_TEMP_PATH = f"/tmp/fresh{UNKNOWN}"
"""A file or folder that the same text made with ``mktemp``."""
UNKNOWN_OUTSIDE_PATH = f"/{UNKNOWN}"
"""Some place outside, on this machine or another."""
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
    """By its name alone, which is all there is to go by on another machine."""
    return bool(_DEVICE.fullmatch(path) or _TEMPORARY.match(path))


def absolute(path: str, folder: str | None, *, windows: bool = False) -> str | None:
    """None if the text does not tell. ``..`` stays, since it may follow a link."""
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
        raise Unreadable("a path in it is too long")
    return path.lower() if path[2:3] == ":" else path


class PathContext:
    def __init__(self, workspace: str) -> None:
        self.workspace = posixpath.normpath(absolute(workspace, None) or os.path.abspath(workspace))
        self._home = os.path.expanduser("~")
        self._real_workspace: str | None = None

    def variable(self, name: str) -> str | None:
        """What a variable that the text does not set is taken to hold."""
        # In bash, and for PowerShell's own variables, `tmp` and `temp` are just a script's names for something.
        if name in ("tmp", "temp", "public", "PROFILE"):
            return None
        name = name.lower().removeprefix("env:")
        if name in ("home", "userprofile", "homepath"):
            return self._home
        return self.workspace if name in ("claude_project_dir", "github_workspace") else _VARIABLES.get(name)

    def is_outside(self, path: str, *, follow_links: bool = True) -> bool:
        """Without ``follow_links``, a link at the end of the path is itself what changes."""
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
        # A workspace or a home may itself lie in the temporary folder. Its neighbours there are not scratch files.
        top = "/".join(path.split("/")[: root.count("/") + 2])
        # Checkouts that are kept apart from their engine's home have a link to it.
        link = posixpath.normpath(f"{workspace}/../../engine-home")
        protected = (workspace, self._home, *([os.path.realpath(link)] if os.path.islink(link) else ()))
        return top == root or not any(is_under(folder, top) for folder in protected)
