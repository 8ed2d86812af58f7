"""The try checkout, on real git: what it is given, what counts as an edit, and that no edit is ever lost."""

import subprocess
from pathlib import Path

import pytest

import worksworn as ww
from tests.adoption.steps import adopt, commit_on_branch, flags, next_round, paths, tried
from tests.engine.agents import settle, step
from tests.promises.landing_support import land
from tests.sandbox.install import put_on_path
from tests.support import commit, files_at, git, make_repo, refused, write

KEY = "-----BEGIN RSA PRIVATE KEY-----\nabc\n"


def test_setup_runs_again_only_for_its_inputs_and_what_it_leaves_is_no_edit(
    engine, reviewed, agents, project, tmp_path
):
    setup = f"case $PWD in */try-*) echo >>{tmp_path}/runs;; esac; cat deps >built; echo x >>stamped; rm -f dropped"
    checks = '[checks]\ntests = { run = "true", report = "out/*.xml", proof = false }'
    recipe = f'setup = ["{setup}"]\ncopy = [".env", "local.ini"]\n{checks}'
    committed = {"deps": "1", "stamped": "", "dropped": "", "app/main.py": "", ".gitignore": ".env\nlocal.ini\n"}
    commit(project, {"worksworn.toml": recipe, **committed})
    write(project, {".env": "TOKEN=first-one", "local.ini": "first"})
    task = reviewed(folder="app")

    def runs():
        return (tmp_path / "runs").read_text().count("\n")

    with engine.try_out(task) as checkout:
        folder = Path(checkout.path)
        assert (checkout.folder, checkout.variables["PORT"].isdigit()) == (str(folder / "app"), True)
    left = ["out/a.xml", "app/__pycache__/a.pyc", ".coverage", "coverage/lcov.info", "node_modules/a/a.js"]
    write(folder, {**dict.fromkeys(left, "x"), "local.ini": "mine"})
    assert (engine.edits(task), (folder / "built").read_text(), runs()) == (None, "1", 1)
    refused("nothing_to_adopt", engine.send, ww.AdoptEdits(task))

    assert tried(engine, task, {"README.md": "mine"}) == tried(engine, task) == folder
    assert (paths(engine.edits(task)), runs()) == (["README.md"], 1)

    write(project, {".env": "TOKEN=second-one", "local.ini": "second"})
    tried(engine, task)
    assert [(folder / name).read_text() for name in (".env", "local.ini")] == ["TOKEN=second-one", "mine"]

    agents.acts["one"] = {"deps": "2", "stamped": "the worker's\n"}
    next_round(engine, task)
    tried(engine, task)
    assert [(folder / name).read_text() for name in ("built", "stamped")] == ["2", "the worker's\nx\n"]
    assert (paths(engine.edits(task)), runs()) == (["README.md"], 3)

    before = files_at(project, engine.task(task).commit)
    assert files_at(project, adopt(engine, task).commit) == {**before, "README.md": "mine"}
    tried(engine, task)
    assert (engine.edits(task), runs()) == (None, 3)


def test_an_unconfirmed_setup_does_not_run_and_a_failed_one_is_reported(engine, create, project, tmp_path):
    commit(project, {"worksworn.toml": f'setup = ["touch {tmp_path}/ran junk; echo broken; false"]'})
    task = create(engine, step("one"), confirm=False)

    assert "touch" in refused("unconfirmed", tried, engine, task)
    assert not (tmp_path / "ran").exists()

    engine.send(ww.ConfirmPermission(task, engine.task(task).confirmation.id))
    with engine.try_out(task) as checkout:
        assert "broken" in checkout.setup_failure
    assert engine.edits(task) is None

    plain = create(engine, step("one"), git=False)
    assert str(project) in refused("no_git", tried, engine, plain)


def test_edits_on_older_work_are_merged_or_refused_and_never_lost(engine, reviewed, project):
    task = reviewed()
    folder = tried(engine, task, {"one.txt": "mine"})
    view = next_round(engine, task)

    with engine.try_out(task) as checkout:
        assert not checkout.is_current
    message = refused("edits_conflict", engine.send, ww.AdoptEdits(task))
    edits = engine.edits(task)
    assert (edits.conflicts, edits.obstacle, paths(edits)) == (("one.txt",), message, ["one.txt"])
    assert (git(folder, "status", "--porcelain"), engine.task(task)) == ("M one.txt", view)

    git(folder, "commit", "-am", "Mine")
    assert subprocess.run(message.split("`")[1].split(), cwd=folder, capture_output=True).returncode == 1
    write(folder, {"one.txt": "both"})
    assert "merge is in progress" in refused("edits_conflict", engine.send, ww.AdoptEdits(task))
    git(folder, "commit", "-am", "Both")
    assert files_at(project, adopt(engine, task).commit)["one.txt"] == "both"

    commit(folder, {"second": "mine"})
    next_round(engine, task)
    write(folder, {"third": "mine"})
    commit_on_branch(engine, task, project, {"fourth": "mine"})
    view = adopt(engine, task)
    assert paths(view.adopted[-1]) == ["fourth", "second", "third"]
    assert files_at(project, view.commit)["one.txt"] == (folder / "one.txt").read_text() == "round 3"

    write(folder, {"unwanted": "mine"})
    assert not (tried(engine, task, fresh=True) / "unwanted").exists()
    assert files_at(project, engine.worktrees.saved(task)[0])["unwanted"] == "mine"


def test_looking_at_other_commits_is_no_edit_but_amending_is(engine, reviewed, project):
    task = reviewed()
    folder = tried(engine, task)
    commit(project, {"later": ""})
    for command in "checkout --detach main", "checkout --detach main~1":
        git(folder, *command.split())
        assert engine.edits(task) is None
    assert (tried(engine, task) / "one.txt").exists()
    git(folder, "reset", "--soft", "HEAD~1")
    assert engine.edits(task) is None

    git(folder, "switch", "-c", "my-own")
    mine = commit(folder, {"one.txt": "amended"})
    write(folder, {"more": ""})
    view = adopt(engine, task)

    assert files_at(project, view.commit) == {"README.md": "A project.", "one.txt": "amended", "more": ""}
    assert (git(project, "rev-parse", "my-own"), engine.edits(task)) == (mine, None)


def test_secrets_are_flagged_and_a_private_key_stays_out_of_the_commit(engine, reviewed, project):
    task = reviewed()
    folder = tried(engine, task, {"id_rsa": KEY})
    assert [item.path for item in engine.edits(task).left_out] == ["id_rsa"]
    assert "id_rsa" in refused("nothing_to_adopt", engine.send, ww.AdoptEdits(task))

    write(folder, {"notes.txt": "token = ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"})
    view = adopt(engine, task)

    details = " ".join(flag.detail for flag in view.flags if flag.code == "secret_added")
    assert "notes.txt:1" in details
    assert "id_rsa" in details
    assert "left_out" in flags(view)
    assert ("id_rsa" in files_at(project, view.commit), (folder / "id_rsa").read_text()) == (False, KEY)


def test_finishing_a_task_removes_its_checkout_only_if_that_is_unedited_and_unused(engine, reviewed, agents, project):
    def finish(task):
        engine.send(ww.ApproveTask(task))
        assert land(engine, task, style="squash").state == "succeeded"
        engine.send(ww.ArchiveTask(task))
        settle(engine)

    edited = reviewed()
    kept = tried(engine, edited, {"mine": "uncommitted"})
    on_branch = commit_on_branch(engine, edited, project, {"also mine": ""})
    finish(edited)
    git(project, "gc", "--prune=now")
    edits = engine.edits(edited)
    assert (edits.folder, paths(edits)) == (str(kept), ["also mine", "mine"])
    assert (git(project, "rev-parse", edits.branch), (kept / "mine").read_text()) == (on_branch, "uncommitted")
    assert "mine" not in files_at(project, "main")

    agents.acts["one"] = {"two.txt": "", ".gitignore": "notes\n"}
    used = reviewed()
    folder = tried(engine, used, {"notes": "ignored, but mine"})
    with subprocess.Popen(["cat"], cwd=folder, stdin=subprocess.PIPE) as shell:
        finish(used)
        assert (folder.exists(), shell.poll()) == (True, None)
    with engine.try_out(used):
        refused("worktree_busy", tried, engine, used, fresh=True)
    assert not folder.exists()
    assert Path(engine.worktrees.saved(used)[-1], "notes").read_text() == "ignored, but mine"
    refused("illegal_move", tried, engine, used)


@pytest.mark.full
def test_a_sandboxed_setup_runs_once(start, create, project, monkeypatch):
    put_on_path(monkeypatch)
    commit(project, {"worksworn.toml": 'setup = ["cat README.md >built"]'})
    engine, started = start(sandbox="required"), []
    task = create(engine, step("one"))

    for files in {"mine": ""}, {}:
        folder = tried(engine, task, files, on_setup=lambda: started.append(True))

    assert ((folder / "built").read_text(), len(started), paths(engine.edits(task))) == ("A project.\n", 1, ["mine"])


def test_a_hosts_own_checks_do_the_setup(start, create):
    class OwnChecks:
        def set_up(self, repo, directory, recipe, tag, stop):
            write(directory, {"prepared": ""})
            return {"CONTAINER": "ours"}

    engine = start(checks=OwnChecks())
    task = create(engine, step("one"))

    with engine.try_out(task) as checkout:
        assert (checkout.variables, Path(checkout.path, "prepared").exists()) == ({"CONTAINER": "ours"}, True)
    assert engine.edits(task) is None


def test_a_submodule_follows_the_work_and_is_no_edit(engine, reviewed, agents, project, tmp_path):
    def bump(session):
        git(session.directory / "lib", "checkout", "--detach", newer)
        return {}

    library = make_repo(tmp_path / "library", {"version": "1"})
    newer = commit(library, {"version": "2"})
    git(project, "-c", "protocol.file.allow=always", "submodule", "add", library, "lib")
    git(project / "lib", "checkout", "--detach", "HEAD~1")
    commit(project, {})
    task = reviewed()
    assert (tried(engine, task) / "lib/version").read_text() == "1"

    agents.acts["one"] = bump
    next_round(engine, task)

    assert ((tried(engine, task) / "lib/version").read_text(), engine.edits(task)) == ("2", None)
