"""Hypothesis strategies for valid plans, tasks and evidence."""

from collections.abc import Sequence
from os import fspath
from pathlib import Path

from hypothesis import strategies as st

from worksworn.domain.brief import Brief
from worksworn.domain.commands import CreateTask
from worksworn.domain.value_objects.budget import Budget
from worksworn.domain.value_objects.contract import Criterion
from worksworn.domain.value_objects.evidence import Evidence, Verdict, Verification
from worksworn.domain.value_objects.plan import Step

__all__ = ["evidence", "plans", "tasks"]

_texts = st.text(min_size=1, max_size=40).filter(str.strip)


@st.composite
def plans(draw: st.DrawFn, titles: st.SearchStrategy[str] = _texts, most: int = 4) -> tuple[Step, ...]:
    """Return a strategy for valid plans of one to ``most`` steps.

    The steps have distinct titles, drawn from ``titles``, and their dependencies form no cycle.
    """
    steps: list[Step] = []
    for title in draw(st.lists(titles, min_size=1, max_size=most, unique=True)):
        deps = tuple(step.title for step in steps if draw(st.booleans()))
        steps.append(Step(title, acceptance=(Criterion(draw(_texts)),), deps=deps))
    return tuple(draw(st.permutations(steps)))


def tasks(
    workspace: str | Path, checks: Sequence[str] = (), subtasks: st.SearchStrategy[tuple[Step, ...]] | None = None
) -> st.SearchStrategy[CreateTask]:
    """Return a strategy for ``CreateTask`` commands with the given ``workspace`` and ``checks``.

    A task has either no subtasks or a plan drawn from ``subtasks``, which defaults to ``plans()``. The options that
    affect the workflow also vary, such as confirmation, the planner, the final check and the budget.
    """
    usually = st.sampled_from((True, True, True, False))
    return st.builds(
        CreateTask,
        _texts,
        workspace=st.just(fspath(workspace)),
        checks=st.just(tuple(checks)),
        subtasks=(plans() if subtasks is None else subtasks) | st.just(()),
        acceptance=st.lists(_texts, max_size=2).map(tuple),
        confirm=usually,
        auto_decompose=usually,
        auto_start=usually,
        planner=st.booleans(),
        final_check=st.booleans(),
        triage=st.booleans(),
        open_plan=usually.map(lambda closed: not closed),
        max_rounds=st.none() | st.integers(1, 2),
        budget=st.builds(Budget, sessions=st.none() | st.integers(1, 6)),
    )


def evidence(brief: Brief) -> st.SearchStrategy[Evidence]:
    """Return a strategy for complete evidence, with an arbitrary verdict on each acceptance item of ``brief``."""
    kinds = st.sampled_from(("pass", "partial", "fail"))
    verdicts = st.tuples(*(st.builds(Verdict, st.just(item.id), kinds, _texts) for item in brief.acceptance))
    verifications = st.lists(
        st.builds(Verification, _texts, st.text(max_size=40), st.booleans()), min_size=1, max_size=3
    )
    return st.builds(Evidence, _texts, verifications.map(tuple), verdicts)
