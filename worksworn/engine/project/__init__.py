"""Reads what a user's repository supplies: ``worksworn.toml``, instruction files and agent settings."""
