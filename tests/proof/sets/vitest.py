"""Installs the pinned vitest that sample projects link to. It is skipped if it is already in the cache."""

from shlex import quote

from tests.real_agents.install import install_package
from tests.support import ROOT

PACKAGE = "vitest@3.2.4"
FOLDER = (ROOT / ".cache").resolve() / PACKAGE
_MODULES = quote(str(FOLDER / "node_modules"))
# Linking is much faster than `npm install`. The folder itself is not a link, because vitest writes its cache there.
SETUP = f"mkdir -p node_modules && ln -sf {_MODULES}/vitest {_MODULES}/.bin node_modules/"

if __name__ == "__main__":
    install_package(PACKAGE, FOLDER, FOLDER / "node_modules/.bin/vitest")
    print(f"vitest: {FOLDER}")
