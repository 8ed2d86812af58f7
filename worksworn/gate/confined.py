"""The gate of a session that runs in the sandbox. It allows a call that it can show to be harmless there."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from posixpath import basename, join, normpath

from attrs import field, frozen

from worksworn.domain.errors import WorkswornError
from worksworn.domain.value_objects.confinement import SandboxView, WorkFiles
from worksworn.gate.calls import Call
from worksworn.gate.certainty import Place
from worksworn.gate.confined_files import ConfinedFiles, overlap
from worksworn.gate.gate import Gate, RuleChecker
from worksworn.gate.listings import searched
from worksworn.gate.outputs import PORT_USER
from worksworn.gate.paths import NEW_TEMP_PATH, PathContext, is_under
from worksworn.gate.patterns import PatternTable
from worksworn.gate.rules import Rule
from worksworn.gate.syntax import OWN_JOB, PLACEHOLDERS, Unreadable
from worksworn.gate.wrappers import Where

# A shell or a program may expand these in ways that `fnmatch` does not.
_NOT_PLAIN = re.compile(r"[\[{(\\]|\*\*|^[~!]|^$")
_JOB_OR_PID = re.compile(rf"%\S*|[1-9]\d*|{OWN_JOB}|{PORT_USER}")
_CANNOT_TELL = (Unreadable, OSError, WorkswornError)
"""After one of these the user is asked, as without a sandbox."""
_GIT_RULES = ("git-discard", "branch-force-delete", "shared-git-state", "switch-branch")
_OWN_REPOSITORY = "config checkout switch reset restore clean stash branch remote rm bisect"
_MOVES = PatternTable((pattern, True) for pattern in ("mv|rename|mmv", "git mv", "rsync --remove-source-files"))
_LINKS = PatternTable((pattern, True) for pattern in ("ln", "cp -s|--symbolic-link"))


@frozen
class ConfinedGate(Gate):
    """A gate that may look at the session's sandbox and worktree. It does so only where it would otherwise ask."""

    view: Callable[[], SandboxView | None] = field(kw_only=True)
    work: Callable[[], WorkFiles | None] = field(kw_only=True)
    """Returns None if the session has no worktree of its own."""

    def _checker(self, path_context: PathContext) -> RuleChecker:
        return _ConfinedChecker(self, path_context)


class _ConfinedChecker(RuleChecker):
    def __init__(self, gate: ConfinedGate, path_context: PathContext) -> None:
        super().__init__(gate, path_context)
        self._find_view, self._find_work = gate.view, gate.work
        self._rearranging: list[tuple[Call, Place | None]] = []
        """The moves and links so far. They happen after the gate has looked at the files."""
        self._edits_ignore_rules = False

    @cached_property
    def _view(self) -> SandboxView | None:
        return self._find_view()

    @cached_property
    def _files(self) -> ConfinedFiles:
        return ConfinedFiles(self.path_context, self._view, self._find_work)

    def on_call(self, call: Call, *, where: Where, place: Place | None) -> None:
        super().on_call(call, where=where, place=place)
        if _MOVES.first(call) or _LINKS.first(call):
            self._rearranging.append((call, place))

    def on_write(self, path: str, *, follow_links: bool = True, remote: bool = False) -> None:
        self._edits_ignore_rules |= basename(path) == ".gitignore"
        super().on_write(path, follow_links=follow_links, remote=remote)

    def is_private(self, path: str) -> bool:
        with suppress(*_CANNOT_TELL):
            return not PLACEHOLDERS.search(path) and all(map(self._files.is_private, self._files.expand(f"{path}/")))
        return False

    def is_harmless(self, rule: Rule, call: Call, place: Place | None) -> bool:
        with suppress(*_CANNOT_TELL):
            if rule.id == "kill-process":
                return _spares_the_agent(call) and self._view is not None and self._view.own_processes
            if place and rule.id == "recursive-delete":
                targets = _deleted(call)
                return bool(targets) and all(self._may_delete(target, place) for target in targets)
            if place and rule.id in _GIT_RULES and call.program == "git" and set(call.git_options) <= {"-C"}:
                for folder in call.git_options.get("-C", ()):
                    place = Place(join(place.folder, folder), frozenset(join(each, folder) for each in place.others))
                return self._is_in_scratch_repository(call, place) or self._cleans_no_work(call, place)
        return False

    def _may_delete(self, target: str, place: Place) -> bool:
        if listing := searched(target):
            folder, names = listing
            if any(_NOT_PLAIN.search(name) or PLACEHOLDERS.search(name) or name == ".." for name in names):
                return False
            starts = [real for real, _ in self._real_paths(f"{folder}/", place)]
            if "**/" in target:
                # Unless globstar is set, a shell takes `**` for `*`, which follows links.
                starts += filter(self._files.is_folder, (real for real, _ in self._real_paths(f"{folder}/*/", place)))
            return all(self._files.are_disposable(start, names) for start in starts)
        return all(self._files.is_disposable(real, expected=meant) for real, meant in self._real_paths(target, place))

    def _is_in_scratch_repository(self, call: Call, place: Place) -> bool:
        if call.operands[0] not in _OWN_REPOSITORY.split() or (call.operands[0] == "config" and call.options):
            return False
        return all(self._files.is_private(real) for real, _ in self._real_paths("./", place))

    def _cleans_no_work(self, call: Call, place: Place) -> bool:
        if call.operands[0] != "clean" or not set(call.options) <= {"-f", "--force", "-d", "-x", "-X", "-q", "--quiet"}:
            return False
        paths = call.operands[1:]
        # In a pathspec, `*` also matches a slash.
        if any(re.search(r"[*?]|^:", path) for path in paths):
            return False
        if not call.has("-X"):
            return bool(paths) and all(self._may_delete(path, place) for path in paths)
        starts = [self._files.inside(real) for path in paths or ["."] for real, _ in self._real_paths(path, place)]
        work = self._files.work
        if work is None or self._edits_ignore_rules or len(call.options.get("-f", ())) > 1:
            return False
        return all(
            start is not None
            and not self._files.is_in_work(start)
            and not any(not start or is_under(path, start) for path in work.ignored)
            for start in starts
        )

    def _real_paths(self, target: str, place: Place) -> Iterator[tuple[str, bool]]:
        """Yield each real path that an argument may name, and whether that is so if every ``cd`` succeeds.

        Raises ``Unreadable`` if that cannot be known, or the command itself has moved something there.
        """
        for real, meant in self._expand(target, place):
            if any(self._is_rearranged(real, target, *earlier) for earlier in self._rearranging):
                raise Unreadable("the command moves or links files first")
            yield real, meant

    def _is_rearranged(self, real: str, target: str, call: Call, place: Place | None) -> bool:
        destinations = call.values("-t", "--target-directory") or call.operands[1:][-1:] or ["."]
        if place is None or call.program in ("rename", "mmv") or call.git_options:
            return True
        changed = [path for each in destinations for end in ("", "/") for path, _ in self._expand(each + end, place)]
        if _MOVES.first(call):
            return any(overlap(real, path) for path in changed)
        # Deleting a link, or the folder that it is in, does not follow it.
        return any(is_under(real, path) and (real != path or target.endswith(("/", "."))) for path in changed) or (
            ".." in target.split("/") or bool(re.search(r"[*?].*/", target))
        )

    def _expand(self, target: str, place: Place) -> Iterator[tuple[str, bool]]:
        if _NOT_PLAIN.search(target):
            raise Unreadable("a pattern is not plain")
        for folder in (place.folder, *place.others):
            # A shell's `cd ..` goes back through a link, unless it is told not to.
            for start in {folder, normpath(folder)}:
                path = join(start, target)
                if is_under(path, NEW_TEMP_PATH) and ".." not in path.split("/"):
                    path = path.replace(NEW_TEMP_PATH, "/tmp/made-by-mktemp", 1)
                if PLACEHOLDERS.search(path):
                    raise Unreadable("a path is not known")
                yield from ((real, folder == place.folder) for real in self._files.expand(path))


def _deleted(call: Call) -> list[str]:
    """Return the paths that the call deletes, or none if it is not known to delete only those."""
    if call.program == "rm" or (call.program in ("rimraf", "del-cli") and set(call.options) <= {"-g", "--glob"}):
        return call.operands
    is_plain = not call.has("--remove-source-files", "-K", "--keep-dirlinks") and call.words[-1:] == call.operands[-1:]
    return [f"{call.operands[-1]}/"] if call.program == "rsync" and is_plain and ":" not in call.words[-1] else []


def _spares_the_agent(call: Call) -> bool:
    """Return whether a kill names its processes by id or port. One by name could match the agent's own program."""
    if call.program == "kill":
        # After the signal, a negative number is a process group, and -1 is every process.
        is_group = any(re.fullmatch(r"-\d+", word) for word in call.words[1:])
        return bool(call.operands) and not is_group and all(map(_JOB_OR_PID.fullmatch, call.operands))
    ports = {"kill-port": r"[\d,]+", "fuser": r"\d+/(?:tcp|udp)"}.get(call.program)
    return ports is not None and all(re.fullmatch(ports, operand) for operand in call.operands)
