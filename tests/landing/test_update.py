"""Updating a task from a branch that has moved, on real git."""

import pytest

import worksworn as ww
from tests.engine.agents import settle, step
from tests.promises.landing_support import approved, land, shell
from tests.promises.test_rewritten_bases import REWRITES, assert_never_had, merging_main
from tests.support import commit, files_at, git, refused

UPDATE = "Update from main"
FITS = "! test -e one.txt -a -e new -a ! -e adapted"


def update(engine, task, **options):
    engine.send(ww.UpdateTask(task, **options))
    settle(engine)
    return engine.task(task)


def changed(engine, task, **since):
    return [change.path for change in engine.changes(task, **since).files]


def approve_and_land(engine, task, **options):
    engine.send(ww.ApproveTask(task))
    job = land(engine, task, **options)
    assert job.state == "succeeded", job.error


def refs_after_archive(engine, project, task):
    engine.send(ww.ArchiveTask(task))
    engine.tidy(task)
    return git(project, "for-each-ref", "--format=%(refname)").split()


def test_the_review_shows_all_that_two_repairs_did_and_nothing_of_the_branch(engine, create, agents, project):
    commit(project, {"CHANGES": "old\n", "tests/test_old.py": "def test_old():\n    assert 1\n"})
    agents.acts = {"one": {"CHANGES": "ours\n"}, "repair": {"CHANGES": "both\n", "extra": "unasked\n"}}
    task = approved(engine, create)
    theirs = {".github/workflows/ci.yml": "on: push", "id_rsa": "-----BEGIN RSA PRIVATE KEY-----", "dist/a.js": "a"}
    commit(project, {"CHANGES": "theirs\n", "tests/test_old.py": None, "worksworn.toml": "", **theirs})
    update(engine, task)
    commit(project, {"later": ""})

    view = update(engine, task)

    assert (view.status, [flag.code for flag in view.flags]) == ("review", [])
    assert (view.update.conflicts, view.update.tip) == (("CHANGES",), git(project, "rev-parse", "main"))
    assert changed(engine, task, since_update=True) == changed(engine, task) == ["CHANGES", "extra"]
    before = files_at(project, "main")
    approve_and_land(engine, task, style="squash")
    assert files_at(project, "main") == {**before, "CHANGES": "both", "extra": "unasked"}


def test_a_conflict_without_markers_shows_the_side_that_the_repair_gave_up(engine, create, agents, project):
    def keep_what_git_left(session):
        git(session.directory, "add", "--all")
        return {}

    commit(project, {"logo": "\0old", "they deleted": "old\n", "we deleted": "old\n"})
    agents.acts = {
        "one": {"logo": "\0ours", "they deleted": "ours\n", "we deleted": None},
        "repair": keep_what_git_left,
    }
    task = approved(engine, create)
    commit(project, {"logo": "\0theirs", "they deleted": None, "we deleted": "theirs\n"})

    update(engine, task)

    shown = {change.path: change.kind for change in engine.changes(task, since_update=True).files}
    assert shown == {"logo": "modified", "they deleted": "added", "we deleted": "added"}


def test_a_final_check_that_the_merge_breaks_goes_to_the_updates_worker(engine, create, agents, project):
    def undo_the_merge_once(session):
        if session.brief.attempt == 1:
            git(session.directory, "reset", "--hard", "HEAD~1")
        return {"adapted": ""}

    commit(
        project,
        {"worksworn.toml": f'[checks]\nfit = {{ run = "{FITS}", when = "final" }}'},
    )
    agents.acts[UPDATE] = undo_the_merge_once
    task = approved(engine, create)
    commit(project, {"new": ""})
    assert land(engine, task).error.code == "checks_failed"

    view = update(engine, task)

    assert (view.status, [check.passed for check in view.checks], len(agents.of("one"))) == ("review", [True], 1)
    assert "aborted or undone" in agents.of(UPDATE)[1].prompt
    assert changed(engine, task, since_update=True) == ["adapted"]


@pytest.mark.parametrize("clash", [{}, {"one.txt": "theirs"}])
def test_a_broken_branch_costs_no_session_and_is_merged_once_fixed(engine, create, agents, project, clash):
    task = approved(engine, create, checks=("! test -e broken",))
    commit(project, {"broken": "", **clash})

    view = update(engine, task)

    assert (view.subtasks[-1].blocked_code, len(agents.sessions)) == ("target_failing", 1)
    assert "main fails the task's checks by itself" in view.blocked_reason
    shell("git reset --hard HEAD~1; git commit --allow-empty -m Fixed", project)
    assert (update(engine, task).status, len(agents.sessions)) == ("review", 1)
    approve_and_land(engine, task)
    assert_never_had(project, "broken")


@pytest.mark.parametrize("rewrite", ["reset alone", "rebase", "unrelated", "forget"])
def test_an_update_leaves_out_what_the_branch_dropped(engine, create, project, rewrite):
    commit(project, {"oops.env": "KEY=1\n", "shared": "first\n"}, "Oops")
    task = approved(engine, create)
    shell(REWRITES[rewrite], project)
    assert engine.landing(task).state == "merges"

    engine.send(ww.UpdateTask(task))
    git(project, "gc", "--prune=now")
    settle(engine)

    assert (changed(engine, task), changed(engine, task, since_update=True)) == (["one.txt"], [])
    assert engine.landing(task).state == "current"
    assert len(update(engine, task).subtasks) == 2
    approve_and_land(engine, task)
    assert_never_had(project, "oops.env")
    # The graft is not signed, so it must not land.
    assert "Follow the rewritten branch" not in git(project, "log", "--format=%s", "main")
    assert refs_after_archive(engine, project, task) == ["refs/heads/main"]


def test_the_preview_names_a_dropped_commit_that_the_agent_merged(engine, create, agents, project):
    agents.acts["one"] = merging_main(project, {"regretted": "x"}, "--no-ff")
    task = approved(engine, create)
    git(project, "reset", "--hard", "HEAD~1")

    preview = engine.landing(task)

    assert (preview.state, preview.conflicts) == ("conflicts", ("regretted",))
    assert preview.detail in land(engine, task).error.message
    update(engine, task)
    assert (changed(engine, task), changed(engine, task, since_update=True)) == (["one.txt"], ["regretted"])
    approve_and_land(engine, task)
    assert_never_had(project, "regretted")


def test_what_an_agent_undid_of_the_branch_comes_into_view(engine, create, agents, project):
    agents.acts["one"] = merging_main(project, {"mine": ""}, "--no-ff", "--strategy=ours")
    task = approved(engine, create)
    commit(project, {"later": ""})

    update(engine, task)

    assert changed(engine, task, since_update=True) == ["mine"]


def test_an_update_from_a_branch_that_has_the_change_does_not_empty_the_task(engine, create, project):
    task = create(engine, step("one"), final_check=False)
    settle(engine)
    view = engine.task(task)
    refused("nothing_to_land", engine.send, ww.UpdateTask(task, into=view.integration_branch))
    for trial in "git merge --no-ff --no-edit {}", "git merge --squash {}; git commit -m Try":
        shell(trial.format(view.commit), project)
        assert "main already has its change" in refused("nothing_to_land", engine.send, ww.UpdateTask(task))
        git(project, "reset", "--hard", "HEAD~1")

    approve_and_land(engine, task)

    assert "one.txt" in files_at(project, "main")


def test_a_follow_up_of_a_squashed_parent_is_updated_without_a_conflict(engine, create, agents, project):
    agents.acts["two"] = {"one.txt": "changed"}
    parent = approved(engine, create)
    child = approved(engine, create, "two", parents=(parent,))
    land(engine, parent, style="squash")
    refused("illegal_move", engine.send, ww.UpdateTask(parent))
    commit(project, {"later": ""})
    assert engine.landing(child).state == "merges"

    view = update(engine, child)

    assert (view.update.conflicts, changed(engine, child, since_update=True)) == ((), [])
    approve_and_land(engine, child, style="squash")
    assert git(project, "show", "--format=", "--name-only", "main") == "one.txt"


def test_a_landing_that_was_reverted_keeps_its_change_in_an_update(engine, create, agents, project):
    agents.acts[UPDATE] = {"adapted": ""}
    task = approved(engine, create, checks=(FITS,))
    land(engine, task)
    git(project, "revert", "--no-edit", "-m", "1", "HEAD")
    commit(project, {"new": ""})
    assert land(engine, task).error.code == "checks_failed"

    update(engine, task)
    commit(project, {"README.md": "later"})
    update(engine, task)

    assert changed(engine, task) == ["adapted", "one.txt"]
    approve_and_land(engine, task)
    assert sorted(files_at(project, "main")) == ["README.md", "adapted", "new", "one.txt"]


def test_an_update_from_another_branch_takes_only_the_tasks_change_there(engine, create, project):
    git(project, "branch", "release")
    commit(project, {"unreleased": ""})
    task = approved(engine, create)
    refused("no_target_branch", engine.send, ww.UpdateTask(task, into="missing"))

    assert update(engine, task, into="release").target_branch == "release"

    approve_and_land(engine, task)
    assert sorted(files_at(project, "release")) == ["README.md", "one.txt"]
    assert_never_had(project, "unreleased", "release")
