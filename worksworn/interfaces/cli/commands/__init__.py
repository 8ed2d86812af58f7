"""The commands. Each module is named after the commands in it, and is loaded only when one is typed."""
