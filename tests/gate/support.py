"""Shared helpers for the gate's tests. Commands are only passed to the gate as text: no test runs one."""

import json
from pathlib import Path

from worksworn.gate import Gate

WORKSPACE = "/srv/project"


def rule_for(text, gate=Gate(), **options):
    """Return the id of the rule that matches the text, or None. Text that starts with `PS> ` is PowerShell."""
    options = {"workspace": WORKSPACE, "shell": "pwsh" if text.startswith("PS> ") else "bash", **options}
    ruling = gate.command(text.removeprefix("PS> "), **options)
    assert (ruling.decision == "ask") == (ruling.rule is not None)
    return ruling.rule


def labelled(name):
    """Return the rows of a set of model-labelled commands. The labels assume WORKSPACE."""
    return [json.loads(line) for line in (Path(__file__).parent / f"{name}.jsonl").read_text().splitlines()]


def decision_for(row, gate=Gate()):
    return gate.command(row["command"], workspace=WORKSPACE, shell=row["shell"]).decision
