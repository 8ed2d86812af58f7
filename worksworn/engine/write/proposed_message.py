"""Keeps a credential in an agent's proposed commit message out of the log, and so out of the user's history."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from attrs import evolve

from worksworn.domain import limits
from worksworn.domain.errors import Fault
from worksworn.domain.value_objects.evidence import Evidence, proposal_problems
from worksworn.domain.value_objects.message_text import tidied
from worksworn.engine.dependencies import Dependencies
from worksworn.ports import SecretScans


def without_secret_proposal(deps: Dependencies, evidence: Evidence) -> Evidence:
    return evolve(evidence, commit_message="") if _secrets(deps, evidence) else evidence


def proposal_warnings(deps: Dependencies, evidence: Evidence) -> Iterator[str]:
    """Yield what to tell an agent whose proposal is not used. That is no reason to refuse its evidence."""
    problems = [*proposal_problems(evidence)]
    if kinds := ", ".join(dict.fromkeys(_secrets(deps, evidence))):
        problems.append(f"The `commit_message` has what looks like a credential ({kinds}).")
    if problems:
        yield f"{' '.join(problems)} It is not used, and the rest of your evidence stands."


def _secrets(deps: Dependencies, evidence: Evidence) -> Sequence[str]:
    message = tidied(evidence.commit_message)[: limits.MESSAGE]
    # If the scanner cannot run, the scan of the task's commits fails too, and the review says so.
    with suppress(Fault):
        if message and isinstance(deps.repositories, SecretScans):
            return deps.repositories.secrets_in_message(message)
    return ()
