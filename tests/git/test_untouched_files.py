"""A file that git only converts differently from when it was committed is nobody's change."""

import os
import time

import pytest

from tests.git.support import commit, fault, git, new_repository, write
from worksworn.ports import WorkRules, WorktreeStatus

RULES = {
    "eol": (b"one\r\ntwo\r\n", "text eol=crlf"),
    "mixed endings": (b"one\r\ntwo\n", "text eol=crlf"),
    "ident": (b"$Id: old $\n", "ident"),
    "encoding": ("text\n".encode("utf-16"), "working-tree-encoding=UTF-16"),
    "wrong encoding": (b"plain\n", "working-tree-encoding=UTF-16LE-BOM"),
    "filter": (b"lower\n", "filter=upper"),
}


def with_late_rule(project, kind="eol"):
    content, rule = RULES[kind]
    project.git("config", "filter.upper.clean", "tr a-z A-Z")
    project.commit({"run.bat": content})
    write(project.path, {".gitattributes": f"*.bat {rule}\n"})
    project.git("add", ".gitattributes")
    project.base = project.git("commit-tree", "-p", "HEAD", "-m", "rule", project.git("write-tree"))
    project.git("update-ref", "HEAD", project.base)


def touch(folder):
    os.utime(folder / "run.bat", (time.time() - 100,) * 2)
    return folder


def changed(project, head):
    return project.git("diff-tree", "-r", "--name-only", project.base, head).split()


def commit_on(project, parent, files):
    """Commit the files byte for byte, whatever the attributes say."""
    project.git("read-tree", parent)
    for path, content in files.items():
        blob = project.git("hash-object", "-w", "--stdin", stdin=content)
        project.git("update-index", "--add", "--cacheinfo", f"100644,{blob},{path}")
    return project.git("commit-tree", "-p", parent, "-m", "change", project.git("write-tree"))


@pytest.mark.parametrize("kind", RULES)
def test_it_is_not_reported_committed_or_rescued(project, kind):
    with_late_rule(project, kind)
    folder = touch(project.open())
    assert project.status() == WorktreeStatus(project.base, False, 0, (), None)
    write(folder, {"new": "n"})
    head = project.collect()
    assert changed(project, head) == ["new"]
    assert project.remove(kept_in=head) is None


def test_it_is_not_taken_for_an_edit_while_the_disk_is_too_full_to_compare_it(project):
    with_late_rule(project, "mixed endings")
    touch(project.open())
    write(project.path, {".git/info/attributes": "*.bat filter=full\n"})
    project.git("config", "filter.full.smudge", "echo No space left on device >&2; false")
    project.git("config", "filter.full.clean", "cat")
    project.git("config", "filter.full.required", "true")
    with fault("No space left on device"):
        project.collect()


def test_a_real_edit_and_a_new_mode_are_committed(project):
    with_late_rule(project)
    (project.open() / "run.bat").chmod(0o755)
    old = project.git("rev-parse", f"{project.base}:run.bat")
    assert project.git("ls-tree", project.collect(), "run.bat") == f"100755 blob {old}\trun.bat"
    write(project.open(), {"run.bat": b"three\r\n"})
    assert project.show(project.collect(), "run.bat") == "three"


@pytest.mark.parametrize("attributes", ["", "* text eol=lf\n*.txt filter=upper\n"])
def test_editing_the_attributes_changes_no_other_file(project, attributes):
    project.git("config", "filter.upper.clean", "tr a-z A-Z")
    project.base = project.commit({"run.bat": b"one\r\n", ".gitattributes": "*.bat text eol=crlf\n"})
    write(touch(project.open()), {".gitattributes": attributes})
    assert changed(project, project.collect()) == [".gitattributes"]


def test_it_is_taken_out_of_a_workers_own_commit_unless_it_is_listed_as_work(project):
    with_late_rule(project)
    for name, work, expected in ("w", (), ["new"]), ("listed", ("*.bat",), ["new", "run.bat"]):
        folder = touch(project.open(name))
        project.worktrees.set_rules(project.repo, name, WorkRules(work=work), [project.base])
        commit(folder, {"new": "n"})
        head = project.collect(name)
        assert changed(project, head) == expected
        assert project.git("rev-list", "--count", f"{project.base}..{head}") == "1"


def test_a_merge_may_change_it(project):
    with_late_rule(project)
    theirs = commit_on(project, project.base, {"run.bat": b"newer\r\n"})
    write(touch(project.open()), {"new": "n"})
    assert project.worktrees.merge_in(project.repo, "w", theirs) == ()
    assert project.git("diff-tree", "-r", "--name-only", theirs, project.collect()) == "new"


def test_it_stays_out_of_a_resolution(project):
    with_late_rule(project)
    tip = commit_on(project, project.base, {"b.txt": b"ours\n"})
    source = commit_on(project, project.base, {"b.txt": b"theirs\n", "run.bat": b"newer\r\n"})
    project.integrator.stage_conflict(project.repo, "scene", tip, source)
    write(touch(project.worktrees.path("scene")), {"b.txt": "both\n"})
    resolved = project.integrator.resolution(project.repo, "scene", tip, source, "merge")
    assert project.git("diff-tree", "-r", "--name-only", source, resolved) == "b.txt"


def test_one_in_a_nested_clone_does_not_protect_the_worktree(project, tmp_path):
    new_repository(tmp_path / "other", {"run.bat": b"one\r\n"})
    git(project.open(), "clone", "-q", tmp_path / "other", "build/other")
    write(touch(project.open() / "build/other"), {".git/info/attributes": "*.bat text eol=crlf\n"})
    assert project.status().unmerged is None
