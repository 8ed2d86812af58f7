"""Keeps each test's result for the final check, which comes later and may run on another machine."""

import json
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from worksworn.domain.aggregates.task import Task
from worksworn.domain.errors import Refused
from worksworn.domain.proof.citations import Results, Row, cited_names
from worksworn.domain.value_objects.evidence import Evidence
from worksworn.domain.value_objects.ids import SessionId
from worksworn.domain.value_objects.proof import CitedTest
from worksworn.ports import Files

FILE_NAME = "tests.json"


def save_results(files: Files, attempt: SessionId, results: Results) -> None:
    """Save them as an artifact of the attempt that measured them. Too many to save are later "not measured"."""
    if results.rows:
        with TemporaryDirectory(prefix="worksworn-") as folder, suppress(Refused):
            Path(folder, FILE_NAME).write_text(json.dumps([results.complete, results.rows]))
            files.save_artifacts(attempt, Path(folder), [FILE_NAME])


def look_up_cited(files: Files, task: Task, evidence: Evidence) -> tuple[CitedTest, ...]:
    """Look up the tests that the final check's evidence names."""
    if not (names := cited_names(evidence)) or task.final.measured_by is None:
        return ()
    results = Results()
    with suppress(Refused, FileNotFoundError, ValueError):
        complete, rows = json.loads(files.artifact(task.final.measured_by, FILE_NAME).read_bytes())
        results = Results([Row(*row) for row in rows], complete)
    return tuple(map(results.look_up, names))
