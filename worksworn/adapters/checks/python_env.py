"""Environment variables that let a checkout use the user's Python environment but import the checkout's own code."""

import os
from pathlib import Path

_STARTUP = Path(__file__).with_name("startup")


def find_environment(workspace: Path) -> Path | None:
    """Return the workspace's ``.venv``, or else the active virtual environment, or else None."""
    candidates = (workspace / ".venv", os.environ.get("VIRTUAL_ENV"))
    return next((Path(path).absolute() for path in candidates if path and Path(path, "bin").is_dir()), None)


def site_packages_mtimes(environment: Path | None) -> list[int]:
    """Return modification times that change whenever a package is installed in or removed from the environment."""
    folders = sorted(environment.glob("lib/*/site-packages")) if environment else []
    return [folder.stat().st_mtime_ns for folder in folders]


def activation_variables(environment: Path | None) -> dict[str, str]:
    """Return the variables that activate a virtual environment."""
    if environment is None:
        return {}
    return {"VIRTUAL_ENV": str(environment), "PATH": _prepend(environment / "bin", os.environ.get("PATH", os.defpath))}


def import_redirect_variables(checkout: Path, *, instead_of: Path) -> dict[str, str]:
    """Return the variables that make ``startup/sitecustomize.py`` redirect imports to ``checkout``."""
    return {
        "PYTHONPATH": _prepend(_STARTUP, os.environ.get("PYTHONPATH")),
        "WORKSWORN_CHECKOUT": str(checkout),
        "WORKSWORN_USER_CHECKOUT": str(instead_of),
    }


def _prepend(first: Path, rest: str | None) -> str:
    return f"{first}{os.pathsep}{rest}" if rest else str(first)
