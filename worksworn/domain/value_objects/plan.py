"""Plans and their validation, which is the same for a planner's plan and for the user's edits."""

from collections import Counter
from collections.abc import Iterator, Sequence
from graphlib import CycleError, TopologicalSorter

from attrs import frozen

from worksworn.domain import limits
from worksworn.domain.value_objects.contract import Criterion, criteria_problems


@frozen
class Step:
    """One item of a plan, which becomes a subtask. It needs a unique title and at least one acceptance item."""

    title: str
    detail: str = ""
    """The instructions for the subtask's worker."""
    acceptance: tuple[Criterion, ...] = ()
    deps: tuple[str, ...] = ()
    """The titles of the steps that must be delivered before this one starts."""


@frozen
class Plan:
    """A planner's plan for a task."""

    subtasks: tuple[Step, ...]
    task_acceptance: tuple[Criterion, ...] = ()
    """Acceptance items to add to the whole task, or new wordings of its existing items."""


def step_problems(steps: Sequence[Step], *, least: int = 1) -> Iterator[str]:
    """Yield a sentence for each problem with a plan. Subtasks are numbered from 1."""
    yield from limits.count_problems("The list of subtasks", steps, limits.SUBTASKS, least=least)
    if len(steps) > limits.SUBTASKS:
        return
    titles = Counter(step.title for step in steps)
    yield from (
        f"{n} subtasks have the title {title!r}. Give each a different title." for title, n in titles.items() if n > 1
    )
    for number, step in enumerate(steps, 1):
        name = f"subtask {number}"
        yield from limits.field_problems(name, "title", step.title, limits.TITLE)
        yield from limits.field_problems(name, "detail", step.detail, limits.DESCRIPTION, required=False)
        if not step.acceptance:
            yield f"Subtask {number} has no acceptance items. Give it at least one."
        # A subtask's items are numbered afresh, so any ids that they came with are ignored.
        yield from criteria_problems([Criterion(item.text) for item in step.acceptance], (), f" of {name}")
        for dep in step.deps[: limits.SUBTASKS]:
            if dep not in titles:
                yield f"Subtask {number} depends on {dep!r}, but no subtask has that title."
        yield from limits.count_problems(f"The list of dependencies (`deps`) of {name}", step.deps, limits.SUBTASKS)
    try:
        TopologicalSorter({step.title: step.deps for step in steps}).prepare()
    except CycleError as cycle:
        yield f"The dependencies form a cycle: {' -> '.join(map(repr, cycle.args[1]))}. Remove one of them."
