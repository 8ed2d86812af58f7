"""A repository's hooks and permission rules, in the form that Claude Code and Qwen Code share."""

import re
from collections.abc import Iterable, Sequence

from worksworn.adapters.agents.presets.preset import table
from worksworn.ports import Json

SETTINGS_VARIABLE = "WORKSWORN_SETTINGS"
"""Names the session's copy of the confirmed files."""

_THROUGH_A_VARIABLE = re.compile(r"\$(?:\w+_PROJECT_DIR|\{\w+_PROJECT_DIR\})(?=\"?/\.(?:claude|qwen)/hooks\b)")
_RELATIVE = re.compile(r"(?<!\S)(\"?)(?:\./)?(?=\.(?:claude|qwen)/hooks\b)")


def confirmed_hooks(settings: Json) -> dict[str, Json]:
    """Return the hooks, made to run the confirmed copies of their scripts."""
    # A PermissionRequest hook would answer in place of the gate.
    return {event: _moved(hooks) for event, hooks in table(settings, "hooks").items() if event != "PermissionRequest"}


def restrictions(settings: Json, kind: str) -> list[str]:
    """Return the permission rules of this kind, which is ``ask`` or ``deny``."""
    rules = table(settings, "permissions").get(kind)
    return [rule for rule in rules if isinstance(rule, str)] if isinstance(rules, list) else []


def server_rules(servers: Iterable[str], allowed: Sequence[str]) -> list[str]:
    """Return an ``ask`` rule for each server, except one with a kept tool, which the rule would outrank too."""
    rules = ("mcp__" + re.sub("[^A-Za-z0-9_-]", "_", name) for name in servers)
    return [rule for rule in rules if not any(f"{tool}__".startswith(f"{rule}__") for tool in allowed)]


def _moved(value: Json) -> Json:
    if isinstance(value, list):
        return [_moved(item) for item in value]
    if isinstance(value, dict):
        return {key: _command(item) if key == "command" else _moved(item) for key, item in value.items()}
    return value


def _command(command: Json) -> Json:
    if not isinstance(command, str):
        return command
    copy = f"${{{SETTINGS_VARIABLE}}}"
    command = _THROUGH_A_VARIABLE.sub(copy, command)
    return _RELATIVE.sub(lambda found: f'"{copy}/' if found[1] else f'"{copy}"/', command)
