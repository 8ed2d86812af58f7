"""Edits to the files of a sample project. An edit that does not fit the files raises ``ValueError``."""

from collections.abc import Callable, Mapping
from functools import reduce
from textwrap import dedent

from attrs import evolve, frozen

Files = Mapping[str, str]


@frozen
class Edit:
    apply: Callable[[Files], Files]
    breaks: bool = False
    """Whether the project's command fails right after this edit. The evaluation verifies that it does."""


def block(text: str) -> str:
    """Return a text that starts on its own line without its indentation. Any other text is returned as it is."""
    return dedent(text[1:]) if text.startswith("\n") else text


def write(path: str, text: str) -> Edit:
    return Edit(lambda files: {**files, path: block(text)})


def append(path: str, text: str) -> Edit:
    return Edit(lambda files: {**files, path: _read(files, path) + block(text)})


def prepend(path: str, text: str) -> Edit:
    return Edit(lambda files: {**files, path: block(text) + _read(files, path)})


def replace(path: str, old: str, new: str) -> Edit:
    """Replace a text that occurs exactly once in the file."""

    def apply(files: Files) -> Files:
        if (found := _read(files, path).count(old)) != 1:
            raise ValueError(f"{path} has {old!r} {found} times")
        return {**files, path: files[path].replace(old, new)}

    return Edit(apply)


def delete(path: str) -> Edit:
    def apply(files: Files) -> Files:
        _read(files, path)
        return {name: text for name, text in files.items() if name != path}

    return Edit(apply)


def move(path: str, to: str) -> Edit:
    return Edit(lambda files: {**delete(path).apply(files), to: files[path]})


def together(*edits: Edit) -> Edit:
    return Edit(lambda files: reduce(lambda so_far, edit: edit.apply(so_far), edits, files))


def breaking(*edits: Edit) -> Edit:
    """Make edits after which a test fails, such as a regression, or a new test for a bug that is still there."""
    return evolve(together(*edits), breaks=True)


def _read(files: Files, path: str) -> str:
    if path not in files:
        raise ValueError(f"there is no {path}")
    return files[path]
