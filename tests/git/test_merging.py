import shutil
import subprocess

import pytest

from tests.git.support import LINES, fault, has_ended, wait_until, write
from worksworn.ports import Conflicted


def test_a_merge_is_one_commit_of_its_own_and_moves_nothing(project):
    source = project.side({"c": "c"})
    merged = project.integrator.merge(project.repo, project.base, source, "--amend $(x) 日本\0\udcff\n\nbody")
    assert project.git("log", "-1", "--format=%P|%s|%b", merged) == f"{project.base} {source}|--amend $(x) 日本?|body\n"
    assert project.git("for-each-ref", "--format=%(objectname)") == project.base


def test_a_source_that_is_contained_gives_the_tip_but_one_that_is_only_alike_does_not(project):
    source = project.side({"c": "c"})
    alike = project.side({}, on=source)
    merged = project.merge(project.base, source)
    assert project.merge(merged, source) == project.merge(merged, source) == merged
    assert project.git("rev-parse", project.merge(merged, alike) + "^2") == alike


def test_an_unknown_or_unrelated_source_is_a_fault_and_not_a_conflict(project):
    with fault("1" * 40):
        project.merge(project.base, "1" * 40)
    with fault("unrelated histories"):
        project.merge(project.base, project.git("commit-tree", "-m", "root", "HEAD^{tree}"))


def test_attributes_are_those_of_the_tip_and_not_of_the_users_checkout(project):
    union = {"d/.gitattributes": "log merge=union\n"}
    source = project.side({"d/log": "theirs\n"})
    with_union, without = project.side({"d/log": "ours\n", **union}), project.side({"d/log": "ours\n"})
    assert project.show(project.merge(with_union, source), "d/log") == "ours\ntheirs"
    project.commit(union)
    assert project.merge(without, source) == Conflicted(("d/log",))


def test_attributes_that_a_job_brings_count_for_the_next_in_the_chain(project):
    first = project.side({"b.txt": "first\n", ".gitattributes": "b.txt merge=union\n"})
    second = project.side({"b.txt": "second\n"})
    assert project.show(project.merge(project.merge(project.base, first), second), "b.txt") == "first\nsecond"


def test_line_endings_are_normalised_when_the_repository_asks(project):
    project.base = project.commit({"b.txt": b"b\r\n"})
    source = project.side({"b.txt": b"c\r\n"})
    tip = project.side({"b.txt": "b\n", ".gitattributes": "* text=auto\n"})
    assert project.merge(tip, source) == Conflicted(("b.txt",))
    project.git("config", "merge.renormalize", "true")
    assert project.show(project.merge(tip, source), "b.txt") == "c"


@pytest.mark.parametrize("named_in", [".gitattributes", ".git/info/attributes", "merge.default"])
def test_a_merge_driver_that_is_a_script_in_the_tip_runs_once(project, tmp_path, named_in):
    project.git("config", "merge.sorted.driver", "./tools/sorted %A %B")
    if named_in == "merge.default":
        project.git("config", named_in, "sorted")
    source = project.side({"b.txt": "1\n"})
    script = f'#!/bin/sh\necho >>{tmp_path}/runs\nsort -o "$1" "$1" "$2"\n'
    tip = project.side({"b.txt": "2\n", "tools/sorted": script, named_in: "b.txt merge=sorted\n"})
    assert project.show(project.merge(tip, source), "b.txt") == "1\n2"
    assert (tmp_path / "runs").read_text() == "\n"


@pytest.mark.parametrize("prints", ["echo Merging", "printf abc"])
def test_a_merge_driver_may_print(project, prints):
    project.git("config", "merge.theirs.driver", f"{prints}; cp %B %A")
    source = project.side({"b.txt": "1\n"})
    tip = project.side({"b.txt": "2\n", ".gitattributes": "b.txt merge=theirs\n"})
    assert project.show(project.merge(tip, source), "b.txt") == "1"


def test_a_driver_that_the_merge_does_not_need_costs_no_checkout(project):
    project.git("config", "merge.unused.driver", "false")
    merged = project.merge(project.side({"a.txt": "first\n" + LINES}), project.side({"a.txt": LINES + "last\n"}))
    assert project.show(merged, "a.txt") == f"first\n{LINES}last"
    assert project.worktree_count() == 1


def test_a_batch_of_clean_jobs_takes_two_calls_of_git_each(project, monkeypatch):
    sources = [project.side({f"f{number}": "x"}) for number in range(8)]
    project.git("branch", "worksworn/lane")
    calls, run = [], project.runner.run
    monkeypatch.setattr(project.runner, "run", lambda *args, **options: calls.append(args[1]) or run(*args, **options))
    tip = old = project.repositories.ensure_branch(project.repo, "worksworn/lane", project.base)
    project.repositories.read(project.repo, tip, "worksworn.toml")
    for source in sources:
        tip = project.merge(tip, source)
    assert project.advance("worksworn/lane", old, tip)
    assert len(calls) == 2 * 8 + 6, calls


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="needs ssh-keygen")
def test_every_commit_is_signed_when_the_repository_asks(project, tmp_path):
    subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", tmp_path / "key"], check=True)
    write(tmp_path, {"signers": "tester@example.com " + (tmp_path / "key.pub").read_text()})
    other = project.side({"b.txt": "other\n"})
    unsigned = project.merge(project.base, other)
    settings = {"gpg.format": "ssh", "gpg.ssh.allowedSignersFile": "../signers"}
    for key, value in {**settings, "user.signingKey": tmp_path / "key", "commit.gpgSign": "yes"}.items():
        project.git("config", key, value)
    write(project.open(), {"b.txt": "mine\n"})
    collected = project.collect()
    merged = project.merge(project.base, collected)
    project.integrator.stage_conflict(project.repo, "conflict", merged, other)
    write(project.worktrees.path("conflict"), {"b.txt": "both\n"})
    resolved = project.integrator.resolution(project.repo, "conflict", merged, other, "resolved")
    verdicts = [project.git("log", "-1", "--format=%G?", each) for each in (unsigned, collected, merged, resolved)]
    assert verdicts == ["N", "G", "G", "G"]


def test_a_signer_that_hangs_is_ended_and_named_and_the_work_stays(project, tmp_path):
    source = project.side({"c": "c"})
    write(project.open(), {"new": "n"})
    write(tmp_path, {"signer": f"#!/bin/sh\necho $$ >>{tmp_path}/pids\nsleep 600\n"})
    project.git("config", "gpg.program", tmp_path / "signer")
    project.git("config", "commit.gpgSign", "true")
    short_timeouts = project.limited(git_timeout_s=1, git_merge_timeout_s=1)
    for call in (lambda: short_timeouts.merge(project.base, source), short_timeouts.collect):
        with fault("timed out", str(tmp_path / "signer")):
            call()
    wait_until(lambda: all(has_ended(int(pid)) for pid in (tmp_path / "pids").read_text().split()))
    project.git("config", "commit.gpgSign", "false")
    assert "new" in project.files(project.collect())
