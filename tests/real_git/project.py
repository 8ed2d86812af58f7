"""Builds the user's repository and home folder for one run."""

import os
import subprocess
import sys
from pathlib import Path

from attrs import frozen

from tests.support import write

COPIED = "TOKEN=only-the-user-has-this\n"

_SHELL_CHECK = "grep -q True src/app.py"
_PYTHON_CHECK = "python -B -c 'import app; assert app.WORKS'"
_OTHER_CHECKS = "! { test -e left && test -e right; } && { test ! -e uses-util || test -e web/lib/util.js; }"
# This is what `pre-commit install` does.
_SETUP = 'hooks=$(git rev-parse --git-path hooks); mkdir -p "$hooks" && echo "$PWD" >"$hooks/pre-push"; true'


@frozen
class Shape:
    """What is special about a run's repository."""

    on_feature: bool = False
    crlf: bool = False
    """Whether a CRLF file was committed before the attribute that would normalise it."""
    copy: bool = False
    submodule: bool = False
    tools: str = "none"
    """``venv`` for a virtual environment with an editable install, or ``setup`` for a command that installs a hook."""


def environment(folder: Path) -> dict[str, str]:
    """Return the user's environment. With fixed dates, a seed gives the same commits each time."""
    dates = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), "2025-01-01T00:00:00Z")
    own = {"HOME": str(folder / "user"), "GIT_CEILING_DIRECTORIES": str(folder), "GIT_CONFIG_NOSYSTEM": "1"}
    # The scanner's compiled rules are cached there.
    own["XDG_CACHE_HOME"] = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return {"PATH": os.environ["PATH"], "LC_ALL": "C", "GIT_EDITOR": ":", **dates, **own}


def build(folder: Path, shape: Shape) -> Path:
    """Create the repository in ``folder``, and return its main checkout. Each branch has a commit to take back."""
    project = folder / "project"
    settings = "[user]\nname = User\nemail = user@example.invalid\n[init]\ndefaultBranch = trunk\ntemplateDir =\n"
    write(folder / "user", {".gitconfig": settings + "[maintenance]\nauto = false\n", ".config/git/ignore": "lib/\n"})
    files = {"shared.txt": "shared\n", "old.txt": "old\n", "src/app.py": "WORKS = True\n", ".env": COPIED}
    write(project, {**files, ".gitignore": ".env\n.venv\n", "worksworn.toml": _recipe(shape)})
    if shape.tools == "venv":
        _make_venv(project)
    subprocess.run(["sh", "-ec", "\n".join(_history(shape))], cwd=project, check=True, capture_output=True)
    return project


def _history(shape):
    yield "git init; mkdir .git/hooks"
    if shape.submodule:
        yield "git init ../library; cd ../library; echo code >code.txt; git add .; git commit -m Begin; cd ../project"
        yield "git -c protocol.file.allow=always submodule add ../library"
    if shape.crlf:
        yield r"printf 'echo\r\n' >build.bat; git add build.bat; echo '*.bat text eol=crlf' >.gitattributes"
    yield "git add -- . ':!build.bat'; git commit -m Begin"
    yield "echo oops >oops.txt; git add oops.txt; git commit -m Oops"
    yield "git switch --create feature; echo feature >feature.txt; git add feature.txt; git commit -m Feature"
    if not shape.on_feature:
        yield "git switch trunk"


def _recipe(shape):
    copy = 'copy = [".env"]\n' * shape.copy
    setup = f"setup = ['''{_SETUP}''']\n" * (shape.tools == "setup")
    check = _PYTHON_CHECK if shape.tools == "venv" else _SHELL_CHECK
    return f'{copy}{setup}[checks]\ntests = """{check} && {_OTHER_CHECKS}"""\n'


def _make_venv(project):
    """Write what `python -m venv` and `pip install -e .` would, in a thousandth of the time."""
    python, version = Path(sys.executable).resolve(), "{}.{}".format(*sys.version_info)
    files = {
        "pyvenv.cfg": f"home = {python.parent}\ninclude-system-site-packages = false\nversion = {version}\n",
        f"lib/python{version}/site-packages/app.pth": f"{project / 'src'}\n",
    }
    write(project / ".venv", files)
    (project / ".venv/bin").mkdir()
    (project / ".venv/bin/python").symlink_to(python)
