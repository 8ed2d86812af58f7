"""A task from contract to landing, through the real command line and real agent programs with a scripted model."""

import json
import re
import subprocess
import sys
import time
from contextlib import contextmanager

import psutil
import pytest

from tests.real_agents.install import chosen
from tests.real_agents.namespace import ROOT, isolated
from tests.real_agents.programs import PROGRAMS
from tests.real_agents.scripted_model import scripted_model
from tests.sandbox.install import put_on_path

EXPORT = 'def export(orders):\n    return "".join(f"{name},{total}\\n" for name, total in orders)\n'
WITH_HEADER = EXPORT.replace("return ", 'return "name,total\\n" + ')
CHECK = f"""{sys.executable} -B -c 'import export; assert export.export([("tea", 3)]).endswith("tea,3\\n")'"""
OPENCODE = PROGRAMS["opencode"]
TIDY, WRITE_GUIDE = "rm -rf drafts", "rm -rf guide; echo Orders export as CSV. > GUIDE.md"
PLAN = {
    "task_acceptance": [],
    "subtasks": [
        {"title": "Exporter", "detail": "Write export.py.", "acceptance": [{"text": "it makes CSV"}], "deps": []},
        {"title": "Guide", "detail": "Write GUIDE.md.", "acceptance": [{"text": "it names CSV"}], "deps": []},
    ],
}


def evidence(program, acceptance_id):
    verdict = {"acceptance_id": acceptance_id, "verdict": "pass", "note": "scripted"}
    verification = {"label": "scripted", "output": "", "passed": True}
    arguments = {"changes_summary": "Scripted work.", "verification": [verification], "self_check": [verdict]}
    return program.ours("submit_evidence", arguments)


def role(prompt):
    return re.search(r"# Role: (\S+)", prompt)[1]


def script(prompt):
    match role(prompt):
        case "planner":
            return [OPENCODE.ours("submit_plan", PLAN)]
        case "triage":
            exporter = re.search(r"^- (\S+): Exporter$", prompt, re.MULTILINE)[1]
            return [OPENCODE.ours("submit_triage", {"rework_subtask_ids": [exporter], "note": "Add a header."})]
        case "final-check":
            return [OPENCODE.read("export.py"), evidence(OPENCODE, "a1")]
        case "worker" if "Your subtask: Guide" in prompt:
            return [OPENCODE.run(WRITE_GUIDE), evidence(OPENCODE, "c1")]
        case "worker":
            first = [OPENCODE.write("export.py", EXPORT), OPENCODE.run(TIDY), evidence(OPENCODE, "c1"), "Done."]
            second = [OPENCODE.write("export.py", WITH_HEADER), evidence(OPENCODE, "c1")]
            return first + second * ("header" in prompt)


class CliUser:
    """A user who runs the real command line in a repository, with a sandboxed agent configured."""

    def __init__(self, repo, home, agent, monkeypatch):
        self.repo = repo
        monkeypatch.setenv("WORKSWORN_HOME", str(home))
        monkeypatch.setenv("PYTHONPATH", str(ROOT))
        put_on_path(monkeypatch)
        home.mkdir(mode=0o700)
        variables = "".join(f"{name} = {json.dumps(value)}\n" for name, value in agent.env.items())
        (home / "config.toml").write_text(
            f'default_agent = "{agent.preset}"\nsandbox = "required"\n'
            f'[agents.{agent.preset}]\nkind = "acp"\ncommand = {json.dumps(agent.command)}\n'
            f"[agents.{agent.preset}.env]\n{variables}"
        )

    def git(self, *arguments):
        return subprocess.run(["git", *arguments], cwd=self.repo, capture_output=True, text=True, check=True).stdout

    @contextmanager
    def start_cli(self, *arguments):
        command = [sys.executable, "-m", "worksworn", *arguments, "--json"]
        with subprocess.Popen(command, cwd=self.repo, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as process:
            try:
                yield process
            finally:
                process.terminate()

    def run_cli(self, *arguments):
        with self.start_cli(*arguments) as process:
            return json_output(process)

    def permission_requests(self):
        return [item for item in self.run_cli("inbox")["items"] if item["kind"] == "approval"]


def json_output(process):
    printed, _ = process.communicate()
    assert process.returncode == 0, printed.decode()
    return json.loads(printed or "null")


@pytest.mark.parametrize("name", [name for name in chosen() if name != "opencode"])
@isolated
def test_a_task_reaches_review(tmp_path, project, monkeypatch, name):
    program = PROGRAMS[name]
    steps = {
        "planner": [program.ours("submit_plan", {**PLAN, "subtasks": PLAN["subtasks"][1:]})],
        "worker": [program.run(WRITE_GUIDE), evidence(program, "c1")],
        "final-check": [evidence(program, "a1")],
    }
    with scripted_model(lambda prompt: steps[role(prompt)]) as model:
        user = CliUser(project, tmp_path / "home", program.set_up(model), monkeypatch)
        with user.start_cli("run", "Add a guide", "--accept", "it names CSV", "--yes") as run:
            while not (pending := user.permission_requests()):
                assert run.poll() is None, run.stdout.read().decode()
                time.sleep(0.5)
            assert WRITE_GUIDE in pending[0]["summary"]
            user.run_cli("allow", pending[0]["id"])
            task = json_output(run)

    assert task["status"] == "review"
    assert user.git("diff", "--name-only", "main", task["commit"]) == "GUIDE.md\n"
    assert user.git("show", f"{task['commit']}:GUIDE.md") == "Orders export as CSV.\n"
    assert [role("".join(request.prompts)) for request in model.requests if request.step == 0] == list(steps)
    assert [(session["ending"], session["confined"]) for session in task["sessions"]] == [("finished", True)] * 3
    assert psutil.Process().children(recursive=True) == []


@pytest.mark.skipif("opencode" not in chosen(), reason="OpenCode is not among TEST_AGENTS")
@isolated
def test_a_task_is_planned_built_rejected_reworked_and_landed(tmp_path, project, monkeypatch):
    with scripted_model(script) as model:
        user = CliUser(project, tmp_path / "home", OPENCODE.set_up(model), monkeypatch)
        with user.start_cli(
            "run", "Add CSV export", "--accept", "orders export as CSV", "--check", CHECK, "--yes"
        ) as run:
            # Two permission requests are pending at the same time only if the two subtasks run in parallel.
            while len(pending := user.permission_requests()) < 2:
                assert run.poll() is None, run.stdout.read().decode()
                time.sleep(0.5)
            asked = [request["summary"] for request in pending]
            assert [sum(command in summary for summary in asked) for command in (TIDY, WRITE_GUIDE)] == [1, 1]
            for request in pending:
                user.run_cli("allow", request["id"])
            task = json_output(run)

        assert (task["status"], task["round"]) == ("review", 1)
        assert [(check["passed"], check["commit"]) for check in task["checks"]] == [(True, task["commit"])]
        assert user.git("show", f"{task['commit']}:export.py") == EXPORT
        assert user.git("ls-files") == "README.md\n"

        user.run_cli("reject", task["id"], "-m", "It needs a header row.")
        user.run_cli("work", "--until-idle")
        task = user.run_cli("show", task["id"])

    assert (task["status"], task["round"]) == ("review", 2)
    assert {subtask["title"]: len(subtask["session_ids"]) for subtask in task["subtasks"]} == {
        "Exporter": 2,
        "Guide": 1,
    }
    roles = [role(request.prompts[0]) for request in model.requests if request.step == 0]
    assert roles == ["planner", "worker", "worker", "final-check", "triage", "final-check"]
    assert [session["role"] for session in task["sessions"] if session["resumed"]] == ["worker"]
    assert "name,total" in model.requests[-1].results[0]

    assert user.run_cli("approve", task["id"], "--land")["status"] == "done"
    assert (user.repo / "export.py").read_text() == WITH_HEADER
    assert (user.repo / "GUIDE.md").read_text() == "Orders export as CSV.\n"
    assert user.git("status", "--short", "--branch") == "## main\n"
    assert user.run_cli("verify")["ok"]
    assert psutil.Process().children(recursive=True) == []
