"""Keeps each test's result for the final check, which comes later and may run on another machine."""

import json
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from worksworn.domain.aggregates.task import Task
from worksworn.domain.errors import Refused
from worksworn.domain.proof.citations import Results, Row, cited_names
from worksworn.domain.value_objects.evidence import Evidence
from worksworn.domain.value_objects.ids import SessionId, derive_id
from worksworn.domain.value_objects.proof import CitedTest, Proof
from worksworn.ports import Files

FILE_NAME = "tests.json"


def save_results(files: Files, task: Task, proof: Proof, results: Results) -> None:
    """Save them as an artifact. If there are too many for that, the tests that are looked up are "not measured"."""
    if results.rows:
        with TemporaryDirectory(prefix="worksworn-") as folder, suppress(Refused):
            Path(folder, FILE_NAME).write_text(json.dumps([results.complete, results.rows]))
            files.save_artifacts(_owner(task, proof), Path(folder), [FILE_NAME])


def look_up_cited(files: Files, task: Task, evidence: Evidence) -> tuple[CitedTest, ...]:
    """Look up the tests that the final check's evidence names."""
    if not (names := cited_names(evidence)) or task.final.proof is None:
        return ()
    results = Results()
    with suppress(Refused, FileNotFoundError, ValueError):
        complete, rows = json.loads(files.artifact(_owner(task, task.final.proof), FILE_NAME).read_bytes())
        results = Results([Row(*row) for row in rows], complete)
    return tuple(map(results.look_up, names))


def _owner(task: Task, proof: Proof) -> SessionId:
    return SessionId(derive_id("x", "proof", task.id, proof.commit))
