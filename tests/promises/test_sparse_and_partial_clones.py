"""A checkout of ours has the files that the user's has, and fetches only what the work needs."""

import shutil
from pathlib import Path

import pytest

from tests.git.support import Project, fault
from tests.promises.in_process import land, run
from tests.sandbox.install import put_on_path
from tests.support import commit, git, make_repo, write

LINES = "".join(f"line {number}\n" for number in range(9))
FILES = {
    "AGENTS.md": "Be brief. See @far/guide.md and @far/link/x.md\n",
    "worksworn.toml": '[checks]\nshape = "test -f app/a.txt && test ! -e far/guide.md"\n',
    "app/a.txt": LINES,
    "far/big.txt": "big\n",
    "far/guide.md": "A guide.\n",
    "far/AGENTS.md": "Far away.\n",
    "far/.gitattributes": "*.bin binary\n",
    "far/.gitignore": "*.tmp\n",
    ".claude/skills/one/SKILL.md": "A skill.\n",
}
BLOBLESS = "--filter=blob:none"


@pytest.fixture
def origin(tmp_path):
    origin = make_repo(tmp_path / "origin", {"app/a.txt": "old\n", "far/big.txt": "old big\n"})
    git(origin, "tag", "old")
    (origin / "far/link").symlink_to("../app")
    commit(origin, FILES)
    git(origin, "config", "uploadpack.allowFilter", "true")
    return origin


def clone(origin, *options, sparse=("app",)):
    path = origin.with_name("clone")
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid")
    git(origin, "clone", *identity, *options, *(["--sparse"] if sparse else []), f"file://{origin}", path)
    if sparse:
        git(path, "sparse-checkout", "set", *sparse)
    return path


def on_disk(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file() and ".git" not in path.parts}


def opened(path):
    return Project(path, path.with_name("home"))


@pytest.mark.parametrize("sandbox", ["off", pytest.param("required", marks=pytest.mark.full)])
def test_a_sparse_partial_clone_runs_a_whole_task_without_its_remote(cli, origin, sandbox, monkeypatch):
    commits = "git add .; git commit -qm b" if sandbox == "off" else "true"
    if sandbox == "required":
        put_on_path(monkeypatch)
    cli.folder = user = clone(origin, BLOBLESS)
    shutil.rmtree(origin)
    base = git(user, "rev-parse", "HEAD")
    own_git = "git status --short; git diff; git log -p -1 -- app/b.txt"
    cli.script(
        {
            "plan": {"First": [], "Last": [], "Next": ["First"]},
            "before planner": "test ! -e far",
            "First": f"sed -i 1s/line/first/ app/a.txt; mkdir new; echo n > new/n.txt; {own_git}",
            "Last": f"sed -i 9s/line/last/ app/a.txt; echo b > app/b.txt; {commits}; {own_git}",
            "Next": "test -f new/n.txt; test ! -e far; echo c > app/c.txt",
        },
        sandbox=sandbox,
    )
    task = cli("run", "Work", "--yes", "--check", "test ! -e app/c.txt || test -f new/n.txt")
    assert (task["status"], task["flags"]) == ("review", [])
    assert [(check["passed"], check["sparse"]) for check in task["checks"]] == [(True, True)] * 2
    assert "full_checkouts" in cli.text("show", task["id"])
    assert "+first 0" in cli.text("diff", task["id"])
    cli("approve", task["id"], "--land")
    cli("archive", task["id"])
    assert git(user, "diff", "--name-status", "--no-renames", base).split("\n") == [
        "M\tapp/a.txt",
        "A\tapp/b.txt",
        "A\tapp/c.txt",
        "A\tnew/n.txt",
    ]
    assert git(user, "status", "--porcelain") == ""
    assert not (user / "far").exists()


@pytest.mark.parametrize(
    ("options", "sparse"),
    [
        ([BLOBLESS], ["app"]),
        ([BLOBLESS], ["--sparse-index", "app"]),
        ([BLOBLESS], ["--no-cone", "/app/", "/AGENTS.md"]),
        ([BLOBLESS], []),
        (["--filter=tree:0"], ["app"]),
        (["--filter=tree:0"], []),
        ([], ["app"]),
        (["--depth=1"], []),
        (["--depth=1", BLOBLESS], ["app"]),
    ],
    ids=str,
)
def test_each_shape_is_copied_and_resolves_a_conflict_without_its_remote(origin, options, sparse):
    project = opened(clone(origin, *options, sparse=sparse))
    shutil.rmtree(origin)
    repo, base, files = project.repo, project.base, on_disk(project.path)
    assert on_disk(project.open()) == on_disk(project.checkouts.reset(repo, "c", base)) == files
    assert (project.collect(), project.status().dirty) == (base, False)
    listed = project.repositories.list_files(repo, base, lambda _: True)
    assert listed.keys() >= files
    assert "AGENTS.md" in project.repositories.read_many(repo, base, ["far/guide.md", "AGENTS.md", "far/link/x"], 99)

    write(project.open(), {"app/a.txt": "theirs\n", "new/n.txt": "new\n"})
    source, tip = project.collect(), project.commit({"app/a.txt": "ours\n"})
    assert project.merge(tip, source).files == ("app/a.txt",)
    project.integrator.stage_conflict(repo, "scene", tip, source)
    assert on_disk(project.worktrees.path("scene")) == files | {"new/n.txt"}
    write(project.worktrees.path("scene"), {"app/a.txt": "both\n"})
    merged = project.integrator.resolution(repo, "scene", tip, source, "Merge")
    assert on_disk(project.checkouts.reset(repo, "c", merged)) == files | {"new/n.txt"}
    assert on_disk(project.checkouts.reset(repo, "c", base)) == files
    assert project.advance("main", tip, merged)
    assert project.files("main") == project.files(base) | {"new/n.txt"}
    assert project.remove(kept_in=merged) is None


def test_the_patterns_are_those_of_the_users_worktree_that_started_the_work(origin, tmp_path):
    user = clone(origin, BLOBLESS)
    git(user, "worktree", "add", tmp_path / "second")
    git(tmp_path / "second", "sparse-checkout", "set", "far")
    assert on_disk(opened(tmp_path / "second").open()) == on_disk(tmp_path / "second") != on_disk(user)


def test_an_agent_may_widen_its_patterns_and_the_user_keeps_theirs(origin):
    project = opened(clone(origin, BLOBLESS))
    git(project.open(), "sparse-checkout", "add", "far")
    write(project.open(), {"far/big.txt": "small\n", "far/guide.md": None})
    changes = project.repositories.changes(project.repo, project.base, project.collect())
    assert [(change.path, change.kind) for change in changes] == [
        ("far/big.txt", "modified"),
        ("far/guide.md", "deleted"),
    ]
    assert project.git("sparse-checkout", "list") == "app"


@pytest.mark.parametrize(
    ("options", "sparse"),
    [(["--filter=tree:0"], ["--sparse-index", "app"]), (["--depth=1", BLOBLESS], ["--no-cone", "/app/"])],
    ids=str,
)
def test_an_agents_own_git_fetches_commits_and_changes_its_patterns(cli, origin, options, sparse):
    cli.folder = user = clone(origin, *options, sparse=sparse)
    patterns, base = git(user, "sparse-checkout", "list"), git(user, "rev-parse", "HEAD")
    work = """
    test -z "$(git status --short)"; git log -p; echo b > app/b.txt; git add app; git diff --cached; git commit -qm b
    git sparse-checkout disable; rm far/guide.md; echo small > far/big.txt; git commit -qm small far/big.txt
    git sparse-checkout set --cone far; test ! -e app
    """
    cli.script({"Work": work})
    task = run(cli)
    assert (task.status, task.flags) == ("review", ())
    land(cli, task.id)
    changed = git(user, "diff", "--name-status", "--no-renames", base).split()
    assert changed == ["A", "app/b.txt", "M", "far/big.txt", "D", "far/guide.md"]
    assert (git(user, "sparse-checkout", "list"), git(user, "status", "--short")) == (patterns, "")
    git(user, "fsck", "--connectivity-only")


def test_a_write_outside_the_patterns_waits_for_the_ignore_rules_of_its_folder(origin):
    project = opened(clone(origin, BLOBLESS))
    write(project.open(), {"far/new.txt": "new\n", "far/x.tmp": "ignored\n"})
    away = origin.rename(origin.with_name("away"))
    with fault("partial clone lacks a file"):
        project.collect()
    away.rename(origin)
    assert project.files(project.collect()) ^ project.files(project.base) == {"far/new.txt"}


def test_a_lost_index_does_not_turn_omitted_files_into_deletions(origin):
    project = opened(clone(origin, BLOBLESS))
    shutil.rmtree(origin)
    write(project.open(), {"app/a.txt": None, "app/b.txt": "b\n"})
    (project.path / ".git/worktrees/w/index").unlink()
    assert [change.path for change in project.status().changes] == ["app/a.txt", "app/b.txt"]
    assert project.files(project.collect()) ^ project.files(project.base) == {"app/a.txt", "app/b.txt"}


def test_a_pruned_worktree_is_rescued_without_deleting_the_omitted_files(origin):
    project = opened(clone(origin, BLOBLESS))
    shutil.rmtree(origin)
    write(project.open(), {"app/b.txt": "b\n"})
    shutil.rmtree(project.path / ".git/worktrees")
    assert project.files(project.remove()) ^ project.files(project.base) == {"app/b.txt"}


def test_a_base_that_was_never_fetched_is_fetched_inside_the_patterns_only(cli, origin):
    cli.folder = user = clone(origin, BLOBLESS)
    cli.script({})
    folder = Path(cli("worktree", "create", "old", "--base", "old")["path"])
    assert on_disk(folder) == {"app/a.txt"}
    missing = git(user, "rev-list", "--objects", "--missing=print", "old")
    assert f"?{git(user, 'rev-parse', 'old:far/big.txt')}" in missing


def test_a_base_that_cannot_be_fetched_is_refused_before_any_agent_starts(cli, origin):
    cli.folder = clone(origin, BLOBLESS)
    shutil.rmtree(origin)
    cli.script({})
    assert "could not fetch" in cli.refused("invalid_base_ref", "add", "Work", "--base", "old")


def test_a_configuration_that_cannot_be_fetched_is_not_taken_for_none(origin):
    user = clone(origin, BLOBLESS, "--no-checkout", sparse=("--no-cone", "/app/"))
    git(user, "checkout", "main")
    shutil.rmtree(origin)
    project = opened(user)
    with fault("does not appear to be a git repository"):
        project.repositories.read(project.repo, project.base, "worksworn.toml")


def test_a_fetch_gets_no_way_to_ask_for_a_password(origin, tmp_path, monkeypatch):
    project = opened(clone(origin, BLOBLESS))
    monkeypatch.setenv("GIT_ASKPASS", "a-dialog")
    seen = f'echo "[$GIT_ASKPASS] $GIT_TERMINAL_PROMPT $SSH_ASKPASS_REQUIRE" > {tmp_path}/seen; git-upload-pack'
    project.git("config", "remote.origin.uploadpack", seen)
    assert project.repositories.read(project.repo, project.base, "far/big.txt") == b"big\n"
    assert (tmp_path / "seen").read_text() == "[] 0 never\n"


def test_checks_follow_a_change_of_the_patterns_and_the_key_gives_every_file(cli, origin):
    cli.folder = user = clone(origin, BLOBLESS)
    script = {"Work": "echo b > app/b.txt"}
    cli.script(script)
    assert run(cli).status == "review"

    git(user, "sparse-checkout", "add", "far")
    blocked = run(cli)
    assert blocked.blocked_code == "base_failing"
    assert "full_checkouts" in blocked.blocked_reason

    git(user, "sparse-checkout", "set", "app")
    cli.script(script, "full_checkouts = true")
    assert "sparse" not in run(cli).blocked_reason
