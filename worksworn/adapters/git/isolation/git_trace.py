"""Finds the git commands with which a borrower wrote to the user's repository, in git's trace2 event log.

Only the borrower's processes have the variables that turn the log on, so the user's own commands are never in it.
"""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

from attrs import define, field

from worksworn.adapters.git.isolation.private_settings import config_text

_MARK = "worksworn.reached"
_EVENTS = re.compile(rb'\{"event":"(?:start|def_repo|def_param|cmd_name|atexit)"')
_WRITERS = re.compile(
    "am|bisect|branch|checkout|cherry-pick|commit|config|fast-import|fetch|maintenance|merge|notes|pull|push|rebase"
    "|receive-pack|remote|replace|reset|revert|sparse-checkout|stash|submodule--helper|switch|symbolic-ref|tag"
    "|update-ref|worktree"
)
_READING_OPTIONS = re.compile(r"--(get.*|list|(no-)?(contains|merged)|points-at)(=.*)?|-l")
_WRITING_OPTIONS = re.compile(r"--(unset.*|remove-section|edit.*|set-upstream-to.*|delete)|-[ed]")
_OPTIONS_WITH_VALUES = ("--file", "--blob", "--type", "--default", "--sort", "--format", "--ref")
# With fewer operands than this, the command only prints something.
_LEAST_OPERANDS = {"branch": 1, "tag": 1, "remote": 1, "notes": 1, "config": 2, "symbolic-ref": 2}
_READING_SUBCOMMANDS = {
    "bisect": ("log", "visualize", "view", "terms"),
    "config": ("get", "list"),
    "notes": ("list", "show", "get-ref"),
    "remote": ("show", "get-url"),
    "sparse-checkout": ("list", "check-rules"),
    "stash": ("list", "show"),
    # Each git command that `foreach` runs is traced by itself.
    "submodule--helper": ("status", "summary", "foreach"),
    "worktree": ("list",),
}


@define
class TracedCommand:
    """One git process."""

    words: list[str] = field(factory=list)
    name: str = ""
    directory: str = ""
    marked: bool = False
    """Whether it ran in the user's repository."""
    parent_words: list[str] = field(factory=list)
    """The command that started it. Only the near end of a push names the refs."""

    @property
    def arguments(self) -> list[str]:
        return self.words[self.words.index(self.name) + 1 :] if self.name in self.words else self.words[1:]

    @property
    def operands(self) -> list[str]:
        with_values = (*_OPTIONS_WITH_VALUES, *(("-f", "-t") if self.name == "config" else ()))
        pairs = pairwise(["", *self.arguments])
        return [word for before, word in pairs if not word.startswith("-") and before not in with_values]

    def may_write(self) -> bool:
        if not _WRITERS.fullmatch(self.name) or self._asks_to_read():
            return False
        enough = len(self.operands) >= _LEAST_OPERANDS.get(self.name, 0)
        return enough or any(map(_WRITING_OPTIONS.fullmatch, self.arguments))

    def _asks_to_read(self) -> bool:
        if self.name == "tag" and any(re.fullmatch(r"-n\d*|-v|--verify", word) for word in self.arguments):
            return True
        if self.name in ("branch", "config", "tag") and any(map(_READING_OPTIONS.fullmatch, self.arguments)):
            return True
        return next(iter(self.operands), None) in _READING_SUBCOMMANDS.get(self.name, ())

    def names_a_path_in(self, places: list[Path]) -> bool:
        """Return whether it was given one of these paths, as are `git config --file` and the far end of a push."""
        given = (word.removeprefix("--file=") for word in self.arguments)
        return self.name in ("config", "receive-pack") and any(
            Path(os.path.realpath(os.path.join(self.directory, word))) in places for word in given if "/" in word
        )


def trace_variables(log: Path) -> dict[str, str]:
    return {
        "GIT_TRACE2_EVENT": str(log),
        "GIT_TRACE2_EVENT_BRIEF": "1",
        "GIT_TRACE2_EVENT_NESTING": "1",
        "GIT_TRACE2_CONFIG_PARAMS": _MARK,
    }


def mark_repository(global_config: Path, common_dir: Path) -> None:
    """Make git note in the log when it runs in this repository, whether by -C, --git-dir, cd or a variable."""
    global_config.with_name("mark").write_bytes(config_text([(_MARK, "true")]))
    literal = re.sub(r"([*?\[\\])", r"\\\1", str(common_dir))
    # A single * matches no slash, so the private directories further down are not marked.
    includes = config_text((f"includeIf.gitdir:{literal}{rest}.path", "mark") for rest in ("", "/worktrees/*"))
    if includes not in (text := global_config.read_bytes()):
        global_config.write_bytes(includes + text)


def writing_commands(log: Path, places: list[Path]) -> Iterator[TracedCommand]:
    """Yield each command that may have written to the marked repository, or to one of ``places``."""
    running: dict[str, TracedCommand] = {}
    for event in _events(log):
        sid = event["sid"]
        if sid not in running:
            # A child starts in its parent's folder, and its id starts with its parent's.
            parent = running.get(sid.rpartition("/")[0], TracedCommand())
            running[sid] = TracedCommand(directory=parent.directory, parent_words=parent.words)
        command = running[sid]
        command.words = event.get("argv", command.words)
        command.directory = event.get("worktree", command.directory)
        command.name = event.get("name", command.name)
        # A command with a global configuration of its own lacks the mark, but still reports its checkout.
        command.marked |= event.get("param") == _MARK or ("worktree" in event and Path(event["worktree"]) in places)
        if event["event"] == "atexit" and _reaches(running.pop(sid), places):
            yield command
    yield from (command for command in running.values() if _reaches(command, places))


def _reaches(command: TracedCommand, places: list[Path]) -> bool:
    return command.may_write() and (command.marked or command.names_a_path_in(places))


def _events(log: Path) -> Iterator[dict[str, Any]]:
    with suppress(FileNotFoundError), log.open("rb") as lines:
        for line in filter(_EVENTS.match, lines):
            # A process that was killed may have left half a line.
            with suppress(ValueError):
                yield json.loads(os.fsdecode(line))
