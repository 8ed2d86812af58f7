"""Compares a cold ``worksworn board --json`` with a Python process that only imports two of its dependencies.

The home has a configuration file and 200 tasks, and its views are up to date.
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import median

import worksworn as ww
from benchmarks.history import complete_task
from benchmarks.measuring import WORKSWORN, interleaved, report, seconds

CONFIG = 'max_sessions = 8\n[agents.mine]\nkind = "command"\ncommand = ["my-agent"]\n'


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        with ww.open_engine(home) as engine:
            for number in range(200):
                task = complete_task(engine, Path(home), number, lambda command: engine.send(command).id)
            engine.board()
        Path(home, "config.toml").write_text(CONFIG)
        run = partial(subprocess.run, env={**os.environ, "WORKSWORN_HOME": home}, check=True, capture_output=True)
        commands = [
            [sys.executable, "-c", "import eventsourcing.sqlite, cattrs"],
            [WORKSWORN, "board", "--json"],
            [WORKSWORN, "show", task, "--json"],
        ]
        imports, board, show = map(median, interleaved(21, *(partial(seconds, partial(run, c)) for c in commands)))
    print(f"Milliseconds: the imports {imports * 1000:.0f}, board {board * 1000:.0f}, show {show * 1000:.0f}")
    report("A cold `worksworn board --json`, over importing eventsourcing and cattrs", board / imports, at_most=2)


if __name__ == "__main__":
    main()
