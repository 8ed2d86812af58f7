"""Installs the pinned agent programs that the ``full`` tests run. Programs that are already installed are skipped.

TEST_AGENTS selects the programs, here and in the tests. It holds their names, or ``all``.
"""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

CHOICE = "TEST_AGENTS"
CACHE = Path(__file__).resolve().parents[2] / ".cache" / "agents"
_CPU = {"x86_64": "x64", "aarch64": "arm64"}.get(platform.machine(), platform.machine())

# Each package, and the path of its program under node_modules. OpenCode's binary is used directly, because
# --ignore-scripts skips the setup of its launcher.
PINNED = {
    "claude": ("@agentclientprotocol/claude-agent-acp@0.101.0", ".bin/claude-agent-acp"),
    "codex": ("@agentclientprotocol/codex-acp@2.13.0", ".bin/codex-acp"),
    "gemini": ("@google/gemini-cli@0.72.0", ".bin/gemini"),
    "opencode": ("opencode-ai@1.19.5", f"opencode-linux-{_CPU}/bin/opencode"),
    "qwen": ("@qwen-code/qwen-code@0.24.4", ".bin/qwen"),
}
# npm resolves dependencies as of this date. A newer pin needs a later date.
AS_OF = "2026-12-29"


def chosen() -> list[str]:
    names = os.environ.get(CHOICE, "claude opencode").split()
    return list(PINNED) if names == ["all"] else names


def program(name: str) -> Path:
    package, path = PINNED[name]
    return CACHE / package / "node_modules" / path


def install(name: str) -> None:
    install_package(PINNED[name][0], CACHE / PINNED[name][0], program(name))


def install_package(package: str, folder: Path, expected: Path) -> None:
    # This marker is written last, so that an interrupted install is redone.
    marker = folder / "installed"
    if marker.exists() and expected.exists():
        return
    if not shutil.which("npm"):
        sys.exit(f"npm is needed to install {package}; install Node.js 20 or later")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    options = ["--ignore-scripts", "--before", AS_OF, "--no-package-lock", "--no-audit", "--no-fund"]
    failed = subprocess.run(["npm", "install", "--prefix", folder, *options, package]).returncode
    if failed or not expected.exists():
        sys.exit(f"installing {package} did not create {expected}")
    marker.touch()


if __name__ == "__main__":
    for name in chosen():
        install(name)
        print(f"{name}: {program(name)}")
