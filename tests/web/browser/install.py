"""Installs what the browser tests need: Chromium and Firefox, unless they are on PATH, and axe-core."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

AXE_VERSION = "4.14.1"
CACHE = Path(__file__).resolve().parents[3] / ".cache" / f"axe-core-{AXE_VERSION}"
AXE = CACHE / "node_modules/axe-core/axe.min.js"
MISSING = "is missing; run `python tests/web/browser/install.py`"
CHROMIUM_OFFLINE = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]


def chromium() -> str | None:
    return shutil.which("chromium") or shutil.which("chromium-browser")


def firefox() -> str | None:
    return shutil.which("firefox-esr") or shutil.which("firefox")


def _install_browser(package: str) -> None:
    if not (shutil.which("apt-get") and os.geteuid() == 0):
        sys.exit(f"{package} is not on PATH. Install it, for example with `sudo apt-get install {package}`.")
    environment = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
    subprocess.run(["apt-get", "update", "-qq"], env=environment, check=True)
    packages = package, "fonts-dejavu-core"
    subprocess.run(
        ["apt-get", "install", "-qq", "--yes", "--no-install-recommends", *packages], env=environment, check=True
    )


def _install_axe() -> None:
    if not shutil.which("npm"):
        sys.exit("Cannot install axe-core: npm is not on PATH. Install Node.js.")
    CACHE.mkdir(parents=True, exist_ok=True)
    options = "--prefix", CACHE, "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel", "error"
    subprocess.run(["npm", "install", *options, f"axe-core@{AXE_VERSION}"], check=True)


if __name__ == "__main__":
    if not chromium():
        _install_browser("chromium")
    if not firefox():
        _install_browser("firefox-esr")
    if not AXE.is_file():
        _install_axe()
    print(f"chromium: {chromium()}\nfirefox: {firefox()}\naxe-core: {AXE}")
