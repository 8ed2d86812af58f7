"""Tracks whether the interpreter knows a call's arguments and folder, or has only guessed them.

A guess is enough for asking: the interpreter visits a loop once, and assumes that every ``cd`` succeeds. But a deletion
goes unasked only on knowledge, because ``cd /tmp/x; rm -rf *`` empties the current folder if there is no ``/tmp/x``.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from attrs import define

from worksworn.gate.calls import Call
from worksworn.gate.listings import is_plain_find
from worksworn.gate.paths import absolute
from worksworn.gate.patterns import CallPattern, PatternTable
from worksworn.gate.syntax import Runs

_MOST_FOLDERS = 8
# The sandbox sets this variable.
_GIVEN = frozenset({"TMPDIR"})
_CHANGES_WHAT_PATHS_MEAN = re.compile(r"\b(?:TMPDIR|PWD|IFS|CDPATH|GIT_(?:DIR|WORK|INDEX|CONFIG|COMMON)\w*)\+?=")
# The forms of assignment that the parser and the interpreter do not follow exactly.
_OTHER_ASSIGNMENTS = re.compile(r"[\]+:]=|=\(|\(\(|\b(?:declare|local|typeset|readonly)\s")
_ASSIGNS = frozenset(("unset", "read", "mapfile", "readarray", "getopts", "let"))
_TRANSPARENT: tuple[CallPattern, ...] = (
    "timeout|nice|nohup|time|command|exec",
    "env !-C|--chdir|-S|--split-string|-i|-u|--unset|--ignore-environment",
    "sh -c",
    ("npx", lambda call: set(call.options) <= {"-y", "--yes", "--no-install"}),
    ("find", is_plain_find),
)
_WRAPPERS = PatternTable((pattern, True) for pattern in _TRANSPARENT)


class Place(NamedTuple):
    """Where a call runs whose arguments are known."""

    folder: str
    others: frozenset[str]
    """The folders in which it runs instead if a ``cd`` fails or is skipped."""


@define
class Certainty:
    """What is known in one shell. A subshell starts with a copy."""

    folders: frozenset[str | None]
    """Every folder that the shell may be in. None stands for an unknown one."""
    visited: frozenset[str | None]
    variables: frozenset[str] = _GIVEN
    """The variables whose values are known."""
    guessing: bool = False
    """Whether the calls that are being visited are guesses."""
    _lost: bool = False
    """Whether the script has done something after which nothing is known."""
    _follows_assignments: bool = True
    _unsettled: frozenset[str] = frozenset()
    """The variables whose assignments may have been skipped, once the present chain of ``&&`` has ended."""
    _after_condition: bool = False
    _in_branch: bool = False

    def place(self, folder: str | None) -> Place | None:
        """Return where a call runs, or None if the call or its folder is a guess."""
        if self._lost or self.guessing or folder is None or None in self.folders:
            return None
        return Place(folder, frozenset(filter(None, self.folders)) - {folder})

    def note_script(self, text: str) -> None:
        self._lost = self._lost or bool(_CHANGES_WHAT_PATHS_MEAN.search(text))
        if _OTHER_ASSIGNMENTS.search(text):
            self.variables, self._follows_assignments = self.variables & _GIVEN, False

    def note_call(self, call: Call) -> None:
        self._lost = self._lost or call.program in ("eval", "alias")
        if call.program in _ASSIGNS or (call.program == "printf" and call.has("-v")):
            self.variables = frozenset()

    def note_new_shell(self) -> None:
        """Forget the variables, since a new shell gets only those that were exported."""
        self.variables &= _GIVEN

    def note_joint(self, operator: str) -> None:
        self._after_condition = operator in ("&&", "||")
        if operator != "&&":
            self.folders = self.visited
            self.variables = self.variables & _GIVEN if operator == "&" else self.variables - self._unsettled

    def note_assignment(self, name: str, *, known: bool) -> None:
        # The limit keeps the cost of an assignment constant.
        if self.guessing or not (known and self._follows_assignments) or len(self.variables | self._unsettled) > 32:
            self.variables -= {name}
            return
        self.variables |= {name}
        may_be_skipped = self._after_condition or self._in_branch
        self._unsettled = self._unsettled | {name} if may_be_skipped else self._unsettled - {name}

    def note_cd(self, target: str) -> None:
        if self.guessing or target == "-" or target.startswith("+") or len(self.visited) > _MOST_FOLDERS:
            self.folders = frozenset({None})
        else:
            self.folders = frozenset(absolute(target, folder) for folder in self.folders)
        self.visited |= self.folders

    def note_popd(self) -> None:
        self.folders = self.visited

    @contextmanager
    def block(self, runs: Runs) -> Iterator[None]:
        """Visit the body of a compound command."""
        before = self.guessing, self._in_branch
        self.guessing, self._in_branch = self.guessing or runs == "repeatedly", self._in_branch or runs != "once"
        # A function may be called anywhere, and change anything.
        self._lost = self._lost or runs == "later"
        yield
        self.guessing, self._in_branch = before

    @contextmanager
    def guess(self, guessing: bool) -> Iterator[None]:
        before, self.guessing = self.guessing, self.guessing or guessing
        yield
        self.guessing = before


def is_transparent(wrapper: Call) -> bool:
    """Return whether a wrapper runs its command at once, in its own folder, with the arguments that the gate sees."""
    return bool(_WRAPPERS.first(wrapper))


def prints_known_paths(call: Call) -> bool:
    return is_plain_find(call) if call.program == "find" else call.program in ("mktemp", "pwd")
