"""Tasks and worktrees follow a repository whose folder is renamed, and never follow a copy or a new clone."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

import worksworn as ww
from tests.git.support import Project, fault
from tests.promises.in_process import add, land, run, work
from tests.support import commit, git, make_repo, refused, write

RUN = ("--yes", "--no-plan")


def move(project):
    target = project.parent / "deeper/down/new name"
    target.parent.mkdir(parents=True)
    return project.rename(target)


def forget_identity(home, repository):
    """Leave what a release without records of repositories would have left."""
    shutil.rmtree(home / "repositories")
    (repository / ".git/worksworn-id").unlink()


def test_tasks_in_every_status_follow_when_a_command_runs_in_the_new_folder(cli, project):
    commit(project, {".gitignore": ".env\n", "worksworn.toml": 'copy = [".env"]\n[checks]\nenv = "test -f .env"\n'})
    write(project, {".env": "A=1"})
    asks = 'echo c > c.txt; test -f "$FLAG"; git status'
    cli.script({"Reviewed": "echo a > a.txt", "Approved": "echo b > b.txt", "Blocked": asks}, "max_attempts = 1")
    reviewed, approved = (run(cli, title).id for title in ("Reviewed", "Approved"))
    cli("approve", approved)
    blocked = cli("run", "Blocked", *RUN, code=3)["id"]

    cli.folder = moved = move(project)
    cli.env["FLAG"] = str(moved / "README.md")
    cli("retry", blocked)
    cli("work", "--until-idle")
    cli("land", approved)
    for task in reviewed, blocked:
        assert cli("approve", task, "--land")["contract"]["pins"]["workspace"] == str(moved)
    assert git(moved, "ls-files", "*.txt").split() == ["a.txt", "b.txt", "c.txt"]
    with cli.engine() as engine:
        assert len([event for event in engine.events() if event.type == "lane.opened"]) == 4
        for task in reviewed, approved, blocked:
            engine.send(ww.ArchiveTask(task))
        engine.tidy()
    assert git(moved, "worktree", "list").count("\n") == 0
    cli("verify")


def test_the_repository_may_move_under_a_running_worker(cli, project, tmp_path):
    cli.folder = tmp_path
    cli.script({"Work": f"echo a > a.txt; if test -d {project}; then mv {project} {tmp_path}/moved; fi"})
    task = cli("run", "Work", "--repo", project, *RUN, code=3)
    assert "worksworn edit TASK --repo" in cli.text("show", task["id"])
    cli("edit", task["id"], "--workspace", "moved")
    cli("retry", task["id"])
    cli("work", "--until-idle")
    land(cli, task["id"])
    assert (tmp_path / "moved/a.txt").exists()


def test_edit_follows_a_task_in_review_that_an_earlier_release_made(cli, project, tmp_path):
    cli.script({"Work": "echo a > a.txt"})
    task = run(cli).id
    forget_identity(cli.home, project)
    cli.folder, moved = tmp_path, move(project)
    git(tmp_path, "clone", "-c", "user.name=Test", "-c", "user.email=test@example.invalid", moved, "clone")
    cli.refused("illegal_move", "edit", task, "--repo", "clone")
    assert "it was moved" in cli.refused("repo_unreachable", "diff", task)
    assert cli("edit", task, "--repo", moved)["status"] == "review"
    land(cli, task)
    assert (moved / "a.txt").exists()


@pytest.mark.parametrize("recorded", [True, False])
def test_a_manual_worktree_keeps_its_work_its_submodule_and_what_its_setup_made(cli, project, tmp_path, recorded):
    library = make_repo(tmp_path / "library", {"lib.txt": "one"})
    git(project, "-c", "protocol.file.allow=always", "submodule", "add", library, "lib")
    commit(project, {"worksworn.toml": 'setup = ["echo made > made.txt"]\n'})
    cli.script({})
    with cli.engine() as engine:
        made = engine.worktrees.create("mine", repo=project, confirm=True)
        write(made.path, {"a.txt": "a"})
        if not recorded:
            forget_identity(cli.home, project)
        moved = move(project)
        assert [(tree.id, tree.repo) for tree in engine.worktrees.list(repo=moved)] == [(made.id, str(moved))]
        assert git(made.path, "status", "--short").split() == ["??", "a.txt", "??", "made.txt"]
        assert git(Path(made.path, "lib"), "status", "--short") == ""
        assert engine.worktrees.merge(made.id).state == "succeeded"
    assert git(moved, "diff", "--name-only", "main", "worksworn/integration") == "a.txt"


@pytest.fixture
def engine(cli):
    cli.script({"Work": "echo a > a.txt"})
    with cli.engine() as engine:
        yield engine


def clone_again(project):
    moved = move(project)
    git(moved, "clone", "-c", "user.name=Test", "-c", "user.email=test@example.invalid", moved, project)
    return moved


def test_edit_accepts_a_new_clone_in_place_of_a_deleted_repository(engine, project):
    task = add(engine, project)
    shutil.rmtree(clone_again(project))
    assert work(engine, task).status == "blocked"
    assert f"--repo {project}" in engine.task(task).blocked_reason

    engine.send(ww.UpdateContract(task, workspace=str(project)))
    engine.send(ww.RetryBlocked(task))
    assert work(engine, task).status == "review"


def test_edit_does_not_accept_a_new_clone_that_lacks_the_work(engine, project):
    task = add(engine, project)
    assert work(engine, task).status == "review"
    moved = move(project)
    make_repo(project, {"other": ""})
    git(project, "fetch", "--no-tags", f"file://{moved}", "main")
    refused("illegal_move", engine.send, ww.UpdateContract(task, workspace=str(project)))
    engine.follow_repository(moved)
    assert "+a" in engine.diff(task)


@pytest.mark.parametrize("kind", ["separate git directory", "second worktree"])
def test_edit_follows_a_checkout_that_moved_without_its_git_directory(engine, project, tmp_path, kind):
    old, new = tmp_path / "old", tmp_path / "new"
    if kind == "second worktree":
        git(project, "worktree", "add", old)
    else:
        make_repo(old, {"README.md": ""}, f"--separate-git-dir={tmp_path}/store")
    task = add(engine, old)
    assert work(engine, task).status == "review"
    git(old.rename(new), "worktree", "repair")

    engine.send(ww.UpdateContract(task, workspace=str(new)))
    engine.send(ww.ApproveTask(task))
    engine.send(ww.LandTask(task))
    work(engine, task)
    assert ((new / "a.txt").exists(), git(new, "status", "--short")) == (True, "")


@pytest.mark.parametrize(("started", "target"), [(False, "main"), (True, "second")])
def test_a_task_whose_checkout_is_deleted_keeps_its_branch_only_if_it_has_started(engine, project, started, target):
    git(project, "worktree", "add", second := project.with_name("second"))
    task = add(engine, second, auto_start=started)
    git(project, "worktree", "remove", second)
    engine.send(ww.UpdateContract(task, workspace=str(project)))
    assert (engine.task(task).contract.pins.workspace, engine.task(task).target_branch) == (str(project), target)


@pytest.fixture
def ours(project):
    ours = Project(project, project.with_name("home"))
    ours.open()
    return ours


@pytest.mark.parametrize("original", ["stays", "moves", "is deleted"])
def test_a_copy_is_not_taken_for_the_repository(ours, tmp_path, original):
    copy = shutil.copytree(ours.path, tmp_path / "copy")
    link = (ours.worktrees.path("w") / ".git").read_text()
    {"stays": lambda path: None, "moves": move, "is deleted": shutil.rmtree}[original](ours.path)
    assert ours.repositories.notice_move(copy) is None
    assert ours.repositories.find(copy).id != ours.repo.id
    assert (ours.worktrees.path("w") / ".git").read_text() == link

    ours.repositories.reconnect(ours.repo, copy, None, None)
    assert ours.repositories.current(ours.repo).path == str(ours.path if original == "stays" else copy)


def test_a_new_clone_at_the_old_path_is_another_repository(ours):
    moved = clone_again(ours.path)
    clone = ours.repositories.find(ours.path)
    assert clone.id != ours.repo.id
    with fault("that was at", code="repo_unreachable"):
        ours.repositories.tip(ours.repo, "main")
    assert ours.repositories.notice_move(moved) == ours.repo.id
    assert ours.repositories.notice_move(moved) is None
    assert ours.repositories.current(ours.repo).path == str(moved)
    assert ours.repositories.current(clone) == clone == ours.repositories.find(ours.path)


def test_the_original_wins_over_a_copy_at_its_old_path(ours):
    moved = move(ours.path)
    shutil.copytree(moved, ours.path)
    ours.repositories.find(ours.path)
    assert ours.repositories.find(moved).id == ours.repo.id != ours.repositories.find(ours.path).id
    assert ours.repositories.current(ours.repo).path == str(moved)


def test_a_move_to_another_disk_is_followed_and_a_copy_there_is_not(ours):
    if not Path("/dev/shm").is_dir() or Path("/dev/shm").stat().st_dev == ours.path.stat().st_dev:
        pytest.skip("This machine has no second file system to move to.")
    with TemporaryDirectory(dir="/dev/shm") as disk:
        assert ours.repositories.find(shutil.copytree(ours.path, Path(disk, "copy"))).id != ours.repo.id
        assert ours.repositories.find(Path(shutil.move(ours.path, disk))).id == ours.repo.id
        assert ours.repositories.notice_move(Path(disk, "copy")) is None
        assert git(ours.open(), "status", "--short") == ""


def test_work_from_the_users_second_worktree_follows_when_their_common_parent_moves(tmp_path):
    main = make_repo(tmp_path / "old/main", {"a.txt": "a"})
    git(main, "worktree", "add", "../second")
    ours = Project(tmp_path / "old/second", tmp_path / "home")
    new = (tmp_path / "old").rename(tmp_path / "new")
    assert ours.repositories.notice_move(new / "main") == ours.repo.id
    git(new / "main", "worktree", "repair", "../second")
    assert ours.repositories.current(ours.repo).path == str(new / "second")


def test_a_marker_that_is_still_empty_gets_its_token(project):
    (project / ".git/worksworn-id").touch()
    ours = Project(project, project.with_name("home"))
    assert ours.repositories.find(move(project)).id == ours.repo.id


def test_each_of_two_homes_follows_the_repository(ours, tmp_path):
    theirs = Project(ours.path, tmp_path / "other home")
    theirs.open("x")
    moved = move(ours.path)
    for home, name in (ours, "w"), (theirs, "x"):
        assert home.repositories.notice_move(moved) == home.repo.id
        git(moved, "worktree", "prune")
        assert home.collect(name) == home.base


def test_a_symlink_at_the_old_path_and_a_move_back_are_followed(ours):
    moved = move(ours.path)
    ours.path.symlink_to(moved)
    assert ours.collect() == ours.base
    ours.path.unlink()
    moved.rename(ours.path)
    assert ours.repositories.find(ours.path) == ours.repo
    assert git(ours.open(), "status", "--short") == ""
