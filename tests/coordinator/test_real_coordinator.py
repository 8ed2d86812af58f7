"""``worksworn chat`` with a real agent program in every role, judged by what the scripted model was sent."""

import json
import subprocess
import sys

import psutil

from tests.agents.test_whole_flow import CliUser
from tests.coordinator.support import EVIDENCE, job
from tests.real_agents.namespace import isolated
from tests.real_agents.programs import each_program
from tests.real_agents.scripted_model import scripted_model

NOISY = "seq 200000 | tee noise.txt"
WORDY = {
    **EVIDENCE,
    "changes_summary": "Counted. " * 1700,
    "verification": [{"label": "seq", "output": "1\n" * 300_000, "passed": True}],
}
CODE = "write_file('from_code.txt', run('echo coded')['output'])"


def size(request):
    return len("".join((*request.prompts, *request.results)).encode())


@each_program
@isolated
def test_the_coordinator_can_only_read_and_a_workers_megabyte_stays_out_of_its_context(
    tmp_path, project, monkeypatch, program
):
    ours, first = program.ours, program.first_steps
    steps = {
        "# Role: coordinator": [
            *first,
            ours("delegate", job("count")),
            "It is under way.",
            ours("task_result", {"key": "count"}),
            ours("delegate", job("bulk", kind="code")),
            "It has counted.",
            ours("file_info", {"paths": ["noise.txt", "from_code.txt"]}),
        ],
        "Your subtask: count": [*first, program.run(NOISY), ours("submit_evidence", WORDY)],
        "Your subtask: bulk": [*first, ours("run_code", {"code": CODE}), ours("submit_evidence", EVIDENCE)],
    }
    with scripted_model(lambda prompt: next(steps[mark] for mark in steps if mark in prompt)) as model:
        user = CliUser(project, tmp_path / "home", program.set_up(model), monkeypatch)
        with (tmp_path / "home/config.toml").open("a") as config:
            config.write(f'[roles.coordinator]\nmodel = "{program.other_model}"\n')
        command = [sys.executable, "-m", "worksworn", "chat", "--yes", "--json"]
        chat = subprocess.run(command, cwd=project, input="Count.\n", capture_output=True, text=True, timeout=240)

    assert chat.returncode == 0, chat.stdout + chat.stderr
    task = json.loads(chat.stdout)
    lead, worker, coder = ([r for r in model.requests if mark in "".join(r.prompts)][len(first) :] for mark in steps)
    assert (task["status"], "It has counted." in chat.stderr) == ("review", True)
    assert all(program.own_tools(request) == program.reads for request in lead)
    assert program.own_tools(worker[0]) == program.reads | program.browses | program.writes
    assert program.own_tools(coder[0]) <= (program.reads if program.name == "codex" else set())
    assert not any("delegate" in tool for request in (*worker, *coder) for tool in request.tools)
    assert lead[0].model != worker[0].model

    noise = user.git("show", f"{task['commit']}:noise.txt")
    assert len(noise) > 1_000_000
    assert "Counted." in lead[3].results[-1]
    assert size(lead[3]) - size(lead[0]) < 4000
    assert str(len(noise) + len("coded\n")) in lead[-1].results[-1]
    assert psutil.Process().children(recursive=True) == []
