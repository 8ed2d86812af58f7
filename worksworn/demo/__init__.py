"""A sample repository and scripted agents, which show the real engine without a model or an API key."""

import json
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path

from worksworn.adapters.git import Git
from worksworn.adapters.git.init_repo import create_repository
from worksworn.config import Config
from worksworn.demo import agent

TITLE = "Add CSV export"
ACCEPTANCE = ("orders export as CSV, one row each", "each row has the order's total")
REJECTION = "Six or more still get 20% off. Put the discount and its test back."


def set_up(folder: Path, *, settings: str = "", files: Mapping[str, str] | None = None) -> tuple[Path, Path]:
    """Create a home and a sample repository in ``folder``, and return their paths.

    ``settings`` is extra text for config.toml, and ``files`` are extra files for the repository.
    """
    home, repo = folder / "home", folder / "shop"
    home.mkdir(0o700)
    repo.mkdir()
    command = [sys.executable, "-I", agent.__file__]
    (home / "config.toml").touch(0o600)
    _write(home / "config.toml", f'{settings}[agents.scripted]\nkind = "command"\ncommand = {_toml(command)}\n')
    for path, text in {**_sample_files(), **(files or {})}.items():
        (repo / path).parent.mkdir(exist_ok=True)
        _write(repo / path, text)
    create_repository(Git(home, Config()), repo, "Keep a list of orders")
    return home, repo


def _sample_files() -> dict[str, str]:
    check = shlex.join([sys.executable, "-B", "-S", "run_tests.py"])
    return {
        **agent.SHOP,
        "run_tests.py": Path(__file__).with_name("junit_runner.py").read_text(encoding="utf-8"),
        "worksworn.toml": f'[checks]\ntests = {{ run = {_toml(check)}, report = "report.xml" }}\n',
    }


def _toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _write(path: Path, text: str) -> None:
    path.write_text(text, encoding="utf-8")
