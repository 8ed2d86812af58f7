import shutil

import pytest

from tests.git.support import LINES, Project, fault, git, new_repository, refused, write
from worksworn.domain.value_objects.git_facts import Change
from worksworn.domain.value_objects.ids import derive_id
from worksworn.ports import Start

MISSING = "1" * 40


def test_every_way_into_a_repository_gives_one_id(project, tmp_path):
    (project.path / "deep").mkdir()
    (tmp_path / "link").symlink_to(project.path)
    project.git("worktree", "add", "-q", tmp_path / "linked")
    ways = [project.path / "deep", project.path / "a.txt", tmp_path / "link", tmp_path / "linked"]
    found = [project.repositories.find(path) for path in ways]
    assert {repo.id for repo in found} == {derive_id("r", project.path / ".git")}
    assert [repo.path for repo in found] == [str(project.path)] * 3 + [str(tmp_path / "linked")]


@pytest.mark.parametrize("place", [".", "missing", "repo/.git", "a\0b"])
def test_a_place_outside_any_checkout_is_refused(project, tmp_path, place):
    with refused("not_a_git_repo"):
        project.repositories.find(tmp_path / place)


def test_a_user_without_an_identity_is_told_how_to_set_one(project, tmp_path):
    (tmp_path / "gitconfig").write_text("[user]\nuseConfigOnly = true\n")
    with refused("no_identity", "user.email"):
        project.repositories.find(project.path)


def test_a_repository_without_commits_has_no_start(project, tmp_path):
    git(tmp_path, "init", "-q", "new")
    with refused("no_commit"):
        project.repositories.start(project.repositories.find(tmp_path / "new"), None)


def test_a_start_has_its_branch_and_whether_that_has_edits(project):
    def start(ref):
        return project.repositories.start(project.repo, ref)

    base = project.base
    project.git("branch", "other")
    project.git("tag", "-am", "v1", "v1")
    assert start(None) == Start(base, "main", False)
    project.git("config", "status.showUntrackedFiles", "no")
    write(project.path, {"new": ""})
    assert start(None) == start("main") == start("refs/heads/main") == Start(base, "main", True)
    assert start("other") == Start(base, "other", False)
    assert start("v1") == start(base[:8]) == start(":/start") == Start(base, None, False)
    project.git("checkout", "-q", "--detach")
    assert start(None) == Start(base, None, True)


@pytest.mark.parametrize(
    "ref", ["nope", "", "--all", "main..main", "^main", "main:a.txt", "ma*", "a\0", "@{u}", MISSING]
)
def test_a_ref_that_is_not_one_commit_is_refused(project, ref):
    with refused("invalid_base_ref"):
        project.repositories.start(project.repo, ref)


def test_a_tag_never_stands_in_for_a_branch(project):
    project.git("branch", "folder/x")
    project.git("tag", "main")
    project.git("tag", "refs/heads/ghost")
    newer = project.commit({"c": "c"})
    assert project.repositories.start(project.repo, "main").commit == newer
    tips = [project.repositories.tip(project.repo, name) for name in ("main", "ghost", "main~1", "folder")]
    assert tips == [newer, None, None, None]


def test_a_branch_is_created_once(project):
    newer = project.commit({"c": "c"})
    tips = [project.repositories.ensure_branch(project.repo, "été/x", at) for at in (project.base, newer)]
    assert tips == [project.base] * 2


@pytest.mark.parametrize(
    "name", ["", "a b", "a..b", "-x", "HEAD", "x.lock", "main/x", "folder", "日" * 84, "a\0", "m*"]
)
def test_a_branch_that_git_cannot_have_is_refused(project, name):
    project.git("branch", "folder/x")
    with refused("invalid_branch"):
        project.repositories.ensure_branch(project.repo, name, project.base)
    assert project.branches() == {"main", "folder/x"}


def test_only_a_merged_and_idle_branch_of_ours_is_deleted(project):
    project.open("busy")
    project.git("branch", "worksworn/ahead", project.side({"c": "c"}))
    project.git("branch", "worksworn/done")
    project.git("branch", "theirs")
    for name in ("worksworn/busy", "worksworn/ahead", "worksworn/done", "worksworn/done", "theirs"):
        project.repositories.delete_branch(project.repo, name, project.base)
    assert project.branches() == {"main", "theirs", "worksworn/busy", "worksworn/ahead"}


def test_a_missing_ancestor_is_not_contained_but_a_missing_commit_is_a_fault(project):
    newer = project.commit({"c": "c"})
    pairs = [(newer, project.base), (project.base, newer), (newer, MISSING)]
    assert [project.repositories.contains(project.repo, *pair) for pair in pairs] == [True, False, False]
    with fault(MISSING):
        project.repositories.contains(project.repo, MISSING, newer)


def test_files_are_read_through_links_that_stay_in_the_commit(project):
    for name, target in {"in": "d/x", "out": "../gitconfig", "loop": "loop", "broken": "none"}.items():
        (project.path / name).symlink_to(target)
    tip = project.commit({"d/x": b"\0\xff\n\n", "empty": ""})
    names = ("in", "empty", "out", "loop", "broken", "d", "none", "no\nne")
    assert [project.repositories.read(project.repo, tip, name) for name in names] == [b"\0\xff\n\n", b""] + [None] * 6
    with fault(MISSING):
        project.repositories.read(project.repo, MISSING, "in")


def test_changes_are_those_since_the_two_parted(project):
    edits = {
        "a.txt": None,
        ":mo\tved": LINES + "more\n",
        "b.txt": None,
        "bin": b"\0",
        "\udcff": "x\n",
        ".gitignore": "",
    }
    side = project.side(edits)
    tip = project.commit({"elsewhere": "x"})
    assert set(project.repositories.changes(project.repo, tip, side)) == {
        Change(":mo\tved", "renamed", 1, 0, "a.txt"),
        Change("b.txt", "deleted", 0, 1),
        Change("bin", "added"),
        Change("\\xff", "added", 1),
        Change(".gitignore", "modified", 0, 2),
    }
    diff = project.repositories.diff(project.repo, tip, side)
    assert "+more\n" in diff
    assert "elsewhere" not in diff


def test_a_huge_diff_is_cut_and_says_so(project):
    tip = project.commit({"big": "é line\n" * 100_000})
    *lines, last = (
        project.limited(git_output_bytes=4096).repositories.diff(project.repo, project.base, tip).splitlines()
    )
    assert lines[-1] == "+é line"
    assert len(lines) < 4096 / 8
    assert last.startswith("[The diff is cut at 4096 bytes")


def test_work_goes_on_after_the_user_deletes_their_linked_worktree(project, tmp_path):
    project.git("worktree", "add", "-q", tmp_path / "linked")
    linked = Project(tmp_path / "linked", project.home)
    project.git("worktree", "remove", tmp_path / "linked")
    write(linked.open(), {"c": "c"})
    assert linked.advance("main", linked.base, linked.merge(linked.base, linked.collect()))
    assert (project.path / "c").exists()


def test_a_repository_that_is_gone_is_never_taken_for_the_one_around_it(project, tmp_path):
    new_repository(project.path / "inner", {"i": "i"})
    inner = Project(project.path / "inner", project.home)
    shutil.rmtree(inner.path / ".git")
    with fault("inner", code="repo_unreachable"):
        inner.repositories.ensure_branch(inner.repo, "x", project.base)
    assert project.branches() == {"main"}
