"""Takes work from a worktree through a conflict to a landed merge, in each kind of repository."""

import os
import stat

import pytest

from tests.git.support import ODD_NAMES, Project, git, new_repository, write
from worksworn.ports import Conflicted


def plain(root):
    new_repository(root / "repo", {"a": "a\n"})
    return root / "repo"


def sha256(root):
    new_repository(root / "repo", {"a": "a\n"}, "--object-format=sha256")
    return root / "repo"


def linked(root):
    git(plain(root), "worktree", "add", "-q", "-b", "mine", root / "linked")
    return root / "linked"


def linked_to_bare(root):
    git(root, "clone", "-q", "--bare", plain(root), "bare.git")
    git(root / "bare.git", "worktree", "add", "-q", root / "linked", "main")
    return root / "linked"


def separate_git_dir(root):
    new_repository(root / "repo", {"a": "a\n"}, f"--separate-git-dir={root / 'store'}")
    return root / "repo"


def oddly_named(root):
    new_repository(root / "-é 'x'\n日本", {"a": "a\n"})
    return root / "-é 'x'\n日本"


def with_unusual_settings(root):
    repo = plain(root)
    settings = "merge.ff=only merge.verifySignatures=true merge.autoStash=true rerere.enabled=true color.ui=always"
    settings += " status.showUntrackedFiles=no diff.noprefix=true grep.lineNumber=true core.splitIndex=true"
    settings += " branch.main.mergeOptions=--squash commit.cleanup=strip core.ignoreStat=true merge.conflictStyle=diff3"
    for setting in settings.split():
        git(repo, "config", *setting.split("="))
    return repo


@pytest.mark.parametrize(
    "kind", [plain, sha256, linked, linked_to_bare, separate_git_dir, oddly_named, with_unusual_settings]
)
def test_work_on_files_of_any_name_conflicts_is_resolved_and_lands(tmp_path, monkeypatch, kind):
    # HOME also needs quoting, so no separate checkout root is used and the checkouts stay under the home's unusual
    # path.
    monkeypatch.setenv("HOME", str(tmp_path / "a user"))
    p = Project(kind(tmp_path), tmp_path / "a 'höme'")
    start = p.repositories.start(p.repo, None)
    write(p.open("one"), {**dict.fromkeys(ODD_NAMES, "one\n"), ".gitattributes": "*.log merge=union\n"})
    write(p.open("two"), dict.fromkeys(ODD_NAMES, "two\n"))
    assert {change.path for change in p.status("two").changes} == set(ODD_NAMES)
    one, two = p.collect("one"), p.collect("two")
    tip = p.merge(start.commit, one)
    assert p.merge(tip, two) == Conflicted(tuple(sorted(ODD_NAMES)))

    p.integrator.stage_conflict(p.repo, "conflict", tip, two)
    write(p.worktrees.path("conflict"), dict.fromkeys(ODD_NAMES, "both\n"))
    resolved = p.integrator.resolution(p.repo, "conflict", tip, two, "# resolved")
    assert p.advance(start.branch, start.commit, resolved)

    assert p.git("log", "-1", "--format=%P %s") == f"{tip} {two} # resolved"
    assert [(p.path / name).read_text() for name in ODD_NAMES] == ["both\n"] * len(ODD_NAMES)
    assert [p.repositories.read(p.repo, resolved, name) for name in ODD_NAMES] == [b"both\n"] * len(ODD_NAMES)
    assert [p.remove(name, resolved) for name in ("one", "two", "conflict")] == [None] * 3
    assert p.git("for-each-ref", "refs/heads/worksworn", "refs/worksworn") == ""
    assert p.git("status", "--porcelain", "-unormal") == ""
    assert os.listdir(p.home / "worktrees") == []
    assert {stat.S_IMODE(path.stat().st_mode) for path in (p.home, *p.home.iterdir())} == {0o700}


def test_the_variables_and_language_of_the_engine_have_no_effect(project, tmp_path, monkeypatch):
    other = tmp_path / "other"
    new_repository(other, {"o": "o\n"})
    before = {file: file.read_bytes() for file in other.rglob("*") if file.is_file()}
    foreign = {"GIT_DIR": other / ".git", "GIT_INDEX_FILE": other / ".git/index", "GIT_WORK_TREE": other}
    with monkeypatch.context() as patch:
        for name, value in {**foreign, "LC_ALL": "de_DE.UTF-8", "LANGUAGE": "de", "GIT_LITERAL_PATHSPECS": 1}.items():
            patch.setenv(name, str(value))
        assert project.repositories.find(project.path) == project.repo
        write(project.open(), {"new": "new\n", "secret": "s"})
        assert project.advance("main", project.base, project.merge(project.base, project.collect(exclude=["secret"])))
        assert "not a git repository" in project.runner.run(tmp_path, "status", ok=(128,)).cause
    assert project.files("main") == {".gitignore", "a.txt", "b.txt", "new"}
    assert {file: file.read_bytes() for file in other.rglob("*") if file.is_file()} == before
