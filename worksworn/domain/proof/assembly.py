"""Puts the findings of a change's runs and of its diff together."""

from collections.abc import Iterable, Sequence

from attrs import evolve

from worksworn.domain import limits
from worksworn.domain.proof.change import ChangeFacts
from worksworn.domain.proof.file_kinds import paths_of
from worksworn.domain.proof.trials import Tried
from worksworn.domain.value_objects.git_facts import Change, diff_stat
from worksworn.domain.value_objects.ids import CommitId
from worksworn.domain.value_objects.proof import CheckProof, Proof, names_of

FILES_LISTED = 200


def unmeasured(base: CommitId, head: CommitId, changes: Sequence[Change], why_not: str) -> Proof:
    return Proof(base, head, why_not=why_not, stat=diff_stat(changes), files=tuple(changes[:FILES_LISTED]))


def with_findings(proof: Proof, facts: ChangeFacts, tried: Sequence[Tried], unread: Iterable[str]) -> Proof:
    checks = [each.proof for each in tried]
    # What no report covers is counted from the diff, once.
    uncounted = next((index for index, check in enumerate(checks) if not _is_counted(check)), None)
    if uncounted is not None:
        checks[uncounted] = _counted_from_diff(checks[uncounted], facts, tried)
    return evolve(
        proof,
        checks=tuple(checks),
        settings=names_of(paths_of(facts.files.settings)),
        suspicious=facts.reading.suspicious[: limits.TESTS_NAMED],
        unread=names_of([*unread, *facts.reading.unread]),
    )


def _is_counted(check: CheckProof) -> bool:
    return check.before is not None and check.after is not None


def _counted_from_diff(check: CheckProof, facts: ChangeFacts, tried: Sequence[Tried]) -> CheckProof:
    reported = {case.file for each in tried if _is_counted(each.proof) for case in (each.head.cases or {}).values()}
    if None in reported:
        return check
    endings = {file.rpartition(".")[2] for file in reported if file}
    added, removed, disabled = (
        names_of(test for test in tests if test.partition("::")[0].rpartition(".")[2] not in endings)
        for tests in (facts.reading.added, facts.reading.removed, facts.reading.disabled)
    )
    return evolve(check, added=added, removed=removed, now_skipped=disabled)
