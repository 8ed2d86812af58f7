"""Options that several commands share, and the functions that parse their values."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from click import IntRange, UsageError, option
from click import Path as PathType

import worksworn as ww
from worksworn.domain.limits import DESCRIPTION

COUNT, PORT = IntRange(0, 2**53), IntRange(0, 65535)

flag = partial(option, is_flag=True)
repeatable = partial(option, multiple=True)

# Values for an option's `shell_complete`. The type itself would check the path, and its errors would replace ours.
folders, files = PathType(file_okay=False).shell_complete, PathType().shell_complete

json_flag = flag("--json", "as_json", help="Print the result as one JSON document.")
yes_flag = flag(
    "--yes",
    "-y",
    help="Confirm without a prompt: the task's permission, the commands in worksworn.toml, and the repository's "
    "MCP servers, hooks and skills.",
)
override_option = option(
    "--override-checks", metavar="REASON", help="Merge even if checks fail. REASON is recorded in the log."
)
budget_option = repeatable(
    "--budget",
    metavar="KEY=N",
    help="Limit the task's total use of KEY: sessions, agent_time_s, tokens or cost. Repeatable. A new task is "
    "limited only in sessions, to `budget_sessions` in config.toml (100).",
)
file_option = option(
    "--file",
    metavar="FILE",
    shell_complete=files,
    help="Read the description from a UTF-8 file, or from standard input if FILE is -.",
)
repo_filter_option = option(
    "--repo",
    metavar="DIR",
    shell_complete=folders,
    help="Limit this to the repository that contains DIR. Default: all.",
)


def budget_from(pairs: Sequence[str]) -> ww.Budget:
    """Parse the ``KEY=N`` values of ``--budget``."""
    kinds = {"sessions": int, "agent_time_s": float, "tokens": int, "cost": float}
    limits: dict[str, Any] = {}
    for pair in pairs:
        key, _, number = pair.partition("=")
        try:
            limits[key.strip()] = kinds[key.strip()](number)
        except (KeyError, ValueError):
            raise UsageError(
                f"Invalid --budget {pair!r}: expected KEY=N, where N is a number and KEY is one of {', '.join(kinds)}."
            ) from None
    return ww.Budget(**limits)


def folder_from(folder: str | None, workspace: str) -> str | None:
    """Make ``--folder`` absolute if the user is in an existing task's workspace, and it names a folder from there."""
    is_here = folder and os.path.isdir(folder) and Path(os.path.realpath(".")).is_relative_to(workspace)
    return os.path.realpath(folder) if folder and is_here else folder


def description_from(text: str | None, file: str | None) -> str | None:
    """Return the description given by ``--description`` or ``--file``, or None if neither was given."""
    if file is None:
        return text
    if text is not None:
        raise UsageError("Give --description or --file, not both.")
    source, name = (sys.stdin.fileno(), "standard input") if file == "-" else (file, file)
    not_utf8 = f"Cannot read the description: {name} is not UTF-8 text. Save it as UTF-8."
    try:
        # Keep standard input open: a confirmation prompt may read from it later.
        with open(source, encoding="utf-8-sig", closefd=file != "-") as opened:
            text = opened.read(DESCRIPTION + 1)
    except OSError as error:
        raise ww.Refused("invalid_file", f"Cannot read the description from {name}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise ww.Refused("invalid_file", not_utf8) from error
    if "\0" in text:
        raise ww.Refused("invalid_file", not_utf8)
    if len(text) > DESCRIPTION:
        raise ww.Refused(
            "invalid_task", f"Cannot use the description: {name} is longer than {DESCRIPTION:,} characters. Shorten it."
        )
    if not text.strip():
        raise ww.Refused(
            "invalid_file", f"Cannot use the description: {name} is empty. Write the description there, or omit --file."
        )
    return text
