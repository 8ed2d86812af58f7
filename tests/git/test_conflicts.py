import shutil

import pytest

from tests.git.support import LINES, git, refused, write
from worksworn.ports import Conflicted


class Conflict:
    def __init__(self, project, ours, theirs):
        self.project = project
        self.source, self.tip = project.side(theirs), project.commit(ours)
        self.folder = project.worktrees.path("conflict")
        self.stage()

    def stage(self):
        self.project.integrator.stage_conflict(self.project.repo, "conflict", self.tip, self.source)

    def resolve(self):
        return self.project.integrator.resolution(self.project.repo, "conflict", self.tip, self.source, "resolved")

    def unmerged(self, kept_in):
        return self.project.worktrees.status(self.project.repo, "conflict", self.tip, kept_in).unmerged

    def remove(self, kept_in):
        return self.project.worktrees.remove(self.project.repo, "conflict", None, kept_in)


@pytest.fixture
def conflict(project):
    return Conflict(project, {"b.txt": "ours\n"}, {"b.txt": "theirs\n", "c": "c"})


def test_a_conflict_worktree_has_the_markers_holds_no_branch_and_is_staged_once(conflict):
    assert (
        conflict.folder / "b.txt"
    ).read_text() == f"<<<<<<< HEAD\nours\n=======\ntheirs\n>>>>>>> {conflict.source}\n"
    assert git(conflict.folder, "branch", "--show-current") == ""
    write(conflict.folder, {"b.txt": "both\n"})
    conflict.stage()
    assert (conflict.folder / "b.txt").read_text() == "both\n"


@pytest.mark.parametrize(
    "steps", [[], [("add", "-A")], [("commit", "-qam", "x")], [("add", "-A"), ("mv", "b.txt", "moved")]]
)
def test_markers_left_in_are_refused(conflict, steps):
    for step in steps:
        git(conflict.folder, *step)
    with refused("unresolved_conflict", "markers"):
        conflict.resolve()


@pytest.mark.parametrize("text", ["<<<<<<< HEAD\nours\n", "ours\n=======\ntheirs\n", "theirs\r\n>>>>>>> theirs\r\n"])
def test_part_of_the_markers_is_refused_too(conflict, text):
    write(conflict.folder, {"b.txt": text})
    with refused("unresolved_conflict", "'b.txt' still has conflict markers"):
        conflict.resolve()


@pytest.mark.parametrize("attributes", ["* conflict-marker-size=3", "* conflict-marker-size=30", "* -diff merge=text"])
def test_attributes_do_not_hide_markers(project, attributes):
    conflict = Conflict(project, {"b.txt": "ours\n", ".gitattributes": attributes}, {"b.txt": "theirs\n"})
    git(conflict.folder, "add", "-A")
    with refused("unresolved_conflict", "markers"):
        conflict.resolve()


def test_lines_that_looked_like_markers_before_the_merge_are_not_markers(project):
    fixture = "Example\n=======\n<<<<<<< a\n>>>>>>> b\n" + LINES
    conflict = Conflict(project, {"b.txt": fixture + "ours\n"}, {"b.txt": fixture + "theirs\n"})
    write(conflict.folder, {"b.txt": fixture + "both\n"})
    assert project.show(conflict.resolve(), "b.txt") == fixture + "both"


@pytest.mark.parametrize("undo", [("merge", "--abort"), ("reset", "-q"), ("checkout", "-qf", "--detach", "MERGE_HEAD")])
def test_a_merge_that_was_undone_is_refused(conflict, undo):
    git(conflict.folder, *undo)
    write(conflict.folder, {"b.txt": "both\n"})
    with refused("unresolved_conflict", "both sides"):
        conflict.resolve()


@pytest.mark.parametrize(("ours", "theirs"), [(b"\0ours", b"\0theirs"), (None, "theirs\n"), ("ours\n", None)])
def test_a_conflict_without_markers_waits_for_a_decision(project, ours, theirs):
    conflict = Conflict(project, {"b.txt": ours}, {"b.txt": theirs})
    with refused("unresolved_conflict", "'b.txt' is undecided"):
        conflict.resolve()
    git(conflict.folder, "add", "b.txt")
    assert "b.txt" in project.files(conflict.resolve())


@pytest.mark.parametrize("finish", [("status",), ("add", "-A"), ("commit", "-qam", "by hand")])
def test_a_resolution_is_one_merge_commit_and_the_conflict_worktree_stays_open(conflict, project, finish):
    write(conflict.folder, {"b.txt": "first\n"})
    git(conflict.folder, *finish)
    first = conflict.resolve()
    write(conflict.folder, {"b.txt": "second\n", "new": "n"})
    second = conflict.resolve()
    assert [project.show(each, "b.txt") for each in (first, second)] == ["first", "second"]
    assert project.git("log", "-1", "--format=%P", second) == f"{conflict.tip} {conflict.source}"
    assert {"c", "new"} <= project.files(second)
    assert conflict.unmerged(kept_in=first)
    assert conflict.unmerged(kept_in=second) is None
    assert conflict.remove(kept_in=second) is None


def test_an_untouched_conflict_worktree_holds_no_work(conflict):
    assert conflict.unmerged(conflict.tip) is None
    assert conflict.remove(conflict.tip) is None


def test_a_half_done_repair_is_saved(conflict, project):
    write(conflict.folder, {"b.txt": "half"})
    assert conflict.unmerged(conflict.tip) == "uncommitted changes"
    assert project.show(conflict.remove(conflict.tip), "b.txt") == "half"


def test_a_deleted_conflict_worktree_is_named_and_can_be_staged_again(conflict):
    shutil.rmtree(conflict.folder)
    with refused("worktree_vanished"):
        conflict.resolve()
    conflict.stage()
    assert "<<<<<<<" in (conflict.folder / "b.txt").read_text()


def test_a_conflict_of_no_file_in_particular_is_still_a_conflict(project):
    project.base = project.commit({"d/x": "x" + LINES, "d/y": "y\n"})
    conflict = Conflict(project, {"d/x": None, "d/y": None, "e/x": "x" + LINES, "f/y": "y\n"}, {"d/new": "n"})
    assert project.merge(conflict.tip, conflict.source) == Conflicted(("d",))
    assert "d/new" in project.files(conflict.resolve())
