import os

import pytest

from tests.git.support import LINES, Project, new_repository


@pytest.fixture(autouse=True)
def _isolated_git_config(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("GIT_") or name == "EMAIL"]:
        monkeypatch.delenv(name)
    config = tmp_path / "gitconfig"
    config.write_text("[user]\nname = Tester\nemail = tester@example.com\nuseConfigOnly = true\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(config))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))


@pytest.fixture
def project(tmp_path):
    new_repository(tmp_path / "repo", {"a.txt": LINES, "b.txt": "b\n", ".gitignore": ".env\nbuild/\n"})
    return Project(tmp_path / "repo", tmp_path / "home")
