"""The command line tells the user what happened, and offers next steps that work."""

from tests.support import commit


def test_a_subtask_without_attempts_shows_why_it_failed_and_offers_more_than_a_retry(cli):
    cli.script({"Export": "seq 2000; echo RuntimeError: boom; exit 1"})

    screen = cli.text("run", "Export", "--no-plan", "--yes", code=3)

    (subtask,) = cli("show", "t")["subtasks"]
    assert any("the attempt failed" in line and line.endswith("boom") for line in screen.splitlines())
    assert "attempt 3" not in screen
    assert "RuntimeError: boom" in cli.text("inbox")
    assert f"worksworn transcript {subtask['session_ids'][-1]}" in screen
    assert f"worksworn waive {subtask['id']} -m REASON" in screen
    assert "That is the id of a subtask." in cli.refused("task_not_found", "show", subtask["id"])


def test_archiving_unlanded_work_says_where_it_is_and_a_landed_task_says_nothing(cli):
    cli.script({"One": "echo 1 > one", "Two": "echo 2 > two"})
    unlanded, landed = (cli("run", title, "--no-plan", "--yes") for title in ("One", "Two"))
    cli("approve", unlanded["id"])
    cli("approve", landed["id"], "--land")

    assert f"stays on the branch {unlanded['integration_branch']}" in " ".join(
        cli.text("archive", unlanded["id"]).split()
    )
    assert "has not landed" not in cli.text("archive", landed["id"])


def test_a_long_title_is_printed_once_in_a_runner_for_all_tasks(cli):
    title = "Export " + "x" * 80
    cli.script({title: "echo 1 > one"})
    cli("add", title, "--no-plan", "--yes")

    progress = cli.text("work", "--until-idle")

    assert "ready for review" in " ".join(progress.split())
    assert " / " not in progress


def test_an_invalid_repository_file_must_be_fixed_in_a_commit(cli, project):
    cli.script({})
    commit(project, {"worksworn.toml": "[cheks]"})

    message = cli.refused("invalid_config", "add", "Export")

    assert "Did you mean `checks`?" in message
    assert "Commit the fix" in message
