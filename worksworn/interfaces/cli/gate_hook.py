"""Implements ``gate --hook`` and ``gate --batch``. Neither opens the log.

The hook runs before each of Claude Code's tool calls, so this module imports neither click nor the engine.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any, Literal

from attrs import asdict

# `load_config` and `Refused` are public, but importing them from `worksworn` would load the engine.
from worksworn.config import load_config
from worksworn.domain.errors import Refused
from worksworn.gate import Gate, Ruling
from worksworn.home_folder import home

Shell = Literal["bash", "pwsh"]

_SHELL_TOOLS: dict[str, Shell] = {"Bash": "bash", "PowerShell": "pwsh"}
_EDIT_TOOLS = {"Write": "file_path", "Edit": "file_path", "MultiEdit": "file_path", "NotebookEdit": "notebook_path"}


def run_hook(workspace: str | None = None) -> int:
    """Read a PreToolUse call from standard input, and print an ``ask`` decision if it is risky or unreadable.

    Print nothing for a safe call: an ``allow`` decision would skip the user's own permission prompts.
    """
    try:
        ruling = _ruling_for_call(json.loads(sys.stdin.buffer.read()), workspace)
        reason = f"worksworn gate ({ruling.rule}): {ruling.reason}" if ruling and ruling.rule else None
    except Exception as error:
        # Claude Code lets the call proceed if a hook crashes, so every error must become an `ask`.
        reason = f"worksworn gate could not judge this call: {error}"
    if reason:
        answer = {"hookEventName": "PreToolUse", "permissionDecision": "ask", "permissionDecisionReason": reason}
        print(json.dumps({"hookSpecificOutput": answer}))
    return 0


def _ruling_for_call(call: Any, workspace: str | None) -> Ruling | None:
    """Return the gate's ruling on a shell or edit call, or None for any other tool."""
    tool = _string_field(call, "tool_name")
    if tool not in _SHELL_TOOLS and tool not in _EDIT_TOOLS:
        return None
    cwd = _string_field(call, "cwd", os.getcwd())
    # The call's `cwd` changes with every `cd`, so it is the last choice for the workspace.
    workspace = workspace or os.environ.get("CLAUDE_PROJECT_DIR") or cwd
    gate, given = configured_gate(), call.get("tool_input")
    if tool in _SHELL_TOOLS:
        return gate.command(_string_field(given, "command"), workspace=workspace, shell=_SHELL_TOOLS[tool], cwd=cwd)
    return gate.edit([Path(cwd, os.path.expanduser(_string_field(given, _EDIT_TOOLS[tool])))], workspace=workspace)


def run_batch(workspace: str, shell: Shell) -> None:
    """Print one JSON ruling for each non-empty JSON line on standard input."""
    gate = configured_gate()
    for line in filter(bytes.strip, sys.stdin.buffer):
        try:
            asked = json.loads(line)
            ruling = gate.command(
                _string_field(asked, "command"), workspace=workspace, shell=asked.get("shell") or shell
            )
        except (ValueError, RecursionError, Refused) as error:
            # Answer an invalid line too, so that each output line matches its input line.
            ruling = Ruling("ask", "unreadable", f"The line is not a {{command, shell}} object: {error}")
        print(json.dumps(asdict(ruling)), flush=True)


def _string_field(document: object, key: str, default: str | None = None) -> str:
    value = document.get(key, default) if isinstance(document, dict) else None
    if not isinstance(value, str):
        raise ValueError(f"{key} is missing or is not a string")
    return value


def configured_gate() -> Gate:
    """Return a gate with the patterns from the user's config.toml."""
    # Validate the whole file. Otherwise a misspelt key would silently disable the user's patterns.
    config = load_config(home() / "config.toml")
    return Gate(config.extra_danger_patterns, config.safe_patterns, bool(os.environ.get("WORKSWORN_SESSION")))
