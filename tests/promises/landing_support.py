"""Steps that the tests of landing and archiving share."""

import subprocess

import worksworn as ww
from tests.engine.agents import settle, step


def approved(engine, create, name="one", **options):
    task = create(engine, step(name), final_check=False, **options)
    settle(engine)
    engine.send(ww.ApproveTask(task))
    return task


def land(engine, task, **options):
    return engine.queue.finish(engine.send(ww.LandTask(task, **options)).id)


def shell(commands, folder):
    subprocess.run(["sh", "-ec", commands], cwd=folder, check=True, capture_output=True)


def advice(message):
    """Return the command that a message tells the user to run."""
    return message.split("`")[1]
