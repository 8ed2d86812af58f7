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


class SandboxFixture:
    """A repository, and a home with a log and two worktrees, in which to run sandboxed scripts."""

    def __init__(self, root):
        self.root, self.home = root, root / "state/home"
        self.project = make_repo(root / "project", {"app.txt": "one"})
        self.worktree, self.other = self.home / "worktrees/w1", self.home / "worktrees/w2"
        for path in (self.worktree, self.other):
            git(self.project, "worktree", "add", "--detach", path)
        write(self.home, {"log.db": "", "config.toml": "", "agents/s1/brief": "mine", "agents/s2/brief": "theirs"})
        self.configured, self.settings = (), {}

    def run(self, script, **options):
        settings = {"sandbox_writable": tuple(map(str, self.configured)), **self.settings}
        sandbox = Sandbox(self.home, Config(sandbox="required", **settings))
        command = sandbox.confine(["sh", "-ec", script], **{"directory": self.worktree, "writes": True, **options})
        return subprocess.run(command, capture_output=True, text=True)

    def output_of(self, script, **options):
        done = self.run(script, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def assert_fails(self, script, because="Read-only file system", **options):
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
def sandboxed(tmp_path):
    return SandboxFixture(tmp_path)


def test_wherever_things_lie_a_command_writes_to_its_worktree_and_sees_nothing_else_of_the_home(root):
    sandboxed = SandboxFixture(root)
    assert sandboxed.output_of(f"echo two >{sandboxed.worktree}/app.txt; git status --porcelain") == "M app.txt"
    assert "+two" in sandboxed.output_of("git diff")
    assert sandboxed.output_of(f"cat {sandboxed.project}/app.txt") == "one"
    listing = f"cd {sandboxed.home}; find . -type f | sort"
    seen = sandboxed.output_of(listing, readable=[sandboxed.home / "agents/s1"]).split()
    assert seen == ["./agents/s1/brief", "./worktrees/w1/.git", "./worktrees/w1/app.txt"]
    for path in (sandboxed.project / "app.txt", sandboxed.home / "log.db", sandboxed.home / "agents/s1/brief"):
        sandboxed.assert_fails(f"echo >{path}", readable=[sandboxed.home / "agents/s1"])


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
    output = subprocess.check_output([root / "ours/bin/python", "-I", "-c", code], cwd=root, env=environment, text=True)
    assert output.splitlines() == ["hello", f"{root}/source/worksworn/__init__.py"]


def test_a_read_only_command_has_only_its_own_temporary_folder(sandboxed):
    write(sandboxed.root, {"unrelated": ""})
    sandboxed.assert_fails("touch app.txt", writes=False)
    made = sandboxed.output_of(f"test ! -e {sandboxed.root}/unrelated; mktemp; git status --porcelain", writes=False)
    assert not os.path.exists(made)


@pytest.mark.parametrize("all_writable", [False, True], ids=["as usual", "inside a writable folder"])
def test_git_can_be_given_no_hook_filter_or_driver_and_the_home_stays_hidden(sandboxed, all_writable):
    sandboxed.configured = [sandboxed.root, sandboxed.home] if all_writable else []
    common = sandboxed.project / ".git"
    for file in (".git", *(common / name for name in ("config", "hooks/pre-commit", "info/attributes"))):
        sandboxed.assert_fails(f"echo >>{file}")
    sandboxed.assert_fails(f"echo >{common}/worktrees/w1/commondir")
    sandboxed.assert_fails("git config filter.mine.clean cat")
    sandboxed.assert_fails("rm .git", "busy")
    sandboxed.assert_fails(f"cat {sandboxed.home}/log.db", "No such file")
    if all_writable:
        for folder in (common, sandboxed.project, sandboxed.home, sandboxed.home.parent):
            sandboxed.assert_fails(f"mv {folder} {folder}-moved", "busy")


def test_a_submodule_can_be_edited_but_not_given_another_repository(sandboxed):
    library = make_repo(sandboxed.root / "library", {"code": ""})
    submodule = ("-c", "protocol.file.allow=always", "submodule")
    for name in ("deps/filled", "deps/empty"):
        git(sandboxed.worktree, *submodule, "add", library, name)
    git(sandboxed.worktree, *submodule, "deinit", "--force", "deps/empty")
    assert sandboxed.output_of("cd deps/filled; echo edited >code; git status --porcelain") == "M code"
    for script in (
        "echo >deps/filled/.git",
        "git -C deps/filled config filter.mine.clean cat",
        "mkdir deps/empty/.git",
    ):
        sandboxed.assert_fails(script)
    for script in ("rm deps/filled/.git", "mv deps/filled moved", "rmdir deps/empty", "mv deps moved"):
        sandboxed.assert_fails(script, "busy")


def test_without_git_a_workspace_is_writable_except_for_a_repository_or_a_home_in_it(sandboxed):
    sandboxed.home = sandboxed.project / "home"
    write(sandboxed.home, {"log.db": ""})
    assert sandboxed.output_of("touch new; ls home", directory=sandboxed.project) == ""
    sandboxed.assert_fails("touch .git/hooks/pre-commit", directory=sandboxed.project)
    assert (sandboxed.project / "new").exists()


def test_links_that_an_earlier_command_left_open_nothing(sandboxed):
    write(sandboxed.root, {"work/file": "", "cache/file": "", "private/file": ""})
    sandboxed.configured = [sandboxed.root / "cache", sandboxed.root / "cache/later"]
    work = {"directory": sandboxed.root / "work"}
    sandboxed.output_of(
        f"ln -s {sandboxed.root}/private ../cache/later; ln -s {sandboxed.home} .venv; ln -s {sandboxed.home} .git",
        **work,
    )
    for path in ("../cache/later/file", ".venv/log.db", ".git/log.db"):
        sandboxed.assert_fails(f"cat {path}", "No such file", **work)


def test_more_paths_are_writable_by_argument_and_by_configuration(sandboxed, monkeypatch):
    write(sandboxed.root, {"user/cache/old": "", "user/login.json": "", "user/notes": ""})
    monkeypatch.setenv("HOME", str(sandboxed.root / "user"))
    sandboxed.configured = ["~/cache", "~/missing"]
    sandboxed.output_of(
        "touch ~/cache/new; echo in >~/login.json", writes=False, writable=[sandboxed.root / "user/login.json"]
    )
    sandboxed.assert_fails("touch ~/notes")
    assert (sandboxed.root / "user/cache/new").exists()
    assert (sandboxed.root / "user/login.json").read_text() == "in\n"
    sandboxed.configured = ["cache"]
    assert "'cache'" in refused("invalid_config", sandboxed.run, "true")


def test_a_linked_checkout_of_a_repository_that_borrows_its_objects_works(sandboxed):
    git(sandboxed.root, "clone", "--shared", "--bare", sandboxed.project, "bare")
    sandboxed.worktree = sandboxed.home / "worktrees/w3"
    for path in (sandboxed.root / "linked", sandboxed.worktree):
        git(sandboxed.root / "bare", "worktree", "add", "--detach", path)
    assert sandboxed.output_of(f"git show HEAD:app.txt; cat {sandboxed.root}/linked/app.txt") == "oneone"


def test_loopback_is_shared_but_the_users_sockets_and_processes_are_out_of_reach(sandboxed, outside_tmp, monkeypatch):
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(outside_tmp))
    monkeypatch.chdir(outside_tmp)
    with socket.create_server(("127.0.0.1", 0)) as server, socket.socket(socket.AF_UNIX) as bus:
        bus.bind("bus")
        sandboxed.output_of(f'{sys.executable} -c "import socket; socket.create_connection({server.getsockname()})"')
        assert sandboxed.output_of("find $XDG_RUNTIME_DIR /run/ -type s") == ""
    sandboxed.assert_fails(f"cat /proc/{os.getpid()}/cmdline", "No such file")


@pytest.mark.parametrize("user", ["0", "1000"])
def test_it_holds_for_root_and_for_others(sandboxed, user):
    script = "grep CapEff /proc/self/status; touch mine; test ! -w /proc/sys/kernel/core_pattern; touch ../not-mine"
    code = (
        "import os, pathlib, worksworn, worksworn.adapters.sandbox as s;"
        f"sandbox = s.Sandbox(pathlib.Path({str(sandboxed.home)!r}), worksworn.Config(sandbox='required'));"
        f"command = sandbox.confine(['sh', '-ec', {script!r}], directory=pathlib.Path.cwd(), writes=True);"
        "os.execv(command[0], command)"
    )
    become = ["unshare", f"--map-user={user}", f"--map-group={user}"]
    done = subprocess.run([*become, sys.executable, "-c", code], cwd=sandboxed.worktree, capture_output=True, text=True)
    assert done.stdout.split() == ["CapEff:", "0" * 16]
    assert "'../not-mine': Read-only file system" in done.stderr
    assert (sandboxed.worktree / "mine").exists()


def test_a_program_with_an_equals_sign_in_its_path_runs(sandboxed):
    write(sandboxed.root, {"a=b/agent": '#!/bin/sh\necho "$1"'})
    (sandboxed.root / "a=b/agent").chmod(0o700)
    sandbox = Sandbox(sandboxed.home, Config(sandbox="required"))
    command = sandbox.confine([f"{sandboxed.root}/a=b/agent", "two words"], directory=sandboxed.worktree, writes=False)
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
