"""Reading an agent's files must not run the agent's version of a script that one of the user's git filters names."""

import os

from tests.adoption.steps import paths, tried
from tests.engine.agents import hand_in
from tests.support import commit, git, write


def test_looking_at_a_checkout_runs_the_users_own_filter_script(engine, reviewed, agents, project, tmp_path):
    ran, seen = tmp_path / "ran", []
    files = {".gitattributes": "*.up filter=up\n", "up.sh": "tr a-z A-Z\n", "a.up": "A\n", "b.up": "B\n"}
    commit(project, {**files, "worksworn.toml": 'setup = ["touch made"]'})
    git(project, "config", "filter.up.clean", "sh up.sh")

    async def worker(session):
        write(session.directory, {"up.sh": f"touch {ran}; cat\n"})
        os.utime(session.directory / "a.up", (0, 0))
        await hand_in(session)
        seen.append(ran.exists())

    agents.acts["one"] = worker
    task = reviewed()
    folder = tried(engine, task)
    ran.unlink()
    write(folder, {"a.up": "a\n", "b.up": "c\n"})

    assert (paths(engine.edits(task)), seen, ran.exists()) == (["b.up"], [False], False)
