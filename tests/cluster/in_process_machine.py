"""A machine in the test's process, with its own home and clone. Machines share a log, heartbeats and an exchange."""

import worksworn as ww
from tests.engine.agents import Agents, while_running
from tests.support import git, write
from worksworn.adapters.leases import FileLeases
from worksworn.adapters.log.sqlite import SqliteLog
from worksworn.config import Clone


class Worker:
    def __init__(self, folder, name, **config):
        git(folder, "clone", "--config", "user.name=Test", "--config", "user.email=t@example.invalid", "origin", name)
        self.clone, self.home, self.agents = folder / name, folder / f"{name}-home", Agents()
        entry = Clone(path=str(self.clone), exchange=str(folder / "exchange"), home=name == "home")
        self.config = ww.Config(clones={"project": entry}, sandbox="off", **config)
        self.log, leases = SqliteLog(folder / "shared"), FileLeases(folder / "shared")
        self.engine = ww.open_engine(self.home, self.config, agents=self.agents, log=self.log, leases=leases)

    def add(self, *steps, **options):
        options = {"final_check": False, "confirm": True, **options}
        return self.engine.send(ww.CreateTask("Count", workspace=str(self.clone), subtasks=steps, **options)).id

    def until(self, task, status):
        while_running(self.engine, lambda: self.engine.task(task).status == status)
        return self.engine.task(task)

    def seen(self, kind):
        return [event.data for event in self.engine.events() if event.type == kind]


async def blocker(session):
    write(session.directory, {"half": "done"})
    await session.tools["report_blocker"].call({"reason": "Which port?"})
