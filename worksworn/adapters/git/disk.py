"""The adapter's own files and folders, private to the user. A failure of the disk is a fault."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from worksworn.adapters.git.command import Git, failure
from worksworn.adapters.transcripts_and_artifacts import sync_to_disk


@contextmanager
def translate_os_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise failure(f"A file that git work needs cannot be used: {error}") from error


def home_subdir(git: Git, name: str) -> Path:
    """A folder of the home, made if it is missing."""
    folder = git.home / name
    if not folder.is_dir():
        git.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)
    return folder


@contextmanager
def scratch_dir(git: Git) -> Iterator[Path]:
    with TemporaryDirectory(dir=home_subdir(git, "scratch")) as folder:
        yield Path(folder)


def read_line(file: Path) -> str:
    """One of git's one-line files, or nothing if it is not there."""
    try:
        return os.fsdecode(file.read_bytes().removesuffix(b"\n"))
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return ""


def write_line(file: Path, line: str) -> None:
    """A reader, or a crash, sees the old line or the new one."""
    draft = file.with_name(f"{file.name}.{os.urandom(4).hex()}")
    draft.touch(0o600)
    draft.write_bytes(os.fsencode(line) + b"\n")
    draft.replace(file)


def rename_into_place(draft: Path, folder: Path) -> None:
    """Give a finished folder its name, unless another process was first. A power cut leaves it whole or absent."""
    for path in (*draft.rglob("*"), draft):
        if not path.is_symlink():
            sync_to_disk(path)
    try:
        draft.rename(folder)
    except OSError:
        if not folder.is_dir():
            raise


def delete(path: Path) -> None:
    """Delete whatever is there, read-only folders too, and never follow a link."""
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
