"""Validates the folders that callers name, and keeps agents inside ``allowed_roots``."""

import os
from pathlib import Path

from worksworn.config import Config
from worksworn.domain.errors import Refused
from worksworn.domain.value_objects.folders import TOP


def expanded(path: str | Path) -> str:
    """Expand a leading ``~`` as a shell would. No shell has seen a path from a form, a program or ``--repo=~/x``."""
    return str(path) if "\0" in str(path) else os.path.expanduser(path)


def absolute(path: str | Path, code: str) -> str:
    try:
        return os.path.abspath(expanded(path))
    except FileNotFoundError as error:
        raise Refused(code, "The current folder no longer exists. Change to one that does.") from error


def existing_folder(path: str | Path, code: str) -> Path:
    try:
        folder = Path(path).resolve(strict=True)
    except (OSError, ValueError, RuntimeError) as error:
        raise Refused(code, f"The folder {str(path)!r} does not exist. Name one that does.") from error
    if not folder.is_dir():
        raise Refused(code, f"{folder} is a file. Name a folder instead.")
    return folder


def path_from(top: str, folder: Path) -> str:
    """Return the path from the top of a checkout to a folder in it, or "" for the top itself."""
    return "/".join(folder.relative_to(top).parts) if folder.is_relative_to(top) else ""


def task_folder(top: str, start: Path, named: str) -> str:
    """Resolve a task's folder, which need not exist yet, to a path from the top. Refuses with ``invalid_task``."""
    if "\0" in named:
        raise Refused("invalid_task", f"Cannot use {named!r} as the task's folder: it is not a path. Name a folder.")
    candidates = [Path(os.path.realpath(Path(each, expanded(named)))) for each in (start, top)]
    inside = [path for path in candidates if path.is_relative_to(top) and os.path.lexists(path)]
    folder = inside[0] if inside and not os.path.lexists(candidates[0]) else candidates[0]
    if not folder.is_relative_to(top):
        why = f"it leads out of {top}. Name a folder inside it, or choose another repository with --repo."
    elif os.path.isfile(folder):
        why = "it is a file. Name a folder instead."
    else:
        return path_from(top, folder) or TOP
    raise Refused("invalid_task", f"Cannot use {named!r} as the task's folder: {why}")


def is_within_roots(config: Config, repo: str) -> bool:
    roots = (Path(root).expanduser().resolve() for root in (".", *config.allowed_roots))
    return any(Path(repo).resolve().is_relative_to(root) for root in roots)


def require_within_roots(config: Config, repo: str) -> None:
    if not is_within_roots(config, repo):
        raise Refused(
            "repo_not_registered",
            f"Cannot use {repo}: it is outside the working directory."
            " The user can add it to `allowed_roots` in config.toml.",
        )
