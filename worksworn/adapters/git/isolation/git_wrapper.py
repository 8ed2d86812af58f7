"""A ``git`` script for the front of an isolated program's PATH, which hides two side effects of ``GIT_CONFIG_GLOBAL``.

That variable outranks HOME, so tests that each set a HOME of their own would all write to one global configuration. And
`git config --global KEY` follows no include by default, so it would not find the user's values.
"""

import os
import shutil
from hashlib import sha256
from shlex import quote

from worksworn.adapters.git.command import Git
from worksworn.adapters.git.disk import home_subdir
from worksworn.adapters.git.isolation.private_settings import GLOBAL_CONFIG
from worksworn.adapters.private_files import atomic_write
from worksworn.adapters.processes import PATH_PREFIX

_SCRIPT = """\
#!/bin/sh
case $GIT_CONFIG_GLOBAL in */private/{global_config})
    if {has_other_home}; then
        unset GIT_CONFIG_GLOBAL
    elif [ "$1 $2" = "config --global" ]; then
        shift 2
        set -- config --global --includes "$@"
    fi
esac
exec {git} "$@"
"""


def wrapper_variables(git: Git) -> dict[str, str]:
    """Write the script if it is new, and return the variable that puts it on a child's PATH."""
    # If the user has named a global file, HOME makes no difference in their own shell either.
    other_home = "false" if "GIT_CONFIG_GLOBAL" in os.environ else f'[ "$HOME" != {quote(os.environ.get("HOME", ""))} ]'
    program = quote(os.path.abspath(shutil.which("git") or "git"))
    script = os.fsencode(_SCRIPT.format(global_config=GLOBAL_CONFIG, has_other_home=other_home, git=program))
    # The script is never changed or deleted, because a build tool such as CMake remembers where it found git.
    file = home_subdir(git, "git-wrappers") / sha256(script).hexdigest()[:12] / "git"
    if not file.exists():
        with atomic_write(file) as draft:
            draft.write(script)
            os.fchmod(draft.fileno(), 0o700)
    return {PATH_PREFIX: str(file.parent)}
