"""The current folder and the variables of a command's shell, as far as they are known without running it."""

import os
from posixpath import join, normpath

from attrs import define, evolve, frozen

from worksworn.gate.syntax import UNKNOWN, WORD_BREAK, Part, Variable, Word

CHECKOUT = "/\uf8ff"
"""Stands for the top of the new checkout, which does not exist yet."""


@frozen
class Gap:
    """Something that a command needs, and which was not found."""

    detail: str
    is_certain: bool = True


@define
class ShellState:
    folder: str
    variables: dict[str, str]
    is_bash: bool = False

    @classmethod
    def starting_in(cls, folder: str, variables: dict[str, str]) -> "ShellState":
        ours = {"WORKSWORN_CHECKOUT": CHECKOUT, "WORKSWORN_USER_CHECKOUT": UNKNOWN}
        return cls(normpath(join(CHECKOUT, folder)), variables | ours, os.path.realpath("/bin/sh").endswith("bash"))

    def child(self, folder: str | None = None) -> "ShellState":
        return evolve(self, folder=self.absolute(folder or "."), variables=dict(self.variables))

    def absolute(self, path: str) -> str:
        return path if UNKNOWN in path else normpath(join(self.folder, path))

    def search_path(self, variable: str = "PATH") -> list[str]:
        entries = self.variables.get(variable, os.defpath if variable == "PATH" else "")
        return [self.absolute(entry) for entry in entries.split(os.pathsep)] if entries else []

    def put_first(self, *folders: str) -> None:
        self.variables["PATH"] = os.pathsep.join((*folders, *self.search_path()))

    def expand(self, word: Word) -> list[str]:
        """Return the arguments that a word becomes. Each has ``UNKNOWN`` where only a run would tell."""
        return [piece for piece in "".join(map(self._expand_part, word)).split(WORD_BREAK) if piece]

    def _expand_part(self, part: Part) -> str:
        if isinstance(part, str):
            return part
        if not isinstance(part, Variable):
            return UNKNOWN
        value = self.folder if part.name == "PWD" else self.variables.get(part.name)
        if not value and part.default is not None:
            value = " ".join(self.expand(part.default))
        if value is None:
            # The runner may have a variable that this terminal lacks.
            return UNKNOWN
        return WORD_BREAK.join(value.split()) if part.split else value


def inside_checkout(path: str) -> str | None:
    """Return the path from the top of the checkout, or None if it is elsewhere."""
    return normpath(f"./{path.removeprefix(CHECKOUT)}") if f"{path}/".startswith(f"{CHECKOUT}/") else None
