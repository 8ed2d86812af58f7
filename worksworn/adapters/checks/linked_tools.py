"""Lets a hook find the user's installed tools where it looks for them, such as in ``node_modules/.bin``."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from worksworn.adapters.checkout_root import venv_beside
from worksworn.adapters.checks import node_modules
from worksworn.adapters.checks.file_snapshot import remove
from worksworn.adapters.python.own_code import OwnCode
from worksworn.adapters.python.thin_venv import ThinVenv


@contextmanager
def linked_tools(workspace: Path, checkout: Path) -> Iterator[None]:
    """Link the user's tool folders into the checkout for a while, unless it has its own."""
    with ExitStack() as undo:
        for name, source in _tool_folders(workspace, checkout):
            if not os.path.lexists(folder := checkout / name):
                folder.mkdir()
                undo.callback(remove, folder)
                (folder / ".gitignore").write_text("*\n")
                # The other hidden entries are caches and an installer's records, which a hook must not rewrite.
                for entry in source.iterdir():
                    if entry.name == ".bin" or not entry.name.startswith("."):
                        (folder / entry.name).symlink_to(entry)
        yield


def _tool_folders(workspace: Path, checkout: Path) -> Iterator[tuple[str, Path]]:
    """Yield only what imports no code from the user's checkout, which the hook would judge in place of the work."""
    for name in ".venv", "venv":
        if (thin := ThinVenv(venv_beside(checkout), workspace / name)).exists():
            yield name, thin.path
    packages = workspace / node_modules.NAME
    if packages.is_dir() and not node_modules.has_workspaces(packages, OwnCode.of(checkout, workspace)):
        yield node_modules.NAME, packages
