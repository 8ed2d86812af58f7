"""Flags: warnings that are shown to the user at review."""

import re
from collections.abc import Iterator, Sequence

from worksworn.domain.value_objects.checks import RECIPE_FILE, CheckResult
from worksworn.domain.value_objects.flag import Flag
from worksworn.domain.value_objects.git_facts import Change

_TEST_PATH = re.compile(
    r"(^|/)(tests?|specs?|__tests__|testing)/|(^|/)(test_|tests?\.|conftest\.)[^/]*$"
    r"|([._-](test|spec)s?|[a-z](Test|Spec)s?)\.[^/.]+$"
)


def change_flags(changes: Sequence[Change]) -> Iterator[Flag]:
    """Flag the two easy ways to make checks pass without fixing anything: deleting tests, and editing the checks."""
    gone = [path for change in changes if (path := _removed_test(change))]
    if gone:
        more = f" and {len(gone) - 20} more" if len(gone) > 20 else ""
        yield Flag("tests_deleted", f"test files were deleted: {', '.join(gone[:20])}{more}")
    yield from config_flags(changes)


def config_flags(changes: Sequence[Change]) -> Iterator[Flag]:
    if any(RECIPE_FILE in (change.path, change.old_path) for change in changes):
        yield Flag("config_edited", f"{RECIPE_FILE} was edited, but the checks that ran are those of the base commit")


def failure_flags(results: Sequence[CheckResult]) -> Iterator[Flag]:
    if failing := [result.name for result in results if not result.passed]:
        yield Flag("checks_failing", f"these checks do not pass: {', '.join(failing)}")


def _removed_test(change: Change) -> str | None:
    if change.kind == "deleted" and _TEST_PATH.search(change.path):
        return change.path
    if change.old_path and _TEST_PATH.search(change.old_path) and not _TEST_PATH.search(change.path):
        return change.old_path
    return None
