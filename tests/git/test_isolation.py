"""A private git directory behaves as the user's repository does, and its work comes back even after a crash."""

import subprocess

import pytest

from tests.git.support import Project, commit, git, new_repository, refused, write
from tests.sandbox import tools
from worksworn.adapters.git import GitIsolation
from worksworn.adapters.git.isolation import take_back
from worksworn.adapters.processes import LocalProcesses
from worksworn.domain.errors import Fault


def lend(project, folder, tag="x1"):
    return GitIsolation(project.runner).isolate(project.repo, folder, tag, "the agent", keeps_work=True)


def sh(folder, variables, script):
    environment = LocalProcesses(folder).environment("x1", variables)
    options = {"cwd": folder, "env": environment, "capture_output": True, "text": True}
    done = subprocess.run(["sh", "-ec", script], **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def release(project, tag="x1"):
    changes = []
    GitIsolation(project.runner).release(tag, changes.extend)
    return changes


def session(project, script):
    """Run the script in the worktree during a loan, and return its output."""
    folder = project.open()
    output = sh(folder, lend(project, folder), script)
    assert release(project) == []
    return output


COMMIT = "echo mine > mine.txt; git add mine.txt; git commit -qm Mine"


def test_the_configuration_is_the_users_with_its_includes_and_odd_values(project, tmp_path):
    write(tmp_path, {"work": "[user]\nemail = work@example.com\n", "repo/.git/more": "[more]\nflag\n"})
    project.git("config", "--global", f"includeIf.gitdir:{project.path}/.path", tmp_path / "work")
    project.git("config", "include.path", "more")
    project.git("config", 'odd.a "b\\.c', ' x\n"y" \\ # z')
    write(project.path, {".git/info/exclude": "*.tmp\n", ".git/info/attributes": "*.txt mine\n"})
    asked = "git config -z --get-regexp '^(odd|more|user)'; git check-ignore a.tmp; git check-attr mine a.txt"
    assert session(project, f"{asked}; {COMMIT}") == sh(project.path, {}, asked)
    assert project.git("log", "-1", "--format=%ae", "worksworn/w") == "work@example.com"


@pytest.fixture
def config_in_home(project, tmp_path, monkeypatch):
    (tmp_path / "gitconfig").rename(tmp_path / ".gitconfig")
    monkeypatch.delenv("GIT_CONFIG_GLOBAL")
    monkeypatch.setenv("HOME", str(tmp_path))


def test_global_settings_can_be_read_and_are_written_privately(project, config_in_home):
    script = "git config --global user.name; git config --global user.name Agent; git config user.name"
    assert session(project, script).split() == ["Tester", "Agent"]
    assert project.git("config", "user.name") == "Tester"


def test_each_test_that_sets_its_own_home_has_its_own_global_settings(project, tmp_path, config_in_home):
    write(tmp_path, {"one/.gitconfig": "", "two/.gitconfig": "[user]\nname = Two\n"})
    one, two = (f"HOME={tmp_path}/{name} git config" for name in ("one", "two"))
    script = f"{one} --global user.name One; {two} user.name; git config user.name; env -u HOME git status -s"
    assert session(project, script).split() == ["Two", "Tester"]
    assert "One" in (tmp_path / "one/.gitconfig").read_text()


def test_a_command_with_another_home_is_still_noticed_in_the_users_repository(project, tmp_path, config_in_home):
    folder = project.open()
    sh(folder, lend(project, folder), f"HOME={tmp_path}/other git -C {project.path} tag v1")
    assert "refs/tags/v1" in release(project)[0]


@pytest.mark.parametrize("options", [["--depth=1"], ["--filter=blob:none", "--sparse"], ["--shared"], []])
def test_every_kind_of_clone_works(tmp_path, options):
    origin, object_format = tmp_path / "origin", "sha1" if options else "sha256"
    new_repository(origin, {"a.txt": "old", "far/b.txt": "far"}, f"--object-format={object_format}")
    git(origin, "branch", "old")
    commit(origin, {"a.txt": "new", "far/b.txt": "farther"})
    git(origin, "config", "uploadpack.allowFilter", "true")
    source = origin if options == ["--shared"] else origin.as_uri()
    git(tmp_path, "clone", *options, "--no-single-branch", source, "odd [name]")
    project = Project(tmp_path / "odd [name]", tmp_path / "home")
    script = f'test -z "$(git status -s)"; git log --oneline >&2; git checkout -q old; cat a.txt; {COMMIT}; git gc -q'
    assert session(project, script) == "old"
    changed = project.git("diff", "--name-only", project.base, project.collect())
    assert (changed, (project.open() / "far").exists()) == ("mine.txt", "--sparse" not in options)
    project.git("fsck")
    sh(project.open(), lend(project, project.open()), f"git -C '{project.path}' tag v1")
    assert "refs/tags/v1" in release(project)[0]


def test_many_refs_do_not_reach_the_limit_on_gits_output(project):
    lines = "".join(f"{project.base} refs/tags/t{number:05}\n" for number in range(50_000))
    write(project.path, {".git/packed-refs": lines})
    limited = project.limited(git_output_bytes=4096)
    assert session(limited, f"git tag | wc -l; git rev-parse t49999; git switch -qc fix; {COMMIT}").split() == [
        "50000",
        project.base,
    ]
    assert project.show("worksworn/w", "mine.txt") == "mine"


def test_a_submodule_works_during_the_loan_and_afterwards(project, tmp_path):
    new_repository(tmp_path / "library", {"lib.txt": "lib"})
    project.git("-c", "protocol.file.allow=always", "submodule", "add", tmp_path / "library", "library")
    project.base = project.commit({})
    project.checkouts.init_submodules(project.repo, project.open())
    session(project, 'test -z "$(git status -s)"; git submodule deinit -q library; git submodule update -q --init')
    assert (git(project.open(), "status", "-s"), git(project.open() / "library", "show", "HEAD:lib.txt")) == ("", "lib")


def test_a_rebase_that_stopped_can_be_continued_in_the_next_session(project):
    two = f"{COMMIT}; git branch side; echo more > mine.txt; git commit -qam More"
    session(project, f"{two}; git rebase -q --update-refs --exec 'test -e $PWD/../go' HEAD~2 || true")
    with refused("unresolved_conflict", "rebase"):
        project.collect()
    session(project, "touch ../go; git rebase --continue")
    assert project.collect() == project.git("rev-parse", "worksworn/w")
    assert (project.show("worksworn/w", "mine.txt"), project.branches()) == ("more", {"main", "worksworn/w"})


def test_looking_at_a_lent_worktree_does_not_end_the_loan(project):
    folder = project.open()
    variables = lend(project, folder)
    sh(folder, variables, COMMIT)
    assert project.worktrees.exists(project.repo, "w")
    assert [change.path for change in project.status().changes] == ["mine.txt"]
    assert (project.checkouts.ignored(project.repo, folder), release(project, "another")) == ([], [])
    sh(folder, variables, "git config a.b c")
    assert project.git("config", "a.b", check=False) == ""


@pytest.mark.parametrize("then", ["collect", "remove", "move"])
def test_the_work_comes_back_after_the_lender_was_killed(project, then):
    folder = project.open()
    code = "from tests.git.test_isolation import *; sh(p.open(), lend(p, p.open()), 'git switch main -d; ' + COMMIT)"
    assert project.spawn(code).wait() == 0
    if then == "move":
        project = Project(project.path.rename(project.path.with_name("moved")), project.home)
    found = project.remove() if then == "remove" else project.collect()
    assert (project.git("log", "-1", "--format=%s", found), release(project)) == ("Mine", [])
    assert project.worktrees.exists(project.repo, "w") == folder.exists() == (then != "remove")
    assert list((project.home / "loans").iterdir()) == list((project.home / "git-files").iterdir()) == []


@pytest.mark.parametrize("step", ["_share_objects", "_decide", "_point_head", "_restore_index", "unpin"])
def test_taking_back_can_be_interrupted_after_any_step(project, monkeypatch, step):
    project.git("branch", "other", project.side({"other.txt": "other", "b.txt": None}))
    folder, done = project.open(), getattr(take_back, step)
    sh(folder, lend(project, folder), f"git switch -q other; {COMMIT}; echo aside > a.txt; git stash -q")

    def fail_after(*arguments):
        done(*arguments)
        raise OSError("No space left on device")

    with monkeypatch.context() as patched:
        patched.setattr(take_back, step, fail_after)
        with pytest.raises(Fault, match="No space"):
            release(project)
    project.git("gc", "--prune=now")
    assert project.git("diff", "--name-only", project.base, project.collect()) == "mine.txt"
    (aside,) = project.git("for-each-ref", "--format=%(refname)", "refs/worksworn").split()
    assert project.show(aside, "a.txt") == "aside"


def test_the_commits_of_an_agent_that_deleted_its_folder_are_kept(project):
    session(project, f'{COMMIT}; rm -rf "$PWD"')
    assert project.show(project.remove(), "mine.txt") == "mine"


@pytest.mark.full
def test_lfs_files_are_read_from_the_users_storage_and_added_to_it(project, monkeypatch):
    tools.put_on_path(monkeypatch)
    project.git("lfs", "install", "--local")
    project.base = project.commit({".gitattributes": "*.bin filter=lfs\n", "old.bin": "old"})
    script = "rm old.bin; git checkout -q old.bin; cat old.bin; echo new > new.bin; git add .; git commit -qm New"
    assert session(project, f"git lfs install >&2; {script}") == "old"
    project.git("merge", project.collect())
    assert (project.path / "new.bin").read_text() == "new\n"


def test_an_agent_may_amend_what_an_earlier_session_committed(project):
    session(project, COMMIT)
    session(project, "echo better > mine.txt; git commit -qa --amend -m Better")
    assert project.git("log", "--format=%s", project.collect()).split() == ["Better", "start"]
    assert project.git("for-each-ref", "refs/worksworn") == ""


@pytest.mark.parametrize("script", ["git switch -q other", "git commit -q --amend -m Reworded"])
def test_a_change_is_carried_past_a_file_that_git_wrongly_calls_modified(project, script):
    project.commit({"run.bat": b"one\r\n"})
    project.git("config", "core.safecrlf", "false")
    write(project.path, {".gitattributes": "*.bat text eol=crlf\n"})
    project.git("add", ".gitattributes")
    project.git("commit", "-m", "Attributes")
    project.git("branch", "other")
    write(project.path, {"b.txt": "later\n"})
    project.git("commit", "-m", "Later", "b.txt")
    project.base = project.git("rev-parse", "HEAD")
    session(project, f"touch run.bat; {script}; echo mine > a.txt")
    assert project.git("diff", "--name-only", project.base, project.collect()) == "a.txt"


def test_both_versions_of_a_binary_file_survive_a_conflict_after_a_switch(project):
    project.git("branch", "other")
    project.base = project.commit({"b.txt": b"\0ours"})
    session(project, "git switch -q other; printf '\\0mine' > b.txt")
    with refused("unresolved_conflict", "after a switch", "b.txt"):
        project.collect()
    aside = project.git("for-each-ref", "--format=%(refname)", "refs/worksworn/aside")
    assert ((project.open() / "b.txt").read_bytes(), project.show(aside, "b.txt")) == (b"\0ours", "\0mine")


def test_a_command_of_ours_that_is_run_in_an_isolated_checkout_finds_the_users_repository(project):
    folder = project.open()
    lend(project, folder)
    found = project.repositories.find(folder)
    assert (found.id, release(project)) == (project.repo.id, [])


@pytest.mark.parametrize(
    "reading",
    [
        "submodule status",
        "sparse-checkout list",
        "config --type bool core.bare",
        "config --file .git/config core.bare",
        "branch --sort -committerdate --format '%(refname)'",
        "branch --contains=HEAD main",
        "tag -n 'v*'",
        "notes",
        "bisect log",
    ],
)
def test_an_agent_that_only_reads_is_not_blamed_for_what_the_user_does(project, reading):
    folder = project.open()
    sh(folder, lend(project, folder), f"git -C {project.path} {reading} || true")
    project.git("config", "a.b", "c")
    project.commit({"mine.txt": "mine"})
    assert release(project) == []


@pytest.mark.parametrize("writing", ["config alias.ls list", "tag show", "branch -q list", "config --type int a.b 1"])
def test_a_write_is_noticed_whatever_its_operands_are(project, writing):
    folder = project.open()
    sh(folder, lend(project, folder), f"git -C {project.path} {writing}")
    assert len(release(project)) == 1
