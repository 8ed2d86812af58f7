"""Measures the proof of one change, for a task's review and for ``prove``."""

from collections.abc import Sequence
from pathlib import Path
from threading import Event as Stop

from attrs import frozen

from worksworn.domain.value_objects.checks import Check, CheckResult, Recipe
from worksworn.domain.value_objects.contract import Capability
from worksworn.domain.value_objects.flag import Flag
from worksworn.domain.value_objects.git_facts import Repo, diff_stat
from worksworn.domain.value_objects.ids import CommitId
from worksworn.domain.value_objects.proof import Proof
from worksworn.ports import CheckRun, Checks, Repositories


@frozen
class Subject:
    """A change to measure. ``base`` is an ancestor of ``head``, and ``recipe`` is the configuration of ``base``."""

    repo: Repo
    base: CommitId
    head: CommitId
    checks: tuple[Check, ...]
    recipe: Recipe
    capability: Capability | None
    tag: str


@frozen
class Measured:
    """The results of every check on the new commit, the proof, and the flags that both raise."""

    results: tuple[CheckResult, ...]
    proof: Proof
    flags: tuple[Flag, ...]


def measure_alone(repositories: Repositories, checks: Checks, subject: Subject, stop: Stop) -> Measured:
    """Run every check on a change that has no task, and measure its proof."""
    changes: Sequence = repositories.changes(subject.repo, subject.base, subject.head)  # type: ignore[type-arg]
    run = CheckRun(Path(subject.repo.path), subject.repo, subject.head, subject.checks, subject.recipe, subject.tag)
    return Measured(checks.run(run, stop), Proof(subject.base, subject.head, stat=diff_stat(changes)), ())
