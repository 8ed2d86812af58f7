"""File operations for the git adapters. The files and folders that they create are accessible only to the user."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from worksworn.adapters.git.command import Git, failure
from worksworn.adapters.private_files import sync_to_disk


@contextmanager
def translate_os_errors() -> Iterator[None]:
    """Convert an ``OSError`` into a ``git_operation_failed`` fault."""
    try:
        yield
    except OSError as error:
        raise failure(
            f"Cannot access a file that a git operation needs: {error}. Check its permissions and the free disk space."
        ) from error


def home_subdir(git: Git, name: str) -> Path:
    """Return the home's subfolder ``name``, creating it if necessary."""
    folder = git.home / name
    if not folder.is_dir():
        git.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)
    return folder


@contextmanager
def scratch_dir(git: Git) -> Iterator[Path]:
    """Yield a temporary folder inside the home."""
    with TemporaryDirectory(dir=home_subdir(git, "scratch")) as folder:
        yield Path(folder)


def read_line(file: Path) -> str:
    """Return the content of a one-line file such as ``HEAD``, or an empty string if there is no such file."""
    try:
        return os.fsdecode(file.read_bytes().removesuffix(b"\n"))
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return ""


def write_line(file: Path, line: str) -> None:
    """Replace a one-line file atomically, so that a reader never sees a partial line, even if this process crashes."""
    draft = file.with_name(f"{file.name}.{os.urandom(4).hex()}")
    draft.touch(0o600)
    draft.write_bytes(os.fsencode(line) + b"\n")
    draft.replace(file)


def rename_into_place(draft: Path, folder: Path) -> None:
    """Sync ``draft`` to disk and rename it to ``folder``, unless another process has already created ``folder``.

    After a power failure, ``folder`` is either complete or absent.
    """
    for path in (*draft.rglob("*"), draft):
        if not path.is_symlink():
            sync_to_disk(path)
    try:
        draft.rename(folder)
    except OSError:
        if not folder.is_dir():
            raise


def delete(path: Path) -> None:
    """Delete a file or a folder tree if it exists, even a read-only one. Symlinks are never followed."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    with suppress(PermissionError):
        shutil.rmtree(path)
        return
    path.chmod(0o700)
    for child in path.iterdir():
        delete(child)
    path.rmdir()
