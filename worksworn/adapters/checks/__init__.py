"""The ``Checks`` port: runs checks as shell commands on exactly the files of one commit."""

from worksworn.adapters.checks.shell_checks import ShellChecks

__all__ = ["ShellChecks"]
