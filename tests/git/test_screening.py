"""What a worker's commit leaves out, and where that is saved."""

import os
import shutil
import stat
import subprocess

import pytest

from tests.git.support import ODD_NAMES, commit, git, new_repository, write
from worksworn.ports import WorkRules

MARKERS = "<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs\n"
SECRET = "TOKEN=the user's own\n"


def start(project, name="w", **rules):
    folder = project.open(name)
    project.worktrees.set_rules(project.repo, name, WorkRules(**rules), [project.base])
    if (project.path / ".env").exists():
        shutil.copy(project.path / ".env", folder)
    if (folder / ".gitmodules").exists():
        project.checkouts.init_submodules(project.repo, folder)
    project.worktrees.record_setup(project.repo, name, ())
    return folder


def shell(folder, commands):
    subprocess.run(["sh", "-ec", commands], cwd=folder, check=True)


def left_out(project, name="w"):
    return {item.path: item.reason for item in project.worktrees.left_out(project.repo, name)}


def ever_changed(project, head):
    """Return every path that landing ``head`` would bring along."""
    return set(project.git("log", "-z", "--format=", "--name-only", "-c", head, f"^{project.base}").split("\0")) - {""}


def is_stored(project, text):
    return bool(project.git("cat-file", "-t", project.git("hash-object", "--stdin", stdin=text.encode()), check=False))


def is_reachable(project, text):
    return project.git("hash-object", "--stdin", stdin=text.encode()) in project.git("rev-list", "--all", "--objects")


def make_big(file, megabytes=500):
    with file.open("wb") as content:
        content.truncate(megabytes << 20)


def test_what_is_not_work_is_saved_and_never_stored(project):
    folder = start(project)
    junk = {".env": "A=1", "keys/id_rsa": "key", "c.txt": MARKERS, "b.txt": f"b\n{MARKERS}", "a.txt.orig": "old"}
    write(folder, {**junk, "new": "n", ".env.example": "A=", "m.pyc": "pyc", "node_modules/x/i.js": "js"})
    make_big(folder / "dump.bin")
    (folder / "inward").symlink_to(folder / "new")
    (folder / "outward").symlink_to("../elsewhere")
    (folder / "fine").symlink_to("new")
    expected = {
        **dict.fromkeys([".env", "keys/id_rsa"], "credential"),
        **dict.fromkeys(["c.txt", "b.txt", "a.txt.orig"], "conflict_markers"),
        "inward": "link",
        "outward": "link",
        "dump.bin": "too_large",
        "node_modules/": "dependencies",
    }
    assert {item.path: item.reason for item in project.worktrees.preview(project.repo, "w", ()).left_out} == expected
    head = project.collect()
    assert (ever_changed(project, head), project.collect()) == ({"new", ".env.example", "fine"}, head)
    assert project.remove(kept_in=head) is None
    assert left_out(project) == expected
    saved = project.home / "rescued/w"
    assert {path: (saved / path).read_text() for path in junk} == junk
    assert ((saved / "dump.bin").stat().st_size, os.readlink(saved / "outward")) == (500 << 20, "../elsewhere")
    assert not any(is_stored(project, text) for text in (*junk.values(), "pyc", "js"))
    assert not (saved / "m.pyc").exists()


@pytest.mark.parametrize("source", ["config/git/ignore", "repo/.git/info/exclude", "home/worktrees/w/.gitignore"])
def test_an_ignored_file_is_saved_whoever_ignores_it(project, tmp_path, source):
    folder = start(project)
    write(tmp_path, {source: "lib/\nbuild/\nnode_modules/\n"})
    odd = {f"web/lib/{name}": name for name in ODD_NAMES}
    write(folder, {**odd, "src/a.ts": "ts", "lib/a.js": "built", "build/app": "built", "node_modules/x/i.js": "js"})
    assert ever_changed(project, project.collect()) - {".gitignore"} == {"src/a.ts"}
    assert left_out(project) == dict.fromkeys(odd, "ignored")
    assert {path: (project.home / "rescued/w" / path).read_text() for path in odd} == odd


def test_the_files_of_a_worktree_that_was_never_collected_are_saved_when_it_is_removed(project):
    write(start(project), {".gitignore": "notes\n", "notes": "n", "id_rsa": "key", "new": "work"})
    assert project.status().unmerged == "uncommitted changes, files that no commit has"
    assert project.files(project.remove()) == project.files(project.base) | {"new"}
    assert left_out(project) == {"notes": "ignored", "id_rsa": "credential"}
    assert (project.home / "rescued/w/notes").read_text() == "n"


def test_what_the_repository_already_commits_is_work(project):
    make_big(project.path / "model.bin", 51)
    project.base = project.commit({"test.env": "A=1", "fixture": MARKERS, "old/id_rsa": "k", "node_modules/a.js": "a"})
    folder = start(project)
    edits = {"test.env": "A=2", "fixture": f"more\n{MARKERS}", "old/id_rsa": None, "new/id_rsa": "k"}
    write(folder, {**edits, "node_modules/b.js": "b", "build/wanted": "w"})
    make_big(folder / "model.bin", 52)
    git(folder, "add", "-f", "build/wanted")
    head = project.collect()
    assert project.git("diff-tree", "-r", "--name-only", project.base, head).split() == sorted(
        [*edits, "node_modules/b.js", "build/wanted", "model.bin"]
    )
    assert left_out(project) == {}


def test_a_large_file_that_lfs_stores_is_work(project):
    project.git("config", "filter.lfs.clean", "wc -c")
    folder = start(project)
    write(folder, {".gitattributes": "*.bin filter=lfs\n"})
    make_big(folder / "model.bin", 51)
    assert project.show(project.collect(), "model.bin") == str(51 << 20)


def test_a_path_that_is_listed_as_work_is_committed_but_not_its_caches(project):
    files = {"build/a.py": "a", "keys/id_rsa": "key", "doc.md": MARKERS}
    write(start(project, work=("build", "**/id_rsa", "*.md")), {**files, "build/__pycache__/a.pyc": "pyc"})
    assert (ever_changed(project, project.collect()), left_out(project)) == (files.keys(), {})


def test_junk_is_taken_out_of_the_workers_own_commits(project):
    folder = start(project)
    commit(folder, {"one": "1", "id_rsa": "key", "m.pyc": "pyc", "b.txt": MARKERS}, "First")
    commit(folder, {"node_modules/x.js": "js"}, "Only junk")
    commit(folder, {"two": "2", "node_modules/x.js": None}, "Second")
    head = project.collect()
    assert ever_changed(project, head) == {"one", "two"}
    assert project.git("log", "--format=%s", f"{project.base}..worksworn/w").split("\n") == ["Second", "First"]
    assert left_out(project) == {"id_rsa": "credential", "b.txt": "conflict_markers"}


def test_junk_that_the_worker_committed_is_not_under_its_rescue_ref(project):
    folder = start(project)
    make_big(folder / "dump.bin", 51)
    commit(folder, {"one": "1", "id_rsa": "key", "m.pyc": "pyc", "node_modules/x.js": "js", "b.txt": "good"})
    write(folder, {"b.txt": MARKERS})
    assert ever_changed(project, project.remove()) == {"one", "b.txt"}
    assert is_reachable(project, "good")
    assert (project.home / "rescued/w/id_rsa").read_text() == "key"


def test_a_private_key_with_an_ordinary_name_is_left_out(project):
    commit(start(project), {"deploy": "-----BEGIN {0}-----\nabc\n-----END {0}-----\n".format("EC PRIVATE KEY")})
    assert (project.collect(), left_out(project)) == (project.base, {"deploy": "credential"})


def test_text_that_only_shows_conflict_markers_is_work(project):
    shown = {
        "guide.md": f"Title\n=======\n\n```text\n{MARKERS}```\n",
        "guide.rst": "Title\n=======\n\n>>>>>>> a\n",
        "tests/fixtures/merge.txt": MARKERS,
    }
    write(start(project), {**shown, "real.md": f"```\ncode\n```\n{MARKERS}```\ncode\n```\n"})
    assert (ever_changed(project, project.collect()), left_out(project)) == (
        shown.keys(),
        {"real.md": "conflict_markers"},
    )


def test_an_edit_of_the_same_size_is_committed_where_file_times_are_coarse(project, monkeypatch):
    monkeypatch.setattr("filecmp._sig", lambda found: (stat.S_IFMT(found.st_mode), found.st_size, 0))
    project.base = project.commit({"version": "1"})
    write(start(project), {"version": "2"})
    assert project.show(project.collect(), "version") == "2"


@pytest.mark.full
@pytest.mark.parametrize("place", ["node_modules", "libs", "lib"])
def test_fifty_thousand_files_of_dependencies_are_left_out(project, place):
    project.base = project.commit({"lib/own.py": "own"})
    folder = start(project)
    write(
        folder, {"new": "n", **{f"{place}/p{package}/{file}.js": "" for package in range(500) for file in range(100)}}
    )
    assert ever_changed(project, project.collect()) == {"new"}
    assert set(left_out(project).values()) == {"dependencies"}
    assert sum(len(files) for *_, files in os.walk(project.home / "rescued/w")) == 50_000


def test_clean_commits_of_the_worker_stay_as_they_are(project):
    head = commit(start(project), {"one": "1"})
    assert project.collect() == head


def test_a_merge_goes_over_files_that_were_left_out_and_they_stay_saved(project):
    folder = start(project)
    write(folder, {"b.txt": MARKERS, "id_rsa": "mine", "new": "n"})
    tip = project.commit({"b.txt": "theirs", "id_rsa": "theirs"})
    project.worktrees.set_rules(project.repo, "w", WorkRules(), [tip])
    assert project.worktrees.merge_in(project.repo, "w", tip) == ()
    assert project.git("diff-tree", "-r", "--name-only", tip, project.collect()) == "new"
    assert left_out(project) == {"b.txt": "conflict_markers", "id_rsa": "credential"}
    assert (project.home / "rescued/w/id_rsa").read_text() == "mine"


def test_a_resolution_leaves_out_and_saves_the_same(project):
    tip, source = project.side({"b.txt": "ours\n"}), project.side({"b.txt": "theirs\n", "test.env": "A=1"})
    project.integrator.stage_conflict(project.repo, "scene", tip, source)
    project.worktrees.set_rules(project.repo, "scene", WorkRules(), [tip, source])
    write(project.worktrees.path("scene"), {"b.txt": "both\n", "id_rsa": "key"})
    resolved = project.integrator.resolution(project.repo, "scene", tip, source, "merge")
    assert project.files(resolved) == project.files(source)
    assert project.worktrees.remove(project.repo, "scene", None, resolved) is None
    assert left_out(project, "scene") == {"id_rsa": "credential"}


def test_what_setup_made_is_flagged_only_once_the_worker_edits_it(project):
    project.base = project.commit({".gitignore": "gen/\n"})
    folder = project.open()
    project.worktrees.set_rules(project.repo, "w", WorkRules(), [project.base])
    write(folder, {"gen/a": "a", "gen/b": "b", "made": "m", "also": "a"})
    project.worktrees.record_setup(project.repo, "w", ["made", "also"])
    commit(folder, {"gen/b": "edited", "made": "edited"})
    assert project.collect(exclude=["made", "also"]) == project.base
    assert left_out(project) == {"gen/b": "ignored", "made": "setup"}


def test_dependencies_that_setup_installed_are_not_flagged_when_the_worktree_is_removed(project):
    write(start(project), {"node_modules/x/i.js": "js", "new": "n"})
    assert project.remove(kept_in=project.collect(exclude=["node_modules"])) is None
    assert left_out(project) == {}


def test_a_hook_that_stages_everything_brings_nothing_back(project):
    project.hook("pre-commit", "echo formatted > new; git add --all")
    write(start(project), {"new": "n", "id_rsa": "key"})
    head = project.collect()
    assert (ever_changed(project, head), project.show(head, "new")) == ({"new"}, "formatted")


def test_the_users_newer_commits_are_not_judged_when_the_worker_merges_them(project):
    folder = start(project)
    commit(folder, {"new": "n"})
    newer = project.commit({"test.env": "A=1"})
    git(folder, "merge", "-q", "--no-edit", "main")
    assert project.repositories.contains(project.repo, project.collect(), newer)
    assert left_out(project) == {}


EXPOSURES = {
    "unignored": "echo > .gitignore",
    "staged": "git add -f .env",
    "committed": "echo > .gitignore; git add -A; git commit -m all",
    "committed and removed": "git add -f .env; git commit -m add; git rm .env; git commit -m remove",
    "renamed": "mv .env settings.txt; git add -A; git commit -m rename",
    "edited": "echo more >> .env; git add -f .env; git commit -m edit",
}


@pytest.mark.parametrize("by_hand", [False, True])
@pytest.mark.parametrize("exposure", EXPOSURES)
def test_a_copied_file_is_in_no_commit(project, exposure, by_hand):
    write(project.path, {".env": SECRET})
    for name in "collected", "rescued":
        folder = start(project, name, copy=(".env",), by_hand=by_hand)
        write(folder, {"new": "n"})
        shell(folder, EXPOSURES[exposure])
    assert "new" in project.files(project.collect("collected")) & project.files(project.remove("rescued"))
    assert not any(is_reachable(project, text) for text in (SECRET, f"{SECRET}more\n"))
    assert bool(left_out(project, "rescued")) == (exposure in ("renamed", "edited"))


def test_a_manual_worktree_commits_whatever_else_its_user_leaves(project):
    write(project.path, {".env": SECRET})
    write(start(project, copy=(".env",), by_hand=True), {"id_rsa": "key", "m.pyc": "pyc"})
    assert ever_changed(project, project.collect()) == {"id_rsa", "m.pyc"}


@pytest.fixture
def library(project, tmp_path):
    """The remote of the project's submodule ``sub``."""
    new_repository(tmp_path / "library", {"lib.txt": "lib\n", ".gitignore": "notes\n"})
    project.git("config", "--global", "protocol.file.allow", "always")
    project.git("submodule", "add", "-q", tmp_path / "library", "sub")
    project.base = project.commit({})
    return tmp_path / "library"


SUBMODULE_WORK = {
    "edited": "echo precious > sub/lib.txt",
    "ignored": "echo precious > sub/notes",
    "committed": "echo precious > sub/lib.txt; git -C sub commit -am edit",
    "committed outside too": "echo precious > sub/lib.txt; git -C sub commit -am edit; git commit -am bump",
    "not checked out": "git submodule deinit -f sub; echo precious > sub/lib.txt",
}


@pytest.mark.parametrize("work", SUBMODULE_WORK)
def test_work_in_a_submodule_is_saved_and_its_pointer_stays(project, library, work):
    shell(start(project), SUBMODULE_WORK[work])
    assert (project.collect(), left_out(project)) == (project.base, {"sub/": "submodule"})
    project.remove()
    saved = project.home / "rescued/w/sub"
    assert "precious\n" in [file.read_text() for file in saved.glob("[ln]*")]
    assert not work.startswith("committed") or git(saved, "show", "HEAD:lib.txt") == "precious"


@pytest.mark.parametrize("holder", ["remote", "user"])
def test_a_bump_to_a_commit_that_others_can_get_is_work(project, library, holder):
    source = library if holder == "remote" else project.path / "sub"
    newer = commit(source, {"lib.txt": "newer\n"})
    folder = start(project)
    git(folder / "sub", "pull", "-q", "--ff-only", source, "HEAD")
    assert (project.git("rev-parse", f"{project.collect()}:sub"), left_out(project)) == (newer, {})


def test_a_merged_bump_is_not_undone_by_the_folder_that_setup_checked_out(project, library):
    start(project)
    commit(project.path / "sub", {"lib.txt": "newer\n"})
    tip = project.commit({})
    project.worktrees.set_rules(project.repo, "w", WorkRules(), [tip])
    assert project.worktrees.merge_in(project.repo, "w", tip) == ()
    assert project.git("diff-tree", "-r", tip, project.collect()) == ""


def test_a_new_submodule_is_work_only_at_a_commit_of_its_remote(project, library):
    folder = start(project)
    git(folder, "submodule", "add", "-q", library, "second")
    assert ever_changed(project, project.collect()) == {".gitmodules", "second"}
    folder = start(project, "x")
    git(folder, "submodule", "add", "-q", library, "third")
    commit(folder / "third", {"lib.txt": "precious"})
    assert project.collect("x") == project.collect("x") == project.base
    assert left_out(project, "x") == {".gitmodules": "submodule", "third/": "submodule"}


def test_a_nested_repository_that_the_worker_committed_as_a_pointer_lands_as_its_files(project):
    folder = start(project)
    new_repository(folder / "app", {"main.py": "m"})
    commit(folder, {})
    assert ever_changed(project, project.collect()) == {"app/main.py"}
