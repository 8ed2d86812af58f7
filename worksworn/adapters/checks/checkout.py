"""A checkout that is used for check after check, and each time holds only a commit and what setup made.

Whatever else is there is removed. Setup runs again, from nothing, when its commands, its copied
files or its inputs differ, or when something that it made was changed.
"""

import os
from collections.abc import Container
from contextlib import suppress
from pathlib import Path
from typing import Any

from attrs import evolve, frozen

from worksworn.adapters.checks import setup_steps
from worksworn.adapters.checks.file_snapshot import FOLDER, Survey, difference, remove, stamp, survey, walk
from worksworn.adapters.checks.setup_inputs import ReadWatch, fingerprint
from worksworn.adapters.checks.shell import Shell
from worksworn.adapters.checks.state_files import digest, read_note, write_note
from worksworn.adapters.git import GitCheckouts
from worksworn.adapters.transcripts_and_artifacts import replacing
from worksworn.domain.value_objects.checks import Recipe
from worksworn.domain.value_objects.git_facts import Repo
from worksworn.domain.value_objects.ids import CommitId


@frozen
class Contents:
    """All that a checkout is made from. ``setup`` changes with anything but the tree."""

    repo: Repo
    commit: CommitId
    tree: str
    recipe: Recipe
    copies: list[str]
    setup: str

    @classmethod
    def of(cls, checkouts: GitCheckouts, repo: Repo, commit: CommitId, recipe: Recipe) -> "Contents":
        copies = checkouts.ignored_files(repo, recipe.copy)
        originals = [Path(repo.path, path) for path in copies]
        stamps = [stamp(path.stat() if path.is_file() else path.lstat()) for path in originals]
        setup = digest(recipe.setup, recipe.submodules, copies, stamps)
        return cls(repo, commit, checkouts.tree(repo, commit), recipe, copies, setup)


class Checkout:
    """The caller holds its lock."""

    def __init__(self, checkouts: GitCheckouts, name: str, note: Path, contents: Contents) -> None:
        self._checkouts = checkouts
        self._name = name
        self._note = note
        self._contents = contents
        self._repo = contents.repo
        self._recipe = contents.recipe
        self.directory = checkouts.path(name)

    def renew(self) -> bool:
        """Bring it to the commit, and say whether the last setup still holds."""
        note = read_note(self._note)
        if note.get("setup") != self._contents.setup:
            return False
        made: Survey = note["made"]
        if "known" in note:
            # Git lists no ignored file of a submodule, so there whatever is new is a leftover.
            self._sweep("", keep=set(note["known"]))
        self._reset(keep=made)
        if not (made or self._recipe.setup or setup_steps.has_submodules(self.directory)):
            return True
        present = survey(self.directory)
        if difference(present, made) or self._inputs(present, note["touched"]) != note["inputs"]:
            return False
        if setup_steps.has_submodules(self.directory):
            self._remember(note, present)
        return True

    def start_over(self) -> None:
        """Leave only the commit's files."""
        self._note.unlink(missing_ok=True)
        if setup_steps.has_submodules(self.directory):
            self._checkouts.discard(self._repo, self._name)
        self._reset(keep=())

    def set_up(self, shell: Shell, timeout_s: float) -> None:
        """Follows ``start_over``. Until it succeeds there is no note, so half a setup is never trusted."""
        before = survey(self.directory)
        setup_steps.copy_files(Path(self._repo.path), self._contents.copies, self.directory)
        touched: list[str] | None = []
        if self._recipe.setup:
            stand_in = self._copy_git_file() if shell.sandbox.confines() else None
            watch = ReadWatch(self.directory, before, stand_in)
            setup_steps.run_commands(evolve(shell, git_file=stand_in), self._recipe.setup, timeout_s)
            touched = watch.touched()
        after = survey(self.directory)
        # The reset brings back a file that setup deleted, and only running setup again deletes it again.
        inputs = self._inputs(after, touched) if before.keys() <= after.keys() else None
        note = {"setup": self._contents.setup, "made": difference(before, after), "touched": touched, "inputs": inputs}
        self._remember(note, after)

    def _copy_git_file(self) -> Path:
        # The sandbox mounts the real one read-only, and such a mount records no reads.
        stand_in = self._note.with_suffix(".git")
        with replacing(stand_in) as file:
            file.write((self.directory / ".git").read_bytes())
        return stand_in

    def _remember(self, note: dict[str, Any], present: Survey) -> None:
        write_note(self._note, {**note, "known": list(present)} if setup_steps.has_submodules(self.directory) else note)

    def _inputs(self, present: Survey, touched: list[str] | None) -> str:
        if not self._recipe.setup:
            return ""
        if touched is None:
            return self._contents.tree
        return fingerprint(self.directory, present, touched, self._recipe.setup)

    def _reset(self, keep: Container[str]) -> None:
        self._checkouts.reset(self._repo, self._name, self._contents.commit)
        for path in self._checkouts.ignored(self._repo, self.directory):
            if path not in keep:
                remove(self.directory / path)
                self._drop_empty_parents(path, keep)
            elif stamp((self.directory / path).lstat()) == FOLDER:
                self._sweep(f"{path}/", keep)
        if self._recipe.submodules and setup_steps.has_submodules(self.directory):
            setup_steps.fill_submodules(self._checkouts, self._repo, self.directory)

    def _sweep(self, folder: str, keep: Container[str]) -> None:
        if not self.directory.is_symlink():
            for path, _ in walk(self.directory / folder):
                if folder + path not in keep:
                    remove(self.directory / folder / path)

    def _drop_empty_parents(self, path: str, keep: Container[str]) -> None:
        # Python would import what is left of a deleted package.
        with suppress(OSError):
            while (path := os.path.dirname(path)) and path not in keep:
                (self.directory / path).rmdir()
