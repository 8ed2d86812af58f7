"""What an agent must hand in, and what makes it complete."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal

from attrs import evolve, frozen

from worksworn.domain import limits
from worksworn.domain.errors import refuse_all
from worksworn.domain.value_objects.contract import AcceptanceItem, binding_text


@frozen
class Verification:
    label: str
    output: str
    passed: bool


@frozen
class Verdict:
    acceptance_id: str
    verdict: Literal["pass", "partial", "fail"]
    note: str = ""


@frozen
class Artifact:
    path: str
    description: str = ""
    how_verified: str = ""


@frozen
class Evidence:
    """An agent's claims. What the engine saw for itself is kept apart, in check results."""

    changes_summary: str
    verification: tuple[Verification, ...]
    self_check: tuple[Verdict, ...]
    artifacts: tuple[Artifact, ...] = ()

    @property
    def failures(self) -> tuple[Verdict, ...]:
        return tuple(item for item in self.self_check if item.verdict == "fail")


def accepted(evidence: Evidence, acceptance: Sequence[AcceptanceItem]) -> Evidence:
    """The evidence with its outputs cut to size. Refuses with ``invalid_evidence``."""
    refuse_all("invalid_evidence", "the evidence is not valid", _problems(evidence, acceptance))
    records = tuple(evolve(v, output=limits.excerpt(v.output)) for v in evidence.verification)
    return evolve(evidence, verification=records)


def _problems(evidence: Evidence, acceptance: Sequence[AcceptanceItem]) -> Iterator[str]:
    yield from limits.text_problems("changes_summary", evidence.changes_summary, limits.SUMMARY)
    yield from limits.count_problems("verification", evidence.verification, limits.VERIFICATIONS, least=1)
    for index, record in enumerate(evidence.verification[: limits.VERIFICATIONS]):
        yield from limits.text_problems(f"verification[{index}].label", record.label, limits.NOTE)
    yield from _verdict_problems(evidence.self_check, acceptance)
    yield from limits.count_problems("artifacts", evidence.artifacts, limits.ARTIFACTS)
    for index, artifact in enumerate(evidence.artifacts[: limits.ARTIFACTS]):
        yield from limits.text_problems(f"artifacts[{index}].path", artifact.path, limits.ITEM)
        for name, text in ("description", artifact.description), ("how_verified", artifact.how_verified):
            yield from limits.text_problems(f"artifacts[{index}].{name}", text, limits.NOTE, required=False)


def _verdict_problems(verdicts: Sequence[Verdict], acceptance: Sequence[AcceptanceItem]) -> Iterator[str]:
    counts = Counter(verdict.acceptance_id for verdict in verdicts)
    for item in acceptance:
        if counts[item.id] != 1:
            text = binding_text(item)
            yield f"self_check needs exactly one verdict for {item.id} ({text!r}), and has {counts[item.id]}"
    known = [item.id for item in acceptance]
    yield from limits.count_problems("self_check", verdicts, limits.ACCEPTANCE_ITEMS)
    for verdict in verdicts[: limits.ACCEPTANCE_ITEMS]:
        if verdict.acceptance_id not in known:
            yield f"self_check names {verdict.acceptance_id!r}; the items are {', '.join(known)}"
        yield from limits.text_problems(
            f"the note on {verdict.acceptance_id}", verdict.note, limits.NOTE, required=False
        )
