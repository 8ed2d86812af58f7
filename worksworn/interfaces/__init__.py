"""The interfaces to the engine: the command line, the MCP server and the web board with its HTTP API.

They change state only through the public ``Engine``. An import contract keeps them from importing the engine's modules,
the domain's rules, the adapters or the wiring directly. They do import some private types, limits and read-only
helpers.
"""
