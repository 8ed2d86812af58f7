"""Choosing a landing's style and message, and updating a task, on the command line."""

import json

import pytest
from attrs import evolve

import worksworn as ww
from tests.cli.test_review import home  # noqa: F401
from tests.engine.agents import evidence, settle
from tests.support import commit, git, refused, write
from worksworn.interfaces.cli.app import run

PROPOSAL = "Export orders\n\nOne row each."


@pytest.fixture
def task(home, project, monkeypatch):  # noqa: F811
    monkeypatch.chdir(project)
    for name in "GIT_EDITOR", "VISUAL", "EDITOR":
        monkeypatch.delenv(name, raising=False)

    async def propose(session):
        await session.tools["submit_evidence"].call(evolve(evidence(session.brief), commit_message=PROPOSAL))

    home.agents.acts["final-check"] = propose
    return home.in_review({"CHANGES": "ours\n"})


def landed(project):
    """Return the tip's number of parents, and its message without the trailer."""
    parents, _, message = git(project, "log", "-1", "--format=%P%n%B").partition("\n")
    return len(parents.split()), message.rpartition("\n\n")[0]


def test_the_message_that_is_shown_lands_and_leads_back_to_its_task(home, task, project):  # noqa: F811
    shown = home.run("show", task.id).out
    preview = json.loads(home.run("show", task.id, "--json").out)["landing"]

    said = home.run("approve", task.id, "--squash").out

    assert "Landing  as a merge commit on main (--merge)\n  ✓ Up to date with main\n  Message, proposed by an" in shown
    assert "  | Export orders\n  |\n  | One row each.\n" in shown
    assert (preview["state"], preview["message"]) == ("current", {"text": PROPOSAL, "origin": "agent"})
    assert landed(project) == (1, PROPOSAL)
    assert f"Landed on main as one commit: {git(project, 'rev-parse', 'HEAD')[:12]} Export orders" in said
    assert said.endswith(f"Next\n  worksworn archive {task.id}\n")
    found = json.loads(home.run("show", "HEAD", "--json").out)
    assert (found["id"], found["landing"]) == (task.id, None)
    follow_up = json.loads(home.run("add", "Export more", "--based-on", "HEAD", "--json").out)
    assert follow_up["parents"] == [task.id]


@pytest.mark.parametrize("command", [("approve", "--land"), ("land",)])
def test_a_parent_whose_files_land_too_is_named(home, task, command):  # noqa: F811
    home.engine.send(ww.ApproveTask(task.id))
    follow_up = home.in_review({"MORE": "more\n"}, parents=(task.id,))
    if command == ("land",):
        home.engine.send(ww.ApproveTask(follow_up.id))
    named = "This also lands the files of “Export”, a parent that has not landed on main."

    assert named in home.run("show", follow_up.id).out
    assert named in home.run(*command, follow_up.id).err


def test_bad_input_approves_nothing(home, task, monkeypatch, capsys):  # noqa: F811
    assert run(["approve", task.id, "--squash", "--merge"]) == 2
    assert run(["approve", task.id, "--subtask", task.subtasks[0].id, "-m", "Export"]) == 2
    for code, editor, *options in (
        ("invalid_message", "", "-m", " "),
        ("invalid_message", "", "-m", "red \x1b[31m"),
        ("no_target_branch", "", "--into", "nowhere"),
        ("editor_failed", "", "--edit"),
        ("editor_failed", "false", "--edit"),
        ("editor_failed", "no-such-editor", "--edit"),
        ("invalid_message", ": >", "--edit"),
        ("invalid_message", r"printf 'My long text \377' >", "--edit"),
    ):
        monkeypatch.setenv("EDITOR", editor)
        refused(code, run, ["approve", task.id, *options])
        assert home.status(task) == "review"
    assert "Your message was:\nMy long text" in capsys.readouterr().err
    refused("illegal_move", run, ["land", task.id, "--edit"])


def test_gits_editor_edits_the_message_and_a_failed_landing_keeps_it(home, task, project, monkeypatch):  # noqa: F811
    monkeypatch.setenv("VISUAL", "false")
    git(project, "config", "core.editor", "sed -i '1s/^/#12 /'")
    write(project, {"CHANGES": "in the way"})
    assert run(["approve", task.id, "--squash", "-m", "Export", "-m", "For bookkeeping.", "--edit"]) == 3
    assert "written by you" in home.run("show", task.id).out
    (project / "CHANGES").unlink()

    monkeypatch.setenv("GIT_EDITOR", 'echo "Asked by $TEAM." >>')
    monkeypatch.setenv("TEAM", "sales")
    home.run("land", task.id, "--edit")

    assert landed(project) == (1, "#12 Export\n\nFor bookkeeping.\nAsked by sales.")


def test_a_message_that_the_editor_leaves_alone_stays_the_agents(home, task, project, monkeypatch):  # noqa: F811
    monkeypatch.setenv("EDITOR", "true")
    write(project, {"CHANGES": "in the way"})

    assert run(["approve", task.id, "--edit"]) == 3

    assert home.engine.landing(task.id).message.origin == "agent"


def test_a_task_that_changes_while_the_editor_is_open_is_not_approved(home, task, monkeypatch, capsys):  # noqa: F811
    def recheck_meanwhile(*_, **__):
        del home.agents.acts["final-check"]
        home.engine.send(ww.GenerateTaskEvidence(task.id))
        settle(home.engine)
        return b"Mine"

    monkeypatch.setenv("EDITOR", "true")
    monkeypatch.setattr("click.edit", recheck_meanwhile)
    refused("stale_decision", run, ["approve", task.id, "--edit"])

    assert (home.status(task), "Your message was:\nMine" in capsys.readouterr().err) == ("review", True)


def test_a_clean_update_says_that_no_agent_changed_anything(home, task, project):  # noqa: F811
    assert "nothing to bring in: the work already has all of main" in home.run("update", task.id).out
    tip = commit(project, {"other.txt": "theirs\n"})
    assert "✓ Still merges with main" in home.run("show", task.id).out

    said = home.run("update", task.id).out

    assert f"bringing in main at {tip[:12]}" in said
    assert f"main at {tip[:12]} merged cleanly, and no agent changed anything." in said
    assert "verdicts by the final check agent, before the update" in home.run("show", task.id).out


def test_update_continues_one_that_is_under_way(home, task, project):  # noqa: F811
    commit(project, {"other.txt": "theirs\n"})
    home.run("update", task.id, "--no-wait")

    updated = json.loads(home.run("update", task.id, "--json").out)

    assert (updated["status"], len(updated["subtasks"])) == ("review", 2)


def test_landing_what_the_branch_already_has_claims_no_commit(home, task, project):  # noqa: F811
    commit(project, {"CHANGES": "ours\n"})

    assert "This change is already on main" in home.run("show", task.id).out
    assert "main already has its change" in refused("nothing_to_land", run, ["approve", task.id, "--edit"])
    said = home.run("approve", task.id, "--squash", "-m", "Export")
    assert "main already has this change, so no commit was made." in said.out
    assert "Your message was not used" in said.out + said.err


def test_the_message_of_a_second_landing_can_be_edited(home, task, project, monkeypatch):  # noqa: F811
    git(project, "branch", "release")
    home.run("approve", task.id, "--squash")
    git(project, "revert", "--no-edit", "HEAD")
    monkeypatch.setenv("EDITOR", "sed -i '1s/^/Again: /'")

    home.run("land", task.id, "--edit")
    home.run("land", task.id, "--into", "release", "--edit")

    assert landed(project) == (1, f"Again: {PROPOSAL}")
    assert git(project, "log", "-1", "--format=%s", "release") == "Again: Again: Export orders"


def test_a_long_repair_is_listed_and_the_review_opens_without_its_repository(home, task, project, monkeypatch):  # noqa: F811
    commit(project, {"CHANGES": "theirs\n"})
    home.agents.acts["repair"] = {"CHANGES": "both\n" * 100}
    assert json.loads(home.run("update", task.id, "--no-wait", "--json").out)["status"] == "in-progress"
    settle(home.engine)

    shown = home.run("show", task.id).out

    assert f"1 file, +100 -5. Read it with: worksworn diff {task.id} --since-update" in shown
    assert home.run("diff", task.id, "--since-update").out.count("+both") == 100
    monkeypatch.chdir(project.parent)
    project.rename(project.with_name("gone"))
    assert "? Not known whether it merges" in home.run("show", task.id).out


def test_a_conflict_is_announced_repaired_and_shown_alone(cli, project):
    cli.script({"Export": "echo ours > CHANGES; echo 1 > export.csv", "before repair": "echo both > CHANGES"})
    task_id = cli("run", "Export", "--no-plan", "--yes")["id"]
    commit(project, {"CHANGES": "theirs\n", "other.txt": "theirs\n"})

    shown, approved = cli.text("show", task_id), cli.text("approve", task_id)
    updated = cli.text("update", task_id)

    assert "✗ Conflicts with main in CHANGES" in shown
    assert "warning: Conflicts with main in CHANGES" in approved
    assert [f"\n  worksworn update {task_id}\n" in text for text in (shown, approved)] == [True, True]
    assert [text in updated for text in ("\n  +both\n", "export.csv", "other.txt")] == [True, False, False]
    assert "verdicts were given before this update" in updated
    assert f"worksworn approve {task_id} --commit" in updated
