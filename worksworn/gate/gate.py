"""The public ``Gate`` class, which checks the calls and writes that the interpreter finds against the rules."""

import os
import posixpath
import re
from collections.abc import Callable, Iterable
from typing import Literal

from attrs import Attribute, field, frozen

from worksworn.domain import limits
from worksworn.domain.errors import Refused
from worksworn.gate.calls import Call
from worksworn.gate.certainty import Place
from worksworn.gate.interpreter import Interpreter
from worksworn.gate.paths import UNKNOWN_OUTSIDE_PATH, PathContext, absolute, is_scratch
from worksworn.gate.rules import CONFIGURED, DISK, DOWNLOAD, OUTSIDE, RULE_TABLE, SHARED_GIT, TOO_LONG, UNREADABLE, Rule
from worksworn.gate.rules.files import DELETE
from worksworn.gate.syntax import NAME_BREAK, PLACEHOLDERS, Unreadable
from worksworn.gate.wrappers import Where

Path = str | os.PathLike[str]

# NUL and lone surrogates. U+DC80 to U+DCFF are accepted, since Python uses them for non-UTF-8 bytes in file names.
_NOT_TEXT = re.compile("[\0\ud800-\udc7f\udd00-\udfff]")
_BLOCK_DEVICE = re.compile(r"/dev/(?:[shv]d[a-z]|xvd|nvme|mmcblk|r?disk|mapper/|md\d|loop\d|dm-)")
_GIT_FOLDER = re.compile(r"/\.git(?:$|/(?:hooks|config|info|refs|packed-refs)(?:$|/))")


@frozen
class Ruling:
    """The gate's decision about one command or one file edit."""

    decision: Literal["allow", "ask"]
    """``"ask"`` if the user's permission is needed, and ``"allow"`` otherwise."""
    rule: str | None
    """The id of the first rule that matched, such as ``"force-push"``. It is None if the decision is ``"allow"``."""
    reason: str
    """An explanation to show to the user. It contains only printable characters."""


_ALLOWED = Ruling("allow", None, "No rule requires permission for this.")


def _as_tuple(patterns: Iterable[str]) -> tuple[str, ...]:
    return (patterns,) if isinstance(patterns, str) else tuple(patterns)


def _validate_patterns(_: object, key: "Attribute[tuple[str, ...]]", patterns: tuple[str, ...]) -> None:
    for pattern in patterns:
        try:
            re.compile(pattern)
        except (re.error, TypeError, OverflowError, RecursionError) as error:
            raise Refused(
                "invalid_config",
                f"Cannot use {key.name}: {pattern!r} is not a regular expression ({error}). Fix or remove it.",
            ) from error


@frozen
class Gate:
    """Decides whether a shell command or a file edit needs the user's permission.

    The constructor refuses with ``invalid_config`` if a pattern is not a valid regular expression. After that, no
    command text or path raises an exception: the gate asks about whatever it cannot analyse. A gate keeps no state
    between calls, so threads can share one.

    The patterns apply to each *simple command*, which is one program with its arguments and redirections. For example,
    ``make && make install`` has two. Each is tried both as written and with its quotes and wrappers removed.
    """

    extra_danger_patterns: tuple[str, ...] = field(default=(), converter=_as_tuple, validator=_validate_patterns)
    """Regular expressions for more commands to ask about. A match anywhere in a simple command is enough."""
    safe_patterns: tuple[str, ...] = field(default=(), converter=_as_tuple, validator=_validate_patterns)
    """Regular expressions for commands to allow in spite of the rules.

    A pattern must match a whole simple command, and exempts only that command. The gate still checks the commands
    before and after it, its substitutions, and any script that it passes to a shell.
    """
    in_session: bool = False
    """Whether to add the rules for the engine's own agent sessions.

    With them, the gate also asks about pushes, changes to git state that all worktrees share, and ``worksworn``
    commands that only the user may run.
    """

    def command(
        self, text: str, *, workspace: Path, shell: Literal["bash", "pwsh"] = "bash", cwd: Path | None = None
    ) -> Ruling:
        """Return the decision for the command line or script ``text``, without running it.

        The gate asks about writes outside both ``workspace`` and the temporary folder. ``workspace`` need not exist.
        ``cwd`` is the folder in which the command starts: it defaults to the workspace, and may be relative to it.

        Refuses with ``invalid_shell`` if ``shell`` is neither ``"bash"`` nor ``"pwsh"``.
        """
        if shell not in ("bash", "pwsh"):
            raise Refused(
                "invalid_shell",
                f"Cannot check a command for the shell {shell!r}: it is not supported. Use bash or pwsh.",
            )
        if len(text) > limits.COMMAND or len(text.encode(errors="replace")) > limits.COMMAND:
            return _ask(TOO_LONG)

        def analyse(checker: RuleChecker) -> None:
            start = absolute(_clean_text(cwd or "."), checker.path_context.workspace)
            Interpreter(checker.path_context, start, checker).interpret(_clean_text(text), shell)

        return self._evaluate(workspace, analyse)

    def edit(self, paths: Iterable[Path], *, workspace: Path) -> Ruling:
        """Return the decision for a tool call that would change the files at ``paths``.

        Relative paths are resolved against ``workspace``, and symbolic links are followed. The gate asks if a path is
        outside both the workspace and the temporary folder. With ``in_session``, it also asks about git's hooks,
        configuration and refs.
        """

        def analyse(checker: RuleChecker) -> None:
            for path in [paths] if isinstance(paths, str | os.PathLike) else paths:
                checker.on_write(absolute(_clean_text(path), checker.path_context.workspace) or UNKNOWN_OUTSIDE_PATH)

        return self._evaluate(workspace, analyse)

    def _checker(self, path_context: PathContext) -> "RuleChecker":
        return RuleChecker(self, path_context)

    def _evaluate(self, workspace: Path, analyse: Callable[["RuleChecker"], None]) -> Ruling:
        try:
            analyse(self._checker(PathContext(_clean_text(workspace))))
        except _RuleMatched as matched:
            return matched.ruling
        except (Unreadable, UnicodeError) as error:
            return _ask(UNREADABLE, str(error))
        except RecursionError:
            return _ask(UNREADABLE, "the command is nested too deeply")
        return _ALLOWED


def _clean_text(path: Path) -> str:
    """Return the text with any placeholder characters replaced, so that input cannot pose as a placeholder."""
    text = os.fspath(path)
    if _NOT_TEXT.search(text):
        raise Unreadable("the text contains a NUL or an invalid Unicode character")
    return PLACEHOLDERS.sub("\ufffd", text)


def _ask(rule: Rule, detail: str = "") -> Ruling:
    """Return the ``ask`` ruling for a rule. ``detail`` is shortened and made safe to print on a terminal."""
    detail = re.sub(rf"{NAME_BREAK}\S*{NAME_BREAK}", "", detail)
    shown = PLACEHOLDERS.sub("…", detail[:120]) + "…" * (len(detail) > 120)
    shown = "".join(letter if letter.isprintable() else " " for letter in shown)
    return Ruling("ask", rule.id, f"{rule.reason}: {shown}" if detail else f"{rule.reason}.")


class _RuleMatched(Exception):
    """Raised to stop the interpreter at the first matching rule, since one reason to ask is enough."""

    def __init__(self, rule: Rule, detail: str = "") -> None:
        self.ruling = _ask(rule, detail)


class RuleChecker:
    """The interpreter's ``Observer``. It raises ``_RuleMatched`` as soon as a rule matches."""

    def __init__(self, gate: Gate, path_context: PathContext) -> None:
        self._gate, self.path_context = gate, path_context

    def is_exempt(self, line: str) -> bool:
        return any(re.fullmatch(pattern, line) for pattern in self._gate.safe_patterns)

    def on_command_text(self, line: str) -> None:
        for pattern in self._gate.extra_danger_patterns:
            if re.search(pattern, line):
                raise _RuleMatched(CONFIGURED, pattern)

    def on_call(self, call: Call, *, where: Where, place: Place | None) -> None:
        for rule in (*RULE_TABLE.matching(call), *self._deletions_from_the_top(call)):
            if (rule.in_session_only and not self._gate.in_session) or (
                where == "container" and rule.skip_in_container
            ):
                continue
            if where != "child" or not self.is_harmless(rule, call, place):
                raise _RuleMatched(rule, " ".join([call.program, *call.words]))

    def _deletions_from_the_top(self, call: Call) -> list[Rule]:
        """Match again without the workspace's own path, in which a `tmp` or `build` would pass for build output."""
        words = [self.path_context.from_top(word) if word.startswith("/") else word for word in call.words]
        if words == list(call.words):
            return []
        return [rule for rule in RULE_TABLE.matching(Call([call.program, *words])) if rule is DELETE]

    def on_write(self, path: str, *, follow_links: bool = True, remote: bool = False) -> None:
        written = posixpath.normpath(path)
        if not is_scratch(written) if remote else self.path_context.is_outside(path, follow_links=follow_links):
            rule = DISK if _BLOCK_DEVICE.match(written) else OUTSIDE
        elif self._gate.in_session and _GIT_FOLDER.search(written):
            rule = SHARED_GIT
        else:
            return
        if remote or not self.is_private(path):
            raise _RuleMatched(rule, written)

    def on_download_run(self) -> None:
        raise _RuleMatched(DOWNLOAD)

    def is_harmless(self, rule: Rule, call: Call, place: Place | None) -> bool:
        """Return whether a call that matches the rule can do no harm. Only a sandbox can make sure of that."""
        return False

    def is_private(self, path: str) -> bool:
        """Return whether the path exists only in a sandbox."""
        return False
