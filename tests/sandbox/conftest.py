import os
import shutil

import pytest

from tests.sandbox.install import put_on_path


@pytest.fixture
def bubblewrap(monkeypatch):
    put_on_path(monkeypatch)


@pytest.fixture
def no_bubblewrap(monkeypatch, tmp_path):
    """Set PATH to one folder that has only the programs that a task needs, and return that folder."""
    folder = tmp_path / "bin"
    folder.mkdir()
    for name in ("git", "sh", "touch"):
        (folder / name).symlink_to(shutil.which(name))
    monkeypatch.setenv("PATH", os.fspath(folder))
    return folder


@pytest.fixture
def broken_bubblewrap(no_bubblewrap):
    """Install a bwrap that fails as if user namespaces were forbidden. Return a file with a line for each start."""
    program, starts = no_bubblewrap / "bwrap", no_bubblewrap / "starts"
    program.write_text(f"#!/bin/sh\necho >>{starts}\necho 'bwrap: setting up uid map: Permission denied' >&2\nexit 1\n")
    program.chmod(0o700)
    return starts
