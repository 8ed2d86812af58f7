"""Finds the user's home folder for worksworn. It imports little, because the gate's hook has to start quickly."""

import os
from pathlib import Path

from platformdirs import user_data_path


def home() -> Path:
    """Return the absolute path of ``$WORKSWORN_HOME``, or else of the platform's data folder for worksworn."""
    return Path(os.path.expanduser(os.environ.get("WORKSWORN_HOME") or user_data_path("worksworn"))).absolute()
