"""Contract test drivers for the real agent adapters, the terminal relay and the notifier."""

import json
import os
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

from tests.support import ROOT
from worksworn.adapters.agents import ProgramAgents
from worksworn.adapters.processes import LocalProcesses
from worksworn.adapters.sandbox import Sandbox
from worksworn.config import AgentConfig, Config
from worksworn.domain.commands import DecideApproval
from worksworn.testing.contracts.drivers.commands import is_alive

SHELL_AGENT = """
sleep 600 & echo $$ $! > pids; touch here; echo hello
echo '{"note": ""}' | worksworn tool update_progress
echo '{"note": "working"}' | worksworn tool update_progress
"""


def command_agent(hangs):
    return ["sh", "-c", SHELL_AGENT + "wait" * hangs]


def acp_agent(hangs):
    calls = [["call", "update_progress", {"note": note}] for note in ("", "working")]
    turn = [["spawn"], ["say", "hello"], *calls, *[["await_cancel"]] * hangs]
    program = [sys.executable, str(ROOT / "tests/agents/small_acp_agent.py"), json.dumps({"turns": [turn]})]
    return ["sh", "-c", 'touch here; exec "$@"', "sh", *program]


class ProgramAgentDriver:
    def __init__(self, home, kind, command):
        self.home, self.kind, self.command = home, kind, command
        self.processes = LocalProcesses(home)

    def agents(self, behaviour):
        command = [str(self.home / "missing")] if behaviour == "cannot_start" else self.command(behaviour == "hangs")
        config = Config(agents={"mine": AgentConfig(kind=self.kind, command=command)}, sandbox="off")
        return ProgramAgents(self.home, config, LocalProcesses(self.home), Sandbox(self.home, config))

    def is_running(self, directory):
        return any(is_alive(int(pid)) for pid in (directory / "pids").read_text().split())


class TerminalUser:
    def __init__(self, keyboard, capture):
        self.keyboard, self.capture, self.screen = keyboard, capture, ""

    def sees(self, item):
        self.screen += "".join(self.capture.readouterr())
        return item.summary in self.screen and (item.kind != "approval" or self.screen.endswith("[y/n] "))

    def answer(self, item, allow):
        self.screen = ""
        os.write(self.keyboard, b"y\n" if allow else b"n\n")
        return DecideApproval(item.id, allow=allow)


class NotificationServer(HTTPServer):
    """A notification service on loopback. It always replies "allow", which the notifier must ignore."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), NotificationHandler)
        self.sent, self.down = [], False


class NotificationHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        notification = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if not self.server.down:
            self.server.sent.append((notification["title"], notification["message"]))
        self.send_response(503 if self.server.down else 200)
        self.end_headers()
        self.wfile.write(b'{"allow": true}')

    def log_message(self, *_):
        pass
