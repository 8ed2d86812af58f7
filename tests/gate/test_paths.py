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
