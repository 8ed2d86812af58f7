"""Which paths count as outside the workspace."""

import pytest

from tests.gate.support import WORKSPACE, rule_for
from worksworn.gate import Gate


@pytest.fixture
def workspace(tmp_path):
    (tmp_path / "work/src").mkdir(parents=True)
    (tmp_path / "work/out").symlink_to(tmp_path)
    (tmp_path / "work/hosts").symlink_to("/etc/hosts")
    (tmp_path / "work/code").symlink_to("src")
    return tmp_path / "work"


@pytest.mark.parametrize(
    ("path", "rule"),
    [
        ("src/a.py", None),
        ("/srv/project/a/../b", None),
        ("/tmp/a", None),
        ("../a", "write-outside"),
        ("/srv/project2/a", "write-outside"),
        ("/tmp/../etc/a", "write-outside"),
        ("/tmpfiles/a", "write-outside"),
        ("~/.profile", "write-outside"),
        ("a\0", "unreadable"),
        ("a/" * 5000, "unreadable"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_an_edit_is_judged_by_where_it_leads(path, rule):
    assert Gate().edit(["README.md", path], workspace=WORKSPACE).rule == rule


@pytest.mark.parametrize("path", ["out/a", "hosts", "out/../a", "../beside"])
def test_a_link_out_of_the_workspace_leads_outside(workspace, path):
    assert Gate().edit([path], workspace=workspace).rule == "write-outside"
    assert rule_for(f"echo a > {path}", workspace=workspace) == "write-outside"


@pytest.mark.parametrize("text", ["touch code/a", "rm hosts", "cat hosts > copy"])
def test_a_link_may_be_read_removed_or_followed_inside(workspace, text):
    assert rule_for(text, workspace=workspace) is None


def test_a_workspace_may_be_named_through_a_link(workspace):
    assert Gate().edit([workspace / "src/a"], workspace=workspace / "code").rule is None


def test_a_command_starts_in_its_own_folder():
    assert rule_for("touch ../a", cwd="src") is None
    assert rule_for("touch a", cwd="/etc") == "write-outside"


@pytest.mark.parametrize(
    "text",
    [
        "cd $(mktemp); rm -rf $PWD",
        'cd $(mktemp); rm -rf "$(pwd)"/src',
        "cd $(mktemp); cd src; rm -rf $OLDPWD",
        "cd /tmp/demo; rm -r $PWD",
        'd=$(mktemp -d -t demo); rm -rf "$d"/*',
        'd=$(mktemp -d --tmpdir=missing); rm -rf "$d"/*',
        'make && d=$(mktemp -d); rm -rf "$d"/*',
        'make && d=$(mktemp -d); rm -rf "${d:-src}"',
        "d=src; false && d=$(mktemp -d); rm -rf $d",
        "for d in $(mktemp -d) src; do rm -rf $d; done",
        "d=$(mktemp -d); trap 'rm -rf $d' EXIT; d=src",
        "d=$(mktemp -d); clean() { rm -rf $d; }; d=src; clean",
        "d=$(mktemp -d); unset d; rm -rf $d/*",
        "d=$(mktemp -d); sh -c 'rm -rf $d/*'",
    ],
)
def test_a_path_is_not_temporary_if_a_step_that_fails_or_is_skipped_makes_it_another(text):
    assert rule_for(text) == "recursive-delete"


@pytest.mark.parametrize(
    "text",
    [
        'd=$(mktemp -d -t demo.XXXXXX); rm -rf "$d"/* "$d/$name"',
        'make && d=$(mktemp -d); server & rm -rf "$d"',
        'd=""; d=$(mktemp -d); clean() { rm -rf "${d:-}"; }; trap clean EXIT',
        'f() { local d=$(mktemp -d); trap "rm -rf $d" EXIT; }',
    ],
)
def test_a_path_that_is_from_mktemp_or_else_empty_may_be_deleted(text):
    assert rule_for(text) is None


@pytest.mark.parametrize("top", ["/tmp/work", "/srv/build/project"])
def test_the_workspaces_own_path_does_not_make_its_files_build_output(top):
    for text in "rm -r $PWD", f"rm -r {top}/src", f"find {top} -type f -delete", "rsync -a --delete a/ $PWD/src":
        assert rule_for(text, workspace=top) == "recursive-delete", text
    assert rule_for("rm -r $PWD/dist /tmp/other /tmp/try-*", workspace=top) is None


@pytest.mark.parametrize("text", ["rm -r /tmp", "rm -r /tmp/*", "rm -r /tmp/wo*", "find /tmp/ -type f -delete"])
def test_a_temporary_folder_that_holds_the_workspace_is_not_scratch(text):
    assert (rule_for(text, workspace="/tmp/work"), rule_for(text)) == ("recursive-delete", None)


def test_a_home_in_the_temporary_folder_is_still_outside(monkeypatch):
    monkeypatch.setenv("HOME", "/tmp/homes/me")
    assert rule_for("touch ~/.profile") == "write-outside"
    assert rule_for("touch ~/work/a", workspace="/tmp/homes/me/work") is None


def test_windows_paths_ignore_case():
    assert rule_for("PS> 'a' > c:\\WORK\\repo\\a; 'a' > .\\b", workspace="C:\\Work\\Repo") is None
    assert rule_for("PS> 'a' > ..\\a", workspace="C:\\Work\\Repo") == "write-outside"


def test_a_session_may_not_edit_the_repositorys_hooks_unasked():
    assert Gate(in_session=True).edit([".git/hooks/pre-commit"], workspace=WORKSPACE).rule == "shared-git-state"
    assert Gate(in_session=True).edit([".github/ci.yml", ".gitignore"], workspace=WORKSPACE).rule is None
