"""What a confined session is not asked about. The repository is real, and no command is run."""

from pathlib import Path

import pytest

from tests.support import commit, git, write
from worksworn.adapters.git import Git, GitRepositories, GitWorktrees
from worksworn.adapters.git.hand_in.work_files import work_files
from worksworn.config import Config
from worksworn.domain.errors import Fault
from worksworn.domain.value_objects.confinement import SandboxView
from worksworn.domain.value_objects.left_out import WorkRules
from worksworn.gate import Gate
from worksworn.gate.confined import ConfinedGate

IGNORED = "node_modules/ dist/ /build coverage .venv/ reports/ assets/ lib/ *.log"
TRACKED = "src/app.py tests/test_app.py docs/index.md web/main.js packages/ui/index.js"
MADE = (
    "node_modules/left-pad/index.js dist/main.js .venv/pyvenv.cfg src/__pycache__/app.pyc packages/ui/dist/index.js"
    " web/generated/api.js web/node_modules/a/index.js src/app.egg-info/PKG-INFO drafts/new.py vendor/tool/dist/a.js"
)
LINES = (Path(__file__).parent / "confined_commands.txt").read_text().splitlines()
CORPUS = [line.split(" ", 1) for line in LINES if not line.startswith("#")]


class Worktree:
    def __init__(self, project, tmp_path):
        rules = {".gitignore": "\n".join(IGNORED.split()), "web/.gitignore": "/generated"}
        write(project, {"assets/logo.svg": "tracked all the same"})
        git(project, "add", "--force", "assets")
        commit(project, rules | dict.fromkeys(TRACKED.split(), "code"))
        self.git, self.base = Git(tmp_path / "home", Config()), git(project, "rev-parse", "HEAD").strip()
        self.repo = GitRepositories(self.git).find(project)
        self.worktrees = GitWorktrees(self.git)
        self.path = self.worktrees.open(self.repo, "w1", self.base, "work")
        self.worktrees.set_rules(self.repo, "w1", WorkRules(), [self.base])
        write(self.path, dict.fromkeys(MADE.split(), "made"))
        (self.path / "lib").symlink_to("src")
        git(self.path / "vendor/tool", "init")
        (self.path / "node_modules/ui").symlink_to("../packages/ui")
        (self.path / "web/.venv").symlink_to(project)
        # Stands for /proc/PID/root: an empty /tmp, with the home, the worktree and the repository mounted in it.
        self.view = SandboxView(
            "", ("/tmp", "/var/tmp"), ("/", "/tmp", str(self.git.home), str(self.path), str(project)), True
        )

    def work(self):
        return work_files(self.git, self.repo, "w1", self.base)

    def asked(self, *commands, **given):
        work = self.work()
        gate = ConfinedGate(in_session=True, **{"view": lambda: self.view, "work": lambda: work, **given})
        return [command for command in commands if gate.command(command, workspace=self.path).decision == "ask"]


@pytest.fixture
def worktree(project, tmp_path):
    return Worktree(project, tmp_path)


def test_each_command_of_the_corpus_is_asked_about_as_labelled(worktree):
    unconfined = Gate(in_session=True)
    asked = worktree.asked(*(command for _, command in CORPUS))
    wrong = [
        (label, command)
        for label, command in CORPUS
        if (command in asked) != (label in ("miss", "ask"))
        or (unconfined.command(command, workspace=worktree.path).decision == "ask") != (label != "pass")
    ]
    assert len(CORPUS) > 150
    assert not wrong, "\n".join(map(" ".join, wrong))


def test_work_stays_work_when_the_agent_ignores_it_or_the_user_lists_it(worktree):
    assert worktree.asked("rm -rf web/.venv", "rm -rf dist", "git clean -fdX") == []

    write(worktree.path, {".gitignore": "drafts\nnotes\ndist\nnode_modules", "web/notes/.gitignore": "*"})
    covered = ["rm -rf drafts", "rm -rf notes", "rm -rf web/notes", "git clean -fdX"]
    assert worktree.asked(*covered, "rm -rf dist", "git clean -fdX dist") == covered
    git(worktree.path, "commit", "-m", "Ignore more", ".gitignore")
    assert worktree.asked(*covered) == covered

    worktree.worktrees.set_rules(worktree.repo, "w1", WorkRules(work=("dist", "web")), [worktree.base])
    assert worktree.asked("rm -rf dist", "rm -rf web/node_modules") == ["rm -rf dist"]

    listings = ["find . -name __pycache__ | xargs rm -rf", "find . -name __pycache__ -exec rm -rf {} +"]
    write(worktree.path, {"src copy/app.py": "split at the space, this path names src"})
    assert worktree.asked(*listings) == listings[:1]


def test_the_user_is_asked_about_whatever_cannot_be_seen(worktree, tmp_path_factory):
    def fail():
        raise Fault("git_operation_failed", "git timed out")

    assert worktree.asked("rm -rf dist", "rm -rf /tmp/demo", work=fail) == ["rm -rf dist"]
    assert worktree.asked("rm -rf dist", "rm -rf /tmp/demo", work=lambda: None) == ["rm -rf dist"]
    ours = ["rm -rf /tmp", "rm -rf /tmp/*", f"rm -rf {tmp_path_factory.mktemp('ours')}", "kill 4242"]
    assert worktree.asked(*ours, "rm -rf dist /tmp/not-on-this-machine", view=lambda: None) == ours
    assert worktree.asked("rm -rf dist", extra_danger_patterns=("^rm ",)) == ["rm -rf dist"]
