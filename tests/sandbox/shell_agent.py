"""An ACP agent that asks permission for each command in its argument, runs those that are allowed, and hands in."""

import json
import os
import subprocess
import sys
from pathlib import Path
from urllib.request import Request, urlopen

COMMANDS = json.loads(sys.argv[1])
BRIEF = json.loads(Path(os.environ["WORKSWORN_BRIEF"]).read_text())
EVIDENCE = {
    "changes_summary": "Done.",
    "verification": [{"label": "looked", "output": "", "passed": True}],
    "self_check": [{"acceptance_id": each["id"], "verdict": "pass"} for each in BRIEF["acceptance"]],
}
OPTIONS = [{"optionId": kind, "name": kind, "kind": kind} for kind in ("allow_once", "reject_once")]


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def work():
    for number, command in enumerate(COMMANDS if BRIEF["role"] == "worker" else ()):
        call = {"toolCallId": str(number), "kind": "execute", "title": "Run", "rawInput": {"command": command}}
        asked = {"sessionId": "one", "toolCall": call, "options": OPTIONS}
        send(id=number, method="session/request_permission", params=asked)
        if json.loads(input())["result"]["outcome"]["optionId"] == "allow_once":
            subprocess.run(["bash", "-c", command], stdin=subprocess.DEVNULL, stdout=sys.stderr, check=True)
    headers = {"Authorization": f"Bearer {os.environ['WORKSWORN_TOOLS_TOKEN']}"}
    urlopen(Request(f"{os.environ['WORKSWORN_TOOLS_URL']}/submit_evidence", json.dumps(EVIDENCE).encode(), headers))
    return {"stopReason": "end_turn"}


RESULTS = {
    "initialize": lambda: {"protocolVersion": 1, "agentCapabilities": {"mcpCapabilities": {"http": True}}},
    "session/new": lambda: {"sessionId": "one"},
    "session/prompt": work,
}
while line := sys.stdin.readline():
    if "id" in (request := json.loads(line)):
        send(id=request["id"], result=RESULTS[request["method"]]())
