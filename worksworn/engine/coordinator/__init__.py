"""Coordinator mode: a conversation whose agent delegates work through tools."""
