"""Installs bubblewrap into the cache for the ``full`` tests, unless it is on PATH or already cached."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

CACHE = Path(__file__).resolve().parents[2] / ".cache" / "bubblewrap"
# A separate folder, so that nothing else from a conda environment ends up on PATH.
BIN = CACHE / "bin"


def put_on_path(monkeypatch) -> None:
    """Put bubblewrap on PATH for this test. Fail the test if it is not installed."""
    if not shutil.which("bwrap"):
        monkeypatch.setenv("PATH", f"{BIN}{os.pathsep}{os.environ['PATH']}")
    assert shutil.which("bwrap"), "bubblewrap is missing; run `python tests/sandbox/install.py`"


def _from_debian() -> Path | None:
    if not shutil.which("apt-get"):
        return None
    with tempfile.TemporaryDirectory() as scratch:
        if subprocess.run(["apt-get", "download", "bubblewrap"], cwd=scratch).returncode:
            return None
        subprocess.run(["dpkg", "-x", *Path(scratch).glob("*.deb"), CACHE / "debian"], check=True)
    return CACHE / "debian/usr/bin/bwrap"


def _from_conda_forge() -> Path | None:
    create = ["micromamba", "create", "--yes", "--quiet", "--prefix", CACHE / "conda", "--channel", "conda-forge"]
    if not shutil.which("micromamba") or subprocess.run([*create, "bubblewrap"]).returncode:
        return None
    return CACHE / "conda/bin/bwrap"


def install() -> str:
    if found := shutil.which("bwrap") or shutil.which("bwrap", path=BIN):
        return found
    shutil.rmtree(CACHE, ignore_errors=True)
    BIN.mkdir(parents=True)
    program = _from_debian() or _from_conda_forge()
    if program is None:
        sys.exit("neither apt-get nor micromamba could fetch bubblewrap; run `apt-get update`, or install it yourself")
    # The link is created last, so that an interrupted install is redone.
    (BIN / "bwrap").symlink_to(os.path.relpath(program, BIN))
    return str(BIN / "bwrap")


if __name__ == "__main__":
    print(f"bubblewrap: {install()}")
