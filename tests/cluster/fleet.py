"""Machines that share a database and an exchange repository. Each has its own home and clone."""

import json
import subprocess

from tests.support import Cli, git, make_repo


class Fleet:
    """The first machine is the repository's primary."""

    def __init__(self, folder, url, script, config="", size=3):
        self.exchange = make_repo(folder / "exchange.git", None, "--bare")
        self.origin = make_repo(folder / "origin", {"README.md": "A project.\n"})
        self.workers, self.runners = [], {}
        for number in range(size):
            git(folder, "clone", "--no-local", "origin", f"clone{number}")
            worker = Cli(folder / f"home{number}", folder / f"clone{number}")
            git(worker.folder, "config", "user.name", "Test")
            git(worker.folder, "config", "user.email", "test@example.invalid")
            entry = {"path": str(worker.folder), "exchange": str(self.exchange), "home": number == 0}
            shared = "".join(f"{key} = {json.dumps(value)}\n" for key, value in entry.items())
            worker.script(script, f'database_url = "{url}"\n{config}\n[clones.project]\n{shared}')
            self.workers.append(worker)
        # A board's machine has no clone and runs nothing.
        self.board = Cli(folder / "board", folder)
        self.board.script({}, f'database_url = "{url}"')

    def start(self, number, *options):
        worker = self.workers[number]
        with open(worker.home / "output", "a") as output:
            self.runners[number] = worker.start("work", *options, stdout=output, stderr=subprocess.STDOUT)

    def output(self):
        return "\n".join(path.read_text() for worker in self.workers for path in worker.home.glob("output"))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for cli in (*self.workers, self.board):
            cli.end_what_it_started()
