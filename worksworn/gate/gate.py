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
from worksworn.gate.interpreter import Interpreter
from worksworn.gate.paths import UNKNOWN_OUTSIDE_PATH, PathContext, absolute, is_scratch
from worksworn.gate.rules import CONFIGURED, DISK, DOWNLOAD, OUTSIDE, RULE_TABLE, SHARED_GIT, TOO_LONG, UNREADABLE, Rule
from worksworn.gate.syntax import Unreadable

Path = str | os.PathLike[str]

# The surrogates left out stand for the bytes of a name that is not UTF-8.
_NOT_TEXT = re.compile("[\0\ud800-\udc7f\udd00-\udfff]")
_PLACEHOLDERS = re.compile("[\uf8f0-\uf8f4]")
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


def _validate_patterns(_: object, key: "Attribute[tuple[str, ...]]", patterns: tuple[str, ...]) -> None:
    for pattern in patterns:
        try:
            re.compile(pattern)
        except (re.error, TypeError, OverflowError, RecursionError) as error:
            raise Refused("invalid_config", f"{key.name}: {pattern!r} is not a regular expression ({error})") from error


@frozen
class Gate:
    """Refuses a bad pattern with ``invalid_config``. After that, no text makes it raise."""

    extra_danger_patterns: tuple[str, ...] = field(default=(), converter=_as_tuple, validator=_validate_patterns)
    """Each is searched for in every simple command."""
    safe_patterns: tuple[str, ...] = field(default=(), converter=_as_tuple, validator=_validate_patterns)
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

        def analyse(checker: _RuleChecker) -> None:
            start = absolute(_clean_text(cwd or "."), checker.path_context.workspace)
            Interpreter(checker.path_context, start, checker).interpret(_clean_text(text), shell)

        return self._evaluate(workspace, analyse)

    def edit(self, paths: Iterable[Path], *, workspace: Path) -> Ruling:
        """For a tool that changes files. Relative paths start at the workspace."""

        def analyse(checker: _RuleChecker) -> None:
            for path in [paths] if isinstance(paths, str | os.PathLike) else paths:
                checker.on_write(absolute(_clean_text(path), checker.path_context.workspace) or UNKNOWN_OUTSIDE_PATH)

        return self._evaluate(workspace, analyse)

    def _evaluate(self, workspace: Path, analyse: Callable[["_RuleChecker"], None]) -> Ruling:
        try:
            analyse(_RuleChecker(self, PathContext(_clean_text(workspace))))
        except _RuleMatched as matched:
            return matched.ruling
        except (Unreadable, UnicodeError) as error:
            return _ask(UNREADABLE, str(error))
        except RecursionError:
            return _ask(UNREADABLE, "it nests too deeply")
        return _ALLOWED


def _clean_text(path: Path) -> str:
    text = os.fspath(path)
    if _NOT_TEXT.search(text):
        raise Unreadable("it holds a NUL or something else that is not text")
    return _PLACEHOLDERS.sub("\ufffd", text)


def _ask(rule: Rule, detail: str = "") -> Ruling:
    shown = _PLACEHOLDERS.sub("…", detail[:120]) + "…" * (len(detail) > 120)
    shown = "".join(letter if letter.isprintable() else " " for letter in shown)
    return Ruling("ask", rule.id, f"{rule.reason}: {shown}" if detail else f"{rule.reason}.")


class _RuleMatched(Exception):
    """Ends the walk: one reason to ask is enough."""

    def __init__(self, rule: Rule, detail: str = "") -> None:
        self.ruling = _ask(rule, detail)


class _RuleChecker:
    def __init__(self, gate: Gate, path_context: PathContext) -> None:
        self._gate, self.path_context = gate, path_context

    def is_exempt(self, line: str) -> bool:
        return any(re.fullmatch(pattern, line) for pattern in self._gate.safe_patterns)

    def on_command_text(self, line: str) -> None:
        for pattern in self._gate.extra_danger_patterns:
            if re.search(pattern, line):
                raise _RuleMatched(CONFIGURED, pattern)

    def on_call(self, call: Call, *, in_container: bool) -> None:
        for rule in RULE_TABLE.matching(call):
            if (self._gate.in_session or not rule.in_session_only) and not (in_container and rule.skip_in_container):
                raise _RuleMatched(rule, " ".join([call.program, *call.words]))

    def on_write(self, path: str, *, follow_links: bool = True, remote: bool = False) -> None:
        written = posixpath.normpath(path)
        if not is_scratch(written) if remote else self.path_context.is_outside(path, follow_links=follow_links):
            raise _RuleMatched(DISK if _BLOCK_DEVICE.match(written) else OUTSIDE, written)
        if self._gate.in_session and _GIT_FOLDER.search(written):
            raise _RuleMatched(SHARED_GIT, written)

    def on_download_run(self) -> None:
        raise _RuleMatched(DOWNLOAD)
