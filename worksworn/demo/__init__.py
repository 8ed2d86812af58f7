"""A sample repository and scripted agents, which show the real engine without a model or an API key."""

import json
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path

from worksworn.adapters.git import Git
from worksworn.adapters.git.init_repo import create_repository
from worksworn.config import Config

TITLE = "Add CSV export"
ACCEPTANCE = ("orders export as CSV, one row each", "each row has the order's total")
REJECTION = "Totals are in cents. Show them as 12.50, not 1250."

_ORDERS = """\
ORDERS = [
    {"id": 1, "item": "Teapot", "cents": 1250, "count": 1},
    {"id": 2, "item": "Cups, blue", "cents": 400, "count": 6},
]
"""
_TEST = """\
import unittest

from orders import ORDERS


class Orders(unittest.TestCase):
    def test_ids_are_distinct(self):
        self.assertEqual(len({order["id"] for order in ORDERS}), len(ORDERS))
"""


def set_up(folder: Path, *, settings: str = "", files: Mapping[str, str] | None = None) -> tuple[Path, Path]:
    """Create a home and a sample repository in ``folder``, and return their paths.

    ``settings`` is extra text for config.toml, and ``files`` are extra files for the repository.
    """
    home, repo = folder / "home", folder / "shop"
    home.mkdir(0o700)
    repo.mkdir()
    agent = [sys.executable, "-I", str(Path(__file__).with_name("agent.py"))]
    (home / "config.toml").touch(0o600)
    _write(home / "config.toml", f'{settings}[agents.scripted]\nkind = "command"\ncommand = {_toml(agent)}\n')
    check = shlex.join([sys.executable, "-B", "-m", "unittest", "--quiet"])
    _write(repo / "worksworn.toml", f"[checks]\ntests = {_toml(check)}\n")
    for path, text in {"orders.py": _ORDERS, "test_orders.py": _TEST, **(files or {})}.items():
        (repo / path).parent.mkdir(exist_ok=True)
        _write(repo / path, text)
    create_repository(Git(home, Config()), repo, "Keep a list of orders")
    return home, repo


def _toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _write(path: Path, text: str) -> None:
    path.write_text(text, encoding="utf-8")
