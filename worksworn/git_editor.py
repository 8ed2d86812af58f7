"""Finds the editor in which git would have the user write a commit message."""

import os
from pathlib import Path

from worksworn.adapters.git import Git
from worksworn.config import Config


def git_editor(home: Path, config: Config, repo: Path) -> str | None:
    """Return the editor as a shell command, or None if the user has named none."""
    # `git var GIT_EDITOR` cannot answer: the git adapter sets that variable, so that git never waits for an editor.
    configured = Git(home, config).run(repo, "config", "core.editor", ok=(0, 1)).line
    visual = None if os.environ.get("TERM") == "dumb" else os.environ.get("VISUAL")
    return os.environ.get("GIT_EDITOR") or configured or visual or os.environ.get("EDITOR") or None
