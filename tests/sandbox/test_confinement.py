"""What a confined command can see and change, with the real bubblewrap."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

import pytest

from tests.checks.support import Bench
from tests.release.packages import pins
from tests.support import ROOT, git, make_repo, refused, write
from worksworn.adapters.sandbox import Sandbox
from worksworn.config import Config

pytestmark = [pytest.mark.full, pytest.mark.usefixtures("bubblewrap")]


class Scene:
    """A repository, and a home with a log and two worktrees."""

    def __init__(self, root):
        self.root, self.home = root, root / "state/home"
        self.project = make_repo(root / "project", {"app.txt": "one"})
        self.worktree, self.other = self.home / "worktrees/w1", self.home / "worktrees/w2"
        for path in (self.worktree, self.other):
            git(self.project, "worktree", "add", "--detach", path)
        write(self.home, {"log.db": "", "config.toml": "", "agents/s1/brief": "mine", "agents/s2/brief": "theirs"})
        self.configured = ()

    def run(self, script, **options):
        sandbox = Sandbox(self.home, Config(sandbox="required", sandbox_writable=tuple(map(str, self.configured))))
        command = sandbox.confine(["sh", "-ec", script], **{"directory": self.worktree, "writes": True, **options})
        return subprocess.run(command, capture_output=True, text=True)

    def says(self, script, **options):
        done = self.run(script, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def cannot(self, script, because="Read-only file system", **options):
        done = self.run(script, **options)
        assert done.returncode != 0, script
        assert because in done.stderr


@pytest.fixture
def outside_tmp():
    (ROOT / ".cache").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=ROOT / ".cache") as folder:
        yield Path(folder)


@pytest.fixture(params=["in /tmp", "elsewhere", "behind a link in /tmp", "behind a link to /tmp"])
def root(request, outside_tmp):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        inside_tmp = Path(folder)
        (inside_tmp / "link").symlink_to(outside_tmp)
        (outside_tmp / "link").symlink_to(inside_tmp)
        places = (inside_tmp, outside_tmp, inside_tmp / "link", outside_tmp / "link")
        yield places[request.param_index]


@pytest.fixture
def scene(tmp_path):
    return Scene(tmp_path)


def test_wherever_things_lie_a_command_writes_to_its_worktree_and_sees_nothing_else_of_the_home(root):
    scene = Scene(root)
    assert scene.says(f"echo two >{scene.worktree}/app.txt; git status --porcelain") == "M app.txt"
    assert "+two" in scene.says("git diff")
    assert scene.says(f"cat {scene.project}/app.txt") == "one"
    listing = f"cd {scene.home}; find . -type f | sort"
    seen = scene.says(listing, readable=[scene.home / "agents/s1"]).split()
    assert seen == ["./agents/s1/brief", "./worktrees/w1/.git", "./worktrees/w1/app.txt"]
    for path in (scene.project / "app.txt", scene.home / "log.db", scene.home / "agents/s1/brief"):
        scene.cannot(f"echo >{path}", readable=[scene.home / "agents/s1"])


def test_our_installation_and_the_programs_on_path_work_wherever_they_lie(root):
    shutil.copytree(ROOT / "worksworn", root / "source/worksworn")
    venv.create(root / "ours", symlinks=True)
    write(next((root / "ours").glob("lib/*/site-packages")), {"a.pth": "\n".join([str(root / "source"), *sys.path])})
    write(root, {"tools/greet": "#!/bin/sh\necho hello", "work/file": ""})
    (root / "tools/greet").chmod(0o700)
    inner = f"greet; {root}/ours/bin/python -I -c 'import worksworn; print(worksworn.__file__)'"
    command = ["sh", "-ec", inner]
    code = (
        "import subprocess, pathlib, worksworn, worksworn.adapters.sandbox as s;"
        "sandbox = s.Sandbox(pathlib.Path('home'), worksworn.Config(sandbox='required'));"
        f"subprocess.run(sandbox.confine({command!r}, directory=pathlib.Path('work'), writes=False), check=True)"
    )
    environment = {**os.environ, "PATH": f"{root}/tools:{os.environ['PATH']}"}
    said = subprocess.check_output([root / "ours/bin/python", "-I", "-c", code], cwd=root, env=environment, text=True)
    assert said.splitlines() == ["hello", f"{root}/source/worksworn/__init__.py"]


def test_a_read_only_command_has_only_its_own_temporary_folder(scene):
    write(scene.root, {"unrelated": ""})
    scene.cannot("touch app.txt", writes=False)
    made = scene.says(f"test ! -e {scene.root}/unrelated; mktemp; git status --porcelain", writes=False)
    assert not os.path.exists(made)


@pytest.mark.parametrize("all_writable", [False, True], ids=["as usual", "inside a writable folder"])
def test_git_can_be_given_no_hook_filter_or_driver_and_the_home_stays_hidden(scene, all_writable):
    scene.configured = [scene.root, scene.home] if all_writable else []
    common = scene.project / ".git"
    for file in (".git", *(common / name for name in ("config", "hooks/pre-commit", "info/attributes"))):
        scene.cannot(f"echo >>{file}")
    scene.cannot(f"echo >{common}/worktrees/w1/commondir")
    scene.cannot("git config filter.mine.clean cat")
    scene.cannot("rm .git", "busy")
    scene.cannot(f"cat {scene.home}/log.db", "No such file")
    if all_writable:
        for folder in (common, scene.project, scene.home, scene.home.parent):
            scene.cannot(f"mv {folder} {folder}-moved", "busy")


def test_a_submodule_can_be_edited_but_not_given_another_repository(scene):
    library = make_repo(scene.root / "library", {"code": ""})
    submodule = ("-c", "protocol.file.allow=always", "submodule")
    for name in ("deps/filled", "deps/empty"):
        git(scene.worktree, *submodule, "add", library, name)
    git(scene.worktree, *submodule, "deinit", "--force", "deps/empty")
    assert scene.says("cd deps/filled; echo edited >code; git status --porcelain") == "M code"
    for script in (
        "echo >deps/filled/.git",
        "git -C deps/filled config filter.mine.clean cat",
        "mkdir deps/empty/.git",
    ):
        scene.cannot(script)
    for script in ("rm deps/filled/.git", "mv deps/filled moved", "rmdir deps/empty", "mv deps moved"):
        scene.cannot(script, "busy")


def test_without_git_a_workspace_is_writable_except_for_a_repository_or_a_home_in_it(scene):
    scene.home = scene.project / "home"
    write(scene.home, {"log.db": ""})
    assert scene.says("touch new; ls home", directory=scene.project) == ""
    scene.cannot("touch .git/hooks/pre-commit", directory=scene.project)
    assert (scene.project / "new").exists()


def test_links_that_an_earlier_command_left_open_nothing(scene):
    write(scene.root, {"work/file": "", "cache/file": "", "private/file": ""})
    scene.configured = [scene.root / "cache", scene.root / "cache/later"]
    work = {"directory": scene.root / "work"}
    scene.says(f"ln -s {scene.root}/private ../cache/later; ln -s {scene.home} .venv; ln -s {scene.home} .git", **work)
    for path in ("../cache/later/file", ".venv/log.db", ".git/log.db"):
        scene.cannot(f"cat {path}", "No such file", **work)


def test_more_paths_are_writable_by_argument_and_by_configuration(scene, monkeypatch):
    write(scene.root, {"person/cache/old": "", "person/login.json": "", "person/notes": ""})
    monkeypatch.setenv("HOME", str(scene.root / "person"))
    scene.configured = ["~/cache", "~/missing"]
    scene.says("touch ~/cache/new; echo in >~/login.json", writes=False, writable=[scene.root / "person/login.json"])
    scene.cannot("touch ~/notes")
    assert (scene.root / "person/cache/new").exists()
    assert (scene.root / "person/login.json").read_text() == "in\n"
    scene.configured = ["cache"]
    assert "'cache'" in refused("invalid_config", scene.run, "true")


def test_a_linked_checkout_of_a_repository_that_borrows_its_objects_works(scene):
    git(scene.root, "clone", "--shared", "--bare", scene.project, "bare")
    scene.worktree = scene.home / "worktrees/w3"
    for path in (scene.root / "linked", scene.worktree):
        git(scene.root / "bare", "worktree", "add", "--detach", path)
    assert scene.says(f"git show HEAD:app.txt; cat {scene.root}/linked/app.txt") == "oneone"


def test_loopback_is_shared_but_the_persons_sockets_and_processes_are_out_of_reach(scene, outside_tmp, monkeypatch):
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(outside_tmp))
    monkeypatch.chdir(outside_tmp)
    with socket.create_server(("127.0.0.1", 0)) as server, socket.socket(socket.AF_UNIX) as bus:
        bus.bind("bus")
        scene.says(f'{sys.executable} -c "import socket; socket.create_connection({server.getsockname()})"')
        assert scene.says("find $XDG_RUNTIME_DIR /run/ -type s") == ""
    scene.cannot(f"cat /proc/{os.getpid()}/cmdline", "No such file")


@pytest.mark.parametrize("user", ["0", "1000"])
def test_it_holds_for_root_and_for_others(scene, user):
    script = "grep CapEff /proc/self/status; touch mine; test ! -w /proc/sys/kernel/core_pattern; touch ../not-mine"
    code = (
        "import os, pathlib, worksworn, worksworn.adapters.sandbox as s;"
        f"sandbox = s.Sandbox(pathlib.Path({str(scene.home)!r}), worksworn.Config(sandbox='required'));"
        f"command = sandbox.confine(['sh', '-ec', {script!r}], directory=pathlib.Path.cwd(), writes=True);"
        "os.execv(command[0], command)"
    )
    become = ["unshare", f"--map-user={user}", f"--map-group={user}"]
    done = subprocess.run([*become, sys.executable, "-c", code], cwd=scene.worktree, capture_output=True, text=True)
    assert done.stdout.split() == ["CapEff:", "0" * 16]
    assert "'../not-mine': Read-only file system" in done.stderr
    assert (scene.worktree / "mine").exists()


def test_a_program_with_an_equals_sign_in_its_path_runs(scene):
    write(scene.root, {"a=b/agent": '#!/bin/sh\necho "$1"'})
    (scene.root / "a=b/agent").chmod(0o700)
    sandbox = Sandbox(scene.home, Config(sandbox="required"))
    command = sandbox.confine([f"{scene.root}/a=b/agent", "two words"], directory=scene.worktree, writes=False)
    assert subprocess.check_output(command) == b"two words\n"


def test_a_check_whose_sandbox_cannot_be_built_has_not_failed(tmp_path, monkeypatch):
    bench, confine = Bench(tmp_path, "required"), Sandbox.confine
    write(tmp_path, {"cache/file": ""})
    bench.configure(sandbox_writable=(str(tmp_path / "cache"),))

    def lose_the_cache(*arguments, **options):
        command = confine(*arguments, **options)
        shutil.rmtree(tmp_path / "cache")
        return command

    monkeypatch.setattr(Sandbox, "confine", lose_the_cache)
    result = bench.check("true")
    assert result.outcome == "cannot_start"
    assert "cache" in result.output


def test_npm_and_pip_install_without_configuration(tmp_path):
    bench = Bench(tmp_path, "required")
    bench.configure(sandbox_writable=())
    write(bench.user, {"package.json": '{"dependencies": {"ms": "2.1.3"}}'})
    lock = ["npm", "install", "--package-lock-only", "--no-audit", "--cache", tmp_path / "cache"]
    subprocess.run(lock, cwd=bench.user, check=True)
    bench.commit({".gitignore": "node_modules\n.venv\n"})
    pip = f"{sys.executable} -m venv --without-pip .venv; {sys.executable} -m pip --python .venv/bin/python"
    setup = ("npm ci --no-audit", f"{pip} install iniconfig=={pins()['iniconfig']}")
    bench.passes("""node -e 'require("ms")' && .venv/bin/python -c 'import iniconfig'""", setup=setup)
