"""The ``init`` and ``doctor`` commands."""

import json
import os
import re
import signal
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from shlex import quote

from click import command, option
from click.exceptions import Exit

import worksworn as ww
from worksworn.doctor import Finding, diagnose, log_location, run_check
from worksworn.domain.value_objects.file_names import is_generated
from worksworn.domain.value_objects.folders import TOP
from worksworn.home_folder import home
from worksworn.interfaces.cli import FAILED
from worksworn.interfaces.cli.context import print_json
from worksworn.interfaces.cli.options import json_flag
from worksworn.interfaces.cli.render.console import console, echo, grid, show_next_commands, status_text
from worksworn.project_guess import MOST_FILE_BYTES, Project, guess_tests

_LEVELS_LISTED = 4

_TEMPLATE = """\
# Commit this file: worksworn reads it from the commit that a task starts from.
# None of these commands runs until you have confirmed them.

# A task lands as one commit. With "merge", it lands as a merge commit that keeps the agents' own commits.
landing = "squash"

# Git-ignored files to copy into each worktree. They are never committed.
# copy = [".env"]

# Commands that prepare each worktree.
{setup}

# Nothing is merged unless these pass. A check with when = "final" runs only before review and landing.
[checks]
{tests}
# browser = {{ run = "npm run e2e", timeout_s = 1800, when = "final" }}
# api = {{ run = "pytest -q", folder = "packages/api" }}
"""


@command
@json_flag
def init(as_json: bool) -> None:
    """Create a starter worksworn.toml at the root of this repository.

    The file lists the setup commands and checks for the repository. They are guessed from files such as package.json or
    pyproject.toml, so review the file and then commit it. It also makes each task land as one commit. An
    existing file is never overwritten.
    """
    here = Path.cwd()
    root = next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), here)
    folder, tests, setup = _guess(root, here)
    check = json.dumps(tests)
    if folder != TOP:
        check = f"{{ run = {check}, folder = {json.dumps(folder, ensure_ascii=False)} }}"
        setup = setup and f"cd {quote(folder)} && {setup}"
    text = _TEMPLATE.format(
        setup=f"setup = {json.dumps([setup], ensure_ascii=False)}" if setup else '# setup = ["npm ci"]',
        tests=f"tests = {check}" if tests else '# tests = "make test"',
    )
    path = root / "worksworn.toml"
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError as error:
        hint = "" if here == root else f' A check with `folder = "{here.relative_to(root)}"` runs in this folder.'
        message = f"Cannot create {path}: it already exists. Edit it instead.{hint}"
        if not re.search(rb"(?m)^\s*landing\s*=", _start_of(path)):
            message += ' To land each task as one commit, add `landing = "squash"` at its top.'
        raise ww.Refused("already_exists", message) from error
    except OSError as error:
        raise ww.Fault("write_failed", f"Cannot write {path}: {error.strerror}.") from error
    if as_json:
        return print_json({"path": str(path), "checks": {"tests": tests} if tests else {}})
    guessed = f"Guessed your test command: {tests}" + ("" if folder == TOP else f", in {folder}")
    echo(f"Wrote {path}. " + (guessed if tests else "Add your test command to it."))
    add = f"git add {os.path.relpath(path, here)}"
    return show_next_commands(f"{add} && git commit -m 'Add worksworn checks'", "worksworn doctor")


def _guess(root: Path, here: Path) -> tuple[str, str | None, str | None]:
    """Return a project's folder, test command and setup command: the top's, or else the nearest above the user."""
    project = Project(set(_files(root, here)), lambda path: _start_of(root / path))
    guess = guess_tests(project, here.relative_to(root).as_posix())
    return (guess.folder, guess.tests, guess.setup) if guess else (TOP, None, None)


def _files(root: Path, here: Path) -> Iterator[str]:
    """Yield the files that are within a few levels of the top, or of a folder on the way to the user."""
    on_the_way = {here, *here.parents}
    for parent, folders, files in os.walk(root):
        folder = Path(parent)
        is_near = not on_the_way.isdisjoint((folder, *folder.parents)[: _LEVELS_LISTED - 1])
        wanted = {name for name in folders if is_near and not (name.startswith(".") or is_generated(f"{name}/"))}
        folders[:] = [name for name in folders if name in wanted or folder / name in on_the_way]
        yield from (str(folder.relative_to(root) / name) for name in files)


def _start_of(file: Path) -> bytes:
    with suppress(OSError):
        if file.is_file():
            with file.open("rb") as content:
                return content.read(MOST_FILE_BYTES)
    return b""


@command
@option("--agent", metavar="NAME", help="Test only this agent. Default: every agent that config.toml chooses.")
@json_flag
def doctor(agent: str | None, as_json: bool) -> None:
    """Check your setup and explain how to fix any problem.

    This covers your configuration, the log, git, the sandbox, the current repository and your agents. Each chosen agent
    is started and stopped after its protocol handshake, so no model is called and its login is not tested.

    Exits with 1 if there is a problem.

    \b
    Example:
      worksworn doctor --agent claude
    """
    # Treat these signals like Ctrl-C, so that any agent that was started is stopped.
    for number in signal.SIGTERM, signal.SIGHUP:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    folder = home()
    try:
        config, config_finding = (
            ww.load_config(folder / "config.toml"),
            Finding("configuration", "ok", f"{folder}/config.toml"),
        )
    except ww.Refused as refusal:
        config, config_finding = ww.Config(), Finding("configuration", "problem", refusal.message)

    def log() -> str:
        with ww.open_engine(folder, config) as engine:
            return f"{log_location(folder, config)}, at position {engine.position}"

    findings = [config_finding, run_check("log", log), *diagnose(folder, config, Path.cwd(), agent)]
    ok = all(finding.level != "problem" for finding in findings)
    if as_json:
        print_json({"ok": ok, "findings": findings})
    else:
        console.print(grid(((status_text(f.level), f.name, f.detail) for f in findings), fixed=2))
    if not ok:
        raise Exit(FAILED)
