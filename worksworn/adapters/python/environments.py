"""Finds the user's Python environment: a virtual environment, or a conda environment."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path


def project_environment(folders: Iterable[Path], fallback: Iterable[Path] = ()) -> Path | None:
    """Return the first ``.venv`` of ``folders``, the activated one, the first of ``fallback``, or the active one."""
    own, others = ([folder / ".venv" for folder in each] for each in (folders, fallback))
    return _first_environment([*own, os.environ.get("VIRTUAL_ENV"), *others]) or active_environment()


def active_environment() -> Path | None:
    """Return the environment that an installer would change, unless that is a plain installation of Python."""
    # A container image often puts an environment on PATH without activating it.
    python = shutil.which("python") or shutil.which("python3")
    for_uv = os.environ.get("UV_PROJECT_ENVIRONMENT", "")
    on_path = Path(python).parent.parent if python and is_environment(Path(python).parent.parent) else None
    return _first_environment([os.environ.get("VIRTUAL_ENV"), for_uv if os.path.isabs(for_uv) else None, on_path])


def is_environment(folder: Path) -> bool:
    marked = os.path.isfile(folder / "pyvenv.cfg") or is_conda(folder)
    return marked and os.path.lexists(folder / "bin/python")


def is_conda(folder: Path) -> bool:
    return os.path.isdir(folder / "conda-meta")


def environments_among(folder: Path, paths: Iterable[str]) -> list[str]:
    """Return the environments whose files are among the relative ``paths``, or to which one of them is a link."""
    tops = (path.removesuffix("/bin/python") for path in paths)
    return [top for top in tops if is_environment(folder / top)]


def site_packages(environment: Path) -> list[Path]:
    # Conda links lib/python3.1 to lib/python3.11.
    return sorted(folder for folder in environment.glob("lib/*/site-packages") if not folder.parent.is_symlink())


def installed_state(environment: Path | None) -> list[tuple[str, int]]:
    """Return a value that changes whenever a package is installed in, removed from or repointed in the environment."""
    folders = [environment / "bin", *site_packages(environment)] if environment else []
    entries = (entry for folder in folders for entry in os.scandir(folder) if entry.name != "__pycache__")
    # A package's folder changes when Python first caches its bytecode, so only its name counts.
    return sorted((each.path, 0 if each.is_dir() else each.stat(follow_symlinks=False).st_mtime_ns) for each in entries)


def _first_environment(candidates: Iterable[str | Path | None]) -> Path | None:
    return next((Path(path).absolute() for path in candidates if path and os.path.isdir(Path(path, "bin"))), None)
