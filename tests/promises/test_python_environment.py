"""A task's checks import the task's code, and nothing that a task runs changes the user's Python environment."""

import venv

import pytest

from tests.sandbox.install import put_on_path
from tests.support import commit, git, write

SANDBOXES = ["off", pytest.param("required", marks=pytest.mark.full)]
INSTALL = """python -c 'import sysconfig; open(sysconfig.get_path("purelib") + "/added.py", "w")'"""


@pytest.fixture(params=SANDBOXES)
def sandbox(request, monkeypatch):
    if request.param == "required":
        put_on_path(monkeypatch)
    return request.param


@pytest.fixture
def packages(cli, project):
    """Give the project an activated environment with an editable install, and return its site-packages."""
    commit(project, {".gitignore": ".venv\n__pycache__\n", "src/shop.py": "VALUE = 1\n"})
    venv.create(project / ".venv", symlinks=True)
    cli.env["VIRTUAL_ENV"] = str(project / ".venv")
    folder = next(project.glob(".venv/lib/*/site-packages"))
    write(folder, {"shop.pth": str(project / "src")})
    return folder


@pytest.mark.usefixtures("packages")
def test_a_task_from_a_second_worktree_does_not_pass_on_the_main_checkouts_code(cli, project, tmp_path, sandbox):
    cli.folder = tmp_path / "second"
    git(project, "worktree", "add", "-b", "feature", cli.folder)
    cli.script({"plan": {"Break": []}, "Break": "echo 'VALUE = 2' >src/shop.py"}, "max_attempts = 1", sandbox)
    task = cli("run", "Break it", "--check", "python -c 'import shop; assert shop.VALUE == 1'", "--yes", code=3)
    assert task["status"] == "blocked"
    assert "AssertionError" in cli.text("show", task["id"])


def test_no_role_installs_into_the_users_environment_and_ours_go_with_their_checkouts(cli, packages):
    script = {"plan": {"Work": []}, "Work": f"{INSTALL}; python -c 'import added'; touch work.txt"}
    own_code = "test $(python -c 'import shop; print(shop.__file__)') = $PWD/src/shop.py"
    cli.script({**script, "before planner": INSTALL, "before final-check": f"{INSTALL}; {own_code}"})
    task = cli("run", "Work", "--check", f"! python -c 'import added' && {INSTALL}", "--yes")
    assert (task["status"], task["flags"]) == ("review", [])
    cli("approve", task["id"], "--land")
    cli("archive", task["id"])
    assert [path.name for path in packages.iterdir()] == ["shop.pth"]
    assert not list(cli.home.glob("worktrees/.*.venv"))


@pytest.mark.parametrize("inside", [True, False])
def test_without_git_only_an_environment_inside_the_folder_is_changed(cli, project, packages, sandbox, inside):
    cli.folder = project if inside else project / "src"
    planner = INSTALL.replace("added", "planned") + " || true"
    cli.script({"plan": {"Work": []}, "Work": INSTALL, "before planner": planner}, sandbox=sandbox)
    task = cli("run", "Work", "--no-git", "--check", INSTALL, "--yes")
    assert task["status"] == "review"
    assert (packages / "added.py").exists() == inside
    assert not (packages / "planned.py").exists()
