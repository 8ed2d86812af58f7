"""A squash keeps every promise that a merge makes, in one ordinary commit."""

import shutil
import subprocess

import pytest

import worksworn as ww
from tests.promises.landing_support import advice, approved, land, shell
from tests.promises.test_rewritten_bases import REWRITES, ReleasedIntegrator
from tests.support import commit, files_at, git, write


def squashed_files(engine, project, task, branch="main"):
    """Land the task, and return the files that this changed, after checking that it took one ordinary commit."""
    before = git(project, "rev-parse", branch)
    job = land(engine, task, into=branch, style="squash")
    assert job.state == "succeeded", job.error
    assert git(project, "rev-list", "--parents", f"{before}..{branch}").split() == [job.integrated_commit, before]
    return git(project, "diff", "--name-only", "--no-renames", before, branch).split()


def test_a_squash_has_the_tree_of_the_merge_and_can_land_on_a_second_branch(engine, create, agents, project):
    lines = "".join(f"{number}\n" for number in range(20))
    commit(project, {"old": lines, ".gitattributes": "NEWS merge=union\n", "NEWS": ""})
    agents.acts["one"] = {"old": f"task\n{lines}", "NEWS": "task\n"}
    task = approved(engine, create)
    git(project, "branch", "release", "main")
    git(project, "branch", "merged", commit(project, {"old": None, "new": f"{lines}user\n", "NEWS": "user\n"}))
    write(project, {"README.md": "Uncommitted"})

    assert squashed_files(engine, project, task) == ["NEWS", "new"]
    assert git(project, "status", "--porcelain") == "M README.md"
    assert squashed_files(engine, project, task, "release") == ["NEWS", "old"]
    assert land(engine, task, into="merged", style="merge").state == "succeeded"
    assert git(project, "rev-parse", "main^{tree}") == git(project, "rev-parse", "merged^{tree}")


def test_the_squashed_tree_is_checked_and_edits_in_its_way_are_kept(engine, create, project):
    task = approved(engine, create, checks=("! test -e one.txt -a -e rival",))
    tip = commit(project, {"rival": ""})
    assert (land(engine, task, style="squash").error.code, git(project, "rev-parse", "main")) == ("checks_failed", tip)

    tip = commit(project, {"rival": None})
    write(project, {"one.txt": "mine"})
    job = land(engine, task, message="Add one")
    assert (job.error.code, (project / "one.txt").read_text()) == ("checkout_clash", "mine")

    write(project, {"one.txt": None})
    engine.queue.finish(engine.send(ww.RetryJob(job.job_id)).id)
    assert git(project, "log", "--format=%P %s", f"{tip}..") == f"{tip} Add one"


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="needs ssh-keygen")
def test_a_squash_is_signed_when_the_repository_asks_and_fails_if_it_cannot_be(engine, create, project, tmp_path):
    task = approved(engine, create)
    settings = {"gpg.format": "ssh", "gpg.ssh.allowedSignersFile": tmp_path / "signers", "commit.gpgSign": "yes"}
    for key, value in {**settings, "user.signingKey": tmp_path / "key"}.items():
        git(project, "config", key, value)
    assert (land(engine, task, style="squash").state, list(files_at(project, "main"))) == ("failed", ["README.md"])

    subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", tmp_path / "key"], check=True)
    write(tmp_path, {"signers": "test@example.invalid " + (tmp_path / "key.pub").read_text()})
    assert squashed_files(engine, project, task) == ["one.txt"]
    assert git(project, "log", "-1", "--format=%G?") == "G"


@pytest.mark.parametrize("rewrite", ["amend", "unrelated", "forget"])
def test_a_squash_does_not_bring_back_a_commit_that_the_user_dropped(engine, create, project, rewrite):
    commit(project, {"oops.env": "KEY=1\n", "shared": ""})
    task = approved(engine, create)
    shell(REWRITES[rewrite], project)

    assert squashed_files(engine, project, task) == ["one.txt"]


def test_a_squash_that_was_undone_lands_again_once(engine, create, project):
    task = approved(engine, create)
    squashed_files(engine, project, task)
    for undo in "reset --hard HEAD~1", "revert --no-edit HEAD":
        git(project, *undo.split())
        assert squashed_files(engine, project, task) == ["one.txt"]

    tip = commit(project, {"one.txt": "edited since"})
    assert (land(engine, task).state, git(project, "rev-parse", "main")) == ("succeeded", tip)


@pytest.mark.parametrize("meanwhile", ["landed", "cancelled"])
def test_a_squash_names_a_parent_only_if_git_shows_that_it_brings_its_work(engine, create, project, meanwhile):
    parent = approved(engine, create)
    child = approved(engine, create, "two", parents=(parent,))
    assert "includes the earlier work" in engine.landing(child, style="squash").message.text
    ahead = engine.send(ww.LandTask(parent, style="squash")).id if meanwhile == "cancelled" else None
    job = engine.send(ww.LandTask(child, style="squash")).id
    if ahead:
        engine.send(ww.CancelJob(ahead))
    else:
        commit(project, {"one.txt": "round 1"})

    engine.queue.finish(job)

    said = git(project, "show", "--name-only", "--format=%B", "main")
    named = [text in said for text in ("one.txt", "includes the earlier work", f"Worksworn-Includes: {parent}")]
    assert named == [meanwhile == "cancelled"] * 3


def test_a_squash_with_nothing_to_add_makes_no_commit(engine, create, project):
    task = approved(engine, create)
    tip = commit(project, {"one.txt": "round 1"})

    assert (land(engine, task, style="squash").state, git(project, "rev-parse", "main")) == ("succeeded", tip)
    assert land(engine, task, style="merge", message="In another form").added_nothing


def test_an_adapter_that_cannot_squash_refuses_with_a_way_out(start, create, tmp_path):
    engine = start(integrator=ReleasedIntegrator(tmp_path / "home"))
    task = approved(engine, create)

    error = land(engine, task, style="squash").error
    assert (error.code, advice(error.message)) == ("squash_unsupported", f"worksworn land {task} --merge")
    assert land(engine, task, style="merge").state == "succeeded"
