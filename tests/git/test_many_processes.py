import os
import shutil
import signal
from subprocess import PIPE

import pytest

from tests.git.support import git, refused, wait_until, write
from worksworn.adapters.git.locks import ADDING

CYCLE = """
from concurrent.futures import ThreadPoolExecutor

def cycle(name):
    base = p.repositories.start(p.repo, "origin/main").commit
    write(p.worktrees.open(p.repo, name, base, "worksworn/" + name), {name: name})
    source = p.collect(name)
    while True:
        tip = p.repositories.ensure_branch(p.repo, "worksworn/lane", base)
        if p.advance("worksworn/lane", tip, merged := p.merge(tip, source)):
            assert p.remove(name, merged) is None
            return

print(flush=True)
input()
list(ThreadPoolExecutor(4).map(cycle, [f"w{os.getpid()}-{number}" for number in range(4)]))
"""


def test_sixteen_worktrees_at_once_all_land_once_and_leave_no_extra_branch(project):
    project.git("remote", "add", "origin", "/nowhere")
    project.git("update-ref", "refs/remotes/origin/main", "HEAD")
    config = (project.path / ".git/config").read_text()
    children = [project.spawn(CYCLE, stdin=PIPE, stdout=PIPE, bufsize=0) for _ in range(4)]
    for child in children:
        child.stdout.readline()
    for child in children:
        child.stdin.write(b"\n")
    for child in children:
        child.communicate()
    assert [child.returncode for child in children] == [0] * 4
    assert len(project.files("worksworn/lane") - project.files("main")) == 16
    assert project.git("rev-list", "--count", "--first-parent", "main..worksworn/lane") == "16"
    assert (project.worktree_count(), project.branches()) == (1, {"main", "worksworn/lane"})
    assert (project.path / ".git/config").read_text() == config


def assert_repository_is_usable(project):
    assert not project.worktrees.exists(project.repo, "w")
    with refused("worktree_vanished"):
        project.collect()
    assert project.advance("main", project.base, project.merge(project.base, project.base))
    assert git(project.open("next"), "status", "--porcelain") == ""
    assert git(project.open(), "status", "--porcelain") == ""
    assert [project.remove(name) for name in ("w", "next")] == [None, None]
    assert (project.worktree_count(), project.branches()) == (1, {"main"})


def test_a_kill_while_the_files_are_written_leaves_nothing_in_the_way(project, tmp_path):
    project.base = project.commit({".gitattributes": "b.txt filter=slow\n"})
    project.git("config", "filter.slow.smudge", f"echo $$ >{tmp_path}/p; mv {tmp_path}/p {tmp_path}/pid; sleep 600")
    with project.spawn("p.open()") as engine:
        wait_until((tmp_path / "pid").exists)
        engine.kill()
    os.killpg(os.getpgid(int((tmp_path / "pid").read_text())), signal.SIGKILL)
    project.git("config", "--unset", "filter.slow.smudge")
    assert_repository_is_usable(project)


def test_a_kill_as_git_ends_adding_leaves_nothing_in_the_way(project, tmp_path):
    script = f'#!/bin/sh\n{shutil.which("git")} "$@" || exit\n[ "$3" != worktree ] || kill -9 $PPID\n'
    write(tmp_path, {"bin/git": script})
    engine = project.spawn("p.open()", env={**os.environ, "PATH": f"{tmp_path}/bin:{os.environ['PATH']}"})
    assert engine.wait() == -signal.SIGKILL
    assert_repository_is_usable(project)


@pytest.mark.parametrize("written", range(1, 6))
def test_a_kill_after_each_file_that_git_writes_in_adding_leaves_nothing_in_the_way(project, written):
    folder, entry = project.worktrees.path("w"), project.path / ".git/worktrees/w"
    files = [
        (entry / "locked", f"{ADDING}{folder}\n"),
        (entry / "gitdir", f"{folder}/.git\n"),
        (folder / ".git", f"gitdir: {entry}\n"),
        (entry / "HEAD", "0" * 40 + "\n"),
        (entry / "commondir", ""),
    ]
    project.git("branch", "worksworn/w")
    folder.mkdir(parents=True)
    write(folder, dict(files[:written]))
    assert_repository_is_usable(project)
