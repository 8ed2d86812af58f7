"""Times 32 subtasks of 5 s each on 8 slots, from the start of the task to its review.

A cold ``worksworn work`` runs the task. Each agent is a real process in a worktree of 1,000 files, and every subtask is
committed and merged.
"""

import os
import subprocess
import tempfile
from pathlib import Path

import worksworn as ww
from benchmarks import sleeper
from benchmarks.measuring import WORKSWORN, make_repo, report

SUBTASKS, SECONDS, SLOTS, FILES = 32, 5, 8, 1_000
IDEAL_S = SUBTASKS * SECONDS / SLOTS


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, ww.open_engine(home := Path(scratch, "home")) as engine:
        (home / "config.toml").write_text(sleeper.config(SECONDS, SLOTS))
        repo = make_repo(Path(scratch, "repo"), FILES)
        os.sync()
        task = engine.send(sleeper.task(str(repo), SUBTASKS)).id
        environment = {**os.environ, "WORKSWORN_HOME": str(home)}
        subprocess.run([WORKSWORN, "work", "--until-idle"], env=environment, check=True, capture_output=True)
        assert engine.changes(task).stat.files == SUBTASKS
        times = {event.type: event.at for event in engine.events(task)}
        confined = all(session.confined for session in engine.task(task).sessions)
    took = times["task.review_reached"] - times["task.started"]
    print(f"Seconds to review: {took:.1f}, {'in the sandbox' if confined else 'with no sandbox'}")
    report(f"{SUBTASKS} subtasks on {SLOTS} slots, over the ideal {IDEAL_S:g} s", took / IDEAL_S, at_most=1.25)


if __name__ == "__main__":
    main()
