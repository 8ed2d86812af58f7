"""What makes a plan valid. The same checks hold for a planner's plan and a person's edit."""

from collections import Counter
from collections.abc import Iterator, Sequence
from graphlib import CycleError, TopologicalSorter

from attrs import frozen

from worksworn.domain import limits
from worksworn.domain.value_objects.contract import Criterion


@frozen
class Step:
    """A subtask as it is planned. ``deps`` are the titles of other steps."""

    title: str
    detail: str = ""
    acceptance: tuple[Criterion, ...] = ()
    deps: tuple[str, ...] = ()


@frozen
class Plan:
    subtasks: tuple[Step, ...]
    task_acceptance: tuple[Criterion, ...] = ()


def step_problems(steps: Sequence[Step], *, least: int = 1) -> Iterator[str]:
    yield from limits.count_problems("subtasks", steps, limits.SUBTASKS, least=least)
    if len(steps) > limits.SUBTASKS:
        return
    titles = Counter(step.title for step in steps)
    yield from (f"the title {title!r} is used {n} times" for title, n in titles.items() if n > 1)
    for index, step in enumerate(steps):
        name = f"subtasks[{index}]"
        yield from limits.text_problems(f"{name}.title", step.title, limits.TITLE)
        yield from limits.text_problems(f"{name}.detail", step.detail, limits.DESCRIPTION, required=False)
        yield from limits.count_problems(f"{name}.acceptance", step.acceptance, limits.ACCEPTANCE_ITEMS, least=1)
        for item in step.acceptance[: limits.ACCEPTANCE_ITEMS]:
            yield from limits.text_problems(f"an item of {name}.acceptance", item.text, limits.ITEM)
        for dep in step.deps[: limits.SUBTASKS]:
            if dep not in titles:
                yield f"{step.title!r} depends on {dep!r}, which is not the title of a subtask"
        yield from limits.count_problems(f"{name}.deps", step.deps, limits.SUBTASKS)
    try:
        TopologicalSorter({step.title: step.deps for step in steps}).prepare()
    except CycleError as cycle:
        yield "the dependencies form a cycle: " + " -> ".join(map(repr, cycle.args[1]))
