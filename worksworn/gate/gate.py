"""The gate itself: it holds what a walk reports against the rules. It keeps no state, so threads can share it."""

import os
import posixpath
import re
from collections.abc import Callable, Iterable
from typing import Literal

from attrs import Attribute, field, frozen

from worksworn.domain import limits
from worksworn.domain.errors import Refused
from worksworn.gate.calls import Call
from worksworn.gate.interpreter import Walk
from worksworn.gate.paths import ELSEWHERE, Places, absolute, is_scratch
from worksworn.gate.rules import CONFIGURED, DISK, DOWNLOAD, OUTSIDE, SHARED_GIT, SIGNS, TOO_LONG, UNREADABLE, Rule
from worksworn.gate.syntax import Unreadable

Path = str | os.PathLike[str]

# The surrogates left out stand for the bytes of a name that is not UTF-8.
_NOT_TEXT = re.compile("[\0\ud800-\udc7f\udd00-\udfff]")
_MARKS = re.compile("[\uf8f0-\uf8f4]")
_BLOCK_DEVICE = re.compile(r"/dev/(?:[shv]d[a-z]|xvd|nvme|mmcblk|r?disk|mapper/|md\d|loop\d|dm-)")
_GIT_FOLDER = re.compile(r"/\.git(?:$|/(?:hooks|config|info|refs|packed-refs)(?:$|/))")


@frozen
class Ruling:
    decision: Literal["allow", "ask"]
    rule: str | None
    """The id of the first rule that asked."""
    reason: str


_ALLOWED = Ruling("allow", None, "No rule asks about it.")


def _as_tuple(patterns: Iterable[str]) -> tuple[str, ...]:
    return (patterns,) if isinstance(patterns, str) else tuple(patterns)


def _compiles(_: object, key: "Attribute[tuple[str, ...]]", patterns: tuple[str, ...]) -> None:
    for pattern in patterns:
        try:
            re.compile(pattern)
        except (re.error, TypeError, OverflowError, RecursionError) as error:
            raise Refused("invalid_config", f"{key.name}: {pattern!r} is not a regular expression ({error})") from error


@frozen
class Gate:
    """Refuses a bad pattern with ``invalid_config``. After that, no text makes it raise."""

    extra_danger_patterns: tuple[str, ...] = field(default=(), converter=_as_tuple, validator=_compiles)
    """Each is searched for in every simple command."""
    safe_patterns: tuple[str, ...] = field(default=(), converter=_as_tuple, validator=_compiles)
    """Each excuses a simple command that it matches from start to end, and nothing around or inside it."""
    in_session: bool = False
    """For the engine's own sessions: also ask about pushes, what worktrees share, and a person's commands."""

    def command(
        self, text: str, *, workspace: Path, shell: Literal["bash", "pwsh"] = "bash", cwd: Path | None = None
    ) -> Ruling:
        """``cwd`` is where the command starts; it defaults to the workspace, and may be relative to it."""
        if shell not in ("bash", "pwsh"):
            raise Refused("invalid_shell", f"the gate cannot read {shell!r}; its shells are bash and pwsh")
        if len(text) > limits.COMMAND or len(text.encode(errors="replace")) > limits.COMMAND:
            return _ask(TOO_LONG)

        def follow(watcher: _Watcher) -> None:
            start = absolute(_checked(cwd or "."), watcher.places.workspace)
            Walk(watcher.places, start, watcher).follow(_checked(text), shell)

        return self._rule(workspace, follow)

    def edit(self, paths: Iterable[Path], *, workspace: Path) -> Ruling:
        """For a tool that changes files. Relative paths start at the workspace."""

        def follow(watcher: _Watcher) -> None:
            for path in [paths] if isinstance(paths, str | os.PathLike) else paths:
                watcher.write(absolute(_checked(path), watcher.places.workspace) or ELSEWHERE)

        return self._rule(workspace, follow)

    def _rule(self, workspace: Path, follow: Callable[["_Watcher"], None]) -> Ruling:
        try:
            follow(_Watcher(self, Places(_checked(workspace))))
        except _Asked as asked:
            return asked.ruling
        except (Unreadable, UnicodeError) as obstacle:
            return _ask(UNREADABLE, str(obstacle))
        except RecursionError:
            return _ask(UNREADABLE, "it nests too deeply")
        return _ALLOWED


def _checked(given: Path) -> str:
    text = os.fspath(given)
    if _NOT_TEXT.search(text):
        raise Unreadable("it holds a NUL or something else that is not text")
    return _MARKS.sub("\ufffd", text)


def _ask(rule: Rule, detail: str = "") -> Ruling:
    shown = _MARKS.sub("…", detail[:120]) + "…" * (len(detail) > 120)
    shown = "".join(letter if letter.isprintable() else " " for letter in shown)
    return Ruling("ask", rule.id, f"{rule.reason}: {shown}" if detail else f"{rule.reason}.")


class _Asked(Exception):
    """Ends the walk: one reason to ask is enough."""

    def __init__(self, rule: Rule, detail: str = "") -> None:
        self.ruling = _ask(rule, detail)


class _Watcher:
    def __init__(self, gate: Gate, places: Places) -> None:
        self._gate, self.places = gate, places

    def excuses(self, line: str) -> bool:
        return any(re.fullmatch(pattern, line) for pattern in self._gate.safe_patterns)

    def line(self, line: str) -> None:
        for pattern in self._gate.extra_danger_patterns:
            if re.search(pattern, line):
                raise _Asked(CONFIGURED, pattern)

    def call(self, call: Call, *, contained: bool) -> None:
        for rule in SIGNS.matching(call):
            if (self._gate.in_session or not rule.in_session_only) and not (contained and rule.host_only):
                raise _Asked(rule, " ".join([call.program, *call.words]))

    def write(self, path: str, *, follow: bool = True, remote: bool = False) -> None:
        written = posixpath.normpath(path)
        if not is_scratch(written) if remote else self.places.is_outside(path, follow=follow):
            raise _Asked(DISK if _BLOCK_DEVICE.match(written) else OUTSIDE, written)
        if self._gate.in_session and _GIT_FOLDER.search(written):
            raise _Asked(SHARED_GIT, written)

    def runs_download(self) -> None:
        raise _Asked(DOWNLOAD)
