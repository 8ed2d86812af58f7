"""Installs the project tools that the ``full`` tests run in the sandbox. Those already in the cache are skipped."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.real_agents.install import install_package
from tests.support import ROOT

CACHE = ROOT / ".cache" / "project-tools"
BIN = CACHE / "bin"
FROM_NPM = {"pnpm": "10.34.10", "yarn": "1.22.22", "husky": "9.1.6"}
PRE_COMMIT = "pre-commit==4.3.0"
NAMES = ("git-lfs", "uv", "pre-commit", *FROM_NPM)


def put_on_path(monkeypatch) -> None:
    """Put the tools on PATH for this test. Fail the test if they are not installed."""
    assert all((BIN / name).exists() for name in NAMES), "tools are missing; run `python -m tests.sandbox.tools`"
    monkeypatch.setenv("PATH", f"{BIN}{os.pathsep}{os.environ['PATH']}")


def _git_lfs() -> Path:
    with tempfile.TemporaryDirectory() as scratch:
        if shutil.which("apt-get") and not subprocess.run(["apt-get", "download", "git-lfs"], cwd=scratch).returncode:
            subprocess.run(["dpkg", "-x", *Path(scratch).glob("*.deb"), CACHE / "debian"], check=True)
            return CACHE / "debian/usr/bin/git-lfs"
    create = ["micromamba", "create", "--yes", "--quiet", "--prefix", CACHE / "conda", "--channel", "conda-forge"]
    if not shutil.which("micromamba") or subprocess.run([*create, "git-lfs"]).returncode:
        sys.exit("neither apt-get nor micromamba could fetch git-lfs; run `apt-get update`, or install it yourself")
    return CACHE / "conda/bin/git-lfs"


def _fetch(name: str) -> Path:
    if name == "git-lfs":
        return Path(shutil.which(name) or _git_lfs())
    if name == "uv":
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--constraint", ROOT / "constraints.txt"]
        subprocess.run([*pip, "--upgrade", "--target", CACHE / name, name], check=True)
        return CACHE / name / "bin" / name
    if name == "pre-commit":
        subprocess.run([sys.executable, "-m", "venv", "--clear", CACHE.resolve() / name], check=True)
        subprocess.run([CACHE.resolve() / name / "bin/pip", "install", "--quiet", PRE_COMMIT], check=True)
        return CACHE / name / "bin" / name
    install_package(f"{name}@{FROM_NPM[name]}", CACHE / name, program := CACHE / name / "node_modules/.bin" / name)
    return program


def install(name: str) -> None:
    if not (BIN / name).exists():
        BIN.mkdir(parents=True, exist_ok=True)
        program = _fetch(name)
        # The link is created last, so that an interrupted install is redone.
        (BIN / name).unlink(missing_ok=True)
        (BIN / name).symlink_to(os.path.relpath(program.resolve(), BIN.resolve()))


if __name__ == "__main__":
    for name in NAMES:
        install(name)
        print(f"{name}: {BIN / name}")
