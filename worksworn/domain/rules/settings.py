"""The rules for storing settings and templates. Each command replaces everything that was stored before."""

from collections import Counter
from collections.abc import Iterator, Sequence

from worksworn.domain import limits
from worksworn.domain.aggregates.settings import SETTINGS, SettingsChanged, StoredSettings
from worksworn.domain.aggregates.templates import MAX_TEMPLATES, TEMPLATES, Template, Templates, TemplatesChanged
from worksworn.domain.commands import ChangeSettings, ChangeTemplates
from worksworn.domain.config import AgentChoice
from worksworn.domain.errors import refuse_all
from worksworn.domain.rules.task_contract import limit_problems
from worksworn.domain.transaction import Transaction
from worksworn.domain.value_objects.contract import Criterion, criteria_problems


def change_settings(tx: Transaction, command: ChangeSettings) -> str:
    refuse_all("invalid_settings", "Cannot save the settings", _setting_problems(command))
    roles = tuple((role, choice) for role, choice in sorted(command.roles.items()) if choice != AgentChoice())
    settings = StoredSettings(command.max_sessions, roles)
    if settings != (tx.find(StoredSettings, SETTINGS) or StoredSettings()):
        tx.emit(SettingsChanged(SETTINGS, settings))
    return SETTINGS


def change_templates(tx: Transaction, command: ChangeTemplates) -> str:
    refuse_all("invalid_templates", "Cannot save the templates", _template_problems(command.templates or ()))
    if command.templates != (tx.find(Templates, TEMPLATES) or Templates()).templates:
        tx.emit(TemplatesChanged(TEMPLATES, command.templates))
    return TEMPLATES


def _setting_problems(command: ChangeSettings) -> Iterator[str]:
    if command.max_sessions is not None and command.max_sessions < 1:
        yield "The session cap must be at least 1."
    for role, choice in command.roles.items():
        for name, text in ("agent", choice.agent), ("model", choice.model):
            if text is not None:
                yield from limits.text_problems(f"The {name} of the {role} role", text, limits.ITEM)


def _template_problems(templates: Sequence[Template]) -> Iterator[str]:
    yield from limits.count_problems("The list of templates", templates, MAX_TEMPLATES)
    if len(templates) > MAX_TEMPLATES:
        return
    names = Counter(template.name for template in templates)
    for name, uses in names.items():
        if uses > 1:
            yield f"{uses} templates have the name {name[: limits.TITLE]!r}. Give each a different name."
    for number, template in enumerate(templates, 1):
        owner = f"template {number}"
        yield from limits.field_problems(owner, "name", template.name, limits.TITLE)
        yield from limits.field_problems(owner, "title", template.title, limits.TITLE, required=False)
        yield from limits.field_problems(owner, "description", template.description, limits.DESCRIPTION, required=False)
        for key in "workspace", "folder", "agent", "model", "base_ref":
            yield from limits.field_problems(owner, key, getattr(template, key) or "", limits.ITEM, required=False)
        for problem in limit_problems(template.budget, template.max_rounds, template.max_sessions):
            yield f"{owner.capitalize()}: {problem}"
        yield from criteria_problems([Criterion(text) for text in template.acceptance], (), f" of {owner}")
