"""The ``init`` and ``doctor`` commands."""

import json
import signal
from pathlib import Path

from click import command, option
from click.exceptions import Exit

import worksworn as ww
from worksworn.doctor import Finding, attempt, diagnose, place_of_log
from worksworn.interfaces.cli import FAILED
from worksworn.interfaces.cli.context import print_json
from worksworn.interfaces.cli.home import home
from worksworn.interfaces.cli.options import json_flag
from worksworn.interfaces.cli.render.console import console, echo, grid, show_next_commands, status_text

_PROJECT_GUESSES = (
    ("pnpm-lock.yaml", "pnpm test", "pnpm install --frozen-lockfile"),
    ("yarn.lock", "yarn test", "yarn install --frozen-lockfile"),
    ("package-lock.json", "npm test", "npm ci"),
    ("package.json", "npm test", "npm install --no-package-lock"),
    ("Cargo.toml", "cargo test", None),
    ("go.mod", "go test ./...", None),
    ("pyproject.toml", "pytest -q", None),
    ("setup.py", "pytest -q", None),
    ("Makefile", "make test", None),
)

_TEMPLATE = """\
# Read from the commit that a task starts from, so commit this file.
# None of these commands runs until you have confirmed them.

# Ignored files that each worktree needs. They are copied, and never committed.
# copy = [".env"]

# Commands that prepare each worktree.
{setup}

# Nothing is merged unless these pass. One with when = "final" runs only before review and landing.
[checks]
{tests}
# browser = {{ run = "npm run e2e", timeout_s = 1800, when = "final" }}
"""


@command
@json_flag
def init(as_json: bool) -> None:
    """Write a starting worksworn.toml at the top of this repository."""
    here = Path.cwd()
    root = next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), here)
    tests, setup = next((guess[1:] for guess in _PROJECT_GUESSES if (root / guess[0]).exists()), (None, None))
    text = _TEMPLATE.format(
        setup=f"setup = {json.dumps([setup])}" if setup else '# setup = ["npm ci"]',
        tests=f"tests = {json.dumps(tests)}" if tests else '# tests = "make test"',
    )
    path = root / "worksworn.toml"
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError as error:
        raise ww.Refused("already_exists", f"{path} exists, and was left as it is; edit it instead") from error
    except OSError as error:
        raise ww.Fault("write_failed", f"{path} cannot be written: {error.strerror}") from error
    if as_json:
        return print_json({"path": str(path), "checks": {"tests": tests} if tests else {}})
    echo(f"Wrote {path}, " + (f"with a guess at your check: {tests}" if tests else "with no check yet. Add yours."))
    return show_next_commands("git add worksworn.toml && git commit -m 'Add worksworn checks'", "worksworn doctor")


@command
@option("--agent", metavar="NAME", help="Start this agent, in place of those that your configuration chooses.")
@json_flag
def doctor(agent: str | None, as_json: bool) -> None:
    """Say what is missing, and how to get it.

    It starts each chosen agent as far as the handshake, and calls no model.
    """
    # As with Ctrl-C, the agents that were started are then ended.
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
            return f"{place_of_log(folder, config)}, at position {engine.position}"

    findings = [config_finding, attempt("log", log), *diagnose(folder, config, Path.cwd(), agent)]
    ok = all(finding.level != "problem" for finding in findings)
    if as_json:
        print_json({"ok": ok, "findings": findings})
    else:
        console.print(grid(((status_text(f.level), f.name, f.detail) for f in findings), fixed=2))
    if not ok:
        raise Exit(FAILED)
