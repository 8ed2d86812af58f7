"""The ``demo`` command, which runs the whole flow on a sample repository with a temporary home."""

import shlex
import tempfile
from pathlib import Path

import click
from click import command, option

import worksworn as ww
from worksworn import demo as sample
from worksworn.interfaces.cli.commands.serve import serve_engine
from worksworn.interfaces.cli.commands.work import run_in_foreground
from worksworn.interfaces.cli.context import has_terminal, open_home, print_json
from worksworn.interfaces.cli.options import PORT, flag, json_flag
from worksworn.interfaces.cli.render.console import echo, show_next_commands, styled
from worksworn.interfaces.cli.render.landing import show_landed
from worksworn.interfaces.cli.render.task import show_headline, show_task

_INTRODUCTION = (
    "The agent in this demo is scripted and calls no model. The engine, git, the checks and the proof are real."
)


@command
@flag("--serve", help="Instead, serve the web board with a set of sample tasks in different states.")
@option("--port", metavar="N", type=PORT, default=0, help="The port for --serve. Default: any free port.")
@json_flag
def demo(serve: bool, port: int, as_json: bool) -> None:
    """Run a sample task from start to finish, with a scripted agent.

    A worker bends an old test to make it pass, and the review catches that. The demo then rejects the task, approves
    the second round and lands it as one commit. It needs no API key. It works in a new temporary folder, and does not
    touch your repositories or your worksworn home.

    \b
    Examples:
      worksworn demo
      worksworn demo --serve
    """
    folder = Path(tempfile.mkdtemp(prefix="worksworn-demo-"))
    if serve:
        return _serve_sample(folder, port, as_json)
    home, repo = sample.set_up(folder)
    with open_home(home) as engine:
        task = _Walkthrough(engine, repo, as_json).play()
    if as_json:
        return print_json(task)
    echo(f"\nThe work landed on the main branch of {repo}. You can explore {folder}, or delete it.")
    prefix = f"WORKSWORN_HOME={shlex.quote(str(home))} worksworn"
    return show_next_commands(f"{prefix} diff {task.id}", f"{prefix} log", "worksworn doctor")


def _serve_sample(folder: Path, port: int, as_json: bool) -> None:
    from worksworn.demo import in_process_agent, seed_home

    if not as_json:
        echo(_INTRODUCTION)
        echo(f"Running the sample tasks in {folder}, which you can delete afterwards. This takes a few seconds.")
    home, repo = sample.set_up(folder, settings=seed_home.SETTINGS, files=seed_home.FILES)
    with ww.open_engine(home, ww.load_config(home / "config.toml"), agents=in_process_agent.ScriptedAgents()) as engine:
        seed_home.seed(engine, repo)
        serve_engine(engine, repo, port, as_json=as_json)


class _Walkthrough:
    """Takes the sample task through each stage, and prints the command that a user would type for it."""

    def __init__(self, engine: ww.Engine, repo: Path, quiet: bool) -> None:
        self._engine = engine
        self._repo = repo
        self._quiet = quiet

    def play(self) -> ww.TaskView:
        engine = self._engine
        if not self._quiet:
            echo(_INTRODUCTION)
        accepts = " ".join(f'--accept "{text}"' for text in sample.ACCEPTANCE)
        self._announce(f'run "{sample.TITLE}" {accepts} --yes', pause=False)
        create = ww.CreateTask(sample.TITLE, acceptance=sample.ACCEPTANCE, workspace=str(self._repo), confirm=True)
        task = self._run_until_review(engine.send(create).id)

        self._announce(f'reject {task.id} -m "{sample.REJECTION}" && worksworn work --until-idle')
        task = self._run_until_review(engine.send(ww.RejectTask(task.id, sample.REJECTION)).id)

        self._announce(f"approve {task.id} --land --squash")
        engine.send(ww.ApproveTask(task.id, task.commit))
        job = engine.queue.finish(engine.send(ww.LandTask(task.id, style="squash")).id)
        if job.integrated_commit is None:
            raise ww.Fault("demo_failed", f"The demo's task did not land: {job.error and job.error.message}")
        task = engine.task(task.id)
        if not self._quiet:
            show_headline(task)
            show_landed(job)
        return task

    def _announce(self, command: str, *, pause: bool = True) -> None:
        if not self._quiet:
            echo("\n", styled(f"$ worksworn {command}", "bold cyan"))
            if pause and has_terminal():
                click.prompt("Press Enter to run this command", default="", show_default=False, err=True)

    def _run_until_review(self, task_id: str) -> ww.TaskView:
        run_in_foreground(self._engine, task_id, until_idle=True, quiet=self._quiet)
        task = self._engine.task(task_id)
        if task.status != "review":
            raise ww.Fault(
                "demo_failed", f"The demo's task did not reach review. It is {task.status}: {task.blocked_reason}"
            )
        if not self._quiet:
            echo()
            show_task(task, (), engine=self._engine, with_next=False)
        return task
