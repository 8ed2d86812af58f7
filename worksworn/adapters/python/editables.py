"""Finds the folders to which an environment's editable installs point."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

from worksworn.adapters.git.disk import read_line
from worksworn.adapters.python.environments import site_packages

_MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py")


def listed_folders(packages: Path) -> Iterator[str]:
    """Yield the folders that the .pth files in a site-packages name."""
    lines = (line for file in sorted(packages.glob("*.pth")) for line in read_line(file).splitlines())
    yield from (line for line in lines if os.path.isabs(line) and "\0" not in line)


def import_folders(packages: Path) -> Iterator[str]:
    """Yield the listed folders of a site-packages, and then those of its editable projects."""
    yield from listed_folders(packages)
    yield from (str(folder) for _, folder in _projects(packages))


def other_clones(environment: Path, user_checkout: Path) -> Iterator[Path]:
    """Yield the checkouts from which a project of ``user_checkout`` is installed. Git knows only its own worktrees."""
    for name, folder in (project for packages in site_packages(environment) for project in _projects(packages)):
        top = next((top for top in (folder, *folder.parents) if os.path.lexists(top / ".git")), None)
        if top and _declares(user_checkout / folder.relative_to(top), name):
            yield top


def _projects(packages: Path) -> Iterator[tuple[str, Path]]:
    """Yield the name and the resolved folder of each editable install, which installers record as PEP 610 says."""
    for file in sorted(packages.glob("*.dist-info/direct_url.json")):
        with suppress(ValueError, LookupError, TypeError):
            origin = json.loads(file.read_bytes())
            if origin["dir_info"]["editable"]:
                yield file.parent.name.partition("-")[0], Path(os.path.realpath(unquote(urlsplit(origin["url"]).path)))


def _declares(folder: Path, name: str) -> bool:
    spellings = "[-_.]+".join(map(re.escape, name.split("_")))
    declaration = re.compile(rf"""(^|[(,])\s*name\s*=\s*["']?{spellings}(["']|\s*$)""", re.IGNORECASE | re.MULTILINE)
    return any(declaration.search(read_line(folder / manifest)) for manifest in _MANIFESTS)
