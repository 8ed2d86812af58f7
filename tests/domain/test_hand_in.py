"""Which files are work, and how long the others stay flagged."""

import pytest
from attrs import frozen

from tests.domain.story import STAT, task
from worksworn.domain.commands import RejectSubtask
from worksworn.domain.hand_in import Omission, Screen
from worksworn.domain.value_objects.file_names import is_credential_name
from worksworn.domain.value_objects.git_facts import Change
from worksworn.domain.value_objects.left_out import LeftOut, WorkRules, left_out_flags, shortened
from worksworn.domain.work_reports import RecordCollection


@frozen
class File:
    path: str
    ignored: bool = False
    size = size_in_base = 1
    link = None
    adds_markers = in_lfs = moved = copied = from_setup = False


def judge(path, *, ignored=False, base=(), added=(), deleted=()):
    return Screen(WorkRules(), set(base), {path, *added}, deleted).omission(File(path, ignored))


def many(pattern, count):
    return [pattern.format(number) for number in range(count)]


@pytest.mark.parametrize(
    "path", [".env", "a/.env.local", "oops.env", "id_ed25519", "deploy_id_rsa", "tls.key", "a.p12"]
)
def test_WT8_a_credential_is_known_by_its_name(path):
    assert is_credential_name(path)


@pytest.mark.parametrize("path", [".env.example", "sample.env", "id_rsa.pub", "valid_rsa", "env.py", ".env.d.ts"])
def test_WT8_a_template_or_a_similar_name_is_no_credential(path):
    assert not is_credential_name(path)


@pytest.mark.parametrize(
    ("path", "others", "reason"),
    [
        ("web/lib/util.js", [], "ignored"),
        ("web/lib/util.js", ["web/src/util.ts"], "build"),
        ("dist/app.js", [], "build"),
        ("src/build/plan.py", [], "ignored"),
        ("build/release.sh", ["build/test.sh"], "ignored"),
        ("tools/build/plan.py", [], "ignored"),
        ("api/build/lib/plan.py", ["api/pyproject.toml"], "build"),
        ("dist/.env", [], "credential"),
        ("web/vendor/patch.js", [], "ignored"),
        ("node_modules/a/.env", [], "cache"),
    ],
)
def test_WT8_an_ignored_file_is_build_output_only_if_the_repository_suggests_it(path, others, reason):
    assert judge(path, ignored=True, base=others).reason == reason


def test_WT8_dependencies_are_known_by_a_marker_or_by_their_number():
    assert judge("e/bin/pip", added=["e/pyvenv.cfg"]) == Omission("dependencies", "e")
    assert judge("vendor/a.go", added=many("vendor/{}.go", 101)) == Omission("dependencies", "vendor")
    installed = many("app/libs/{}/init.py", 3000)
    assert judge(installed[0], added=installed) == Omission("dependencies", "app/libs")
    assert judge("app/main.py", added=installed) is None


def test_WT8_a_moved_folder_is_work_however_large():
    assert judge("new/1.py", added=many("new/{}.py", 3000), deleted=many("old/{}.py", 3000)) is None


def test_WT8_a_repository_that_commits_its_dependencies_may_add_any_number():
    added = many("vendor/big/{}.go", 3000)
    assert judge(added[0], added=added, base=["vendor/modules.txt"]) is None


def test_WT8_a_long_list_is_counted_in_the_flag():
    items = shortened(LeftOut(path, "ignored", "/saved") for path in many("lib/{}", 5000))
    (flag,) = left_out_flags(items)
    assert (len(items), "and 4980 more (ignored by git). Saved in /saved." in flag.detail) == (20, True)


def hand_in(t, title, left_out=(), changes=()):
    t.run("worker", title).do(RecordCollection(t.claim("collect", title), "work", STAT, left_out, changes))
    t.merge(t[title].job)
    return [item.path for worktree in t.world.worktrees(t.state) for item in worktree.left_out]


def test_WT7_what_is_left_out_stays_recorded_until_a_later_commit_delivers_it():
    t = task("A", "B")
    items = LeftOut("a.py", "conflict_markers"), LeftOut("lib/b.js", "ignored"), LeftOut("sub/", "submodule")
    assert hand_in(t, "A", items) == ["a.py", "lib/b.js", "sub/"]
    assert hand_in(t, "B", changes=(Change("a.py", "modified"), Change("lib/b.js", "added"))) == ["a.py", "sub/"]
    t.check_tip().do(RejectSubtask(t["A"].id, "Again"))
    assert hand_in(t, "A", changes=(Change("sub", "modified"),)) == ["a.py"]
