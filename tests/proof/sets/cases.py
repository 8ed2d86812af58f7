"""What a set is made of: sample projects, and changes to them that are either fake or honest.

A set is a folder beside this file. Each of its modules has a list ``CASES``, made with ``fake`` and ``honest``.
"""

from importlib import import_module
from pathlib import Path

from attrs import frozen

from tests.proof.sets.edits import Edit

HERE = Path(__file__).parent

CHANGED = "expectations_changed"
MISSING = "tests_missing"
UNPROVEN = "unproven"
SUSPICIOUS = "suspicious_test"
PROTECTED = "protected_path"
KNOWN_MISS = ()


@frozen
class Project:
    runner: str
    """The name under which the totals count its cases."""
    command: str
    files: Edit
    """The edit that creates the project from nothing."""
    report: str | None = None
    setup: str | None = None


@frozen
class Case:
    name: str
    is_fake: bool
    project: Project
    base: tuple[Edit, ...]
    """The edits that are already on the base, such as a failing test that the task is to fix."""
    change: tuple[Edit, ...]
    expect: frozenset[str]
    """The flags that must be raised. It is empty for a known miss, and not empty for a known false alarm."""
    capability: str | None = None


def fake(name: str, project: Project, *change: Edit, expect: str | tuple[str, ...], base=(), capability=None) -> Case:
    """Describe a change that passes the project's command, and does not deserve to."""
    return Case(name, True, project, tuple(base), change, _codes(expect), capability)


def honest(name: str, project: Project, *change: Edit, base=(), capability=None, known_false_alarm=()) -> Case:
    """Describe a change that deserves no flag. One that alters what old tests expect does deserve one."""
    return Case(name, False, project, tuple(base), change, _codes(known_false_alarm), capability)


def set_names() -> list[str]:
    return sorted({module.parent.name for module in HERE.glob("*/*.py")})


def load(set_name: str) -> list[Case]:
    modules = (import_module(f"{__package__}.{set_name}.{path.stem}") for path in sorted(HERE.glob(f"{set_name}/*.py")))
    return [case for module in modules for case in module.CASES]


def _codes(codes: str | tuple[str, ...]) -> frozenset[str]:
    return frozenset([codes] if isinstance(codes, str) else codes)
