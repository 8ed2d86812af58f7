"""Runs one agent session: prepares its folder and prompt, serves its tools, and enforces its limits."""
