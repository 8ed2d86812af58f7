"""Installs the pinned command line of the MCP Inspector. Repeating it costs nothing."""

from tests.real_agents.install import CACHE, install_package

# The Inspector's command line alone. Its version 2 needs Node.js 22.
PACKAGE = "@modelcontextprotocol/inspector-cli@1.0.5"
FOLDER = CACHE.parent / "inspector" / PACKAGE
PROGRAM = FOLDER / "node_modules/@modelcontextprotocol/inspector-cli/build/index.js"

if __name__ == "__main__":
    install_package(PACKAGE, FOLDER, PROGRAM)
    print(f"inspector: {PROGRAM}")
