"""The ``Checks`` port: runs checks as shell commands on exactly the files of one commit."""

from worksworn.adapters.checks.shell_checks import ShellChecks
from worksworn.adapters.checks.shell_hooks import ShellHooks
from worksworn.adapters.checks.try_setup import ShellTryCheckouts

__all__ = ["ShellChecks", "ShellHooks", "ShellTryCheckouts"]
