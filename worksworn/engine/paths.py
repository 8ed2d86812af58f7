"""Validates the folders that callers name, and keeps agents inside ``allowed_roots``."""

import os
from pathlib import Path

from worksworn.config import Config
from worksworn.domain.errors import Refused


def absolute(path: str | Path, code: str) -> str:
    try:
        return os.path.abspath(path)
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
