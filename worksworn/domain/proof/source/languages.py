"""Chooses the reader for a file by its name."""

from worksworn.domain.proof.source import python
from worksworn.domain.proof.source.outline import Outline, Unreadable


def outline_tests(path: str, text: str, product: frozenset[str]) -> Outline:
    """Read a test file. ``product`` has the module names of the changed product files. Raises ``Unreadable``."""
    if path.endswith(".py"):
        return python.outline_tests(path, text, product)
    raise Unreadable


def outline_code(path: str, text: str) -> Outline:
    """Read a file of the product. Raises ``Unreadable``."""
    if path.endswith(".py"):
        return python.outline_code(text)
    raise Unreadable


def module_name(path: str) -> str:
    """Return the last part of the name by which a file is imported."""
    *folders, file = path.split("/")
    stem = file.partition(".")[0]
    return folders[-1] if folders and stem in ("__init__", "index") else stem
