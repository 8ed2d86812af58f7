"""Machines that share a database and an exchange repository. Each has its own home and clone."""

import json
import subprocess

from tests.support import Cli, git, make_repo


class Fleet:
    """The first machine is the repository's primary."""

    def __init__(self, folder, url, script, config="", size=3):
        self.exchange = make_repo(folder / "exchange.git", None, "--bare")
        self.origin = make_repo(folder / "origin", {"README.md": "A project.\n"})
        self.machines, self.runners = [], {}
        for number in range(size):
            git(folder, "clone", "--no-local", "origin", f"clone{number}")
            machine = Cli(folder / f"home{number}", folder / f"clone{number}")
            git(machine.folder, "config", "user.name", "Test")
            git(machine.folder, "config", "user.email", "test@example.invalid")
            entry = {"path": str(machine.folder), "exchange": str(self.exchange), "home": number == 0}
            shared = "".join(f"{key} = {json.dumps(value)}\n" for key, value in entry.items())
            machine.script(script, f'database_url = "{url}"\n{config}\n[clones.project]\n{shared}')
            self.machines.append(machine)
        # A board's machine has no clone and runs nothing.
        self.board = Cli(folder / "board", folder)
        self.board.script({}, f'database_url = "{url}"')

    def start(self, number, *options):
        machine = self.machines[number]
        with open(machine.home / "output", "a") as output:
            self.runners[number] = machine.start("work", *options, stdout=output, stderr=subprocess.STDOUT)

    def output(self):
        return "\n".join(path.read_text() for machine in self.machines for path in machine.home.glob("output"))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for cli in (*self.machines, self.board):
            cli.end_what_it_started()
