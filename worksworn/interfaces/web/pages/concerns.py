"""What speaks against approving or landing a task, for the dialogs that ask the user first."""

from attrs import frozen

import worksworn as ww
from worksworn.domain.value_objects.flag import Flag
from worksworn.interfaces.web.pages.filters import counted


@frozen
class Shortfall:
    """An acceptance item that the final check did not pass."""

    item: str
    verdict: str
    note: str


@frozen
class Concerns:
    checks: tuple[str, ...]
    """The names of the failing checks."""
    verdicts: tuple[Shortfall, ...]
    flags: tuple[Flag, ...]
    raised: tuple[str, ...]
    """The codes of all the task's flags, on which a flag's label can depend."""

    @property
    def summary(self) -> str:
        """Such as "1 failing check and 2 flags". A partial verdict is listed, but is no reason to ask."""
        counts = {
            "failing check": len(self.checks),
            "failing verdict": sum(each.verdict == "fail" for each in self.verdicts),
            "flag": len(self.flags),
        }
        parts = [counted(count, noun) for noun, count in counts.items() if count]
        return " and ".join(filter(None, (", ".join(parts[:-1]), *parts[-1:])))

    def __bool__(self) -> bool:
        return bool(self.summary)


def concerns(task: ww.TaskView, overridden: ww.JobView | None = None) -> Concerns:
    """Return the task's concerns. ``overridden`` is a failed landing whose checks the user is about to override."""
    checks = (*task.checks, *(overridden.checks if overridden else ()))
    items = {item.id: item.original or item.text for item in task.contract.acceptance}
    verdicts = (each for each in (task.evidence.self_check if task.evidence else ()) if each.verdict != "pass")
    return Concerns(
        tuple(dict.fromkeys(check.name for check in checks if not check.passed)),
        tuple(Shortfall(items.get(each.acceptance_id, ""), each.verdict, each.note) for each in verdicts),
        # The checks are listed by themselves, and a failed landing is shown beside the button that retries it.
        tuple(flag for flag in task.flags if flag.code not in ("checks_failing", "landing_failed")),
        tuple(flag.code for flag in task.flags),
    )
