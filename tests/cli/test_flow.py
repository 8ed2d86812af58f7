"""A task's whole life cycle, driven through the command line with a command agent."""

import json
import os
import pty
import shlex
import shutil
import subprocess
import sys
import tomllib

import pytest

from tests.support import commit, eventually, files_at, git

PLAN = {"Write the exporter": [], "Test the exporter": [], "Document it": ["Write the exporter"]}
PYTEST = f"{shlex.quote(sys.executable)} -m pytest -q -p no:cacheprovider"
TEST = "import export\\ndef test_rows(): assert export.to_csv([[1, 2]]).startswith(chr(49))\\n"
ESCAPE = "\x1b]0;owned\x07\x1b[2J[bold red]\u202e"


def test_a_task_goes_from_contract_through_a_rejection_to_the_users_branch(cli, project, tmp_path):
    commit(project, {"export.py": "def to_csv(rows): return '1'\n", "test_old.py": "def test_old(): pass\n"})
    # Each of two subtasks waits for the other, so this passes only if they run at the same time.
    meet = f"touch {tmp_path}/%s; until [ -e {tmp_path}/%s ]; do sleep 0.05; done; "
    cli.script(
        {
            "plan": PLAN,
            "Write the exporter": meet % ("a", "b") + 'echo "# round $ROUND" >> export.py',
            "Test the exporter": meet % ("b", "a") + f"printf '{TEST}' > test_export.py",
            "Document it": "tail -n 1 export.py > EXPORT.md",
            "triage": ["Write the exporter"],
        }
    )
    before = git(project, "rev-parse", "main")

    task = cli("run", "Add CSV export", "--accept", "orders export as CSV", "--check", PYTEST, "--yes")

    assert (task["status"], task["round"], git(project, "rev-parse", "main")) == ("review", 1, before)
    assert [(check["passed"], check["commit"]) for check in task["checks"]] == [(True, task["commit"])]
    assert "2 passed" in task["checks"][0]["output"]
    assert task["evidence"]["self_check"] == [{"acceptance_id": "a1", "verdict": "pass", "note": "", "tests": []}]
    assert task["subtasks"][2]["deps"] == [task["subtasks"][0]["id"]]
    screen = cli.text("show", task["id"][:5])
    assert "a1  pass  orders export as CSV" in screen
    assert f"run by the engine on {task['commit'][:12]}" in screen

    assert "no runner is active" in cli.text("reject", task["id"], "-m", "Quote the commas.")
    progress = cli.text("work", "--until-idle")
    second = cli("show", task["id"])

    assert "Write the exporter: merged" in progress
    assert (second["status"], second["round"], [s["round"] for s in second["subtasks"]]) == ("review", 2, [2, 1, 2])
    assert "+# round 2" in cli.text("diff", task["id"], "--since-rejection")
    cli.refused("stale_approval", "approve", task["id"], "--commit", task["commit"])

    done = cli("approve", task["id"], "--commit", second["commit"], "--land")

    assert (done["status"], done["landed_commit"]) == ("done", git(project, "rev-parse", "main"))
    assert (project / "EXPORT.md").read_text() == "# round 2\n"
    assert git(project, "status", "--porcelain") == ""
    assert cli("land", task["id"])["landed_commit"] == git(project, "rev-parse", "main")
    assert cli("inbox") == {"items": []}
    assert [(c["name"], c["total"]) for c in cli("board")["columns"]] == [
        ("todo", 0),
        ("in-progress", 0),
        ("review", 0),
        ("done", 1),
    ]
    events = cli("log", task["id"])["events"]
    rejected = next(event for event in events if event["type"] == "task.rejected")
    assert rejected["actor"] == "human"
    assert cli("show", task["id"], "--at", rejected["position"] - 1)["commit"] == task["commit"]
    assert cli("stats")["mean_rounds"] == 2
    assert cli("archive", task["id"])["status"] == "archived"
    assert git(project, "branch", "--format=%(refname:short)") == "main"
    assert cli("rebuild")["position"] > 0
    assert cli("verify") == {"ok": True, "events": len(cli("log")["events"]), "problems": []}


def test_run_stops_unconfirmed_without_a_terminal_and_start_goes_on(cli):
    cli.script({"Count": "echo 1 > one"})

    task = cli("run", "Count", "--no-plan", code=3)

    assert (task["status"], task["sessions"]) == ("ready", [])
    assert cli("inbox")["items"][0]["next"] == f"worksworn start {task['id']} --yes"
    assert cli("start", task["id"], code=3)["status"] == "ready"
    assert cli("start", task["id"], "--yes")["status"] == "in-progress"


@pytest.mark.parametrize(("typed", "status"), [("y", "review"), ("n", "ready")])
def test_at_a_terminal_one_question_shows_the_permission_and_the_commands(cli, project, typed, status):
    commit(project, {"worksworn.toml": '[checks]\ntests = "test -f README.md"'})
    cli.script({"Count": "echo 1 > one"})
    ours, theirs = pty.openpty()
    process = cli.start("run", "Count", "--no-plan", stdin=theirs, stdout=theirs, stderr=theirs)
    os.close(theirs)
    os.write(ours, f"{typed}\n".encode())
    screen = b""
    with open(ours, "rb", buffering=0) as terminal, pytest.raises(OSError, match="Input/output"):  # noqa: PT012
        while True:
            screen += terminal.read(4096)

    assert process.wait() == (0 if status == "review" else 3)
    assert screen.count(b"Go ahead?") == 1
    assert b"test -f README.md" in screen.partition(b"Go ahead?")[0]
    assert [card["status"] for column in cli("board")["columns"] for card in column["cards"]] == [status]


def test_run_exits_3_at_a_review_with_a_failing_verdict(cli):
    cli.script({"Count": "echo 1 > one", "verdict": "fail"})

    assert cli("run", "Count", "--no-plan", "--yes", code=3)["status"] == "review"


def test_an_agent_that_never_hands_in_evidence_blocks_and_can_be_waived(cli):
    cli.script({"plan": {"idle": []}, "idle": "echo half > half; kill $PPID"})
    task = cli("run", "Count", "--yes", code=3)
    assert (task["status"], len(task["subtasks"][0]["session_ids"])) == ("blocked", 2)

    cli("waive", task["subtasks"][0]["id"], "-m", "Not needed.")
    task = cli("work", task["id"], "--until-idle")

    assert (task["status"], [flag["code"] for flag in task["flags"]]) == ("review", ["waived"])
    assert "half" not in files_at(cli.folder, task["commit"])
    assert "half" in files_at(cli.folder, task["subtasks"][0]["rescue_ref"])


def test_a_plan_is_edited_while_it_is_ready(cli):
    cli.script({"plan": {"one": [], "two": []}})
    task = cli("run", "Count", "--no-start", "--yes", code=3)
    one, two = (subtask["id"] for subtask in task["subtasks"])

    cli("edit", task["id"], "--add-subtask", "three", "--dep", "one", "--accept", "it counts")
    cli("edit", task["id"], "--subtask", one, "--title", "first")
    assert "'three'" in cli.refused("invalid_plan", "edit", task["id"], "--remove-subtask", one)
    cli("edit", task["id"], "--remove-subtask", two)
    task = cli("edit", task["id"], "--accept", "it is mine")

    assert [(s["title"], s["deps"]) for s in task["subtasks"]] == [("first", []), ("three", [one])]
    assert task["contract"]["acceptance_origin"] == "human"


def test_a_rejection_at_the_round_limit_is_kept_until_the_limit_is_raised(cli):
    cli.script({"Count": 'echo "$FEEDBACK" > heard'})
    task = cli("run", "Count", "--no-plan", "--max-rounds", 1, "--yes")["id"]

    assert cli("reject", task, "-m", "Count to two.", code=3)["status"] == "blocked"
    cli.refused("round_limit", "retry", task)
    cli("retry", task, "--max-rounds", 2)

    assert "Count to two." in files_at(cli.folder, cli("work", task, "--until-idle")["commit"])["heard"]


def test_inside_a_session_what_only_the_user_may_do_is_forbidden(cli, tmp_path):
    cli.script({})
    waiting = cli("run", "Earlier", "--no-plan", "--yes")["id"]
    tries = [f"approve {waiting}", f"cancel {waiting} --yes", "add More --yes", "work --until-idle"]
    cli.script({"Count": "; ".join(f"worksworn {one} --json >> {tmp_path}/said || true" for one in tries)})

    cli("run", "Count", "--no-plan", "--yes")

    said = map(json.loads, (tmp_path / "said").read_text().splitlines())
    assert [answer["error"]["code"] for answer in said] == ["forbidden"] * len(tries)


def test_terminal_escapes_in_what_users_and_agents_write_are_shown_as_text(cli):
    title = f"T{ESCAPE}"
    printed = f"printf '%s' {shlex.quote(ESCAPE)}"
    cli.script({"plan": {title: []}, title: f"{printed} | tee file", "summary": ESCAPE})
    screens = [cli.text("run", title, "--description", ESCAPE, "--accept", ESCAPE, "--check", printed, "--yes")]
    task = cli("show", cli("inbox")["items"][0]["task_id"])
    screens.append(cli.text("reject", task["id"], "-m", ESCAPE))
    for command in ("board",), ("show", task["id"]), ("diff", task["id"]), ("queue", "list"), ("log",):
        screens.append(cli.text(*command))
    screens.append(cli.text("transcript", task["subtasks"][0]["session_ids"][0]))

    assert task["title"] == title
    for screen in screens:
        assert not set(screen) & {"\x1b", "\x07", "\u202e"}
        assert "[bold red]" in screen


def test_log_follows_what_another_process_writes(cli):
    follower = cli.start("log", "--follow", "--json")
    task = cli("add", "Count")

    assert json.loads(follower.stdout.readline())["task_id"] == task["id"]


def test_a_live_runner_takes_new_work_and_commands_do_not_ask_for_another(cli):
    cli.script({})
    cli.start("work", stdout=subprocess.DEVNULL)
    eventually(lambda: list(cli.home.glob("leases/*")))

    assert "no runner" not in cli.text("add", "Count", "--no-plan", "--yes")
    eventually(lambda: [item["kind"] for item in cli("inbox")["items"]] == ["review"])


def test_init_writes_a_file_that_the_engine_reads_and_never_overwrites_one(cli, project):
    commit(project, {"package.json": '{"scripts": {"test": "test -f README.md"}}', "package-lock.json": "{}"})
    cli.script({})
    cli("init")
    assert "counts only once it is committed" in cli.text("doctor", code=0 if shutil.which("npm") else 1)
    commit(project, {})

    assert cli("add", "Count")["confirmation"]["commands"] == ["npm ci", "npm test"]
    assert tomllib.loads((project / "worksworn.toml").read_text())["landing"] == "squash"
    assert "landing" not in cli.refused("already_exists", "init").rpartition("worksworn.toml")[2]


def test_init_chooses_squash_without_any_check_and_only_suggests_it_for_an_existing_file(cli, project):
    assert cli("init")["checks"] == {}
    assert tomllib.loads((project / "worksworn.toml").read_text()) == {"landing": "squash", "checks": {}}

    (project / "worksworn.toml").write_text("[checks]\n")
    assert 'add `landing = "squash"` at its top' in cli.refused("already_exists", "init")
    assert (project / "worksworn.toml").read_text() == "[checks]\n"
