"""A command agent that follows the JSON script whose path is its argument.

In the script, ``plan`` maps each subtask's title to its dependencies, and ``triage`` lists the titles to rework. A
subtask's title, or ``before ROLE``, maps to shell commands, which get the variables ROUND, ATTEMPT and FEEDBACK. If
they succeed, the agent submits its result. ``verdict`` sets the final check's verdicts; all others are ``pass``.
``message`` is the commit message that it proposes.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

script = json.loads(Path(sys.argv[1]).read_text())
brief = json.loads(Path(os.environ["WORKSWORN_BRIEF"]).read_text())
role = brief["role"]


def call(tool, **arguments):
    subprocess.run(["worksworn", "tool", tool], input=json.dumps(arguments), text=True, check=True)


print(sys.stdin.read(), flush=True)
commands = script.get(brief["subtask"]["title"] if role == "worker" else f"before {role}", "")
variables = {"ROUND": str(brief["round"]), "ATTEMPT": str(brief["attempt"]), "FEEDBACK": "\n".join(brief["feedback"])}
if status := subprocess.call(["sh", "-ec", commands], env={**os.environ, **variables}):
    sys.exit(status)
if role == "planner":
    steps = [{"title": t, "acceptance": [{"text": f"{t} works"}], "deps": deps} for t, deps in script["plan"].items()]
    call("submit_plan", subtasks=steps, task_acceptance=[] if brief["acceptance"] else [{"text": "it works"}])
elif role == "triage":
    picked = [subtask["id"] for subtask in brief["subtasks"] if subtask["title"] in script.get("triage", ())]
    call("submit_triage", rework_subtask_ids=picked, note="")
else:
    verdict = script.get("verdict", "pass") if role == "final-check" else "pass"
    call(
        "submit_evidence",
        changes_summary=script.get("summary", "Done."),
        commit_message=script.get("message", ""),
        verification=[{"label": "looked", "output": "fine", "passed": True}],
        self_check=[{"acceptance_id": item["id"], "verdict": verdict, "note": ""} for item in brief["acceptance"]],
    )
