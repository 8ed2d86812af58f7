"""A command agent that sleeps for a fixed time, creates one file, and submits evidence like any other agent."""

import json

import worksworn as ww

_EVIDENCE = {
    "changes_summary": "Done.",
    "verification": [{"label": "waited", "output": "", "passed": True}],
    "self_check": [{"acceptance_id": "c1", "verdict": "pass"}],
}


def config(seconds: float, sessions: int) -> str:
    submit = f"echo '{json.dumps(_EVIDENCE)}' | worksworn tool submit_evidence"
    command = json.dumps(["sh", "-c", f"sleep {seconds}; touch $WORKSWORN_SESSION; {submit}"])
    return (
        f'default_agent = "sleeper"\nmax_sessions = {sessions}\n'
        f'[agents.sleeper]\nkind = "command"\ncommand = {command}\n'
    )


def task(workspace: str, subtasks: int) -> ww.CreateTask:
    steps = tuple(ww.Step(f"Part {number}", acceptance=(ww.Criterion("It waited"),)) for number in range(subtasks))
    return ww.CreateTask("Wait", workspace=workspace, subtasks=steps, final_check=False, confirm=True)
