"""Finds and reads the report files of a run. The check's code wrote them, so they may be anything."""

import os
import re
from pathlib import Path

from attrs import frozen

from worksworn.adapters.checks.reports.case_names import CaseList
from worksworn.adapters.checks.reports.junit_xml import JUnitReader, Unreadable
from worksworn.domain.value_objects.case_results import CaseResult

MAX_FILES = 10_000


@frozen
class ReportFiles:
    """The files that match ``pattern`` in ``folder``. Nothing outside ``boundary`` is read or deleted."""

    boundary: Path
    folder: Path
    pattern: str
    label: str | None = None
    """What a message calls each file, instead of its path."""

    def delete(self) -> None:
        for path in self._matches():
            if path.is_symlink() or not path.is_dir():
                path.unlink(missing_ok=True)

    def read(self, cases: CaseList) -> list[CaseResult] | None:
        """Return the results in all the files, or None if there is no file. Raises ``Unreadable``."""
        paths = [path for path in self._matches() if not ("*" in self.pattern and os.path.isdir(path))]
        if len(paths) > MAX_FILES:
            raise Unreadable("too_large", f"{self.label or self.pattern} is past the limit of {MAX_FILES:,} files")
        reader = JUnitReader()
        for path in paths:
            try:
                self._read_one(path, reader, cases)
            except Unreadable as error:
                name = self.label or os.fsencode(path.relative_to(self.folder)).decode(errors="replace")
                raise Unreadable(error.state, f"{name} {error.problem}") from error
        return cases.cases if paths else None

    def _read_one(self, path: Path, reader: JUnitReader, cases: CaseList) -> None:
        # The check's processes have ended, so the file stays what it is found to be.
        if not self._is_inside(path):
            raise Unreadable("damaged", "is a symlink that leads out of the checkout")
        if not os.path.isfile(path):
            raise Unreadable("damaged", "is not a regular file")
        try:
            with path.open("rb") as file:
                for entry in reader.entries(file):
                    cases.add(entry)
        except OSError as error:
            raise Unreadable("damaged", f"cannot be opened ({error.strerror})") from error

    def _matches(self) -> list[Path]:
        """Match one part of the pattern at a time, so as to enter no folder that is outside."""
        found = {self.folder}
        for part in Path(re.sub(r"(?<![^/])\*\*/*$", "**/*", self.pattern)).parts:
            # Before Python 3.13, `**` is an error unless it is a whole part of the path.
            step = part if part == "**" else re.sub(r"\*+", "*", part)
            found = {path for parent in found if self._is_inside(parent) for path in _glob(parent, step)}
        return sorted(path for path in found - {self.folder} if ".git" not in path.relative_to(self.folder).parts)

    def _is_inside(self, path: Path) -> bool:
        return Path(os.path.realpath(path)).is_relative_to(self.boundary)


def _glob(folder: Path, pattern: str) -> list[Path]:
    try:
        return list(folder.glob(pattern))
    except (OSError, RecursionError):
        return []
