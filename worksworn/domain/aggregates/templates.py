"""Templates for new tasks. The built-in templates apply until the user stores a list of their own."""

from typing import ClassVar

from attrs import frozen

from worksworn.domain.events import Event
from worksworn.domain.value_objects.budget import Budget
from worksworn.domain.value_objects.contract import ApprovalPolicy, Capability, Permission

TEMPLATES = "all"
MAX_TEMPLATES = 50


@frozen
class Template:
    """Values that prefill the form for a new task. ``name`` is unique among the templates.

    The other fields mean what they do in ``CreateTask``. One that is None leaves the form's default.
    """

    name: str
    title: str = ""
    description: str = ""
    acceptance: tuple[str, ...] = ()
    capability: Capability | None = None
    permission: Permission | None = None
    workspace: str | None = None
    folder: str | None = None
    agent: str | None = None
    model: str | None = None
    approval_policy: ApprovalPolicy | None = None
    max_sessions: int | None = None
    max_rounds: int | None = None
    budget: Budget = Budget()
    base_ref: str | None = None
    auto_decompose: bool | None = None
    auto_start: bool | None = None
    planner: bool | None = None
    final_check: bool | None = None
    triage: bool | None = None
    git: bool | None = None


BUILT_IN = (
    Template(
        "Fix a bug",
        description="What happens:\n\nWhat should happen:\n\nHow to reproduce it:\n",
        acceptance=("A test fails without the fix and passes with it", "The cause is fixed, not only the symptom"),
        capability="bugfix",
    ),
    Template(
        "Add a feature",
        description="Who needs it, and for what:\n\nHow it should behave:\n\nWhat is out of scope:\n",
        acceptance=("Tests cover the new behaviour, bad input included", "The documentation describes it"),
        capability="feature",
    ),
    Template(
        "Research a question",
        description="The question:\n\nThe decision that depends on it:\n",
        acceptance=("A report answers the question and recommends one course", "Each claim names its source"),
        capability="research",
    ),
    Template(
        "Clean up",
        description="What is hard to read or change:\n\nWhat must stay as it is:\n",
        acceptance=("Behaviour is unchanged, and the existing tests pass unedited", "No unused code is left behind"),
        capability="cleanup",
    ),
)


@frozen
class Templates:
    """The templates that are in effect."""

    STREAM: ClassVar[str] = "templates"

    templates: tuple[Template, ...] = BUILT_IN


@frozen
class TemplatesChanged(Event):
    """The user replaced the task templates or, if ``templates`` is None, restored the built-in ones."""

    STREAM = Templates.STREAM
    NAME = "templates.changed"
    templates: tuple[Template, ...] | None


def evolve(_: Templates | None, event: Event) -> Templates:
    assert isinstance(event, TemplatesChanged)
    return Templates() if event.templates is None else Templates(event.templates)
