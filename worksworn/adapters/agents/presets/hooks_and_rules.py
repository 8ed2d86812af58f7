"""Reads a repository's hooks and permission rules, in the settings format that Claude Code and Qwen Code share."""

from collections.abc import Iterable

from worksworn.adapters.agents.presets.preset import SessionSpec, table
from worksworn.ports import Json


def confirmed_hooks(spec: SessionSpec, settings: Json) -> dict[str, Json]:
    """Return the hooks in these settings that the session may load."""
    hooks = table(settings, "hooks") if spec.hooks else {}
    # A PermissionRequest hook would answer requests instead of the gate.
    return {event: each for event, each in hooks.items() if event != "PermissionRequest"}


def restrictions(settings: Json, kind: str) -> list[str]:
    """Return the permission rules of this kind, which is ``ask`` or ``deny``."""
    rules = table(settings, "permissions").get(kind)
    return [rule for rule in rules if isinstance(rule, str)] if isinstance(rules, list) else []


def server_rules(spec: SessionSpec, servers: Iterable[str]) -> list[str]:
    """Return an ``ask`` rule for each MCP server.

    A server with a tool in the role's ``keep`` gets none, because the rule would override that tool's ``allow``.
    """
    rules = (spec.servers.prefix_of(name).removesuffix("__") for name in servers)
    return [rule for rule in rules if not any(f"{tool}__".startswith(f"{rule}__") for tool in spec.allowed_tools)]
