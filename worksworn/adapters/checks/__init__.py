"""The ``Checks`` port: shell commands, run on exactly one commit's files."""

from worksworn.adapters.checks.shell_checks import ShellChecks

__all__ = ["ShellChecks"]
