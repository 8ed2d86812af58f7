"""A landing that fails while it writes the user's checkout leaves no damage, and never overwrites the user's edits."""

import os
import resource
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.git.support import ODD_NAMES, Project, fault, refused, write
from tests.support import ROOT, Cli, git, make_repo

NAMES = ["a", "b", "c.slow", "d", "folder/e", *ODD_NAMES]
OLD = {
    **{name: f"old {name}\n" * 2000 for name in NAMES},
    "becomes a folder": "old\n",
    "becomes/a file": "",
    "gone": "g",
}
NEW = {name: OLD[name] + "new\n" * 9000 for name in NAMES}


@pytest.fixture
def project(tmp_path):
    return Project(
        make_repo(tmp_path / "project", {**OLD, "mine": "", ".gitattributes": "*.slow filter=f"}), tmp_path / "home"
    )


@pytest.fixture
def merged(project):
    project.git("checkout", "-q", "--detach")
    project.git("rm", "-rq", "becomes", "becomes a folder", "gone")
    (project.path / "link").symlink_to("a")
    side = project.commit({**NEW, "becomes": "new", "becomes a folder/x": "new", "added/deep/file": "new"})
    project.git("checkout", "-q", "main")
    write(project.path, {"mine": "edited", "untracked": "mine"})
    return project.merge(project.base, side)


def state(project):
    paths = (path for path in project.path.rglob("*") if ".git" not in path.parts)
    files = {path: path.is_file() and path.read_bytes() for path in paths}
    return files, project.git("--no-optional-locks", "status", "--porcelain"), project.git("rev-parse", "HEAD")


def smudge(project, script):
    """Run this script while git writes ``c.slow``, after it has written ``a`` and ``b``."""
    for key, value in {"smudge": script, "clean": "cat", "required": "true"}.items():
        project.git("config", f"filter.f.{key}", value)


def assert_lands(project, merged):
    assert Project(project.path, project.home).advance("main", project.base, merged)
    assert project.git("status", "--porcelain") == " M mine\n?? untracked"
    assert {name: (project.path / name).read_text() for name in NAMES} == NEW


ONCE = "if mkdir ../failed 2>/dev/null; then {}; fi; cat"


@pytest.mark.parametrize("trouble", ["exit 1", "kill -KILL $PPID", "kill -TERM $PPID"])
def test_the_checkout_is_restored_when_git_fails_halfway(project, merged, trouble):
    smudge(project, ONCE.format(trouble))
    before = state(project)

    with fault("as they were"):
        project.advance("main", project.base, merged)

    assert state(project) == before
    assert_lands(project, merged)


@contextmanager
def files_limited_to(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_file_that_was_cut_short_is_restored(project, merged):
    before = state(project)
    with files_limited_to(40_001), fault("as they were"):
        project.advance("main", project.base, merged)

    assert state(project) == before


def test_an_edit_that_looks_like_a_half_written_file_is_kept(project, merged):
    write(project.path, {"a": ""})
    before = state(project)

    with refused("checkout_clash"):
        project.advance("main", project.base, merged)

    assert state(project) == before


@pytest.fixture
def interrupted(project, merged):
    """Both git and the process that started it were killed halfway through the files."""
    smudge(project, ONCE.format("kill -KILL $(cat ../pid) $PPID"))
    code = f"(p.home.parent / 'pid').write_text(str(os.getpid())); p.advance('main', p.base, '{merged}')"
    assert project.spawn(code).wait(60) < 0
    assert (project.path / "a").read_text() == NEW["a"]


def test_the_next_landing_finishes_what_a_killed_one_began(project, merged, interrupted):
    os.truncate(project.path / "b", 4096 * 5)
    assert_lands(project, merged)


@pytest.mark.parametrize("edit", [NEW["a"] + "mine\n", OLD["a"][:-6]], ids=["longer", "shorter"])
def test_an_edit_made_after_the_failure_is_kept_and_is_all_that_is_in_the_way(project, merged, interrupted, edit):
    write(project.path, {"a": edit})

    with refused("checkout_clash", "'a'"):
        project.advance("main", project.base, merged)

    assert (project.path / "a").read_text() == edit
    assert project.git("status", "--porcelain") == " M a\n M mine\n?? untracked"


def test_files_that_cannot_be_put_back_yet_are_repaired_by_the_next_landing(project, merged):
    smudge(project, "test -e ../fixed && cat")
    for words in "try again, which repairs them", "Cannot repair":
        with fault(words):
            project.advance("main", project.base, merged)

    (project.path.parent / "fixed").touch()
    assert_lands(project, merged)


@contextmanager
def just_before(monkeypatch, project, words, act):
    """Let the user act just before the adapter runs the git command that starts with these words."""
    run, pending = project.runner.run, [act]

    def interrupted(directory, *args, **options):
        if args[: len(words)] == words and pending:
            pending.pop()()
        return run(directory, *args, **options)

    monkeypatch.setattr(project.runner, "run", interrupted)
    yield
    assert not pending


MOMENTS = [("update-index",), ("read-tree", "-m"), ("update-ref", "--no-deref")]


@pytest.mark.parametrize("moment", MOMENTS[:2])
@pytest.mark.parametrize("act", ["reset -q --keep HEAD~1", "switch -q older", "switch -qc other"])
def test_a_reset_or_a_switch_at_the_last_moment_moves_no_branch(project, monkeypatch, moment, act):
    project.git("branch", "older")
    tip = project.commit({"oops.env": ""})
    merged = project.merge(tip, project.side({"a": "new", "new": ""}, on=tip))
    after = []

    def user():
        project.git(*act.split())
        after.extend((state(project), project.git("for-each-ref")))

    with just_before(monkeypatch, project, moment, user):
        assert not project.advance("main", tip, merged)

    assert [state(project), project.git("for-each-ref")] == after


@pytest.mark.parametrize("act", ["reset -q --hard", "switch -qc other"])
def test_a_checkout_that_changes_just_before_its_branch_moves_ends_up_clean(project, monkeypatch, act):
    merged = project.merge(project.base, project.side({"a": "new", "new": ""}))

    with just_before(monkeypatch, project, MOMENTS[2], lambda: project.git(*act.split())):
        assert project.advance("main", project.base, merged)

    assert project.git("status", "--porcelain") == ""


@pytest.mark.parametrize("moment", MOMENTS)
def test_a_veto_stops_a_landing_that_has_begun(project, merged, monkeypatch, moment):
    before, successor = state(project), Project(project.path, project.home)

    with just_before(monkeypatch, project, moment, lambda: successor.integrator.veto(project.repo, merged)):
        assert not project.advance("main", project.base, merged)

    assert state(project) == before


def test_a_sparse_checkout_stays_sparse_when_the_landing_is_undone(project, merged):
    project.git("sparse-checkout", "set", "added")
    project.hook("reference-transaction", "! grep -q refs/heads/")
    before = state(project), project.git("ls-files", "-t")

    with fault("as they were"):
        project.advance("main", project.base, merged)

    assert (state(project), project.git("ls-files", "-t")) == before


def test_a_landing_does_what_a_fast_forward_does(project, merged):
    project.hook("post-merge", 'echo "$1 $PWD" >../hook')
    os.utime(project.path / "a", (0, 0))
    assert_lands(project, merged)

    assert project.git("rev-parse", "ORIG_HEAD", "HEAD@{1}").split() == [project.base] * 2
    assert (project.path.parent / "hook").read_text() == f"0 {project.path}\n"


def in_namespace(options, function, folder):
    """Call a function of this module in a new user namespace."""
    code = f"from tests.promises.test_failing_checkouts import *; {function.__name__}(Path(sys.argv[1]))"
    done = subprocess.run(
        ["unshare", options, sys.executable, "-c", code, folder], cwd=ROOT, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


def small_disk(folder):
    (disk := folder / "disk").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", disk], check=True)
    return disk


def land_on_a_full_disk(folder: Path):
    disk = small_disk(folder)
    project = Project(make_repo(disk / "project", dict.fromkeys("abcdef", "old\n" * 5000)), folder / "home")
    merged = project.merge(project.base, project.side(dict.fromkeys("abcdef", "new\n" * 25_000)))
    before = state(project)
    for free in range(0, 400_000, 50_000):
        (disk / "ballast").write_bytes(b"")
        (disk / "ballast").write_bytes(bytes(shutil.disk_usage(disk).free - free))
        with fault():
            project.advance("main", project.base, merged)
        assert state(project) == before, free
    (disk / "ballast").unlink()
    assert project.advance("main", project.base, merged)
    assert project.git("status", "--porcelain") == ""


@pytest.mark.full
def test_the_checkout_is_restored_when_the_disk_fills(tmp_path):
    in_namespace("-Urm", land_on_a_full_disk, tmp_path)


def land_from_the_command_line_on_a_full_disk(folder: Path):
    cli = Cli(folder / "home", make_repo(small_disk(folder) / "project", dict.fromkeys("abcdef", "old\n")))
    cli.script({"Grow": "for name in a b c d e f; do yes $name | head -50000 >$name; done"})
    cli("approve", task := cli("run", "Grow", "--no-plan", "--yes")["id"])
    (ballast := folder / "disk/ballast").write_bytes(bytes(shutil.disk_usage(cli.folder).free - 250_000))

    for _ in range(2):
        said = " ".join(cli.text("land", task, code=3).split())
        assert ("No space left" in said, "uncommitted" in said) == (True, False), said
        assert git(cli.folder, "status", "--porcelain") == ""
    ballast.unlink()
    assert cli("land", task)["landed_commit"] == git(cli.folder, "rev-parse", "HEAD")


@pytest.mark.full
def test_land_names_the_full_disk_and_works_once_there_is_space(tmp_path):
    in_namespace("-Urm", land_from_the_command_line_on_a_full_disk, tmp_path)


def land_in_an_unwritable_folder(folder: Path):
    project = Project(make_repo(folder / "project", {"a": "old", "locked/b": "old"}), folder / "home")
    merges = [
        project.side({"a": "new", **edit}) for edit in ({"locked/b": "new"}, {"locked/b": None}, {"locked/c": ""})
    ]
    (project.path / "locked").chmod(0o555)
    before = state(project)
    for merged in merges:
        with fault("as they were", "Permission denied"):
            project.advance("main", project.base, merged)
        assert state(project) == before
    (project.path / "locked").chmod(0o755)


@pytest.mark.full
def test_the_checkout_is_restored_when_a_folder_is_unwritable(tmp_path):
    # A namespace without a mapping takes away root's power to write anywhere.
    in_namespace("-U", land_in_an_unwritable_folder, tmp_path)


def with_submodule(project, path):
    """Return a commit on no branch that has a submodule at this path."""
    project.git("checkout", "-q", "--detach")
    project.git("update-index", "--add", "--cacheinfo", f"160000,{project.base},{path}")
    project.git("commit", "-qm", "Add a submodule")
    made = project.git("rev-parse", "HEAD")
    project.git("checkout", "-q", "main")
    return made


@pytest.mark.parametrize("path", ["vendor", "vendor/lib"])
def test_an_ignored_file_is_in_the_way_of_a_new_submodule(project, path):
    new = with_submodule(project, path)
    write(project.path, {".git/info/exclude": "vendor", "vendor": "mine"})

    with refused("checkout_clash", "vendor"):
        project.advance("main", project.base, new)

    assert (project.path / "vendor").read_text() == "mine"


def test_a_submodules_files_are_in_the_way_of_a_file_that_replaces_it(project):
    new = project.side({"vendor": "a file"})
    project.git("merge", "-q", with_submodule(project, "vendor"))
    old = project.git("rev-parse", "HEAD")
    new = project.git("commit-tree", "-p", old, "-m", "Replace", f"{new}^{{tree}}")
    write(project.path, {"vendor/unpushed": "mine"})

    with refused("checkout_clash", "vendor"):
        project.advance("main", old, new)

    assert (project.path / "vendor/unpushed").read_text() == "mine"


def test_a_folder_that_is_already_there_can_become_a_submodule(project):
    new = with_submodule(project, "vendor")
    write(project.path, {".git/info/exclude": "vendor", "vendor/file": "mine"})

    assert project.advance("main", project.base, new)
    assert (project.path / "vendor/file").read_text() == "mine"


def test_a_tag_named_head_does_not_stop_a_landing(project, merged):
    project.git("update-ref", "refs/tags/HEAD", project.base)
    assert_lands(project, merged)


def test_a_link_that_was_to_become_a_folder_is_restored(project):
    (project.path / "link").symlink_to("folder")
    old = project.commit({})
    new = project.side({"link": None, "link/e": "new"}, on=old)
    project.hook("reference-transaction", "! grep -q refs/heads/")
    before = state(project)

    with fault("as they were"):
        project.advance("main", old, new)

    assert state(project) == before


@pytest.mark.parametrize("edit", ["", OLD["a"][:1024]], ids=["emptied", "cut at a block"])
def test_what_may_be_an_edit_after_the_failure_is_saved(project, merged, interrupted, edit, caplog):
    write(project.path, {"a": edit})
    assert_lands(project, merged)

    (saved,) = project.home.glob("rescued/*/a")
    assert (saved.read_text(), str(saved.parent) in caplog.text) == (edit, True)


def test_a_file_that_was_staged_after_the_failure_is_the_users(project, merged, interrupted):
    (project.path / ".git/index.lock").unlink()
    write(project.path, {"a": ""})
    project.git("add", "a")

    with refused("checkout_clash", "'a'"):
        project.advance("main", project.base, merged)

    assert project.git("status", "--porcelain") == "M  a\n M mine\n?? untracked"


@pytest.mark.parametrize("bit", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_that_git_was_told_to_overlook_is_in_the_way(project, merged, bit):
    project.git("update-index", bit, "a")
    write(project.path, {"a": "mine"})

    with refused("checkout_clash"):
        project.advance("main", project.base, merged)

    assert (project.path / "a").read_text() == "mine"


def test_the_users_index_lock_is_left_alone(project, merged):
    (lock := project.path / ".git/index.lock").touch()
    os.utime(lock, (0, 0))

    with refused("checkout_clash", "another git command"):
        project.advance("main", project.base, merged)

    assert lock.exists()


def test_an_ignored_file_survives_in_a_checkout_that_has_no_index(project, merged):
    (project.path / ".git/index").unlink()
    new = project.git("commit-tree", "-p", project.base, "-m", "Nothing", "HEAD^{tree}")
    write(project.path, {".git/info/exclude": "*"})

    project.advance("main", project.base, new)

    assert (project.path / "mine").read_text() == "edited"


@pytest.mark.parametrize("edit", [None, "text", "mode"])
def test_a_file_that_only_git_calls_modified_is_not_in_the_way(project, edit):
    project.commit({"run.bat": b"old\r\n", "other.bat": b"old\r\n"})
    new = project.side({"run.bat": b"new\r\n"}, on="HEAD")
    write(project.path, {".git/info/attributes": "*.bat text eol=crlf", "run.bat": b"old\r\n"})
    os.utime(project.path / "other.bat", (0, 0))
    old = project.git("rev-parse", "HEAD")
    if edit:
        write(project.path, {"run.bat": b"mine\r\n"}) if edit == "text" else (project.path / "run.bat").chmod(0o755)
        with refused("checkout_clash"):
            project.advance("main", old, new)
    else:
        assert project.advance("main", old, new)
        assert (project.path / "run.bat").read_bytes() == b"new\r\n"
    assert (project.path / "other.bat").stat().st_mtime == 0


def test_a_landing_may_change_more_files_than_gits_output_limit_can_list(project):
    new = project.side({f"many/{number}": "" for number in range(100)})
    assert project.limited(git_output_bytes=2000).advance("main", project.base, new)
