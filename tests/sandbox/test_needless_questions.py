"""In real bubblewrap, a worker's harmless commands run unasked, and nothing outside the sandbox is lost."""

import asyncio
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import worksworn as ww
from tests.support import commit, files_at, write

pytestmark = [pytest.mark.full, pytest.mark.usefixtures("bubblewrap")]


@pytest.fixture
def ours():
    """Yield a folder directly in this machine's /tmp."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        write(Path(folder), {"private/file": "ours", "shared/file": "ours"})
        yield Path(folder)


def run_worker(home, project, commands, **settings):
    """Deny whatever the worker asks. Return those commands, and the files that it handed in."""
    program = (sys.executable, str(Path(__file__).with_name("shell_agent.py")), json.dumps(commands))
    config = ww.Config(default_agent="a", agents={"a": ww.AgentConfig(kind="acp", command=program)}, **settings)
    asked = []

    async def deny(item):
        if item.kind != "approval":
            return None
        asked.append(item.request.command)
        return ww.DecideApproval(item.id, False)

    async def work(engine):
        step = ww.Step("one", acceptance=(ww.Criterion("it works"),))
        task = engine.send(ww.CreateTask("Tidy", workspace=str(project), confirm=True, subtasks=(step,))).id
        async with engine.runner(relay=ww.CallbackRelay(deny)), asyncio.timeout(120):
            while not (commit := engine.task(task).subtasks[0].commit):
                assert [item.summary for item in engine.inbox() if item.kind != "approval"] == []
                await asyncio.sleep(0.05)
        return commit

    with ww.open_engine(home, config) as engine:
        handed_in = asyncio.run(work(engine))
    return asked, files_at(project, handed_in)


def test_a_confined_worker_is_asked_only_about_what_can_hurt(tmp_path, project, ours):
    commit(project, {".gitignore": "node_modules/\ndist/\n", "src/app.py": "code"})
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        prepare = (
            f"mkdir -p node_modules/a dist src/__pycache__ /tmp/demo {ours}/private;"
            f" touch dist/a.js src/__pycache__/a.pyc; ln -s $PWD/src /tmp/demo/link; ln -s {ours}/shared .venv"
        )
        harmful = [
            "rm -rf /tmp/demo/link/",
            "rm -rf /tmp/*/*/app.py",
            "rm -rf .venv/",
            "rm -rf /tmp",
            "rm -rf /tmp/*",
            "find /tmp -type f -delete",
            "rm -r $PWD/src",
            f"rm -rf {ours}",
            f"rm -rf {ours}/shared/file",
            f"rm -rf {project}",
            f"rm -rf {tmp_path}/home/worktrees",
        ]
        harmless = [
            "rm -rf node_modules .venv && test ! -e node_modules",
            "find . -name __pycache__ | xargs rm -rf && test ! -e src/__pycache__",
            "git clean -fdX && test ! -e dist",
            f"rm -rf {ours}/private $TMPDIR/demo && test ! -e /tmp/demo",
            "mkdir /tmp/demo && cd /tmp/demo && git init -q && git config user.name Test",
            f"! kill {bystander.pid}",
        ]
        commands = [prepare, *harmful, *harmless, "echo done > src/new.py"]

        asked, files = run_worker(
            tmp_path / "home", project, commands, sandbox="required", sandbox_writable=(f"{ours}/shared",)
        )

        assert bystander.poll() is None
    assert asked == harmful
    assert (files["src/app.py"], files["src/new.py"]) == ("code", "done")
    assert [(ours / name / "file").read_text() for name in ("private", "shared")] == ["ours", "ours"]


@pytest.mark.parametrize(("sandbox", "needless"), [("off", []), ("required", ["rm -rf dist"])])
def test_a_tmp_that_is_the_machines_own_is_not_private(tmp_path, project, ours, sandbox, needless):
    commit(project, {".gitignore": "dist/\n"})
    commands = [f"rm -rf {ours}/private", "rm -rf dist"]

    asked, _ = run_worker(
        tmp_path / "home", project, [*commands, "touch a"], sandbox=sandbox, sandbox_writable=("/tmp",)
    )

    assert asked == [command for command in commands if command not in needless]
