"""A new user's first task: the wheel with the newest dependencies, a real agent program, and a real project."""

import shlex
import shutil
import sys
import tarfile

import pytest

from tests.agents.test_whole_flow import CliUser, evidence, role
from tests.real_agents.install import chosen
from tests.real_agents.namespace import is_inside, isolated
from tests.real_agents.programs import PROGRAMS
from tests.real_agents.scripted_model import scripted_model
from tests.real_agents.test_providers import OUTAGE
from tests.release.packages import constrain_pip, copy_of_the_project, install, python
from tests.support import ROOT, commit, make_repo

FOLDER = ROOT / ".cache/real-project"
# Kept inside the installation, which is visible in the sandbox even if this clone is in a temporary folder.
PROJECT_PACKAGES = FOLDER / "worksworn/needs"
PROJECT, PROJECT_TEST_REQUIREMENT = "itsdangerous==2.2.0", "freezegun==1.5.5"
CLAUDE = PROGRAMS["claude"]
INSTRUCTION_FILES = {
    "AGENTS.md": "Keep functions short.",
    "CLAUDE.md": "Name every helper after what it returns.",
    "src/itsdangerous/CLAUDE.md": "Modules in this folder import only the standard library.",
}
PLAN = {"subtasks": [{"title": "Add token_parts", "acceptance": [{"text": "it splits a token"}]}]}
CODE = 'def token_parts(token: str) -> list[str]:\n    return token.split(".")\n'
TEST = 'from itsdangerous.parts import token_parts\n\n\ndef test_it():\n    assert token_parts("a.b") == ["a", "b"]\n'


@pytest.fixture
def downloaded(tmp_path, monkeypatch):
    """Download everything first, because the test then runs in a namespace without a network."""
    if is_inside():
        return
    shutil.rmtree(FOLDER, ignore_errors=True)
    (tmp_path / "none.txt").touch()
    constrain_pip(monkeypatch, tmp_path / "none.txt")
    python("-m", "pip", "wheel", "--no-deps", "--wheel-dir", FOLDER, copy_of_the_project(tmp_path / "source"))
    install(*FOLDER.glob("*.whl"), FOLDER / "worksworn")
    constrain_pip(monkeypatch)
    python("-m", "pip", "download", "--no-deps", "--no-binary", "itsdangerous", "--dest", FOLDER, PROJECT)
    python("-m", "pip", "install", "--target", PROJECT_PACKAGES, "pytest", PROJECT_TEST_REQUIREMENT)


def repository_from_sdist(folder):
    with tarfile.open(*FOLDER.glob("itsdangerous-*.tar.gz")) as archive:
        files = {
            member.name.partition("/")[2]: archive.extractfile(member).read().decode()
            for member in archive
            if member.isfile() and "/docs/" not in member.name
        }
    return make_repo(folder, files)


@pytest.mark.skipif("claude" not in chosen(), reason="Claude is not among TEST_AGENTS")
@pytest.mark.usefixtures("downloaded")
@isolated
def test_a_task_meets_an_outage_is_told_the_projects_rules_and_lands(tmp_path, monkeypatch):
    repo = repository_from_sdist(tmp_path / "itsdangerous")
    commit(repo, {**INSTRUCTION_FILES, ".gitignore": "__pycache__\n"})
    monkeypatch.setattr(sys, "executable", str(FOLDER / "worksworn/bin/python"))
    check = f"PYTHONPATH=src:{shlex.quote(str(PROJECT_PACKAGES))} {shlex.quote(sys.executable)} -m pytest -q"
    outages = [OUTAGE]

    def script(prompt):
        match role(prompt):
            case "planner":
                return [CLAUDE.ours("submit_plan", PLAN)]
            case "worker" if outages:
                return [outages.pop()]
            case "worker":
                files = {"src/itsdangerous/parts.py": CODE, "tests/test_parts.py": TEST}
                return [*(CLAUDE.write(*file) for file in files.items()), evidence(CLAUDE, "c1")]
        return [CLAUDE.ours("read_diff", {}), evidence(CLAUDE, "a1")]

    with scripted_model(script) as model:
        user = CliUser(repo, tmp_path / "home", CLAUDE.set_up(model), monkeypatch)
        monkeypatch.delenv("PYTHONPATH")
        config = tmp_path / "home/config.toml"
        config.write_text(f"usage_backoff_s = 1\n{config.read_text()}")
        assert python("-c", "import worksworn; print(worksworn.__file__)", cwd=repo).startswith(str(FOLDER))
        assert user.run_cli("doctor")["ok"]
        task = user.run_cli("run", "Add token_parts", "--accept", "it splits on dots", "--check", check, "--yes")

    sessions = [(session["role"], session["ending"]) for session in task["sessions"]]
    assert sessions == [
        ("planner", "finished"),
        ("worker", "outage"),
        ("worker", "finished"),
        ("final-check", "finished"),
    ]
    assert (task["status"], task["flags"], task["subtasks"][0]["attempt"]) == ("review", [], 1)
    assert task["spent"]["tokens"] > 0
    assert "298 passed" in task["checks"][0]["output"]
    assert all(rule in request.whole for rule in INSTRUCTION_FILES.values() for request in model.requests)
    assert "+def token_parts" in model.requests[-1].results[0]

    assert user.run_cli("approve", task["id"], "--land")["landed_commit"] == user.git("rev-parse", "main").strip()
    assert (repo / "src/itsdangerous/parts.py").read_text() == CODE
    assert user.run_cli("verify")["ok"]
