"""Sets up a worktree once, and remembers which of its files are the setup's and so nobody's work.

A worktree holds work, so nothing in it is ever removed or overwritten here.
"""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from worksworn.adapters.checks import setup_steps
from worksworn.adapters.checks.file_snapshot import FOLDER, Survey, difference, stamp, survey
from worksworn.adapters.checks.locks import next_free
from worksworn.adapters.checks.shell import Shell
from worksworn.adapters.checks.state_files import digest, read_note, write_note
from worksworn.adapters.git import GitCheckouts
from worksworn.domain.errors import Fault, Refused
from worksworn.domain.value_objects.checks import Recipe
from worksworn.domain.value_objects.git_facts import Repo


class WorktreeSetup:
    def __init__(self, folder: Path, checkouts: GitCheckouts, repo: Repo, directory: Path) -> None:
        self._checkouts = checkouts
        self._repo = repo
        self._directory = directory
        self._note = folder / f"{digest(directory)}.json"

    def apply(self, recipe: Recipe, shell: Shell, timeout_s: float) -> None:
        if self._identity() is None:
            raise Refused("worktree_vanished", f"{self._directory}, or its .git file, is gone; clean it up")
        wanted = digest(recipe.setup, recipe.copy, recipe.submodules)
        if self._read().get("done") == wanted:
            return
        with next_free([self._note.with_suffix(".lock")], shell.tag, shell.processes, shell.stop) as lock:
            if lock is None:
                raise Fault(setup_steps.SETUP_FAILED, f"the setup of {self._directory} was stopped before it began")
            note = self._read()
            if note.get("done") == wanted:
                return
            self._drop_notes_of_the_gone()
            # Only once, because filling them drops any edits.
            if recipe.submodules and not note.get("filled") and setup_steps.has_submodules(self._directory):
                setup_steps.fill_submodules(self._checkouts, self._repo, self._directory)
                note["filled"] = True
            if recipe.copy or recipe.setup:
                self._run_steps(note, recipe, shell, timeout_s)
            self._write({**note, "done": wanted})

    def files(self) -> tuple[str, ...]:
        """What setup added or changed that git would commit now. A folder stands for all in it."""
        note = self._read()
        if not (note.get("added") or note.get("changed")):
            return ()
        ignored = set(self._checkouts.ignored(self._repo, self._directory))
        added, changed, whole = set(note["added"]), note["changed"], set(note["whole"])
        present = survey(self._directory, skip=ignored)
        ours = {
            path
            for path, now in present.items()
            if path in added or changed.get(path) == now or not whole.isdisjoint(_parents(path))
        }
        # What an agent put in a folder that setup made is work all the same.
        ours -= {parent for path in present.keys() - ours for parent in _parents(path)}
        return tuple(sorted(path for path in ours if os.path.dirname(path) not in ours))

    def _run_steps(self, note: dict[str, Any], recipe: Recipe, shell: Shell, timeout_s: float) -> None:
        # Kept on disk meanwhile, so that after a crash what half a setup made is not taken for work.
        if "before" not in note:
            note["before"], _ = self._survey()
        self._write({**note, "done": None})
        try:
            copies = self._checkouts.ignored_files(self._repo, recipe.copy)
            setup_steps.copy_files(Path(self._repo.path), copies, self._directory)
            setup_steps.run_commands(shell, recipe.setup, timeout_s)
        finally:
            self._note_what_was_made(note, note.pop("before"))
            self._write({**note, "done": None})

    def _note_what_was_made(self, note: dict[str, Any], before: Survey) -> None:
        after, ignored = self._survey()
        made = difference(before, after)
        added = made.keys() - before.keys()
        note["added"] = sorted({*note.get("added", ()), *added})
        note["whole"] = sorted({*note.get("whole", ()), *(added & ignored)})
        # A file that was there counts only if the person or the agent had not edited it, which is so the first time.
        note.setdefault("changed", {path: now for path, now in made.items() if path in before and now != FOLDER})

    def _survey(self) -> tuple[Survey, set[str]]:
        """Without what is inside ignored folders, which may be huge."""
        ignored = set(self._checkouts.ignored(self._repo, self._directory))
        return survey(self._directory, skip=ignored) | dict.fromkeys(ignored, FOLDER), ignored

    def _identity(self) -> str | None:
        """Differs for a worktree that was made again in the same place."""
        link = self._directory / ".git"
        return stamp(link.stat()) if link.exists() else None

    def _read(self) -> dict[str, Any]:
        note = read_note(self._note)
        return note if note.get("identity") == self._identity() else {}

    def _write(self, note: dict[str, Any]) -> None:
        write_note(self._note, {**note, "directory": str(self._directory), "identity": self._identity()})

    def _drop_notes_of_the_gone(self) -> None:
        for note in self._note.parent.glob("*.json"):
            if not os.path.exists(read_note(note).get("directory", note)):
                note.with_suffix(".lock").unlink(missing_ok=True)
                note.unlink(missing_ok=True)


def _parents(path: str) -> Iterator[str]:
    while path := os.path.dirname(path):
        yield path
